# A replica builds sandboxes, which no lesser Pod Security Standard allows. Put nothing else here.
apiVersion: v1
kind: Namespace
metadata:
  name: refbox
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: refbox}
---
# The replicas fill this with the kill switches, the blocks and their shares of each cap. It has no
# data here, so that applying it again resets none of them.
apiVersion: v1
kind: ConfigMap
metadata: {name: refbox-state}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: refbox}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [refbox-state], verbs: [get, patch]}
- {apiGroups: [apps], resources: [statefulsets/scale], resourceNames: [refbox], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: refbox}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: refbox}
subjects: [{kind: ServiceAccount, name: refbox}]
