---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: machinehealthchecks.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: MachineHealthCheck
    listKind: MachineHealthCheckList
    plural: machinehealthchecks
    shortNames:
    - dmhc
    singular: machinehealthcheck
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.expectedMachines
      name: Watched
      type: integer
    - jsonPath: .status.currentHealthy
      name: Healthy
      type: integer
    - jsonPath: .status.remediationsAllowed
      name: Repairs-Allowed
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: MachineHealthCheck overrides the built-in repair policy for the
          Machines it selects.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is the policy. A field left out keeps its built-in value.
            properties:
              actions:
                description: Actions are Reboot, Replace or both, or Report alone.
                  Unset, they are Reboot and Replace.
                items:
                  description: RepairAction is something that may be done to an unhealthy
                    Machine.
                  enum:
                  - Reboot
                  - Replace
                  - Report
                  maxLength: 8
                  type: string
                maxItems: 2
                type: array
                x-kubernetes-list-type: set
                x-kubernetes-validations:
                - message: 'must not be empty: use [Report] to take no action'
                  rule: size(self) > 0
                - message: Report cannot be combined with another action
                  rule: size(self) <= 1 || !('Report' in self)
              clusterName:
                description: ClusterName is the WorkloadCluster whose Machines are
                  checked.
                maxLength: 63
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              maxUnhealthy:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxUnhealthy stops repair in a pool while more of its joined Machines than this are unhealthy:
                  a number, or a percentage that is rounded up. 0 turns repair off. Unset, it is 40%.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 0 to 10000, or a percentage from
                    0% to 100%
                  rule: 'type(self) == int ? self >= 0 && self <= 10000 : self.matches(''^(100|[1-9]?[0-9])%$'')'
              nodeStartupTimeout:
                description: |-
                  NodeStartupTimeout is how long an instance has to join, counted only while the cluster is
                  reachable. Unset, it is 20m, or 60m on bare metal.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be more than zero
                  rule: '!self.matches(''^(0+([.]0+)?[a-zµ]+)+$'')'
                - message: 'must be a duration such as 90s, 10m or 1h30m (there is
                    no unit for days: write 168h)'
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                    && duration(self) >= duration('0s')
              rebootCooldown:
                description: RebootCooldown is how long after a reboot a new failure
                  leads straight to replacement. Unset, it is 1h.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be more than zero
                  rule: '!self.matches(''^(0+([.]0+)?[a-zµ]+)+$'')'
                - message: 'must be a duration such as 90s, 10m or 1h30m (there is
                    no unit for days: write 168h)'
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                    && duration(self) >= duration('0s')
              selector:
                description: |-
                  Selector picks Machines by label. Empty, it picks all of the cluster's. Where two checks pick
                  one Machine, the one whose name sorts first applies.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              unhealthyConditions:
                description: |-
                  UnhealthyConditions are the Node conditions that make a Machine unhealthy. Unset, they are
                  Ready False and Ready Unknown, each for 5m.
                items:
                  description: UnhealthyCondition is a Node condition that makes a
                    Machine unhealthy when it lasts.
                  properties:
                    status:
                      description: Status is "True", "False" or Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    timeout:
                      description: Timeout is how long the condition must last. After
                        a reboot, the Node has this long again to recover.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be more than zero
                        rule: '!self.matches(''^(0+([.]0+)?[a-zµ]+)+$'')'
                      - message: 'must be a duration such as 90s, 10m or 1h30m (there
                          is no unit for days: write 168h)'
                        rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                          && duration(self) >= duration('0s')
                    type:
                      description: Type is the condition's type. Any type may be used,
                        such as one of node-problem-detector's.
                      maxLength: 316
                      minLength: 1
                      type: string
                  required:
                  - status
                  - timeout
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
            required:
            - clusterName
            type: object
          status:
            default:
              observedGeneration: 0
            description: Status counts the Machines under the policy.
            properties:
              causedBy:
                description: CausedBy is the object to look at next, if Ready repeats
                  another's trouble.
                properties:
                  kind:
                    description: Kind of the object.
                    type: string
                  name:
                    description: Name of the object.
                    type: string
                required:
                - kind
                - name
                type: object
              conditions:
                description: Conditions has Ready, RepairAllowed and Overlapping.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentHealthy:
                description: CurrentHealthy counts those that have joined and show
                  no symptom.
                format: int32
                type: integer
              expectedMachines:
                description: ExpectedMachines counts the Machines that the check governs.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              remediationsAllowed:
                description: RemediationsAllowed is how many more may turn unhealthy
                  before maxUnhealthy stops repair, over all pools.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
