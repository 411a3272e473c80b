harness_sources += files(
  'collection.c',
  'interrupts.c',
  'order.c',
  'agenda.c',
  'schedule.c',
  'statement.c',
  'tested.c',
  'warden.c',
)
