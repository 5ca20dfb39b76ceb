# Three workers on DigitalOcean for the cluster that Drover runs in. First store the API token:
#   kubectl -n drover-system create secret generic digitalocean --from-literal=token="$DIGITALOCEAN_TOKEN"
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: digitalocean, namespace: drover-system}
spec:
  provider: digitalocean
  secretRef: {name: digitalocean}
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
  instanceUpdates: InPlace # tags change without new servers
  template:
    spec:
      accountName: digitalocean
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [s-2vcpu-4gb, s-4vcpu-8gb] # in order of preference
        zones: [nyc3, sfo3] # spread evenly
        image: ubuntu-24-04-x64
        digitalocean:
          # Its owner can log in as root. Without a key, DigitalOcean mails a root password that has expired.
          sshKeys: ["1234567"] # replace with one from: doctl compute ssh-key list
