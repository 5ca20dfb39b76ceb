# What `make demo` applies. It puts the simulator's port in place of 8899.
apiVersion: v1
kind: Secret
metadata: {name: vultr, namespace: drover-system}
stringData: {token: token-of-the-first-account}
---
apiVersion: drover.dev/v1
kind: CloudAccount
metadata: {name: vultr, namespace: drover-system}
spec:
  provider: vultr
  secretRef: {name: vultr}
  endpoint: http://127.0.0.1:8899
  # Short, as the kill can fall between recording a create and sending it. The default is 10m.
  createSettleTimeout: 20s
---
apiVersion: drover.dev/v1
kind: WorkloadCluster
metadata: {name: home, namespace: drover-system}
spec:
  local: true
---
apiVersion: drover.dev/v1
kind: MachineDeployment
metadata: {name: pool, namespace: drover-system}
spec:
  clusterName: home
  replicas: 10
  template:
    spec:
      accountName: vultr
      version: v1.34.3
      instance:
        types: [vc2-2c-4gb, vc2-4c-8gb]
        zones: [ewr, ord]
        image: "2284"
