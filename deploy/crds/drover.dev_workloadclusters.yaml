---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: workloadclusters.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: WorkloadCluster
    listKind: WorkloadClusterList
    plural: workloadclusters
    shortNames:
    - dwc
    singular: workloadcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.machines
      name: Machines
      type: integer
    - jsonPath: .status.readyMachines
      name: Machines-Ready
      type: integer
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.cause
      name: Cause
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: WorkloadCluster is a Kubernetes cluster that Machines join as
          Nodes.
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
            description: Spec says how to reach the cluster and how Nodes join it.
            properties:
              cloudProvider:
                description: |-
                  CloudProvider is None, the default, or External when a cloud controller manager initialises
                  Nodes. It applies to instances created from now on.
                enum:
                - None
                - External
                type: string
              clusterUID:
                description: |-
                  ClusterUID is the UID of the kube-system namespace of the cluster that Drover first reached.
                  Drover sets it, once, and acts on no other cluster.
                maxLength: 64
                type: string
              gone:
                description: |-
                  Gone declares that the cluster will never answer again. Drover stops calling it, creates nothing
                  for it, and deletes the instances of deleted Machines without a drain.
                type: boolean
              id:
                description: ID tags the cluster's instances. Unset, Drover picks
                  a random one. It is write-once.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              joinEndpoint:
                description: |-
                  JoinEndpoint is where new Nodes reach the API server, as host:port or an https URL. Unset, it is
                  the kubeconfig's server, or for the local cluster the one in kube-public/cluster-info.
                maxLength: 300
                type: string
                x-kubernetes-validations:
                - message: must be host:port or https://host:port
                  rule: self.matches(r'^(https://)?([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?/?$')
              kubeconfigSecretRef:
                description: |-
                  KubeconfigSecretRef names a Secret with the cluster's kubeconfig under the key "value".
                  The kubeconfig must hold its credentials itself: one that names a program or a file is refused.
                properties:
                  name:
                    description: Name of the Secret.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              local:
                description: |-
                  Local means the cluster that Drover runs in. It is honoured only in Drover's own namespace,
                  and cannot be changed.
                type: boolean
              paused:
                description: Paused stops every action on the cluster's Machines.
                  Their status is still kept true.
                type: boolean
              servingCertificates:
                description: ServingCertificates says which of the kubelets' requests
                  for serving certificates Drover approves.
                properties:
                  approval:
                    description: |-
                      Approval is Verified, the default, which approves requests that match a Machine and what its cloud
                      reports, or None, which leaves all requests alone.
                    enum:
                    - Verified
                    - None
                    type: string
                  extraAddressRanges:
                    description: |-
                      ExtraAddressRanges hold addresses that the cloud does not report, such as those of a VPN. Any Machine
                      may claim one of them, unless the cloud reports it for another Machine.
                    items:
                      maxLength: 49
                      type: string
                      x-kubernetes-validations:
                      - message: must be an address range such as 10.8.0.0/16
                        rule: isCIDR(self)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'set exactly one of local: true and kubeconfigSecretRef'
              rule: (has(self.local) && self.local) != has(self.kubeconfigSecretRef)
            - fieldPath: .local
              message: 'is immutable: make a new WorkloadCluster'
              rule: (has(self.local) && self.local) == (has(oldSelf.local) && oldSelf.local)
            - fieldPath: .id
              message: 'is write-once: instances carry it in a tag'
              rule: '!has(oldSelf.id) || (has(self.id) && self.id == oldSelf.id)'
            - fieldPath: .clusterUID
              message: 'is write-once: make a new WorkloadCluster for another cluster'
              rule: '!has(oldSelf.clusterUID) || (has(self.clusterUID) && self.clusterUID
                == oldSelf.clusterUID)'
          status:
            default:
              observedGeneration: 0
            description: Status is what Drover sees of the cluster.
            properties:
              cause:
                description: Cause is the first thing wrong with the cluster or its
                  Machines, and names the object to look at.
                type: string
              conditions:
                description: Conditions has Reachable and InfrastructureReady, which
                  make Ready, and others that only inform.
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
              leftovers:
                description: |-
                  Leftovers are Machines deleted while the cluster was unreachable. Their Nodes and join tokens
                  are removed when it answers again.
                items:
                  description: Leftover is what a deleted Machine may have left in
                    a cluster.
                  properties:
                    machineID:
                      description: MachineID identifies the join token.
                      type: string
                    nodeRef:
                      description: NodeRef is the Machine's Node, if it had one.
                      properties:
                        name:
                          description: Name of the Node.
                          type: string
                        uid:
                          description: UID of the Node, which tells it from a later
                            one of the same name.
                          type: string
                      required:
                      - name
                      - uid
                      type: object
                    providerID:
                      description: ProviderID finds a Node that joined unseen.
                      type: string
                  required:
                  - machineID
                  type: object
                type: array
              machines:
                description: Machines counts the cluster's Machines.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              pendingCertificates:
                description: |-
                  PendingCertificates are some of the requests for serving certificates that Drover has not approved,
                  with those of its own Machines first.
                items:
                  description: PendingCertificate is a request for a kubelet serving
                    certificate that Drover has not approved.
                  properties:
                    machine:
                      description: Machine is the one whose Node made the request,
                        if any.
                      type: string
                    name:
                      description: Name of the CertificateSigningRequest.
                      type: string
                    reason:
                      description: Reason says what does not match.
                      type: string
                  required:
                  - name
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              readyMachines:
                description: ReadyMachines counts those that are Ready.
                format: int32
                type: integer
              version:
                description: Version is the control plane's version when last reached.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters, as it becomes a label
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
