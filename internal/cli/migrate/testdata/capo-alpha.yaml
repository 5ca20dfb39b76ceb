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
      version: v1.34.3
      bootstrap: {configRef: {kind: KubeadmConfigTemplate, name: workers}}
      infrastructureRef: {kind: OpenStackMachineTemplate, name: workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha6
kind: OpenStackMachineTemplate
metadata: {name: workers, namespace: shop}
spec:
  template:
    spec:
      flavor: medium
      image: worker-image
      cloudName: main
      identityRef: {kind: Secret, name: shop-cloud}
      serverGroupID: 00000000-0000-4000-8000-000000000001
      networks: [{filter: {name: backend}}]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata: {name: workers, namespace: shop}
spec:
  template:
    spec:
      format: cloud-config
