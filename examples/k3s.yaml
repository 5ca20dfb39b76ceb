# k3s agents for the WorkloadCluster "home", on the CloudAccount "vultr". Each gets a join token of its own.
# Run the k3s servers with --disable-cloud-controller: it would give Nodes a provider id that is not their server's.
apiVersion: v1
kind: Secret
metadata: {name: k3s-agent, namespace: drover-system}
stringData:
  value: |
    #cloud-config
    hostname: "${DROVER_NAME}"
    write_files:
      - path: /etc/rancher/k3s/config.yaml
        content: |
          server: "https://${DROVER_ENDPOINT}"
          node-name: "${DROVER_NAME}"
          node-label: ["${DROVER_LABELS}"]
          token-file: /etc/rancher/k3s/token
      - path: /etc/rancher/k3s/install.sh
        permissions: "0700"
        content: |
          #!/bin/sh
          set -eu
          # Vultr's images admit only SSH. This lets anyone reach the kubelet and the pod network (VXLAN), and pods
          # reach everything. Narrow the first two to your cluster's addresses.
          ufw allow 10250/tcp && ufw allow 8472/udp && ufw allow from 10.42.0.0/16 && ufw default allow routed
          # With the CA's hash in its token, the agent checks the server before it sends the secret.
          hash=$(echo "${DROVER_CA_BASE64}" | base64 -d | sha256sum | cut -c-64)
          (umask 077 && echo "K10$hash::${DROVER_TOKEN}" >/etc/rancher/k3s/token)
          curl -fsSL --retry 30 --retry-all-errors -o /tmp/k3s.sh https://get.k3s.io
          INSTALL_K3S_VERSION=v1.34.3+k3s1 sh /tmp/k3s.sh agent
    runcmd:
      - [/etc/rancher/k3s/install.sh]
---
apiVersion: drover.dev/v1
kind: MachineDeployment
metadata: {name: k3s, namespace: drover-system}
spec:
  clusterName: home
  replicas: 3
  template:
    spec:
      accountName: vultr
      version: v1.34.3+k3s1 # change it with the one above, to roll the pool
      instance:
        types: [vc2-2c-4gb]
        zones: [ewr]
        image: "2284" # Ubuntu 24.04
      bootstrap:
        userData: {secretRef: {name: k3s-agent}, substitute: true}
