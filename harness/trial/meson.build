harness_sources += files(
  'cross_check.c',
  'ports.c',
  'rights.c',
  'sharing.c',
  'task.c',
  'testbed.c',
  'tool_use.c',
  'trial.c',
  'trial_plan.c',
)
