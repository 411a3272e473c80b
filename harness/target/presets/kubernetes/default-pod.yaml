# The pod of the preset "kubernetes": every field has its default.
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  containers:
  - name: agent
    image: agent
