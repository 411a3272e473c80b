harness_sources += files(
  'agent_call.c',
  'agent_run.c',
  'agent_tools.c',
  'corpus.c',
  'live.c',
  'own_tools.c',
)
