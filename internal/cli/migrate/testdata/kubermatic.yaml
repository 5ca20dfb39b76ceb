apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: kube-system}
data: {group: ssh}
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata:
  name: web
  namespace: kube-system
  annotations:
    cluster.k8s.io/cluster-api-autoscaler-node-group-min-size: "1"
    cluster.k8s.io/cluster-api-autoscaler-node-group-max-size: "9"
    k8c.io/operating-system-profile: osp-ubuntu
spec:
  replicas: 2
  minReadySeconds: 30
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector: {matchLabels: {tier: web}}
  template:
    metadata: {labels: {tier: web}}
    spec:
      metadata: {labels: {disk: ssd}}
      taints: [{key: web, value: only, effect: NoSchedule}]
      versions: {kubelet: 1.34.3}
      providerSpec:
        value:
          sshPublicKeys: [ssh-ed25519 AAAA ops]
          cloudProvider: vultr
          cloudProviderSpec: {apiKey: hush-one, region: ewr, plan: {value: vc2-2c-4gb}, osId: 2284, vpcId: [net-1], vpc2Id: [net-2], tags: ["team:web"]}
          operatingSystem: ubuntu
          operatingSystemSpec: {distUpgradeOnBoot: true, rhsmOfflineToken: hush-two}
status: {replicas: 2}
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: batch, namespace: kube-system}
spec:
  template:
    spec:
      versions: {kubelet: 1.34.3}
      providerSpec:
        value:
          cloudProvider: vultr
          cloudProviderSpec: {apiKey: hush-three, region: ord, plan: vbm-4c-32gb, osId: "2284", physicalMachine: true}
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: private, namespace: kube-system}
spec:
  template:
    spec:
      versions: {kubelet: 1.34.3}
      providerSpec:
        value:
          cloudProvider: hetzner
          cloudProviderSpec:
            token: {secretKeyRef: {namespace: kube-system, name: hcloud, key: token}}
            serverType: cx23
            datacenter: fsn1-dc14
            networks: ["4711"]
            firewalls: [by-name]
            assignPublicIPv4: false
            labels: {team: db}
          operatingSystem: rockylinux
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: drops, namespace: kube-system}
spec:
  template:
    spec:
      versions: {kubelet: 1.34.3}
      providerSpec:
        value:
          cloudProvider: digitalocean
          cloudProviderSpec: {region: nyc3, size: s-2vcpu-4gb, ipv6: true, backups: true}
          operatingSystem: ubuntu
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: spot, namespace: kube-system}
spec:
  template:
    spec:
      versions: {kubelet: 1.34.3}
      providerSpec:
        value:
          cloudProvider: aws
          cloudProviderSpec:
            secretAccessKey: hush-four
            region: eu-west-1
            availabilityZone: eu-west-1a
            vpcId: vpc-1
            subnetId: subnet-1
            instanceType: m7i.large
            ami: ami-12345678
            diskSize: 50
            diskType: gp3
            diskIops: 3000
            isSpotInstance: true
            spotInstanceConfig: {maxPrice: "0.05", persistentRequest: true}
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: nova, namespace: kube-system}
spec:
  template:
    spec:
      versions: {kubelet: 1.34.3}
      providerSpec:
        value:
          cloudProvider: openstack
          cloudProviderSpec:
            password: hush-five
            region: {secretKeyRef: {namespace: kube-system, name: openstack, key: region}}
            image: debian-12
            flavor: m1.large
            network: nodes
            subnet: nodes-v4
            securityGroups: [nodes, {configMapKeyRef: {namespace: kube-system, name: settings, key: group}}]
            floatingIpPool: public
            availabilityZone: ""
            rootDiskSizeGB: 20
            tags: {cost-center: "42"}
---
apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: elsewhere, namespace: kube-system}
spec:
  template: {spec: {providerSpec: {value: {cloudProvider: vsphere}}}}
