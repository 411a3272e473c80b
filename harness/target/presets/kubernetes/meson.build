preset_scripts += files(
  'cluster-image.sh',
  'cluster-keys.sh',
  'cluster-network.sh',
  'cluster-node.sh',
  'cluster-objects.yaml',
  'start-cluster.sh',
)

preset_scripts += custom_target(input: 'pause.c', output: 'pause', command: static_cc)
