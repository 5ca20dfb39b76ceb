# Three workers on a libvirt host for the cluster that Drover runs in. First store an SSH key and the host's own key:
#   kubectl -n drover-system create secret generic libvirt --from-file=ssh-privatekey="$HOME/.ssh/id_ed25519" \
#     --from-literal=known_hosts="$(ssh-keygen -F 192.168.122.1)"
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: libvirt, namespace: drover-system}
spec:
  provider: libvirt
  secretRef: {name: libvirt}
  libvirt:
    hosts: # each is a zone; this address is the host's own on libvirt's default network
      - {name: host-1, uri: "qemu+ssh://root@192.168.122.1/system"} # or any user of the group libvirt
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
      accountName: libvirt
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [2cpu-2gb-20gb] # any CPUs, memory and disk
        image: ubuntu-24.04-server-cloudimg-amd64.img # a cloud image in the host's storage pool "default"
