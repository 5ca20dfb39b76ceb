apiVersion: cluster.k8s.io/v1alpha1
kind: MachineDeployment
metadata: {name: workers, namespace: kube-system}
spec:
  replicas: 2
  template:
    spec:
      versions: {kubelet: 1.23.17}
      providerSpec:
        value:
          cloudProvider: openstack
          cloudProviderSpec: {image: worker-image, flavor: medium, network: backend}
