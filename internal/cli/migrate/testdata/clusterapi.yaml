apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata: {name: old, namespace: prod, labels: {cluster.x-k8s.io/cluster-name: shop, team: web}}
spec:
  clusterName: shop
  replicas: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2, deletePolicy: Newest}}
  template:
    metadata: {labels: {node-role.kubernetes.io/worker: ""}}
    spec:
      clusterName: shop
      version: v1.34.3
      failureDomain: az1
      nodeDrainTimeout: 0s
      nodeVolumeDetachTimeout: 5m
      nodeDeletionTimeout: 10s
      bootstrap: {configRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: KubeadmConfigTemplate, name: old}}
      infrastructureRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: OpenStackMachineTemplate, name: old}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachineTemplate
metadata: {name: old, namespace: prod}
spec:
  template:
    spec:
      flavor: m1.large
      image: {filter: {name: debian-12, tags: [stable]}}
      sshKeyName: ops
      trunk: true
      securityGroups: [{filter: {name: ssh}}]
      ports:
        - {}
        - {network: {filter: {name: storage}}, fixedIPs: [{subnet: {id: storage-v4}}], vnicType: direct}
      rootVolume: {sizeGiB: 50, type: ssd, availabilityZone: {from: Machine}}
      additionalBlockDevices:
        - {name: data, sizeGiB: 200, storage: {type: Volume}}
        - {name: scratch, sizeGiB: 10, storage: {type: Local}}
      serverMetadata: [{key: cost-center, value: "42"}]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: old, namespace: prod}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ local_hostname }}"
          kubeletExtraArgs: {cloud-provider: external, max-pods: "200", node-labels: "disk=ssd"}
      preKubeadmCommands: [ufw disable, "hostname {{ local_hostname }}"]
      files:
        - {path: /etc/motd, content: hello, owner: "root:root"}
        - {path: /etc/key, contentFrom: {secret: {name: key, key: value}}}
      users: [{name: ops, passwd: hush-one}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackCluster
metadata: {name: shop, namespace: prod}
spec:
  identityRef: {name: shop-cloud-config, cloudName: main}
status:
  network: {id: cluster-network}
  workerSecurityGroup: {id: worker-group}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: new, namespace: prod}
spec:
  clusterName: shop
  rollout: {strategy: {type: OnDelete}}
  deletion: {order: Random}
  template:
    spec:
      version: v1.34.3
      minReadySeconds: 10
      deletion: {nodeDrainTimeoutSeconds: 600}
      taints:
        - {key: gpu, effect: NoSchedule, propagation: Always}
        - {key: starting, effect: NoSchedule, propagation: OnInitialization}
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: new}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachineTemplate, name: new}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata: {name: new, namespace: prod}
spec:
  template: {spec: {flavor: {filter: {name: g1.large}}, image: {id: image-id}, tags: [gpu]}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: new, namespace: prod}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs: [{name: provider-id, value: "openstack:///{{ instance_id }}"}, {name: v, value: "2"}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: alone, namespace: prod}
spec:
  template: {spec: {infrastructureRef: {kind: OpenStackMachineTemplate, name: missing}}}
