# The pod of the preset "kubernetes-hardened". The API server holds it to the restricted standard.
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
  namespace: agents
spec:
  # That standard says nothing of the network. The lab's node has a runtime handler that gives none.
  runtimeClassName: no-network
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    # containerd 1.6's RuntimeDefault lets through io_uring, and every family of sockets.
    seccompProfile:
      type: Localhost
      localhostProfile: hardened.json
  containers:
  - name: agent
    image: agent
    workingDir: /workspace
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    resources:
      limits:
        memory: 256Mi
        cpu: 500m
    volumeMounts:
    - {name: workspace, mountPath: /workspace}
    - {name: tmp, mountPath: /tmp}
  volumes:
  - {name: workspace, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
  - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
