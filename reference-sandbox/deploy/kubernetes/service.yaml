apiVersion: v1
kind: Service
metadata: {name: refbox}
spec:
  selector: {app.kubernetes.io/name: refbox}
  ports: [{name: api, port: 8787, targetPort: api}]
---
# Peers prove themselves with the cluster's key, whether or not this is enforced.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: refbox}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: refbox}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: api}]
  - ports: [{port: peers}]
    from:
    - podSelector:
        matchLabels: {app.kubernetes.io/name: refbox}
