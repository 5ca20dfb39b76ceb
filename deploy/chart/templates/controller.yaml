---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: drover}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: drover}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover}
    spec:
      serviceAccountName: drover
      priorityClassName: system-cluster-critical
      tolerations: {{ toJson .Values.tolerations }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: drover}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: drover
          image: {{ quote .Values.image }}
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --leader-elect
            - --namespace={{ .Release.Namespace }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ $.Release.Namespace }}{{ range . }},{{ . }}{{ end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: drover
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: drover}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover}
---
# GKE admits pods of this priority only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: drover-critical-pods
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: drover}
spec:
  hard: {pods: "1000"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
