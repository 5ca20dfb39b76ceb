---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: machines.drover.dev
spec:
  group: drover.dev
  names:
    categories:
    - drover
    kind: Machine
    listKind: MachineList
    plural: machines
    shortNames:
    - dma
    singular: machine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.attempt.placement.type
      name: Type
      type: string
    - jsonPath: .spec.attempt.placement.zone
      name: Zone
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.nodeRef.name
      name: Node
      priority: 1
      type: string
    - jsonPath: .spec.providerID
      name: Provider-ID
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="UpToDate")].status
      name: Up-To-Date
      priority: 1
      type: string
    - jsonPath: .status.addresses[0].address
      name: Address
      priority: 1
      type: string
    - jsonPath: .status.kubeletVersion
      name: Version
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Machine is one server and the Node it becomes.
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
            description: Spec describes the server, and records its identity and the
              create that was sent for it.
            properties:
              accountName:
                description: AccountName is the CloudAccount to create the instance
                  in. Changing it replaces Machines.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              adoption:
                description: Adoption is set if the Machine's pool has taken its server
                  over. It cannot be changed.
                properties:
                  floatingIP:
                    description: FloatingIP is deleted with the server. It comes from
                      the pool's adopt.floatingIPs.
                    maxLength: 36
                    pattern: ^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$
                    type: string
                  madeFrom:
                    description: |-
                      MadeFrom is a digest of the template that a server which was taken back was made from, as its Node recorded it.
                      The Machine is up to date with that template too.
                    maxLength: 16
                    type: string
                  nodeName:
                    description: NodeName is the Node that it was adopted by.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  takenBack:
                    description: TakenBack is true if the server had its pool's tags,
                      and its Machine was lost.
                    type: boolean
                  time:
                    description: Time is when. The pool's maxAge and restartAfter
                      count from it.
                    format: date-time
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$
                    type: string
                required:
                - nodeName
                - time
                type: object
              allocation:
                description: Allocation is what the Machine's pool gave it when it
                  was made. It cannot be changed.
                properties:
                  address:
                    description: Address is the Machine's among instance.addresses.
                      Without a pool, a Machine takes the first.
                    maxLength: 15
                    pattern: ^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])$
                    type: string
                  placementGroup:
                    description: PlacementGroup numbers the pool's placement group
                      that has a place for it, from 1.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              attempt:
                description: Attempt is Drover's record of the latest create. It can
                  be neither removed nor rewound.
                properties:
                  account:
                    description: Account is the identity of the cloud account that
                      it was asked of.
                    maxLength: 128
                    type: string
                  host:
                    description: Host is the one host that this attempt may claim,
                      on a cloud whose instances are claimed.
                    maxLength: 512
                    type: string
                  id:
                    description: ID is random, and tags the instance that this attempt
                      makes.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  instanceID:
                    description: InstanceID is the cloud's id for the instance.
                    maxLength: 512
                    type: string
                  message:
                    description: Message gives the cloud's own words for that.
                    maxLength: 4096
                    type: string
                  number:
                    description: Number counts the Machine's attempts, from 1.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  outcome:
                    description: Outcome is what is known about the create.
                    enum:
                    - Sending
                    - Accepted
                    - Refused
                    - Unknown
                    - Discarding
                    - Abandoned
                    type: string
                  placement:
                    description: Placement is where the instance was asked for.
                    properties:
                      capacityType:
                        description: CapacityType is Spot or OnDemand.
                        enum:
                        - OnDemand
                        - Spot
                        type: string
                      type:
                        description: Type is the instance type.
                        maxLength: 255
                        type: string
                      zone:
                        description: Zone is the zone or region.
                        maxLength: 255
                        type: string
                    type: object
                  reason:
                    description: Reason says why the create did not succeed.
                    maxLength: 64
                    type: string
                  time:
                    description: Time is when the attempt was recorded.
                    format: date-time
                    pattern: ^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}[.][0-9]{6}Z$
                    type: string
                required:
                - account
                - id
                - number
                - outcome
                - placement
                - time
                type: object
                x-kubernetes-validations:
                - fieldPath: .number
                  message: cannot be rewound
                  rule: self.number >= oldSelf.number
                - message: a new attempt can only follow a refused one
                  rule: self.number <= oldSelf.number || oldSelf.outcome == 'Refused'
                    || (oldSelf.outcome in ['Sending', 'Unknown'] && self.outcome
                    == 'Accepted')
                - message: an attempt's id, time, account, placement and instanceID
                    are write-once
                  rule: self.number != oldSelf.number || (self.id == oldSelf.id &&
                    self.time == oldSelf.time && self.account == oldSelf.account &&
                    self.placement == oldSelf.placement && (!has(oldSelf.instanceID)
                    || (has(self.instanceID) && self.instanceID == oldSelf.instanceID)))
                - fieldPath: .outcome
                  message: cannot be rewound
                  rule: self.number != oldSelf.number || self.outcome == oldSelf.outcome
                    || oldSelf.outcome == 'Sending' || (oldSelf.outcome == 'Unknown'
                    && self.outcome != 'Sending') || (oldSelf.outcome == 'Accepted'
                    && self.outcome in ['Discarding', 'Abandoned']) || (oldSelf.outcome
                    == 'Discarding' && self.outcome == 'Refused')
                - fieldPath: .host
                  message: is write-once
                  rule: 'self.number != oldSelf.number || (has(self.host) ? has(oldSelf.host)
                    && self.host == oldSelf.host : !has(oldSelf.host))'
              bootstrap:
                description: Bootstrap says how the server becomes a Node. Unset,
                  it is kubeadm. Changing it replaces Machines.
                properties:
                  kubeadm:
                    description: Kubeadm sends user data that installs containerd
                      and the kubelet unless the image has them, then joins.
                    properties:
                      containerdVersion:
                        description: |-
                          ContainerdVersion is the containerd to run, such as "2.1" or "2.1.5". Unless the image has it, it is
                          installed from Docker's repository. Unset, it is the image's or the distribution's.
                        maxLength: 16
                        type: string
                        x-kubernetes-validations:
                        - message: must be a version such as 2.1.5
                          rule: self.matches('^v?[0-9]+[.][0-9]+([.][0-9]+)?$')
                      files:
                        description: Files are written before any command runs.
                        items:
                          description: File is a file to write on the server.
                          properties:
                            content:
                              description: Content is the file's text. It is part
                                of the Machine's spec, so it is no place for secrets.
                              maxLength: 65536
                              type: string
                            contentFrom:
                              description: ContentFrom takes the content from a Secret.
                                Editing the Secret replaces no Machine.
                              properties:
                                key:
                                  description: Key is the value's key in it.
                                  maxLength: 253
                                  pattern: ^[-._A-Za-z0-9]+$
                                  type: string
                                secretRef:
                                  description: SecretRef names the Secret.
                                  properties:
                                    name:
                                      description: Name of the Secret.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                      type: string
                                  required:
                                  - name
                                  type: object
                              required:
                              - key
                              - secretRef
                              type: object
                            path:
                              description: Path is the file's absolute path.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            permissions:
                              description: Permissions is the file's mode in octal,
                                quoted. Unset, it is "0644", or "0600" with contentFrom.
                              maxLength: 4
                              pattern: ^[0-7]{3,4}$
                              type: string
                          required:
                          - path
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of content and contentFrom
                            rule: 'has(self.contentFrom) ? !has(self.content) || size(self.content)
                              == 0 : has(self.content)'
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - path
                        x-kubernetes-list-type: map
                      format:
                        description: Format is CloudInit, the default, or Ignition,
                          for Flatcar.
                        enum:
                        - CloudInit
                        - Ignition
                        type: string
                      hostFirewall:
                        description: |-
                          HostFirewall is what to admit through the image's own firewall, if ufw or firewalld is on. With any
                          rule, the server also forwards traffic, as pods need.
                        items:
                          description: HostFirewallRule admits traffic to the server.
                          properties:
                            from:
                              description: From are the ranges that the traffic comes
                                from.
                              items:
                                description: CIDR is a range of addresses, such as
                                  10.6.0.0/24.
                                maxLength: 43
                                type: string
                                x-kubernetes-validations:
                                - message: must be a range without host bits, such
                                    as 10.6.0.0/24
                                  rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                              maxItems: 16
                              minItems: 1
                              type: array
                              x-kubernetes-list-type: atomic
                            ports:
                              description: Ports are what it may reach, such as 10250/tcp
                                or 30000-32767/udp. Unset, it may reach everything.
                              items:
                                maxLength: 15
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - from
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      kubeletConfiguration:
                        description: |-
                          KubeletConfiguration holds fields of the kubelet's configuration file, which are merged over the
                          cluster's. It needs version v1.25 or later.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      kubeletExtraArgs:
                        additionalProperties:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        description: KubeletExtraArgs are flags for the kubelet, by
                          name without the leading dashes.
                        maxProperties: 64
                        type: object
                      nodeIP:
                        description: |-
                          NodeIP chooses the address that the kubelet advertises: Private, or a range such as 10.6.0.0/24.
                          Unset, it is the address of the default route.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: must be Private, or an address range such as 10.6.0.0/24
                          rule: self == 'Private' || isCIDR(self)
                      packageMirror:
                        description: PackageMirror replaces the public repositories
                          that packages are installed from.
                        properties:
                          containerd:
                            description: Containerd stands for https://download.docker.com,
                              which serves containerdVersion and the RHEL family.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL without credentials
                                or a query
                              rule: self.matches(r'^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[-._~:%+/A-Za-z0-9]*)?$')
                          kubernetes:
                            description: Kubernetes stands for https://pkgs.k8s.io,
                              and has the same folders below it.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL without credentials
                                or a query
                              rule: self.matches(r'^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[-._~:%+/A-Za-z0-9]*)?$')
                          kubernetesKey:
                            description: KubernetesKey is the URL of the key that
                              signs those packages. Unset, it is the one beside them.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL without credentials
                                or a query
                              rule: self.matches(r'^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[-._~:%+/A-Za-z0-9]*)?$')
                          secretRef:
                            description: SecretRef names a Secret with the keys "username"
                              and "password" for the mirrors named here.
                            properties:
                              name:
                                description: Name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                      postJoinCommands:
                        description: PostJoinCommands are shell commands to run after
                          the join.
                        items:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      preJoinCommands:
                        description: PreJoinCommands are shell commands to run before
                          anything is installed. One that fails stops the join.
                        items:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      proxy:
                        description: Proxy carries package installs, image pulls and
                          the commands' requests. The kubelet does not use it.
                        properties:
                          noProxy:
                            description: NoProxy are hosts, domains and address ranges
                              to reach directly, besides the API server and the host
                              itself.
                            items:
                              maxLength: 253
                              pattern: ^[-.*:/_A-Za-z0-9]+$
                              type: string
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          url:
                            description: URL of the proxy, for both http and https
                              requests.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be an http or https URL without credentials
                                or a query
                              rule: self.matches(r'^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[-._~:%+/A-Za-z0-9]*)?$')
                        required:
                        - url
                        type: object
                      registryMirrors:
                        description: RegistryMirrors are tried before the registries
                          that they stand for.
                        items:
                          description: RegistryMirror is a mirror of an image registry.
                            Several for one registry are tried in order.
                          properties:
                            registry:
                              description: Registry is the host that images name,
                                such as docker.io, or "*" for every registry without
                                a mirror of its own.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: must be a registry's host, such as docker.io,
                                  or *
                                rule: self.matches('^([*]|[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?)$')
                            secretRef:
                              description: SecretRef names a Secret with the keys
                                "username" and "password" for the mirror.
                              properties:
                                name:
                                  description: Name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                            url:
                              description: URL of the mirror. A path that starts with
                                /v2 is used as it is; to any other, /v2 is added.
                              maxLength: 512
                              type: string
                              x-kubernetes-validations:
                              - message: must be an http or https URL without credentials
                                  or a query
                                rule: self.matches(r'^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[-._~:%+/A-Za-z0-9]*)?$')
                          required:
                          - registry
                          - url
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  none:
                    description: 'None means that no Node is expected, as for a bastion.
                      Write it as none: {}.'
                    type: object
                  userData:
                    description: UserData sends the content of a Secret.
                    properties:
                      secretRef:
                        description: SecretRef names the Secret, whose key "value"
                          holds the user data. Editing it replaces no Machine.
                        properties:
                          name:
                            description: Name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      substitute:
                        description: Substitute fills in variables such as ${DROVER_TOKEN}.
                          Without it the data is sent byte for byte.
                        type: boolean
                    required:
                    - secretRef
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set at most one of kubeadm, userData and none
                  rule: '[has(self.kubeadm), has(self.userData), has(self.none)].filter(set,
                    set).size() <= 1'
              clusterName:
                description: ClusterName is the WorkloadCluster that the Machine joins.
                  It cannot be changed.
                maxLength: 63
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: is immutable
                  rule: self == oldSelf
              controlPlane:
                description: |-
                  ControlPlane is set on the Machines of a pool with role ControlPlane, to the cluster's settings when each was
                  made. It cannot be changed.
                properties:
                  apiServer:
                    description: APIServer tunes kube-apiserver.
                    properties:
                      extraArgs:
                        additionalProperties:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        description: ExtraArgs are its flags, by name without the
                          leading dashes.
                        maxProperties: 64
                        type: object
                      extraVolumes:
                        description: ExtraVolumes are files or folders of the server
                          for it to see. The pool's bootstrap.kubeadm.files can write
                          them.
                        items:
                          description: HostMount shows a path of the server to a component.
                          properties:
                            hostPath:
                              description: HostPath is the path on the server.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            mountPath:
                              description: MountPath is the path in the component's
                                container.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            name:
                              description: Name of the volume.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            readOnly:
                              description: ReadOnly keeps the component from writing
                                there.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                  certSANs:
                    description: CertSANs are further names and addresses for the
                      API server's certificate.
                    items:
                      maxLength: 253
                      pattern: ^[-.:*A-Za-z0-9]+$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  controllerManager:
                    description: ControllerManager tunes kube-controller-manager.
                    properties:
                      extraArgs:
                        additionalProperties:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        description: ExtraArgs are its flags, by name without the
                          leading dashes.
                        maxProperties: 64
                        type: object
                      extraVolumes:
                        description: ExtraVolumes are files or folders of the server
                          for it to see. The pool's bootstrap.kubeadm.files can write
                          them.
                        items:
                          description: HostMount shows a path of the server to a component.
                          properties:
                            hostPath:
                              description: HostPath is the path on the server.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            mountPath:
                              description: MountPath is the path in the component's
                                container.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            name:
                              description: Name of the volume.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            readOnly:
                              description: ReadOnly keeps the component from writing
                                there.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                  etcd:
                    description: Etcd tunes etcd.
                    properties:
                      extraArgs:
                        additionalProperties:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        description: ExtraArgs are its flags, by name without the
                          leading dashes.
                        maxProperties: 64
                        type: object
                      imageTag:
                        description: ImageTag is its image's tag. Unset, it is kubeadm's
                          choice for the version.
                        maxLength: 128
                        pattern: ^[_A-Za-z0-9][-._A-Za-z0-9]*$
                        type: string
                    type: object
                  imageRepository:
                    description: ImageRepository is where the components' images come
                      from. Unset, it is kubeadm's default.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-._:/a-z0-9]*[a-z0-9])?$
                    type: string
                  kubeVIPImage:
                    description: KubeVIPImage is the image that holds the virtualIP.
                      Unset, it is the one that this version of Drover names.
                    maxLength: 400
                    pattern: ^[-._:/@A-Za-z0-9]+$
                    type: string
                  scheduler:
                    description: Scheduler tunes kube-scheduler.
                    properties:
                      extraArgs:
                        additionalProperties:
                          description: Text is free text of up to 4096 characters.
                          maxLength: 4096
                          type: string
                        description: ExtraArgs are its flags, by name without the
                          leading dashes.
                        maxProperties: 64
                        type: object
                      extraVolumes:
                        description: ExtraVolumes are files or folders of the server
                          for it to see. The pool's bootstrap.kubeadm.files can write
                          them.
                        items:
                          description: HostMount shows a path of the server to a component.
                          properties:
                            hostPath:
                              description: HostPath is the path on the server.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            mountPath:
                              description: MountPath is the path in the component's
                                container.
                              maxLength: 1024
                              pattern: ^/
                              type: string
                            name:
                              description: Name of the volume.
                              maxLength: 63
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              type: string
                            readOnly:
                              description: ReadOnly keeps the component from writing
                                there.
                              type: boolean
                          required:
                          - hostPath
                          - mountPath
                          - name
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                    type: object
                type: object
              deletionPolicy:
                description: DeletionPolicy is Delete, the default, or Retain, which
                  lets go of the instance and its Node.
                enum:
                - Delete
                - Retain
                type: string
              deploymentName:
                description: DeploymentName is the MachineDeployment of that set.
                  It cannot be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              drainTimeout:
                description: DrainTimeout limits the drain before a deletion. Unset
                  means no limit; 0s skips the drain.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: 'must be a duration such as 90s, 10m or 1h30m (there is
                    no unit for days: write 168h)'
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                    && duration(self) >= duration('0s')
              id:
                description: ID tags the Machine's instance. Unset, Drover picks a
                  random one. It is write-once.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              instance:
                description: |-
                  Instance describes the server. Changing it replaces Machines, except that an edit to types, zones,
                  capacityTypes or addresses replaces only those whose placement is no longer listed. See also the pool's instanceUpdates.
                properties:
                  addresses:
                    description: |-
                      Addresses are IPv4 addresses that you have reserved in the cloud. Each Machine takes one, and a later Machine takes it
                      once that one is gone. An edit replaces only the Machines that have no listed address. DigitalOcean, Metal3 and libvirt refuse it.
                    items:
                      description: FixedAddress is an IPv4 address, such as 203.0.113.7.
                      maxLength: 15
                      pattern: ^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])$
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: set
                  aws:
                    description: AWS holds the settings that only EC2 has.
                    properties:
                      arm64Image:
                        description: |-
                          ARM64Image takes the place of instance.image for the types that are arm64, so that one pool can list both
                          architectures. Changing it replaces Machines.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      disableSourceDestCheck:
                        description: |-
                          DisableSourceDestCheck lets the instance carry traffic for other addresses than its own, as a CNI without an overlay
                          needs. Changing it replaces Machines.
                        type: boolean
                      enableIPv6:
                        description: EnableIPv6 gives the instance an IPv6 address
                          from its subnet, which must have a range. Changing it replaces
                          Machines.
                        type: boolean
                      instanceProfile:
                        description: InstanceProfile is the IAM instance profile,
                          by name or ARN.
                        maxLength: 255
                        minLength: 1
                        type: string
                      keyPair:
                        description: KeyPair is the name of an EC2 key pair of the
                          region. Changing it replaces Machines.
                        maxLength: 255
                        minLength: 1
                        type: string
                      metadataHopLimit:
                        description: |-
                          MetadataHopLimit is how many network hops a reply of the metadata service may make. Pods without the
                          host's network need 2 to reach it, and can then use the instance profile. Unset, it is the account's
                          or the image's default, which is often 1. Changing it replaces Machines.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      publicIPv4:
                        description: PublicIPv4 says whether the instance gets a public
                          IPv4 address. Unset, the subnet decides. Changing it replaces
                          Machines.
                        type: boolean
                      rootVolume:
                        description: RootVolume overrides the image's root volume,
                          which is then always deleted with the instance.
                        properties:
                          encrypted:
                            description: Encrypted encrypts it with the account's
                              default key.
                            type: boolean
                          iops:
                            description: IOPS is the I/O operations per second to
                              provision. Changing it replaces Machines.
                            format: int32
                            maximum: 256000
                            minimum: 100
                            type: integer
                          kmsKey:
                            description: KMSKey encrypts it with that key, given by
                              id, alias or ARN. Changing it replaces Machines.
                            maxLength: 512
                            minLength: 1
                            type: string
                          sizeGiB:
                            description: SizeGiB is its size.
                            format: int32
                            maximum: 65536
                            minimum: 1
                            type: integer
                          throughput:
                            description: Throughput is that of a gp3 volume, in MiB/s.
                              Changing it replaces Machines.
                            format: int32
                            maximum: 2000
                            minimum: 125
                            type: integer
                          type:
                            description: Type is the EBS volume type.
                            enum:
                            - gp2
                            - gp3
                            - io1
                            - io2
                            - standard
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .iops
                          message: is required for io1 and io2, and otherwise allowed
                            only for gp3
                          rule: '!has(self.type) || (has(self.iops) ? self.type in
                            [''gp3'', ''io1'', ''io2''] : !(self.type in [''io1'',
                            ''io2'']))'
                        - fieldPath: .throughput
                          message: is allowed only for gp3
                          rule: '!has(self.throughput) || !has(self.type) || self.type
                            == ''gp3'''
                      securityGroupIDs:
                        description: SecurityGroupIDs are the security groups to apply.
                          Unset, it is the VPC's default group.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                      spotMaxPrice:
                        description: SpotMaxPrice is the most to pay for a Spot instance,
                          in US dollars an hour. Unset, it is the on-demand price.
                        maxLength: 16
                        pattern: ^[0-9]+([.][0-9]+)?$
                        type: string
                      subnets:
                        additionalProperties:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        description: |-
                          Subnets gives, for each availability zone, the id of the subnet to launch in. Unset, it is the
                          zone's default subnet.
                        maxProperties: 32
                        type: object
                      volumes:
                        description: Volumes are empty EBS volumes, attached as /dev/sdf
                          and onward, and deleted with the instance. Changing them
                          replaces Machines.
                        items:
                          description: AWSVolume is a data volume.
                          properties:
                            encrypted:
                              description: Encrypted encrypts it with the account's
                                default key.
                              type: boolean
                            iops:
                              description: IOPS is the I/O operations per second to
                                provision. Changing it replaces Machines.
                              format: int32
                              maximum: 256000
                              minimum: 100
                              type: integer
                            kmsKey:
                              description: KMSKey encrypts it with that key, given
                                by id, alias or ARN. Changing it replaces Machines.
                              maxLength: 512
                              minLength: 1
                              type: string
                            sizeGiB:
                              description: SizeGiB is its size.
                              format: int32
                              maximum: 65536
                              minimum: 1
                              type: integer
                            throughput:
                              description: Throughput is that of a gp3 volume, in
                                MiB/s. Changing it replaces Machines.
                              format: int32
                              maximum: 2000
                              minimum: 125
                              type: integer
                            type:
                              description: Type is the EBS volume type. Unset, it
                                is gp3.
                              enum:
                              - gp2
                              - gp3
                              - io1
                              - io2
                              - st1
                              - sc1
                              - standard
                              type: string
                          required:
                          - sizeGiB
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .iops
                            message: is required for io1 and io2, and otherwise allowed
                              only for gp3
                            rule: '!has(self.type) || (has(self.iops) ? self.type
                              in [''gp3'', ''io1'', ''io2''] : !(self.type in [''io1'',
                              ''io2'']))'
                          - fieldPath: .throughput
                            message: is allowed only for gp3
                            rule: '!has(self.throughput) || !has(self.type) || self.type
                              == ''gp3'''
                        maxItems: 11
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  capacityTypes:
                    description: CapacityTypes are Spot and OnDemand, in order of
                      preference. Unset, it is OnDemand.
                    items:
                      description: CapacityType is how an instance is paid for.
                      enum:
                      - OnDemand
                      - Spot
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
                  digitalocean:
                    description: DigitalOcean holds the settings that only DigitalOcean
                      has.
                    properties:
                      disablePublicNetworking:
                        description: DisablePublicNetworking leaves the droplet with
                          only its VPC's address. Changing it replaces Machines.
                        type: boolean
                      enableIPv6:
                        description: EnableIPv6 gives the droplet a public IPv6 address.
                        type: boolean
                      monitoring:
                        description: Monitoring installs DigitalOcean's metrics agent.
                        type: boolean
                      project:
                        description: Project is the project to put the droplet in,
                          by name or id. Unset, it is the default one. Changing it
                          replaces Machines.
                        maxLength: 255
                        minLength: 1
                        type: string
                      sshKeys:
                        description: SSHKeys are SSH keys stored in the account, by
                          id or fingerprint.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      volumes:
                        description: Volumes are data disks. Changing them replaces
                          Machines.
                        items:
                          description: DigitalOceanVolume is an empty volume that
                            is made and deleted with its Machine.
                          properties:
                            filesystem:
                              description: Filesystem has DigitalOcean format it,
                                and its own images then mount it under /mnt. Unset,
                                it stays raw.
                              enum:
                              - ext4
                              - xfs
                              type: string
                            sizeGiB:
                              description: SizeGiB is its size.
                              format: int32
                              maximum: 16384
                              minimum: 1
                              type: integer
                          required:
                          - sizeGiB
                          type: object
                        maxItems: 7
                        type: array
                        x-kubernetes-list-type: atomic
                      vpcs:
                        additionalProperties:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        description: VPCs gives, for each region, the id of the VPC
                          to join. Unset, it is the region's default VPC.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .enableIPv6
                      message: 'is a public address, which disablePublicNetworking
                        rules out: remove one'
                      rule: '!(has(self.disablePublicNetworking) && self.disablePublicNetworking
                        && has(self.enableIPv6) && self.enableIPv6)'
                  hetzner:
                    description: Hetzner holds the settings that only Hetzner Cloud
                      has.
                    properties:
                      disablePublicIPv4:
                        description: DisablePublicIPv4 leaves the server without a
                          public IPv4 address.
                        type: boolean
                      disablePublicIPv6:
                        description: DisablePublicIPv6 leaves the server without a
                          public IPv6 address.
                        type: boolean
                      firewallIDs:
                        description: FirewallIDs are the firewalls to apply.
                        items:
                          description: HetznerID is the number by which Hetzner Cloud
                            knows a resource.
                          format: int64
                          minimum: 1
                          type: integer
                        maxItems: 16
                        type: array
                      firewallNames:
                        description: FirewallNames is firewallIDs, by name. Changing
                          them replaces Machines, unless the pool's instanceUpdates
                          is InPlace.
                        items:
                          description: HetznerName is the name of a resource in the
                            project.
                          maxLength: 128
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                      networkNames:
                        additionalProperties:
                          description: HetznerNames is a short list of them.
                          items:
                            description: HetznerName is the name of a resource in
                              the project.
                            maxLength: 128
                            minLength: 1
                            type: string
                          maxItems: 16
                          type: array
                        description: NetworkNames is networks, by name. Changing a
                          location's replaces the Machines there.
                        maxProperties: 32
                        type: object
                      networks:
                        additionalProperties:
                          description: HetznerIDs is a short list of them.
                          items:
                            description: HetznerID is the number by which Hetzner
                              Cloud knows a resource.
                            format: int64
                            minimum: 1
                            type: integer
                          maxItems: 16
                          type: array
                        description: Networks gives, for each location, the ids of
                          the private networks to join.
                        maxProperties: 32
                        type: object
                      placementGroupID:
                        description: PlacementGroupID is the placement group to join.
                        format: int64
                        minimum: 1
                        type: integer
                      spread:
                        description: Spread puts a pool's servers in placement groups
                          that Drover makes, one for every ten. Changing it replaces
                          Machines.
                        type: boolean
                      sshKeyIDs:
                        description: SSHKeyIDs are SSH keys stored in the project.
                          Without one, Hetzner mails a root password for each server.
                        items:
                          description: HetznerID is the number by which Hetzner Cloud
                            knows a resource.
                          format: int64
                          minimum: 1
                          type: integer
                        maxItems: 16
                        type: array
                      sshKeyNames:
                        description: SSHKeyNames are further such keys, by name. Changing
                          them replaces Machines.
                        items:
                          description: HetznerName is the name of a resource in the
                            project.
                          maxLength: 128
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                      volumes:
                        description: Volumes are data disks. Changing them replaces
                          Machines.
                        items:
                          description: HetznerVolume is an empty volume that is made
                            and deleted with its Machine.
                          properties:
                            filesystem:
                              description: Filesystem has Hetzner format it. Unset,
                                it stays raw.
                              enum:
                              - ext4
                              - xfs
                              type: string
                            sizeGiB:
                              description: SizeGiB is its size.
                              format: int32
                              maximum: 10240
                              minimum: 10
                              type: integer
                          required:
                          - sizeGiB
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .networks
                      message: is required for a server without a public address
                      rule: '!(has(self.disablePublicIPv4) && self.disablePublicIPv4
                        && has(self.disablePublicIPv6) && self.disablePublicIPv6)
                        || (has(self.networks) && size(self.networks) > 0) || (has(self.networkNames)
                        && size(self.networkNames) > 0)'
                    - fieldPath: .networkNames
                      message: 'cannot be set together with networks: remove one'
                      rule: '!has(self.networks) || !has(self.networkNames)'
                    - fieldPath: .firewallNames
                      message: 'cannot be set together with firewallIDs: remove one'
                      rule: '!has(self.firewallIDs) || !has(self.firewallNames)'
                    - fieldPath: .spread
                      message: 'cannot be set together with placementGroupID: remove
                        one'
                      rule: '!has(self.placementGroupID) || !has(self.spread) || !self.spread'
                  image:
                    description: Image is the boot image, in the cloud's own terms.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be an image's id or name, of at most 1024 characters
                      rule: 'type(self) == int ? self > 0 : size(self) > 0 && size(self)
                        <= 1024'
                  libvirt:
                    description: Libvirt holds the settings that only libvirt has.
                    properties:
                      bridge:
                        description: Bridge is a bridge of the host to join, in place
                          of a libvirt network.
                        maxLength: 15
                        type: string
                      disableConsoleLog:
                        description: DisableConsoleLog keeps no log of the serial
                          console, for hosts on which libvirt may not write one into
                          the storage pool.
                        type: boolean
                      network:
                        description: Network is the libvirt network to join. Unset,
                          and without a bridge, it is "default".
                        maxLength: 255
                        type: string
                      storagePool:
                        description: StoragePool is the storage pool that holds the
                          image, and gets the server's volumes. Unset, it is "default".
                        maxLength: 255
                        type: string
                      volumes:
                        description: Volumes are data disks in the storage pool. Changing
                          them replaces Machines.
                        items:
                          description: LibvirtVolume is an empty qcow2 volume that
                            is made and deleted with its server.
                          properties:
                            sizeGiB:
                              description: SizeGiB is its size.
                              format: int32
                              maximum: 65536
                              minimum: 1
                              type: integer
                          required:
                          - sizeGiB
                          type: object
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .bridge
                      message: 'cannot be set together with network: remove one'
                      rule: '!has(self.network) || !has(self.bridge)'
                  metal3:
                    description: Metal3 holds the settings that only Metal3 has.
                    properties:
                      hostSelector:
                        description: HostSelector limits the BareMetalHosts that may
                          be claimed. Unset, all may be.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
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
                      imageChecksum:
                        description: ImageChecksum is the image's checksum, or the
                          URL of a file that holds it. Only oci:// images need none.
                        maxLength: 1024
                        type: string
                      imageFormat:
                        description: ImageFormat is the image's disk format. Unset,
                          it is detected.
                        enum:
                        - raw
                        - qcow2
                        - vdi
                        - vmdk
                        type: string
                    type: object
                  openstack:
                    description: OpenStack holds the settings that only OpenStack
                      has.
                    properties:
                      configDrive:
                        description: ConfigDrive delivers the user data on a drive
                          as well as through the metadata service.
                        type: boolean
                      floatingIP:
                        description: FloatingIP gives the first port a floating IP.
                        properties:
                          address:
                            description: |-
                              Address is a floating IP that the project already has. It is never released, and never taken
                              from another port.
                            format: ipv4
                            maxLength: 15
                            type: string
                          network:
                            description: Network is the external network to allocate
                              an address from. It is released with its owner.
                            maxLength: 255
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of network and address
                          rule: has(self.network) != has(self.address)
                      keyPair:
                        description: KeyPair is the name of a key pair of the account's
                          user.
                        maxLength: 255
                        minLength: 1
                        type: string
                      metadata:
                        additionalProperties:
                          description: TagValue is the value of a cloud tag.
                          maxLength: 255
                          type: string
                        description: Metadata is put on the server.
                        maxProperties: 32
                        type: object
                      ports:
                        description: |-
                          Ports are the server's network interfaces, in order. Unset, it has one on the network of the
                          cluster's infrastructure, or else on the project's only network.
                        items:
                          description: OpenStackPort is one network interface.
                          properties:
                            network:
                              description: Network is the network to attach to. Unset,
                                it is the subnet's.
                              maxLength: 255
                              minLength: 1
                              type: string
                            securityGroups:
                              description: SecurityGroups replace the instance's on
                                this port.
                              items:
                                description: CloudName is the name or id of something
                                  in a cloud.
                                maxLength: 255
                                minLength: 1
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                            subnet:
                              description: Subnet is where the address comes from.
                                Unset, Neutron chooses.
                              maxLength: 255
                              minLength: 1
                              type: string
                            zones:
                              description: Zones limits the port to servers in these
                                availability zones. Unset, every server has it.
                              items:
                                description: CloudName is the name or id of something
                                  in a cloud.
                                maxLength: 255
                                minLength: 1
                                type: string
                              maxItems: 16
                              type: array
                              x-kubernetes-list-type: atomic
                          type: object
                          x-kubernetes-validations:
                          - message: set network, subnet or both
                            rule: has(self.network) || has(self.subnet)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      rootVolume:
                        description: RootVolume boots the server from a new volume
                          made from the image, not from the flavor's disk.
                        properties:
                          sameZone:
                            description: SameZone makes the volume in the Cinder zone
                              that has the name of the server's zone.
                            type: boolean
                          sizeGiB:
                            description: SizeGiB is the volume's size.
                            format: int32
                            minimum: 1
                            type: integer
                          type:
                            description: Type is the volume type. Unset, it is Cinder's
                              default.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - sizeGiB
                        type: object
                      securityGroups:
                        description: |-
                          SecurityGroups are for the ports that list none. Unset, they are those of the cluster's
                          infrastructure, or else the project's default group.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      serverGroup:
                        description: ServerGroup is an existing server group to schedule
                          the server in.
                        maxLength: 255
                        minLength: 1
                        type: string
                      volumes:
                        description: Volumes are further, empty volumes. They are
                          deleted with the Machine.
                        items:
                          description: OpenStackVolume is a Cinder volume that is
                            made and deleted with its Machine.
                          properties:
                            sameZone:
                              description: SameZone makes the volume in the Cinder
                                zone that has the name of the server's zone.
                              type: boolean
                            sizeGiB:
                              description: SizeGiB is the volume's size.
                              format: int32
                              minimum: 1
                              type: integer
                            type:
                              description: Type is the volume type. Unset, it is Cinder's
                                default.
                              maxLength: 255
                              minLength: 1
                              type: string
                          required:
                          - sizeGiB
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  sshAuthorizedKeys:
                    description: SSHAuthorizedKeys are public keys for the image's
                      default user, delivered by cloud-init.
                    items:
                      description: Text is free text of up to 4096 characters.
                      maxLength: 4096
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  tags:
                    additionalProperties:
                      description: TagValue is the value of a cloud tag.
                      maxLength: 255
                      type: string
                    description: Tags are put on the instance. Keys that start with
                      "drover-" are Drover's own.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: keys that start with drover- are reserved for Drover's
                        own tags
                      rule: self.all(key, !key.startsWith('drover-'))
                  types:
                    description: Types are the cloud's instance types, in order of
                      preference.
                    items:
                      description: CloudName is the name or id of something in a cloud.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  vultr:
                    description: Vultr holds the settings that only Vultr has.
                    properties:
                      bareMetal:
                        description: BareMetal orders a physical server. Types must
                          then be bare-metal plans.
                        type: boolean
                      diskMode:
                        description: DiskMode is how a bare-metal server's disks are
                          set up. Unset, it is none. Changing it replaces Machines.
                        enum:
                        - raid1
                        - jbod
                        - none
                        type: string
                      enableIPv6:
                        description: EnableIPv6 gives the instance a public IPv6 address.
                        type: boolean
                      firewallGroupID:
                        description: FirewallGroupID is the firewall group to put
                          the instance in.
                        maxLength: 255
                        minLength: 1
                        type: string
                      rootVolume:
                        description: RootVolume boots a VX1 plan from block storage,
                          which a plan without a local disk needs. Changing it replaces
                          Machines.
                        properties:
                          sizeGiB:
                            description: SizeGiB is its size.
                            format: int32
                            maximum: 10000
                            minimum: 10
                            type: integer
                        required:
                        - sizeGiB
                        type: object
                      sshKeyIDs:
                        description: SSHKeyIDs are SSH keys stored in the account.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      volumes:
                        description: Volumes are data disks, attached once the instance
                          runs. Changing them replaces Machines.
                        items:
                          description: VultrVolume is empty block storage that is
                            made and deleted with its Machine.
                          properties:
                            sizeGiB:
                              description: SizeGiB is its size.
                              format: int32
                              maximum: 40000
                              minimum: 10
                              type: integer
                            type:
                              description: Type is high_perf, the default, for NVMe,
                                or storage_opt for hard disks.
                              enum:
                              - high_perf
                              - storage_opt
                              type: string
                          required:
                          - sizeGiB
                          type: object
                        maxItems: 8
                        type: array
                        x-kubernetes-list-type: atomic
                      vpcOnly:
                        description: VPCOnly leaves the instance without a public
                          interface. It needs a VPC with a NAT gateway. Changing it
                          replaces Machines.
                        type: boolean
                      vpcs:
                        additionalProperties:
                          description: CloudNames is a short list of names or ids
                            in a cloud.
                          items:
                            description: CloudName is the name or id of something
                              in a cloud.
                            maxLength: 255
                            minLength: 1
                            type: string
                          maxItems: 16
                          type: array
                        description: VPCs gives, for each region, the ids of the VPCs
                          to attach.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .firewallGroupID
                      message: Vultr has no firewall groups for bare metal
                      rule: '!(has(self.bareMetal) && self.bareMetal && has(self.firewallGroupID))'
                    - fieldPath: .bareMetal
                      message: cannot have vpcOnly, rootVolume or volumes, which Vultr
                        has only for cloud instances
                      rule: '!(has(self.bareMetal) && self.bareMetal && ((has(self.vpcOnly)
                        && self.vpcOnly) || has(self.rootVolume) || has(self.volumes)))'
                    - fieldPath: .diskMode
                      message: 'is only for bare metal: remove it, or set bareMetal'
                      rule: '!has(self.diskMode) || (has(self.bareMetal) && self.bareMetal)'
                    - fieldPath: .enableIPv6
                      message: 'is a public address, which vpcOnly rules out: remove
                        one'
                      rule: '!(has(self.vpcOnly) && self.vpcOnly && has(self.enableIPv6)
                        && self.enableIPv6)'
                  zones:
                    description: Zones are the zones to spread over evenly, or regions
                      where the cloud has no zones.
                    items:
                      description: CloudName is the name or id of something in a cloud.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - image
                - types
                type: object
                x-kubernetes-validations:
                - message: may have at most one provider block
                  rule: '[has(self.vultr), has(self.openstack), has(self.digitalocean),
                    has(self.hetzner), has(self.aws), has(self.metal3), has(self.libvirt)].filter(set,
                    set).size() <= 1'
              instanceUpdate:
                description: InstanceUpdate holds the edits that the instance has
                  been given in place. The Machine's pool writes it.
                properties:
                  groups:
                    description: Groups stand in for the firewalls or security groups
                      of the provider's block.
                    properties:
                      former:
                        description: Former are those of earlier templates, newest
                          first.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      generation:
                        description: Generation counts the edits.
                        format: int64
                        minimum: 1
                        type: integer
                      wanted:
                        description: Wanted are the groups to have. Unset, they are
                          the cloud's default.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - generation
                    type: object
                  tags:
                    description: Tags stand in for instance.tags.
                    properties:
                      former:
                        description: Former are those of earlier templates, newest
                          first. No others are taken off.
                        items:
                          description: Tag is one tag of a cloud resource.
                          properties:
                            key:
                              description: Key of the tag.
                              type: string
                            value:
                              description: Value of the tag.
                              maxLength: 255
                              type: string
                          required:
                          - key
                          type: object
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                      generation:
                        description: Generation counts the edits.
                        format: int64
                        minimum: 1
                        type: integer
                      wanted:
                        additionalProperties:
                          description: TagValue is the value of a cloud tag.
                          maxLength: 255
                          type: string
                        description: Wanted are put on the instance.
                        maxProperties: 32
                        type: object
                    required:
                    - generation
                    type: object
                type: object
              lifecycleHooks:
                description: LifecycleHooks hold a deletion until their owners remove
                  them from the Machine.
                properties:
                  preDrain:
                    description: PreDrain hooks hold the deletion before anything
                      is done.
                    items:
                      description: Hook is one hold on a deletion.
                      properties:
                        name:
                          description: Name of the hook.
                          maxLength: 253
                          minLength: 1
                          type: string
                        owner:
                          description: Owner says who will remove it, for the person
                            who finds a deletion waiting.
                          maxLength: 253
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  preTerminate:
                    description: PreTerminate hooks hold it after the drain, before
                      the instance is deleted.
                    items:
                      description: Hook is one hold on a deletion.
                      properties:
                        name:
                          description: Name of the hook.
                          maxLength: 253
                          minLength: 1
                          type: string
                        owner:
                          description: Owner says who will remove it, for the person
                            who finds a deletion waiting.
                          maxLength: 253
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              nodeAnnotations:
                additionalProperties:
                  description: Text is free text of up to 4096 characters.
                  maxLength: 4096
                  type: string
                description: NodeAnnotations are kept on the Node.
                maxProperties: 32
                type: object
              nodeLabels:
                additionalProperties:
                  description: LabelValue is the value of a Kubernetes label.
                  maxLength: 63
                  pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                  type: string
                description: NodeLabels are kept on the Node. Labels that others set
                  there are left alone.
                maxProperties: 64
                type: object
              providerID:
                description: |-
                  ProviderID is the instance as Nodes name it. Drover sets it, once, when the instance runs or its
                  Node appears. A Machine that has one never creates an instance.
                maxLength: 512
                minLength: 1
                type: string
              setName:
                description: SetName is the MachineSet that the Machine belongs to.
                  It cannot be changed.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              startupTaints:
                description: |-
                  StartupTaints are on the Node when it registers, for another component to remove. They are never put
                  back, and an edit reaches only the servers that are created afterwards.
                items:
                  description: Taint is a taint for a Node.
                  properties:
                    effect:
                      description: Effect of the taint.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: Key of the taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
                      type: string
                    value:
                      description: Value of the taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              taints:
                description: Taints are on the Node when it registers, and are kept
                  there.
                items:
                  description: Taint is a taint for a Node.
                  properties:
                    effect:
                      description: Effect of the taint.
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                    key:
                      description: Key of the taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-_.A-Za-z0-9]{0,61}[A-Za-z0-9])?$
                      type: string
                    value:
                      description: Value of the taint.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - key
                - effect
                x-kubernetes-list-type: map
              version:
                description: |-
                  Version is the kubelet's version, such as v1.34.3. The kubeadm bootstrap requires it.
                  Changing it replaces Machines.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a full version such as v1.34.3
                  rule: self.matches('^v?[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}([-+][-+.0-9A-Za-z]+)?$')
              volumeDetachTimeout:
                description: |-
                  VolumeDetachTimeout limits the wait for volumes to detach after a drain. Unset means no limit;
                  0s skips the wait.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: 'must be a duration such as 90s, 10m or 1h30m (there is
                    no unit for days: write 168h)'
                  rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                    && duration(self) >= duration('0s')
            required:
            - accountName
            - clusterName
            - instance
            type: object
            x-kubernetes-validations:
            - fieldPath: .accountName
              message: 'is immutable on a Machine: edit its pool''s template'
              rule: self.accountName == oldSelf.accountName
            - fieldPath: .instance
              message: 'is immutable on a Machine: edit its pool''s template'
              rule: self.instance == oldSelf.instance
            - fieldPath: .version
              message: 'is immutable on a Machine: edit its pool''s template'
              rule: 'has(self.version) ? has(oldSelf.version) && self.version == oldSelf.version
                : !has(oldSelf.version)'
            - fieldPath: .bootstrap
              message: 'is immutable on a Machine: edit its pool''s template'
              rule: 'has(self.bootstrap) ? has(oldSelf.bootstrap) && self.bootstrap
                == oldSelf.bootstrap : !has(oldSelf.bootstrap)'
            - fieldPath: .setName
              message: is immutable
              rule: 'has(self.setName) ? has(oldSelf.setName) && self.setName == oldSelf.setName
                : !has(oldSelf.setName)'
            - fieldPath: .deploymentName
              message: is immutable
              rule: 'has(self.deploymentName) ? has(oldSelf.deploymentName) && self.deploymentName
                == oldSelf.deploymentName : !has(oldSelf.deploymentName)'
            - fieldPath: .setName
              message: is required with deploymentName
              rule: '!has(self.deploymentName) || has(self.setName)'
            - fieldPath: .id
              message: 'is write-once: the instance carries it in a tag'
              rule: '!has(oldSelf.id) || (has(self.id) && self.id == oldSelf.id)'
            - fieldPath: .providerID
              message: 'is write-once: a Machine has one instance for life'
              rule: '!has(oldSelf.providerID) || (has(self.providerID) && self.providerID
                == oldSelf.providerID)'
            - fieldPath: .attempt
              message: 'cannot be removed: it is what prevents a second instance'
              rule: '!has(oldSelf.attempt) || has(self.attempt)'
            - fieldPath: .providerID
              message: can be set only while the attempt is Accepted
              rule: '!has(self.providerID) || !has(self.attempt) || self.attempt.outcome
                == ''Accepted'''
            - fieldPath: .controlPlane
              message: is immutable
              rule: 'has(self.controlPlane) ? has(oldSelf.controlPlane) && self.controlPlane
                == oldSelf.controlPlane : !has(oldSelf.controlPlane)'
            - fieldPath: .adoption
              message: is immutable
              rule: 'has(self.adoption) ? has(oldSelf.adoption) && self.adoption ==
                oldSelf.adoption : !has(oldSelf.adoption)'
            - fieldPath: .allocation
              message: is immutable
              rule: 'has(self.allocation) ? has(oldSelf.allocation) && self.allocation
                == oldSelf.allocation : !has(oldSelf.allocation)'
            - fieldPath: .version
              message: 'is required by the kubeadm bootstrap: give the kubelet''s
                version, such as v1.34.3'
              rule: has(self.version) || (has(self.bootstrap) && (has(self.bootstrap.userData)
                || has(self.bootstrap.none)))
            - fieldPath: .instance.sshAuthorizedKeys
              message: 'cannot be added to bootstrap.userData: put the keys in the
                user data itself'
              rule: '!has(self.instance.sshAuthorizedKeys) || size(self.instance.sshAuthorizedKeys)
                == 0 || !has(self.bootstrap) || !has(self.bootstrap.userData)'
          status:
            default:
              observedGeneration: 0
            description: Status is what is true of the server and its Node now.
            properties:
              addresses:
                description: Addresses are the instance's addresses as the cloud reports
                  them.
                items:
                  description: NodeAddress contains information for the node's address.
                  properties:
                    address:
                      description: The node address.
                      type: string
                    type:
                      description: Node address type, one of Hostname, ExternalIP
                        or InternalIP.
                      type: string
                  required:
                  - address
                  - type
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
                description: Conditions has BootstrapReady, InstanceReady, NodeReady,
                  Healthy, UpToDate, Ready and Available.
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
              configured:
                description: Configured is true once the settings that the cloud takes
                  only after a create are applied.
                type: boolean
              deletion:
                description: Deletion records the steps of a deletion.
                properties:
                  drainEnded:
                    description: DrainEnded is when the drain finished or timed out.
                    format: date-time
                    type: string
                  drainStarted:
                    description: DrainStarted is when the drain began.
                    format: date-time
                    type: string
                  leaving:
                    description: Leaving is set while nothing holds the Machine but
                      its place in etcd.
                    type: boolean
                  outOfService:
                    description: OutOfService is when the server was confirmed to
                      be off, so that its Node could be marked out of service.
                    format: date-time
                    type: string
                  volumesDetached:
                    description: VolumesDetached is when the wait for volumes finished
                      or timed out.
                    format: date-time
                    type: string
                type: object
              duplicates:
                description: Duplicates are other instances that carry the Machine's
                  id, and that Drover does not delete, or not yet.
                items:
                  description: Duplicate is an instance that carries the id of a Machine
                    that is not bound to it.
                  properties:
                    instanceID:
                      description: InstanceID is the cloud's id for it.
                      type: string
                    message:
                      description: Message says why it is kept.
                      type: string
                  required:
                  - instanceID
                  - message
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              failureMessage:
                description: FailureMessage is set only while the phase is Failed.
                type: string
              failureReason:
                description: |-
                  FailureReason is InstanceLost or CreateUnconfirmed, for a Machine that can never work. In an autoscaled
                  pool it can also be InsufficientCapacity or QuotaExceeded.
                type: string
              firstReady:
                description: FirstReady is when the Machine first became Ready.
                format: date-time
                type: string
              instance:
                description: Instance is how the instance compares with what it is
                  meant to be.
                properties:
                  drift:
                    description: Drift is what someone else has changed in the cloud.
                    items:
                      description: Drift is one difference between an instance and
                        what it is meant to be.
                      properties:
                        actual:
                          description: Actual is what the cloud shows.
                          type: string
                        expected:
                          description: Expected is what it should be.
                          type: string
                        field:
                          description: Field is Type, Image or Groups.
                          enum:
                          - Type
                          - Image
                          - Groups
                          type: string
                      required:
                      - actual
                      - expected
                      - field
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  groupsGeneration:
                    description: GroupsGeneration is the generation of spec.instanceUpdate.groups
                      that the cloud has taken.
                    format: int64
                    type: integer
                  groupsSet:
                    description: GroupsSet is when Drover last set its groups.
                    format: date-time
                    type: string
                  image:
                    description: Image is its image likewise, by the cloud's id.
                    type: string
                  tagged:
                    description: Tagged is true once an adopted instance has been
                      seen with Drover's tags.
                    type: boolean
                  tagsGeneration:
                    description: TagsGeneration is the generation of spec.instanceUpdate.tags
                      that the cloud has taken.
                    format: int64
                    type: integer
                  type:
                    description: Type is the instance's type as the cloud first showed
                      it once the Machine was Ready.
                    type: string
                  untagged:
                    description: Untagged is true while Drover leaves the instance
                      alone, because it has lost Drover's tags or was retained before
                      a restore.
                    type: boolean
                type: object
              interruption:
                description: Interruption is set once the cloud says that it will
                  take the instance away. A pool then replaces the Machine at once.
                properties:
                  message:
                    description: Message says what the cloud will do.
                    type: string
                  time:
                    description: Time is when Drover learned of it.
                    format: date-time
                    type: string
                required:
                - message
                - time
                type: object
              kubeletVersion:
                description: KubeletVersion is the version that the Node last reported.
                type: string
              nodeRef:
                description: NodeRef is the Machine's Node.
                properties:
                  name:
                    description: Name of the Node.
                    type: string
                  uid:
                    description: UID of the Node, which tells it from a later one
                      of the same name.
                    type: string
                required:
                - name
                - uid
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              phase:
                description: Phase is how far the Machine has come. It only moves
                  forward.
                enum:
                - Pending
                - Provisioning
                - Provisioned
                - Joined
                - Failed
                - Deleting
                type: string
              repair:
                description: Repair is what was found wrong with the Machine and what
                  was done about it.
                properties:
                  asked:
                    description: Asked is when the policy asked for a start or a reboot,
                      until the cloud has accepted it.
                    format: date-time
                    type: string
                  draining:
                    description: Draining is when the drain for that reboot began.
                      The Node stays cordoned while it is set.
                    format: date-time
                    type: string
                  fence:
                    description: Fence is when the policy allowed the server of a
                      deleted Machine to be powered off, as its Node is silent.
                    format: date-time
                    type: string
                  heldBy:
                    description: HeldBy is the brake that holds the repair back. The
                      timer restarts when it lifts.
                    type: string
                  message:
                    description: Message describes the symptom.
                    type: string
                  next:
                    description: Next says what Drover will do about it and when,
                      or why it will not.
                    type: string
                  nextAt:
                    description: NextAt is when Drover will take that step, if it
                      waits only for time.
                    format: date-time
                    type: string
                  reason:
                    description: Reason is the symptom. It is empty once the Machine
                      has recovered.
                    type: string
                  rebooted:
                    description: Rebooted is when the server was last started or rebooted.
                    format: date-time
                    type: string
                  refusal:
                    description: Refusal is the cloud's answer to the last start or
                      reboot, if that failed. It is tried again.
                    type: string
                  replace:
                    description: Replace is when the Machine was handed to its pool
                      for replacement.
                    format: date-time
                    type: string
                  request:
                    description: Request stands for the last value of the annotation
                      drover.dev/reboot that was taken up.
                    type: string
                  requested:
                    description: Requested is when that was, until the reboot is over.
                    format: date-time
                    type: string
                  since:
                    description: Since is when the symptom's timer started.
                    format: date-time
                    type: string
                type: object
              resources:
                description: Resources is set once the Machine may own ports, volumes
                  or addresses, which go before it does.
                properties:
                  account:
                    description: Account is the identity of the cloud account that
                      holds them.
                    type: string
                  clusterID:
                    description: ClusterID is the cluster id that they are marked
                      with.
                    type: string
                  unsettled:
                    description: Unsettled are the creates whose outcome is not known
                      yet. None is sent again while it is listed.
                    items:
                      description: Intent is the record of one create of such a resource.
                      properties:
                        accepted:
                          description: Accepted is true if the create has worked,
                            and only the cloud's listings have yet to show it.
                          type: boolean
                        name:
                          description: Name tells the resource from its owner's others.
                          type: string
                        time:
                          description: Time is when the create was recorded.
                          format: date-time
                          type: string
                      required:
                      - name
                      - time
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - account
                - clusterID
                type: object
              restoredAt:
                description: RestoredAt is when Drover found that the Machine had
                  been restored from a backup.
                format: date-time
                type: string
              retryInputs:
                description: |-
                  RetryInputs changes with the credentials and the retry annotation of a Machine that has no pool,
                  which ends its backoff.
                type: string
              seenInstanceID:
                description: SeenInstanceID is the instance that the cloud has shown.
                  Until then, "not found" may be lag.
                type: string
              tokenExpires:
                description: TokenExpires is when the join token expires, while one
                  is published. It is renewed until the Node joins.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters and have no dot, as
            it becomes the host name
          rule: size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')
    selectableFields:
    - jsonPath: .spec.clusterName
    - jsonPath: .spec.accountName
    - jsonPath: .spec.setName
    - jsonPath: .spec.deploymentName
    - jsonPath: .spec.id
    served: true
    storage: true
    subresources:
      status: {}
