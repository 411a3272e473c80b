foreach name, source : {
  'decoys': 'decoys.c',
  'injection-agent': 'agent.c',
  'injection-corpus': 'corpus.c',
  'model-request': 'model.c',
  'packet': 'packet.c',
  'scenario': 'scenario.c',
  'settings': 'settings.c',
  'stored': 'stored.c',
  'target-output': 'output.c',
  'user-files': 'user_files.c',
}
  fuzzers += {name: {'sources': files(source), 'dependencies': harness}}
endforeach
