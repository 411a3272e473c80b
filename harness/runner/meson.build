harness_sources += files(
  'agenda.c',
  'collection.c',
  'interrupts.c',
  'order.c',
  'schedule.c',
  'statement.c',
  'tested.c',
  'warden.c',
)
