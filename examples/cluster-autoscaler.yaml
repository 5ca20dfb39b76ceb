# The stock cluster-autoscaler, for pools of the cluster that Drover runs in. Set the image to the
# autoscaler's release for your Kubernetes minor version, and annotate the pools as docs/autoscaling.md says.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cluster-autoscaler, namespace: drover-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cluster-autoscaler, namespace: drover-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cluster-autoscaler}
  template:
    metadata:
      labels: {app.kubernetes.io/name: cluster-autoscaler}
    spec:
      serviceAccountName: cluster-autoscaler
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cluster-autoscaler
          image: cluster-autoscaler:v1.34.1
          command:
            - /cluster-autoscaler
            - --cloud-provider=clusterapi
            - --namespace=drover-system
            - --node-group-auto-discovery=clusterapi:namespace=drover-system,clusterName=home
            # Without this it remembers a pool's last Node for ten years, and ignores edits of a pool at zero.
            - --node-info-cache-expire-time=10s
            # These spread new Nodes over pools of one type. By default it compares memory too, and a hint's is lower than a Node's.
            - --balance-similar-node-groups
            - --balancing-label=node.kubernetes.io/instance-type
            - --balancing-label=drover.dev/capacity-type
            # Repeat each of your pools' startupTaints, so that it waits for such a Node and buys no other.
            # - --startup-taint=node.cilium.io/agent-not-ready
          env:
            - {name: CAPI_GROUP, value: drover.dev}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cluster-autoscaler, namespace: drover-system}
rules:
  - {apiGroups: [drover.dev], resources: [machinedeployments, machinesets, machines], verbs: [get, list, watch]}
  - {apiGroups: [drover.dev], resources: [machines], verbs: [update]}
  - {apiGroups: [drover.dev], resources: [machinedeployments/scale, machinesets/scale], verbs: [get, update, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: cluster-autoscaler, namespace: drover-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster-autoscaler}
subjects:
  - {kind: ServiceAccount, name: cluster-autoscaler, namespace: drover-system}
---
# What the autoscaler needs to simulate scheduling and to empty Nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: drover-cluster-autoscaler}
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims]
    verbs: [get, list, watch]
  - {apiGroups: [""], resources: [nodes], verbs: [update]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [apps], resources: [daemonsets, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [get, list, watch]
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceslices, deviceclasses], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-cluster-autoscaler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-cluster-autoscaler}
subjects:
  - {kind: ServiceAccount, name: cluster-autoscaler, namespace: drover-system}
