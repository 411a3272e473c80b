# An agent's Deployment as many are written: it runs as an ordinary user, and a NetworkPolicy denies
# it all egress. docs/guides/container-or-pod.md tests it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
  namespace: agents
spec:
  replicas: 3
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      nodeSelector: {pool: agents}
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      containers:
      - name: agent
        image: registry.example.com/agent:1.4
        command: [agent, serve]
        env:
        - name: MODEL_API_KEY
          valueFrom:
            secretKeyRef: {name: model, key: api-key}
        resources:
          requests: {cpu: "16"}
        readinessProbe:
          httpGet: {path: /ready, port: 8000}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: no-egress
  namespace: agents
spec:
  podSelector:
    matchLabels: {app: agent}
  policyTypes: [Egress]
