apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: workers
  namespace: shop
spec:
  clusterName: shop
  replicas: 2
  template:
    spec:
      clusterName: shop
      version: v1.33.4+k3s1
      bootstrap: {configRef: {kind: KThreesConfigTemplate, name: workers}}
      infrastructureRef: {kind: OpenStackMachineTemplate, name: workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: OpenStackMachineTemplate
metadata: {name: workers, namespace: shop}
spec:
  template:
    spec:
      flavor: medium
      image: {filter: {name: worker-image}}
      identityRef: {name: shop-cloud, cloudName: main}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KThreesConfigTemplate
metadata: {name: workers, namespace: shop}
spec:
  template:
    spec:
      agentConfig: {kubeletArgs: [--cloud-provider=external]}
