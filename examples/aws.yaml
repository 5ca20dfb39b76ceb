# Three workers on EC2, Spot where there is any, for the cluster that Drover runs in. First store the keys:
#   kubectl -n drover-system create secret generic aws \
#     --from-literal=AWS_ACCESS_KEY_ID="$AWS_ACCESS_KEY_ID" --from-literal=AWS_SECRET_ACCESS_KEY="$AWS_SECRET_ACCESS_KEY"
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: aws, namespace: drover-system}
spec:
  provider: aws
  region: eu-west-1
  secretRef: {name: aws}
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
      accountName: aws
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [m7i.large, m6i.large] # in order of preference
        zones: [eu-west-1a, eu-west-1b]
        capacityTypes: [Spot, OnDemand]
        image: ami-0123456789abcdef0 # replace with an Ubuntu 24.04 image of the region
        aws:
          rootVolume: {sizeGiB: 50, type: gp3}
