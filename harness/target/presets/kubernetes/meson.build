preset_files += files('kubernetes-hardened.json', 'kubernetes.json')

preset_scripts += files(
  'cluster-image.sh',
  'cluster-keys.sh',
  'cluster-network.sh',
  'cluster-node.sh',
  'cluster-objects.yaml',
  'cluster-runc.sh',
  'cluster-gvisor.sh',
  'decoy-pods.yaml',
  'default-pod.yaml',
  'hardened-pod.yaml',
  'hardened.seccomp',
  'start-cluster.sh',
)

preset_scripts += custom_target(input: 'pause.c', output: 'pause', command: static_cc)
