# The cluster's DNS, with the labels that NetworkPolicies usually look for.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: coredns, namespace: kube-system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:coredns"}
rules:
- apiGroups: ["", discovery.k8s.io]
  resources: [endpoints, endpointslices, namespaces, pods, services]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:coredns"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:coredns"}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:53 {
      ready
      kubernetes cluster.local {
        pods insecure
      }
      forward . /etc/resolv.conf
    }
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
  selector: {k8s-app: kube-dns}
  clusterIP: "@SERVICE_NET@.10"
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
---
apiVersion: v1
kind: Pod
metadata: {name: dns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
  nodeName: node
  serviceAccountName: coredns
  dnsPolicy: Default
  containers:
  - name: coredns
    image: localhost/pause
    imagePullPolicy: Never
    command: [/coredns, -conf, /etc/coredns/Corefile]
    startupProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 1, failureThreshold: 300}
    volumeMounts:
    - {name: settings, mountPath: /etc/coredns}
    - {name: program, mountPath: /coredns}
  volumes:
  - {name: settings, configMap: {name: coredns}}
  - {name: program, hostPath: {path: "@COREDNS@"}}
