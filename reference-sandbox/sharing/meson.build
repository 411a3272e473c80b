sharing_sources = files(
  'ask.c',
  'board.c',
  'kube.c',
  'link.c',
  'roll.c',
  'rounds.c',
)
