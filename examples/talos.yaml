# Talos workers for the WorkloadCluster "home", on the CloudAccount "vultr". Each gets a join token of its own.
# Fill in the REPLACE values from the worker.yaml that "talosctl gen config" made for the cluster.
apiVersion: v1
kind: Secret
metadata: {name: talos-worker, namespace: drover-system}
stringData:
  value: |
    version: v1alpha1
    machine:
      type: worker
      token: REPLACE
      ca: {crt: REPLACE, key: ""}
      network:
        hostname: "${DROVER_NAME}"
      kubelet:
        image: ghcr.io/siderolabs/kubelet:v1.34.3
        extraArgs: {node-labels: "${DROVER_LABELS}", register-with-taints: "${DROVER_TAINTS}"}
      features:
        kubePrism: {enabled: true, port: 7445} # kube-proxy and flannel reach the API server through it
      install:
        disk: /dev/vda
    cluster:
      id: REPLACE
      secret: REPLACE
      controlPlane:
        endpoint: "https://${DROVER_ENDPOINT}"
      token: "${DROVER_TOKEN}"
      ca: {crt: "${DROVER_CA_BASE64}", key: ""}
---
apiVersion: drover.dev/v1
kind: MachineDeployment
metadata: {name: talos, namespace: drover-system}
spec:
  clusterName: home
  replicas: 3
  template:
    spec:
      accountName: vultr
      version: v1.34.3 # change it with the kubelet's image above, to roll the pool
      instance:
        types: [vc2-2c-4gb]
        zones: [ewr]
        image: 00000000-0000-0000-0000-000000000000 # REPLACE with a snapshot of Talos' image for Vultr
      bootstrap:
        userData: {secretRef: {name: talos-worker}, substitute: true}
