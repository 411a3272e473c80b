harness_sources += files(
  'actions_calls.c',
  'actions_daemon.c',
  'actions_lab.c',
  'actions_mcp.c',
  'actions_runtime.c',
  'actions_unfinished.c',
  'pattern.c',
  'scenario.c',
  'script.c',
  'steps.c',
  'tar.c',
  'value.c',
)
