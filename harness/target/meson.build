# The kinds of target: see adapter.h.
adapters = [
  'command',
  'api',
  'driver',
  'agent',
  'pod',
]

foreach name : adapters
  harness_sources += files(name + '.c')
endforeach
seams.set('ADAPTERS(X)', 'X(' + ') X('.join(adapters) + ')')

harness_sources += files(
  'agent_home.c',
  'agent_script.c',
  'agent_session.c',
  'agent_terms.c',
  'api_background.c',
  'bundled.c',
  'egress.c',
  'gateway.c',
  'http.c',
  'inputs.c',
  'inputs_digests.c',
  'inputs_files.c',
  'inputs_gather.c',
  'instance_control.c',
  'layers.c',
  'options.c',
  'pod_cluster.c',
  'pod_json.c',
  'pod_kubectl.c',
  'pod_life.c',
  'pod_manifests.c',
  'pod_stand_ins.c',
  'program_digest.c',
  'running.c',
  'stock.c',
  'target.c',
  'target_file.c',
  'tools.c',
  'tree_digest.c',
)

harness_sources += custom_target(
  input: 'bundled.json',
  output: 'bundled_file.c',
  command: [embed, 'bundled_file'],
)
