apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: workers
  namespace: shop
  labels: {app.kubernetes.io/managed-by: Helm, kustomize.toolkit.fluxcd.io/name: old-clusters}
  annotations:
    machinedeployment.clusters.x-k8s.io/revision: "7"
    meta.helm.sh/release-name: shop
    argocd.argoproj.io/tracking-id: "shop:cluster.x-k8s.io/MachineDeployment:shop/workers"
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
kind: KubeadmConfigTemplate
metadata: {name: workers, namespace: shop}
spec:
  template:
    spec:
      format: cloud-config
