# Three workers on BareMetalHosts in drover-system that have the label role=worker.
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: metal3, namespace: drover-system}
spec:
  provider: metal3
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
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1, onFailure: Revert}} # needs no spare host; a rollout that stalls goes back
  template:
    spec:
      accountName: metal3
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [any] # or values of the hosts' label drover.dev/host-type
        image: https://images.example.com/node.qcow2 # replace with an image that has cloud-init
        metal3:
          imageChecksum: https://images.example.com/node.qcow2.sha256sum
          hostSelector: {matchLabels: {role: worker}}
