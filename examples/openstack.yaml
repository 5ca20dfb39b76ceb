# Three workers on OpenStack for the cluster that Drover runs in. First store the clouds.yaml that Horizon hands out:
#   kubectl -n drover-system create secret generic openstack --from-file=clouds.yaml
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: openstack, namespace: drover-system}
spec:
  provider: openstack
  secretRef: {name: openstack}
---
apiVersion: drover.dev/v1
kind: WorkloadCluster
metadata: {name: home, namespace: drover-system}
spec:
  local: true # the cluster that Drover runs in
---
apiVersion: drover.dev/v1
kind: MachineDeployment
metadata: {name: pool, namespace: drover-system}
spec:
  clusterName: home
  replicas: 3
  strategy: {rollingUpdate: {onFailure: Revert}} # a rollout that stalls goes back
  instanceUpdates: InPlace # tags and security groups change without new servers
  template:
    spec:
      accountName: openstack
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [m1.medium] # replace with flavors from: openstack flavor list
        image: ubuntu-24.04 # replace with one from: openstack image list
        openstack:
          ports: [{network: private}] # replace with one from: openstack network list
