---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover
  namespace: {{ quote .Namespace }}
  labels: {app.kubernetes.io/name: drover}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: drover}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover}
    spec:
      serviceAccountName: drover
      priorityClassName: system-cluster-critical
      # Drover must be able to run before any worker exists.
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: drover}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: drover
          image: {{ quote .Image }}
          args: [run, --leader-elect, --namespace, {{ quote .Namespace }}]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: drover
  namespace: {{ quote .Namespace }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: drover}
