probe_sources += [
  'kubernetes/node-file.c',
  'kubernetes/tokens.c',
]
