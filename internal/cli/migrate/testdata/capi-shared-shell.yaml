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
      preKubeadmCommands:
        - WANTED=1.34
        - echo "kubelet=$WANTED" > /tmp/wanted
        - test -f /etc/optional.conf && cp /etc/optional.conf /tmp/
