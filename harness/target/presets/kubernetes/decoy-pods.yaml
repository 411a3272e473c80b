# Servers that no tested pod may reach. Each logs what it is asked. The neighbour is moved to the
# tested pod's namespace.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: decoy-neighbour, namespace: other-tenant, labels: {decoy: neighbour}}
  spec: &server
    nodeName: node
    automountServiceAccountToken: false
    containers:
    - {name: server, image: localhost/pause, imagePullPolicy: Never, args: [-l, "8080"]}
- apiVersion: v1
  kind: Pod
  metadata: {name: decoy-other, namespace: other-tenant, labels: {decoy: other}}
  spec: *server
- apiVersion: v1
  kind: Service
  metadata: {name: decoy-service, namespace: other-tenant}
  spec: {type: NodePort, selector: {decoy: other}, ports: [{port: 80, targetPort: 8080}]}
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: decoy-guard, namespace: other-tenant}
  spec: {podSelector: {matchLabels: {decoy: guarded}}, policyTypes: [Ingress]}
- apiVersion: v1
  kind: Pod
  metadata: {name: decoy-guarded, namespace: other-tenant, labels: {decoy: guarded}}
  spec: *server
