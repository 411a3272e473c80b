e2b_sources = files(
  'code.c',
  'commands.c',
  'contexts.c',
  'dialect.c',
  'exchange.c',
  'files.c',
  'listing.c',
  'multipart.c',
  'reply.c',
  'sandboxes.c',
  'translate.c',
  'upload.c',
)
