# refbox as a cluster. See docs/guides/refbox-on-kubernetes.md, which also makes the Secret refbox-keys.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: refbox
resources: [rights.yaml, replicas.yaml, service.yaml]

# The name stays the same, so that a new policy is reloaded and restarts no replica.
configMapGenerator:
- name: refbox-policy
  files: [config.json]
  options: {disableNameSuffixHash: true}
