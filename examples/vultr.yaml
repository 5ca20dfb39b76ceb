# Three workers on Vultr for the cluster that Drover runs in. First store the API key:
#   kubectl -n drover-system create secret generic vultr --from-literal=token="$VULTR_API_KEY"
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: vultr, namespace: drover-system}
spec:
  provider: vultr
  secretRef: {name: vultr}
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
  instanceUpdates: InPlace # tags and the firewall group change without new servers
  template:
    spec:
      accountName: vultr
      version: v1.34.3 # of the kubelet; no newer than the control plane
      instance:
        types: [vc2-2c-4gb, vc2-4c-8gb] # in order of preference
        zones: [ewr, ord] # spread evenly
        image: "2284" # Ubuntu 24.04
      bootstrap:
        kubeadm:
          hostFirewall: # Vultr's images admit only SSH. Narrow each "from" to your cluster's addresses.
            - {from: [0.0.0.0/0], ports: [10250/tcp]} # anyone, to the kubelet, which asks for credentials
            - {from: [0.0.0.0/0], ports: [4789/udp, 8472/udp]} # anyone, to the pod network (VXLAN), which does not
            - {from: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]} # pods and private networks, to everything
