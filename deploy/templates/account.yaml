---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote .Namespace }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: drover
  namespace: {{ quote .Namespace }}
