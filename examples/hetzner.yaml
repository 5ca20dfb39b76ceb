# Three workers on Hetzner Cloud for the cluster that Drover runs in. First store the API token:
#   kubectl -n drover-system create secret generic hetzner --from-literal=token="$HCLOUD_TOKEN"
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: hetzner, namespace: drover-system}
spec:
  provider: hetzner
  secretRef: {name: hetzner}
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
  instanceUpdates: InPlace # tags and firewalls change without new servers
  template:
    spec:
      accountName: hetzner
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [cx23, cx33] # in order of preference
        zones: [fsn1, nbg1] # spread evenly
        image: ubuntu-24.04
        hetzner:
          # Its owner can log in as root. Without a key, Hetzner mails a root password that has expired.
          sshKeyIDs: [1234567] # replace with one from: hcloud ssh-key list
