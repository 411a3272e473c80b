preset_files += files('kubernetes-hardened.json', 'kubernetes.json', 'refbox-kubernetes.json')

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
  'replicas-image.sh',
  'replicas-in-lab.yaml',
  'replicas-ready.sh',
  'start-cluster.sh',
  'start-replicas.sh',
)

# refbox-kubernetes applies the very manifests that users do.
foreach name : ['kustomization', 'replicas', 'rights', 'service']
  preset_scripts += files(meson.project_source_root() / 'reference-sandbox/deploy/kubernetes' / name + '.yaml')
endforeach

preset_scripts += custom_target(input: 'pause.c', output: 'pause', command: static_cc)
