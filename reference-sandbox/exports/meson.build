exports_sources = files(
  'export.c',
  'findings.c',
  'quarantine.c',
  'shelf.c',
)
