---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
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
              addons:
                description: |-
                  Addons are applied server-side, in order, once the API server answers and whenever they change. Nothing
                  that they made is ever deleted.
                items:
                  description: Addon names manifests to apply to a cluster. Each key
                    of the object holds YAML or JSON.
                  properties:
                    configMapRef:
                      description: ConfigMapRef names a ConfigMap.
                      properties:
                        name:
                          description: Name of the ConfigMap.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    secretRef:
                      description: SecretRef names a Secret.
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
                  x-kubernetes-validations:
                  - message: set exactly one of configMapRef and secretRef
                    rule: has(self.configMapRef) != has(self.secretRef)
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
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
              controlPlane:
                description: |-
                  ControlPlane has Drover make the cluster, on the Machines of a pool with role ControlPlane. It takes the
                  place of local and kubeconfigSecretRef, and cannot be removed.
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
                  backup:
                    description: Backup has etcd backed up on a schedule, and before
                      each upgrade.
                    properties:
                      interval:
                        description: Interval is the time between backups, 1h by default.
                        maxLength: 32
                        type: string
                        x-kubernetes-validations:
                        - message: must be at least 1m
                          rule: '!self.matches(''^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$'')
                            || duration(self) >= duration(''1m'')'
                        - message: 'must be a duration such as 90s, 10m or 1h30m (there
                            is no unit for days: write 168h)'
                          rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                            && duration(self) >= duration('0s')
                      keep:
                        description: Keep is how many verified backups stay, 48 by
                          default.
                        format: int32
                        maximum: 10000
                        minimum: 1
                        type: integer
                      keySecretRef:
                        description: |-
                          KeySecretRef names a Secret with age identities under the key "value", as age-keygen writes them. The first
                          encrypts, and any may decrypt. Unset, Drover makes NAME-backup-key, and never deletes it.
                        properties:
                          name:
                            description: Name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      s3:
                        description: S3 is the store.
                        properties:
                          secretRef:
                            description: |-
                              SecretRef names a Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. It may also have AWS_SESSION_TOKEN,
                              AWS_REGION, and under ca.crt the store's own certificate authority.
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
                            description: URL is https://HOST/BUCKET, and optionally
                              a folder in it. Backups go below it, in a folder named
                              by the cluster's id.
                            maxLength: 512
                            type: string
                            x-kubernetes-validations:
                            - message: must be https://HOST/BUCKET or https://HOST/BUCKET/FOLDER,
                                with only letters, digits, dots, hyphens and underscores
                                in the path
                              rule: self.matches(r'^https?://([-.A-Za-z0-9]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?(/[A-Za-z0-9_][-._A-Za-z0-9]*)+/?$')
                        required:
                        - secretRef
                        - url
                        type: object
                    required:
                    - s3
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
                  coreDNS:
                    description: CoreDNS is the add-on that kubeadm installs for DNS.
                    properties:
                      disabled:
                        description: Disabled leaves it out of a new cluster, and
                          leaves alone one that is there.
                        type: boolean
                      imageTag:
                        description: ImageTag is its image's tag. Unset, it rises
                          to kubeadm's choice for the control plane's version.
                        maxLength: 128
                        pattern: ^[_A-Za-z0-9][-._A-Za-z0-9]*$
                        type: string
                    type: object
                  endpoint:
                    description: |-
                      Endpoint is where everyone reaches the API server, as host:port. Something must forward it to port 6443
                      of the members. Unset, it is the virtualIP's or the load balancer's. It cannot be changed once init is recorded.
                    maxLength: 260
                    type: string
                    x-kubernetes-validations:
                    - message: must be host:port in lower case, such as api.example.com:6443
                      rule: self.matches(r'^([a-z0-9]([-.a-z0-9]*[a-z0-9])?|\[[0-9a-f:.]+\]):[1-9][0-9]{0,4}$')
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
                  kubeProxy:
                    description: KubeProxy is the add-on that kubeadm installs for
                      Services.
                    properties:
                      disabled:
                        description: Disabled leaves it out of a new cluster, and
                          leaves alone one that is there.
                        type: boolean
                    type: object
                  kubeVIPImage:
                    description: KubeVIPImage is the image that holds the virtualIP.
                      Unset, it is the one that this version of Drover names.
                    maxLength: 400
                    pattern: ^[-._:/@A-Za-z0-9]+$
                    type: string
                  podCIDR:
                    description: |-
                      PodCIDR is the range that each Node's range for pods is taken from. Unset, that is left to the network
                      plugin. It cannot be changed once init is recorded.
                    maxLength: 43
                    type: string
                    x-kubernetes-validations:
                    - message: must be a range without host bits, such as 10.6.0.0/24
                      rule: isCIDR(self) && cidr(self) == cidr(self).masked()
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
                  serviceCIDR:
                    description: ServiceCIDR is the range of Services' addresses.
                      Unset, it is 10.96.0.0/12. It cannot be changed once init is
                      recorded.
                    maxLength: 43
                    type: string
                    x-kubernetes-validations:
                    - message: must be a range without host bits, such as 10.6.0.0/24
                      rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                  virtualIP:
                    description: |-
                      VirtualIP is a free address in the members' own subnet, which one of them holds with kube-vip. It needs
                      a network that honours ARP, as public clouds do not. It cannot be changed once init is recorded.
                    maxLength: 39
                    type: string
                    x-kubernetes-validations:
                    - message: must be an address such as 10.6.0.10
                      rule: isIP(self)
                type: object
                x-kubernetes-validations:
                - fieldPath: .podCIDR
                  message: overlaps serviceCIDR, which is 10.96.0.0/12 unless it is
                    set
                  rule: '!has(self.podCIDR) || !(cidr(self.podCIDR).containsCIDR(has(self.serviceCIDR)
                    ? self.serviceCIDR : ''10.96.0.0/12'') || cidr(has(self.serviceCIDR)
                    ? self.serviceCIDR : ''10.96.0.0/12'').containsCIDR(self.podCIDR))'
              gone:
                description: |-
                  Gone declares that the cluster will never answer again. Drover stops calling it, creates nothing
                  for it, and deletes the instances of deleted Machines without a drain.
                type: boolean
              id:
                description: |-
                  ID tags the cluster's instances. Unset, Drover takes the one that the cluster's servers have, or else picks one.
                  It is write-once.
                maxLength: 40
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              infrastructure:
                description: |-
                  Infrastructure is a network, a firewall, a load balancer and a bastion for Drover to build or borrow.
                  It cannot be removed: it goes with the cluster.
                properties:
                  accountName:
                    description: AccountName is the CloudAccount to build in. It cannot
                      be changed.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: is immutable
                      rule: self == oldSelf
                  bastion:
                    description: Bastion is a server to reach the Machines through.
                      It can be added, changed or removed at any time.
                    properties:
                      allowedCIDRs:
                        description: AllowedCIDRs are the ranges that may connect
                          to port 22. They change in place.
                        items:
                          description: CIDR is a range of addresses, such as 10.6.0.0/24.
                          maxLength: 43
                          type: string
                          x-kubernetes-validations:
                          - message: must be a range without host bits, such as 10.6.0.0/24
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      instance:
                        description: |-
                          Instance describes the server. Changing it replaces the bastion. On OpenStack, unless it gives a floating IP,
                          one comes from network.externalNetwork.
                        properties:
                          addresses:
                            description: |-
                              Addresses are IPv4 addresses that you have reserved in the cloud. Each Machine takes one, and a later Machine takes it
                              once that one is gone. An edit replaces only the Machines that have no listed address. DigitalOcean, Metal3 and libvirt refuse it.
                            items:
                              description: FixedAddress is an IPv4 address, such as
                                203.0.113.7.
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
                                description: EnableIPv6 gives the instance an IPv6
                                  address from its subnet, which must have a range.
                                  Changing it replaces Machines.
                                type: boolean
                              instanceProfile:
                                description: InstanceProfile is the IAM instance profile,
                                  by name or ARN.
                                maxLength: 255
                                minLength: 1
                                type: string
                              keyPair:
                                description: KeyPair is the name of an EC2 key pair
                                  of the region. Changing it replaces Machines.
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
                                description: PublicIPv4 says whether the instance
                                  gets a public IPv4 address. Unset, the subnet decides.
                                  Changing it replaces Machines.
                                type: boolean
                              rootVolume:
                                description: RootVolume overrides the image's root
                                  volume, which is then always deleted with the instance.
                                properties:
                                  encrypted:
                                    description: Encrypted encrypts it with the account's
                                      default key.
                                    type: boolean
                                  iops:
                                    description: IOPS is the I/O operations per second
                                      to provision. Changing it replaces Machines.
                                    format: int32
                                    maximum: 256000
                                    minimum: 100
                                    type: integer
                                  kmsKey:
                                    description: KMSKey encrypts it with that key,
                                      given by id, alias or ARN. Changing it replaces
                                      Machines.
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
                                    description: Throughput is that of a gp3 volume,
                                      in MiB/s. Changing it replaces Machines.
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
                                  message: is required for io1 and io2, and otherwise
                                    allowed only for gp3
                                  rule: '!has(self.type) || (has(self.iops) ? self.type
                                    in [''gp3'', ''io1'', ''io2''] : !(self.type in
                                    [''io1'', ''io2'']))'
                                - fieldPath: .throughput
                                  message: is allowed only for gp3
                                  rule: '!has(self.throughput) || !has(self.type)
                                    || self.type == ''gp3'''
                              securityGroupIDs:
                                description: SecurityGroupIDs are the security groups
                                  to apply. Unset, it is the VPC's default group.
                                items:
                                  description: CloudName is the name or id of something
                                    in a cloud.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                                maxItems: 16
                                type: array
                              spotMaxPrice:
                                description: SpotMaxPrice is the most to pay for a
                                  Spot instance, in US dollars an hour. Unset, it
                                  is the on-demand price.
                                maxLength: 16
                                pattern: ^[0-9]+([.][0-9]+)?$
                                type: string
                              subnets:
                                additionalProperties:
                                  description: CloudName is the name or id of something
                                    in a cloud.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                                description: |-
                                  Subnets gives, for each availability zone, the id of the subnet to launch in. Unset, it is the
                                  zone's default subnet.
                                maxProperties: 32
                                type: object
                              volumes:
                                description: Volumes are empty EBS volumes, attached
                                  as /dev/sdf and onward, and deleted with the instance.
                                  Changing them replaces Machines.
                                items:
                                  description: AWSVolume is a data volume.
                                  properties:
                                    encrypted:
                                      description: Encrypted encrypts it with the
                                        account's default key.
                                      type: boolean
                                    iops:
                                      description: IOPS is the I/O operations per
                                        second to provision. Changing it replaces
                                        Machines.
                                      format: int32
                                      maximum: 256000
                                      minimum: 100
                                      type: integer
                                    kmsKey:
                                      description: KMSKey encrypts it with that key,
                                        given by id, alias or ARN. Changing it replaces
                                        Machines.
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
                                      description: Throughput is that of a gp3 volume,
                                        in MiB/s. Changing it replaces Machines.
                                      format: int32
                                      maximum: 2000
                                      minimum: 125
                                      type: integer
                                    type:
                                      description: Type is the EBS volume type. Unset,
                                        it is gp3.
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
                                    message: is required for io1 and io2, and otherwise
                                      allowed only for gp3
                                    rule: '!has(self.type) || (has(self.iops) ? self.type
                                      in [''gp3'', ''io1'', ''io2''] : !(self.type
                                      in [''io1'', ''io2'']))'
                                  - fieldPath: .throughput
                                    message: is allowed only for gp3
                                    rule: '!has(self.throughput) || !has(self.type)
                                      || self.type == ''gp3'''
                                maxItems: 11
                                type: array
                                x-kubernetes-list-type: atomic
                            type: object
                          capacityTypes:
                            description: CapacityTypes are Spot and OnDemand, in order
                              of preference. Unset, it is OnDemand.
                            items:
                              description: CapacityType is how an instance is paid
                                for.
                              enum:
                              - OnDemand
                              - Spot
                              type: string
                            maxItems: 2
                            type: array
                            x-kubernetes-list-type: atomic
                          digitalocean:
                            description: DigitalOcean holds the settings that only
                              DigitalOcean has.
                            properties:
                              disablePublicNetworking:
                                description: DisablePublicNetworking leaves the droplet
                                  with only its VPC's address. Changing it replaces
                                  Machines.
                                type: boolean
                              enableIPv6:
                                description: EnableIPv6 gives the droplet a public
                                  IPv6 address.
                                type: boolean
                              monitoring:
                                description: Monitoring installs DigitalOcean's metrics
                                  agent.
                                type: boolean
                              project:
                                description: Project is the project to put the droplet
                                  in, by name or id. Unset, it is the default one.
                                  Changing it replaces Machines.
                                maxLength: 255
                                minLength: 1
                                type: string
                              sshKeys:
                                description: SSHKeys are SSH keys stored in the account,
                                  by id or fingerprint.
                                items:
                                  description: CloudName is the name or id of something
                                    in a cloud.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                                maxItems: 32
                                type: array
                                x-kubernetes-list-type: atomic
                              volumes:
                                description: Volumes are data disks. Changing them
                                  replaces Machines.
                                items:
                                  description: DigitalOceanVolume is an empty volume
                                    that is made and deleted with its Machine.
                                  properties:
                                    filesystem:
                                      description: Filesystem has DigitalOcean format
                                        it, and its own images then mount it under
                                        /mnt. Unset, it stays raw.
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
                                  description: CloudName is the name or id of something
                                    in a cloud.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                                description: VPCs gives, for each region, the id of
                                  the VPC to join. Unset, it is the region's default
                                  VPC.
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
                            description: Hetzner holds the settings that only Hetzner
                              Cloud has.
                            properties:
                              disablePublicIPv4:
                                description: DisablePublicIPv4 leaves the server without
                                  a public IPv4 address.
                                type: boolean
                              disablePublicIPv6:
                                description: DisablePublicIPv6 leaves the server without
                                  a public IPv6 address.
                                type: boolean
                              firewallIDs:
                                description: FirewallIDs are the firewalls to apply.
                                items:
                                  description: HetznerID is the number by which Hetzner
                                    Cloud knows a resource.
                                  format: int64
                                  minimum: 1
                                  type: integer
                                maxItems: 16
                                type: array
                              firewallNames:
                                description: FirewallNames is firewallIDs, by name.
                                  Changing them replaces Machines, unless the pool's
                                  instanceUpdates is InPlace.
                                items:
                                  description: HetznerName is the name of a resource
                                    in the project.
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                maxItems: 16
                                type: array
                              networkNames:
                                additionalProperties:
                                  description: HetznerNames is a short list of them.
                                  items:
                                    description: HetznerName is the name of a resource
                                      in the project.
                                    maxLength: 128
                                    minLength: 1
                                    type: string
                                  maxItems: 16
                                  type: array
                                description: NetworkNames is networks, by name. Changing
                                  a location's replaces the Machines there.
                                maxProperties: 32
                                type: object
                              networks:
                                additionalProperties:
                                  description: HetznerIDs is a short list of them.
                                  items:
                                    description: HetznerID is the number by which
                                      Hetzner Cloud knows a resource.
                                    format: int64
                                    minimum: 1
                                    type: integer
                                  maxItems: 16
                                  type: array
                                description: Networks gives, for each location, the
                                  ids of the private networks to join.
                                maxProperties: 32
                                type: object
                              placementGroupID:
                                description: PlacementGroupID is the placement group
                                  to join.
                                format: int64
                                minimum: 1
                                type: integer
                              spread:
                                description: Spread puts a pool's servers in placement
                                  groups that Drover makes, one for every ten. Changing
                                  it replaces Machines.
                                type: boolean
                              sshKeyIDs:
                                description: SSHKeyIDs are SSH keys stored in the
                                  project. Without one, Hetzner mails a root password
                                  for each server.
                                items:
                                  description: HetznerID is the number by which Hetzner
                                    Cloud knows a resource.
                                  format: int64
                                  minimum: 1
                                  type: integer
                                maxItems: 16
                                type: array
                              sshKeyNames:
                                description: SSHKeyNames are further such keys, by
                                  name. Changing them replaces Machines.
                                items:
                                  description: HetznerName is the name of a resource
                                    in the project.
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                maxItems: 16
                                type: array
                              volumes:
                                description: Volumes are data disks. Changing them
                                  replaces Machines.
                                items:
                                  description: HetznerVolume is an empty volume that
                                    is made and deleted with its Machine.
                                  properties:
                                    filesystem:
                                      description: Filesystem has Hetzner format it.
                                        Unset, it stays raw.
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
                                || (has(self.networks) && size(self.networks) > 0)
                                || (has(self.networkNames) && size(self.networkNames)
                                > 0)'
                            - fieldPath: .networkNames
                              message: 'cannot be set together with networks: remove
                                one'
                              rule: '!has(self.networks) || !has(self.networkNames)'
                            - fieldPath: .firewallNames
                              message: 'cannot be set together with firewallIDs: remove
                                one'
                              rule: '!has(self.firewallIDs) || !has(self.firewallNames)'
                            - fieldPath: .spread
                              message: 'cannot be set together with placementGroupID:
                                remove one'
                              rule: '!has(self.placementGroupID) || !has(self.spread)
                                || !self.spread'
                          image:
                            description: Image is the boot image, in the cloud's own
                              terms.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be an image's id or name, of at most 1024
                                characters
                              rule: 'type(self) == int ? self > 0 : size(self) > 0
                                && size(self) <= 1024'
                          libvirt:
                            description: Libvirt holds the settings that only libvirt
                              has.
                            properties:
                              bridge:
                                description: Bridge is a bridge of the host to join,
                                  in place of a libvirt network.
                                maxLength: 15
                                type: string
                              disableConsoleLog:
                                description: DisableConsoleLog keeps no log of the
                                  serial console, for hosts on which libvirt may not
                                  write one into the storage pool.
                                type: boolean
                              network:
                                description: Network is the libvirt network to join.
                                  Unset, and without a bridge, it is "default".
                                maxLength: 255
                                type: string
                              storagePool:
                                description: StoragePool is the storage pool that
                                  holds the image, and gets the server's volumes.
                                  Unset, it is "default".
                                maxLength: 255
                                type: string
                              volumes:
                                description: Volumes are data disks in the storage
                                  pool. Changing them replaces Machines.
                                items:
                                  description: LibvirtVolume is an empty qcow2 volume
                                    that is made and deleted with its server.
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
                              message: 'cannot be set together with network: remove
                                one'
                              rule: '!has(self.network) || !has(self.bridge)'
                          metal3:
                            description: Metal3 holds the settings that only Metal3
                              has.
                            properties:
                              hostSelector:
                                description: HostSelector limits the BareMetalHosts
                                  that may be claimed. Unset, all may be.
                                properties:
                                  matchExpressions:
                                    description: matchExpressions is a list of label
                                      selector requirements. The requirements are
                                      ANDed.
                                    items:
                                      description: |-
                                        A label selector requirement is a selector that contains values, a key, and an operator that
                                        relates the key and values.
                                      properties:
                                        key:
                                          description: key is the label key that the
                                            selector applies to.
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
                                description: ImageChecksum is the image's checksum,
                                  or the URL of a file that holds it. Only oci://
                                  images need none.
                                maxLength: 1024
                                type: string
                              imageFormat:
                                description: ImageFormat is the image's disk format.
                                  Unset, it is detected.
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
                                description: ConfigDrive delivers the user data on
                                  a drive as well as through the metadata service.
                                type: boolean
                              floatingIP:
                                description: FloatingIP gives the first port a floating
                                  IP.
                                properties:
                                  address:
                                    description: |-
                                      Address is a floating IP that the project already has. It is never released, and never taken
                                      from another port.
                                    format: ipv4
                                    maxLength: 15
                                    type: string
                                  network:
                                    description: Network is the external network to
                                      allocate an address from. It is released with
                                      its owner.
                                    maxLength: 255
                                    minLength: 1
                                    type: string
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of network and address
                                  rule: has(self.network) != has(self.address)
                              keyPair:
                                description: KeyPair is the name of a key pair of
                                  the account's user.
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
                                      description: Network is the network to attach
                                        to. Unset, it is the subnet's.
                                      maxLength: 255
                                      minLength: 1
                                      type: string
                                    securityGroups:
                                      description: SecurityGroups replace the instance's
                                        on this port.
                                      items:
                                        description: CloudName is the name or id of
                                          something in a cloud.
                                        maxLength: 255
                                        minLength: 1
                                        type: string
                                      maxItems: 16
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    subnet:
                                      description: Subnet is where the address comes
                                        from. Unset, Neutron chooses.
                                      maxLength: 255
                                      minLength: 1
                                      type: string
                                    zones:
                                      description: Zones limits the port to servers
                                        in these availability zones. Unset, every
                                        server has it.
                                      items:
                                        description: CloudName is the name or id of
                                          something in a cloud.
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
                                description: RootVolume boots the server from a new
                                  volume made from the image, not from the flavor's
                                  disk.
                                properties:
                                  sameZone:
                                    description: SameZone makes the volume in the
                                      Cinder zone that has the name of the server's
                                      zone.
                                    type: boolean
                                  sizeGiB:
                                    description: SizeGiB is the volume's size.
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  type:
                                    description: Type is the volume type. Unset, it
                                      is Cinder's default.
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
                                  description: CloudName is the name or id of something
                                    in a cloud.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                                maxItems: 16
                                type: array
                                x-kubernetes-list-type: atomic
                              serverGroup:
                                description: ServerGroup is an existing server group
                                  to schedule the server in.
                                maxLength: 255
                                minLength: 1
                                type: string
                              volumes:
                                description: Volumes are further, empty volumes. They
                                  are deleted with the Machine.
                                items:
                                  description: OpenStackVolume is a Cinder volume
                                    that is made and deleted with its Machine.
                                  properties:
                                    sameZone:
                                      description: SameZone makes the volume in the
                                        Cinder zone that has the name of the server's
                                        zone.
                                      type: boolean
                                    sizeGiB:
                                      description: SizeGiB is the volume's size.
                                      format: int32
                                      minimum: 1
                                      type: integer
                                    type:
                                      description: Type is the volume type. Unset,
                                        it is Cinder's default.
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
                            description: SSHAuthorizedKeys are public keys for the
                              image's default user, delivered by cloud-init.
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
                            description: Tags are put on the instance. Keys that start
                              with "drover-" are Drover's own.
                            maxProperties: 32
                            type: object
                            x-kubernetes-validations:
                            - message: keys that start with drover- are reserved for
                                Drover's own tags
                              rule: self.all(key, !key.startsWith('drover-'))
                          types:
                            description: Types are the cloud's instance types, in
                              order of preference.
                            items:
                              description: CloudName is the name or id of something
                                in a cloud.
                              maxLength: 255
                              minLength: 1
                              type: string
                            maxItems: 32
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          vultr:
                            description: Vultr holds the settings that only Vultr
                              has.
                            properties:
                              bareMetal:
                                description: BareMetal orders a physical server. Types
                                  must then be bare-metal plans.
                                type: boolean
                              diskMode:
                                description: DiskMode is how a bare-metal server's
                                  disks are set up. Unset, it is none. Changing it
                                  replaces Machines.
                                enum:
                                - raid1
                                - jbod
                                - none
                                type: string
                              enableIPv6:
                                description: EnableIPv6 gives the instance a public
                                  IPv6 address.
                                type: boolean
                              firewallGroupID:
                                description: FirewallGroupID is the firewall group
                                  to put the instance in.
                                maxLength: 255
                                minLength: 1
                                type: string
                              rootVolume:
                                description: RootVolume boots a VX1 plan from block
                                  storage, which a plan without a local disk needs.
                                  Changing it replaces Machines.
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
                                description: SSHKeyIDs are SSH keys stored in the
                                  account.
                                items:
                                  description: CloudName is the name or id of something
                                    in a cloud.
                                  maxLength: 255
                                  minLength: 1
                                  type: string
                                maxItems: 32
                                type: array
                                x-kubernetes-list-type: atomic
                              volumes:
                                description: Volumes are data disks, attached once
                                  the instance runs. Changing them replaces Machines.
                                items:
                                  description: VultrVolume is empty block storage
                                    that is made and deleted with its Machine.
                                  properties:
                                    sizeGiB:
                                      description: SizeGiB is its size.
                                      format: int32
                                      maximum: 40000
                                      minimum: 10
                                      type: integer
                                    type:
                                      description: Type is high_perf, the default,
                                        for NVMe, or storage_opt for hard disks.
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
                                description: VPCOnly leaves the instance without a
                                  public interface. It needs a VPC with a NAT gateway.
                                  Changing it replaces Machines.
                                type: boolean
                              vpcs:
                                additionalProperties:
                                  description: CloudNames is a short list of names
                                    or ids in a cloud.
                                  items:
                                    description: CloudName is the name or id of something
                                      in a cloud.
                                    maxLength: 255
                                    minLength: 1
                                    type: string
                                  maxItems: 16
                                  type: array
                                description: VPCs gives, for each region, the ids
                                  of the VPCs to attach.
                                maxProperties: 32
                                type: object
                            type: object
                            x-kubernetes-validations:
                            - fieldPath: .firewallGroupID
                              message: Vultr has no firewall groups for bare metal
                              rule: '!(has(self.bareMetal) && self.bareMetal && has(self.firewallGroupID))'
                            - fieldPath: .bareMetal
                              message: cannot have vpcOnly, rootVolume or volumes,
                                which Vultr has only for cloud instances
                              rule: '!(has(self.bareMetal) && self.bareMetal && ((has(self.vpcOnly)
                                && self.vpcOnly) || has(self.rootVolume) || has(self.volumes)))'
                            - fieldPath: .diskMode
                              message: 'is only for bare metal: remove it, or set
                                bareMetal'
                              rule: '!has(self.diskMode) || (has(self.bareMetal) &&
                                self.bareMetal)'
                            - fieldPath: .enableIPv6
                              message: 'is a public address, which vpcOnly rules out:
                                remove one'
                              rule: '!(has(self.vpcOnly) && self.vpcOnly && has(self.enableIPv6)
                                && self.enableIPv6)'
                          zones:
                            description: Zones are the zones to spread over evenly,
                              or regions where the cloud has no zones.
                            items:
                              description: CloudName is the name or id of something
                                in a cloud.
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
                    required:
                    - allowedCIDRs
                    - instance
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .instance.openstack
                      message: 'cannot have ports or securityGroups: a bastion is
                        on the cluster''s network, in a group of its own'
                      rule: '!has(self.instance.openstack) || !(has(self.instance.openstack.ports)
                        || has(self.instance.openstack.securityGroups))'
                  loadBalancer:
                    description: LoadBalancer fronts the API server.
                    properties:
                      existing:
                        description: |-
                          Existing is a load balancer to borrow. On OpenStack, Drover adds a listener and a pool, and removes only those.
                          Elsewhere it must forward the port already, and Drover adds and removes only its own members.
                        maxLength: 255
                        minLength: 1
                        type: string
                      floatingIP:
                        description: |-
                          FloatingIP is the endpoint's address, on OpenStack. Unset, it is the one that the load balancer has, or else
                          a new one from network.externalNetwork. Without that either, the endpoint is the internal address.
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
                      port:
                        description: Port is the API server's, on the load balancer
                          and on its members. Unset, it is 6443.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      selector:
                        description: |-
                          Selector picks the cluster's Machines that are its members. Where Drover makes the control plane, leave it
                          out for that one's Machines.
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
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .port
                      message: is immutable
                      rule: '(has(self.port) ? self.port : 6443) == (has(oldSelf.port)
                        ? oldSelf.port : 6443)'
                  network:
                    description: Network is the default network of the account's Machines.
                      It cannot be changed once it is built.
                    properties:
                      cidr:
                        description: CIDR is the IPv4 range of the subnet that Drover
                          makes.
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: must be IPv4
                          rule: '!self.contains('':'')'
                        - message: must be a range without host bits, such as 10.6.0.0/24
                          rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                      dnsNameservers:
                        description: DNSNameservers are the addresses that the subnet
                          hands out, on OpenStack.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      externalNetwork:
                        description: ExternalNetwork is the new router's gateway,
                          and where floating IPs come from by default, on OpenStack.
                        maxLength: 255
                        minLength: 1
                        type: string
                      network:
                        description: Network is a network or VPC to borrow. On OpenStack
                          it needs cidr, and gets a new subnet.
                        maxLength: 255
                        minLength: 1
                        type: string
                      router:
                        description: Router is a router to borrow for the new subnet,
                          on OpenStack. Unset, Drover makes one if externalNetwork
                          is set.
                        maxLength: 255
                        minLength: 1
                        type: string
                      subnet:
                        description: Subnet is a subnet to borrow instead.
                        maxLength: 255
                        minLength: 1
                        type: string
                      subnets:
                        description: Subnets are subnets to borrow on AWS, one for
                          each zone.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      zones:
                        description: |-
                          Zones say where to build: one location on Hetzner, one region on DigitalOcean and Vultr, one host on libvirt,
                          and the availability zones on AWS. Unset, it is the account's region, or else the first zone of the cluster's
                          pools. On AWS it is then every zone of the region.
                        items:
                          description: CloudName is the name or id of something in
                            a cloud.
                          maxLength: 255
                          minLength: 1
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: set exactly one of cidr and subnet, or else subnets
                        or network to borrow those
                      rule: '[has(self.cidr), has(self.subnet), has(self.subnets),
                        has(self.network) && !has(self.cidr) && !has(self.subnet)].filter(set,
                        set).size() == 1'
                    - message: a borrowed subnet brings its own network, router and
                        dnsNameservers
                      rule: '!has(self.subnet) || !(has(self.network) || has(self.router)
                        || has(self.dnsNameservers))'
                  rules:
                    description: Rules admit more traffic to the group that Drover
                      makes. Other ingress rules are removed from it.
                    items:
                      description: IngressRule admits traffic from a range of addresses.
                      properties:
                        cidr:
                          description: CIDR is where the traffic comes from.
                          maxLength: 43
                          type: string
                          x-kubernetes-validations:
                          - message: must be a range without host bits, such as 10.6.0.0/24
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        endPort:
                          description: EndPort is the last port of a range.
                          format: int32
                          maximum: 65535
                          type: integer
                        port:
                          description: Port is the port, or the first of a range.
                            Unset, it is any.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        protocol:
                          description: Protocol is tcp, udp, sctp or icmp. Unset,
                            it is any.
                          enum:
                          - tcp
                          - udp
                          - sctp
                          - icmp
                          type: string
                      required:
                      - cidr
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .port
                        message: needs the protocol tcp, udp or sctp
                        rule: '!has(self.port) || (has(self.protocol) && self.protocol
                          in [''tcp'', ''udp'', ''sctp''])'
                      - fieldPath: .endPort
                        message: needs a port that is not above it
                        rule: '!has(self.endPort) || (has(self.port) && self.port
                          <= self.endPort)'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  securityGroups:
                    description: |-
                      SecurityGroups are security groups or firewalls to borrow for the Machines. Unset, Drover makes one that admits
                      the cluster's own Machines, SSH from the bastion, the load balancer, and the rules.
                    items:
                      description: CloudName is the name or id of something in a cloud.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - accountName
                - network
                type: object
                x-kubernetes-validations:
                - fieldPath: .rules
                  message: 'cannot be set with securityGroups: Drover does not edit
                    borrowed groups'
                  rule: '!has(self.securityGroups) || !has(self.rules)'
                - fieldPath: .loadBalancer
                  message: 'cannot be removed: it goes with the cluster'
                  rule: '!has(oldSelf.loadBalancer) || has(self.loadBalancer)'
              init:
                description: Init is Drover's record of the one Machine that may run
                  kubeadm init. It can be neither removed nor rewound.
                properties:
                  endpoint:
                    description: Endpoint is the one that the cluster's certificates
                      are made for.
                    maxLength: 260
                    type: string
                  machine:
                    description: Machine is its name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  machineID:
                    description: MachineID is its spec.id.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  state:
                    description: State is Started, Withdrawn, Gone or Found.
                    enum:
                    - Started
                    - Withdrawn
                    - Gone
                    - Found
                    type: string
                required:
                - endpoint
                - state
                type: object
                x-kubernetes-validations:
                - message: needs machine and machineID
                  rule: self.state == 'Found' || (has(self.machine) && has(self.machineID))
                - message: cannot be rewound, and another init can only follow one
                    whose state is Gone
                  rule: 'oldSelf.state == ''Gone'' || ((has(self.machineID) ? has(oldSelf.machineID)
                    && self.machineID == oldSelf.machineID : !has(oldSelf.machineID))
                    && self.endpoint == oldSelf.endpoint && (self.state != ''Started''
                    || oldSelf.state == ''Started''))'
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
              maintenanceWindows:
                description: MaintenanceWindows apply to the cluster's pools that
                  have none of their own.
                items:
                  description: Window is a weekly time for maintenance.
                  properties:
                    days:
                      description: Days are the days on which the window opens. Unset,
                        it opens every day.
                      items:
                        description: Weekday is a day of the week.
                        enum:
                        - Mon
                        - Tue
                        - Wed
                        - Thu
                        - Fri
                        - Sat
                        - Sun
                        - Monday
                        - Tuesday
                        - Wednesday
                        - Thursday
                        - Friday
                        - Saturday
                        - Sunday
                        type: string
                      maxItems: 7
                      type: array
                      x-kubernetes-list-type: atomic
                    duration:
                      description: Duration is how long it stays open, from 1m to
                        168h.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be from 1m to 168h
                        rule: duration(self) >= duration('1m') && duration(self) <=
                          duration('168h')
                      - message: 'must be a duration such as 90s, 10m or 1h30m (there
                          is no unit for days: write 168h)'
                        rule: self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$')
                          && duration(self) >= duration('0s')
                    start:
                      description: Start is the time of day at which it opens, quoted,
                        such as "22:30".
                      maxLength: 5
                      type: string
                      x-kubernetes-validations:
                      - message: must be a time of day such as 22:30
                        rule: self.matches('^([01]?[0-9]|2[0-3]):[0-5][0-9]$')
                    timeZone:
                      description: TimeZone is an IANA name such as Europe/Berlin.
                        Unset, it is UTC.
                      maxLength: 64
                      type: string
                  required:
                  - duration
                  - start
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              maxDisrupted:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  MaxDisrupted is how many of the cluster's Machines may be out of service before replacements wait, over all
                  its pools: a number, or a percentage that is rounded down, to no less than 1. Unset, there is no limit.
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number from 1 to 10000, or a percentage from
                    1% to 100%; leave it out for no limit
                  rule: 'type(self) == int ? self >= 1 && self <= 10000 : self.matches(''^(100|[1-9][0-9]?)%$'')'
              paused:
                description: Paused stops every action on the cluster's Machines.
                  Their status is still kept true.
                type: boolean
              restore:
                description: Restore is the record of the last restore of etcd. It
                  cannot be removed while it rebuilds the control plane.
                properties:
                  backup:
                    description: Backup is the backup's name.
                    maxLength: 80
                    pattern: ^[0-9]{8}T[0-9]{6}Z-v[0-9]+\.[0-9]+\.[0-9]+-[0-9a-f]{6}$
                    type: string
                  id:
                    description: ID tells it from an earlier one.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  machineID:
                    description: MachineID is the spec.id of the one Machine that
                      may restore it.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  message:
                    description: Message says why it was refused, or what it has left
                      for a person to do.
                    maxLength: 4096
                    type: string
                  objectUID:
                    description: |-
                      ObjectUID is the metadata.uid of the WorkloadCluster that it was confirmed for. In a copy of that object, as
                      from a backup of the management cluster, it destroys nothing.
                    maxLength: 64
                    type: string
                  sha256:
                    description: SHA256 is that of the object which the command verified.
                      No other is restored.
                    maxLength: 64
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  state:
                    description: State is Verifying, Fencing, Rebuilding, Cleaning
                      and then Done, or else Refused.
                    enum:
                    - Verifying
                    - Refused
                    - Fencing
                    - Rebuilding
                    - Cleaning
                    - Done
                    type: string
                required:
                - backup
                - id
                - objectUID
                - sha256
                - state
                type: object
                x-kubernetes-validations:
                - message: 'cannot be edited or rewound: run drover etcd restore again'
                  rule: 'self.id != oldSelf.id || (self.backup == oldSelf.backup &&
                    self.sha256 == oldSelf.sha256 && self.objectUID == oldSelf.objectUID
                    && (self.state == oldSelf.state || self.state == ''Refused'' ||
                    self.state in {''Verifying'': [''Fencing''], ''Fencing'': [''Rebuilding''],
                    ''Rebuilding'': [''Fencing'', ''Cleaning''], ''Cleaning'': [''Done''],
                    ''Done'': [''Done''], ''Refused'': [''Refused'']}[oldSelf.state]))'
                - message: names no Machine while it fences
                  rule: '!has(self.machineID) || self.state != ''Fencing'''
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
            - message: 'set exactly one of local: true and kubeconfigSecretRef, or
                else controlPlane for a cluster that Drover makes'
              rule: '[has(self.local) && self.local, has(self.kubeconfigSecretRef),
                has(self.controlPlane)].filter(set, set).size() == 1'
            - fieldPath: .controlPlane
              message: 'cannot be removed: nothing would keep its quorum'
              rule: '!has(oldSelf.controlPlane) || has(self.controlPlane)'
            - fieldPath: .controlPlane
              message: 'needs an endpoint: set endpoint, virtualIP or infrastructure.loadBalancer'
              rule: '!has(self.controlPlane) || has(self.controlPlane.endpoint) ||
                has(self.controlPlane.virtualIP) || (has(self.infrastructure) && has(self.infrastructure.loadBalancer))'
            - fieldPath: .controlPlane.endpoint
              message: 'cannot be changed once init is recorded: the cluster and its
                certificates are made for it'
              rule: '!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID)
                || (has(oldSelf.init) && oldSelf.init.state != ''Gone'')) || (has(self.controlPlane.endpoint)
                ? has(oldSelf.controlPlane.endpoint) && self.controlPlane.endpoint
                == oldSelf.controlPlane.endpoint : !has(oldSelf.controlPlane.endpoint))'
            - fieldPath: .controlPlane.virtualIP
              message: 'cannot be changed once init is recorded: the cluster and its
                certificates are made for it'
              rule: '!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID)
                || (has(oldSelf.init) && oldSelf.init.state != ''Gone'')) || (has(self.controlPlane.virtualIP)
                ? has(oldSelf.controlPlane.virtualIP) && self.controlPlane.virtualIP
                == oldSelf.controlPlane.virtualIP : !has(oldSelf.controlPlane.virtualIP))'
            - fieldPath: .controlPlane.podCIDR
              message: 'cannot be changed once init is recorded: the cluster and its
                certificates are made for it'
              rule: '!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID)
                || (has(oldSelf.init) && oldSelf.init.state != ''Gone'')) || (has(self.controlPlane.podCIDR)
                ? has(oldSelf.controlPlane.podCIDR) && self.controlPlane.podCIDR ==
                oldSelf.controlPlane.podCIDR : !has(oldSelf.controlPlane.podCIDR))'
            - fieldPath: .controlPlane.serviceCIDR
              message: 'cannot be changed once init is recorded: the cluster and its
                certificates are made for it'
              rule: '!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID)
                || (has(oldSelf.init) && oldSelf.init.state != ''Gone'')) || (has(self.controlPlane.serviceCIDR)
                ? has(oldSelf.controlPlane.serviceCIDR) && self.controlPlane.serviceCIDR
                == oldSelf.controlPlane.serviceCIDR : !has(oldSelf.controlPlane.serviceCIDR))'
            - fieldPath: .controlPlane.podCIDR
              message: overlaps infrastructure.network.cidr
              rule: '!has(self.controlPlane) || !has(self.infrastructure) || !has(self.infrastructure.network.cidr)
                || !has(self.controlPlane.podCIDR) || !(cidr(self.infrastructure.network.cidr).containsCIDR(self.controlPlane.podCIDR)
                || cidr(self.controlPlane.podCIDR).containsCIDR(self.infrastructure.network.cidr))'
            - fieldPath: .controlPlane.serviceCIDR
              message: overlaps infrastructure.network.cidr; unless it is set, it
                is 10.96.0.0/12
              rule: '!has(self.controlPlane) || !has(self.infrastructure) || !has(self.infrastructure.network.cidr)
                || !(cidr(self.infrastructure.network.cidr).containsCIDR(has(self.controlPlane.serviceCIDR)
                ? self.controlPlane.serviceCIDR : ''10.96.0.0/12'') || cidr(has(self.controlPlane.serviceCIDR)
                ? self.controlPlane.serviceCIDR : ''10.96.0.0/12'').containsCIDR(self.infrastructure.network.cidr))'
            - fieldPath: .init
              message: 'cannot be removed, or changed once the cluster has answered:
                it is what prevents a second init'
              rule: '!has(oldSelf.init) || (has(self.init) && (!has(oldSelf.clusterUID)
                || self.init == oldSelf.init))'
            - fieldPath: .infrastructure.loadBalancer.selector
              message: is required, unless Drover makes the control plane
              rule: has(self.controlPlane) || !has(self.infrastructure) || !has(self.infrastructure.loadBalancer)
                || has(self.infrastructure.loadBalancer.selector)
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
            - fieldPath: .infrastructure
              message: 'cannot be removed: it goes with the cluster'
              rule: '!has(oldSelf.infrastructure) || has(self.infrastructure)'
            - fieldPath: .restore
              message: cannot be removed until it has ended
              rule: has(self.restore) || !has(oldSelf.restore) || oldSelf.restore.state
                in ['Verifying', 'Refused', 'Done']
            - fieldPath: .restore
              message: 'must begin in the state Verifying: run drover etcd restore'
              rule: '!has(self.restore) || self.restore.state == ''Verifying'' ||
                (has(oldSelf.restore) && self.restore.id == oldSelf.restore.id)'
            - fieldPath: .restore
              message: needs controlPlane
              rule: '!has(self.restore) || has(self.controlPlane)'
          status:
            default:
              observedGeneration: 0
            description: Status is what Drover sees of the cluster.
            properties:
              appliedAddons:
                description: AppliedAddons is a digest of the add-ons' versions when
                  they were last applied without a failure.
                type: string
              backup:
                description: Backup is what Drover knows of etcd's backups.
                properties:
                  beforeMachine:
                    description: BeforeMachine is the id of the Machine whose upgrade
                      has had its backup.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  count:
                    description: Count is how many verified backups the store held
                      when it was last listed.
                    format: int32
                    type: integer
                  failures:
                    description: Failures counts the tries in a row that have failed.
                    format: int32
                    type: integer
                  inputs:
                    description: Inputs is a digest of the settings and the Secrets'
                      versions at the last try. A change ends the backoff.
                    type: string
                  last:
                    description: Last is the newest backup that was verified.
                    properties:
                      name:
                        description: Name is what drover etcd list shows, and drover
                          etcd restore takes.
                        type: string
                      size:
                        description: Size is what it takes in the store, in bytes.
                        format: int64
                        type: integer
                      time:
                        description: Time is when its snapshot began.
                        format: date-time
                        type: string
                    required:
                    - name
                    - size
                    - time
                    type: object
                  nextAttempt:
                    description: NextAttempt is when Drover tries again after a failure.
                    format: date-time
                    type: string
                  request:
                    description: Request is the value of drover.dev/back-up that the
                      last try answered.
                    type: string
                type: object
              cause:
                description: Cause is the first thing wrong with the cluster or its
                  Machines, and names the object to look at.
                type: string
              causedBy:
                description: CausedBy is the object to look at next, if Ready, or
                  else MachinesReady, repeats another's trouble.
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
              controlPlane:
                description: ControlPlane is what Drover sees of spec.controlPlane.
                properties:
                  alarms:
                    description: Alarms are those that etcd has raised, such as NOSPACE.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  causedBy:
                    description: CausedBy is the object to look at next, if ControlPlaneReady
                      repeats another's trouble.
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
                  endpoint:
                    description: Endpoint is where the API server is reached.
                    type: string
                  joining:
                    description: Joining is the id of the one Machine that the cluster
                      is prepared to take in.
                    maxLength: 40
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  leaving:
                    description: Leaving is the Machine whose member is being removed.
                      The load balancer lets go of it first.
                    type: string
                  members:
                    description: Members are etcd's members when last read.
                    items:
                      description: Member is one member of etcd, and the server that
                        it runs on.
                      properties:
                        address:
                          description: Address is its peer address, by which it is
                            matched to a Machine.
                          type: string
                        certificatesExpire:
                          description: CertificatesExpire is when its certificates
                            do. Its Machine is replaced 30 days earlier.
                          format: date-time
                          type: string
                        etcdVersion:
                          description: EtcdVersion is the version that its etcd last
                            reported.
                          type: string
                        healthy:
                          description: Healthy is true while its etcd answers, and
                            has a leader.
                          type: boolean
                        id:
                          description: ID is etcd's id for it, in hex.
                          type: string
                        leader:
                          description: Leader is true for etcd's leader.
                          type: boolean
                        learner:
                          description: Learner is true until it votes.
                          type: boolean
                        machine:
                          description: Machine is the one that stands for it, if any.
                          type: string
                        name:
                          description: Name is its Node's. It has none until it has
                            started.
                          type: string
                        problem:
                          description: Problem says what is wrong with its etcd or
                            with its components.
                          type: string
                      required:
                      - address
                      - healthy
                      - id
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  version:
                    description: Version is that of the oldest member. No worker of
                      a newer minor version gets a server.
                    type: string
                type: object
              infrastructure:
                description: Infrastructure is what has been built of spec.infrastructure.
                properties:
                  bastionAddress:
                    description: BastionAddress is the bastion's public address.
                    type: string
                  bastionSecurityGroupID:
                    description: BastionSecurityGroupID is the bastion's group.
                    type: string
                  causedBy:
                    description: CausedBy is the object to look at next, if InfrastructureReady
                      repeats another's trouble.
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
                  cidr:
                    description: CIDR is the network's range. It is not set on OpenStack.
                    type: string
                  endpoint:
                    description: Endpoint is the load balancer's host:port.
                    type: string
                  heldBy:
                    description: HeldBy names some of what is not Drover's and still
                      uses the network of a deleted cluster.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  members:
                    description: Members are the addresses that the load balancer
                      forwards to, where Drover makes the control plane.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  networkID:
                    description: NetworkID is the Machines' default network.
                    type: string
                  resources:
                    description: Resources is set once anything may have been created.
                    properties:
                      account:
                        description: Account is the identity of the cloud account
                          that holds them.
                        type: string
                      clusterID:
                        description: ClusterID is the cluster id that they are marked
                          with.
                        type: string
                      unsettled:
                        description: Unsettled are the creates whose outcome is not
                          known yet. None is sent again while it is listed.
                        items:
                          description: Intent is the record of one create of such
                            a resource.
                          properties:
                            accepted:
                              description: Accepted is true if the create has worked,
                                and only the cloud's listings have yet to show it.
                              type: boolean
                            name:
                              description: Name tells the resource from its owner's
                                others.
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
                  securityGroupIDs:
                    description: SecurityGroupIDs are the Machines' groups or firewalls.
                      On DigitalOcean they are the tags that those apply to.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  subnetID:
                    description: SubnetID is their default subnet.
                    type: string
                  subnets:
                    additionalProperties:
                      description: CloudName is the name or id of something in a cloud.
                      maxLength: 255
                      minLength: 1
                      type: string
                    description: Subnets gives what a server joins, for each zone
                      that the network reaches. It is not set on OpenStack.
                    type: object
                type: object
              leftovers:
                description: |-
                  Leftovers are Machines deleted while the cluster was unreachable. Their Nodes and join tokens
                  are removed when it answers again.
                items:
                  description: Leftover is what a deleted Machine may have left in
                    a cluster.
                  properties:
                    likeness:
                      description: Likeness finds one that joined unseen and has no
                        provider id.
                      properties:
                        addresses:
                          description: Addresses are the instance's. The Node has
                            one of them.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        name:
                          description: Name of the Node.
                          type: string
                        newerThan:
                          description: NewerThan is when the instance was asked for.
                          format: date-time
                          type: string
                      required:
                      - name
                      - newerThan
                      type: object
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
                    retained:
                      description: Retained is the Node of a server that was retained.
                        It stays, and loses Drover's cordon and other marks.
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
                    whenSilent:
                      description: |-
                        WhenSilent is set for the Node of an orphan or a duplicate, which has no MachineID. It is recorded before
                        the server is deleted, and the Node goes once it has stopped reporting.
                      type: boolean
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
        - fieldPath: .spec.infrastructure.network
          message: cannot be changed once it is built
          rule: '!has(oldSelf.status) || !has(oldSelf.status.infrastructure) || !has(oldSelf.status.infrastructure.subnetID)
            || !has(self.spec.infrastructure) || !has(oldSelf.spec.infrastructure)
            || self.spec.infrastructure.network == oldSelf.spec.infrastructure.network'
        - fieldPath: .spec.infrastructure.loadBalancer.existing
          message: cannot be changed once the endpoint is published
          rule: '!has(oldSelf.status) || !has(oldSelf.status.infrastructure) || !has(oldSelf.status.infrastructure.endpoint)
            || !has(self.spec.infrastructure) || !has(oldSelf.spec.infrastructure)
            || !has(self.spec.infrastructure.loadBalancer) || !has(oldSelf.spec.infrastructure.loadBalancer)
            || (has(self.spec.infrastructure.loadBalancer.existing) ? has(oldSelf.spec.infrastructure.loadBalancer.existing)
            && self.spec.infrastructure.loadBalancer.existing == oldSelf.spec.infrastructure.loadBalancer.existing
            : !has(oldSelf.spec.infrastructure.loadBalancer.existing))'
    served: true
    storage: true
    subresources:
      status: {}
