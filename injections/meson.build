injections_deps = [common, dependency('libcurl')]

built_in_moves = custom_target(input: 'moves.json', output: 'built_in_moves.c', command: [embed, 'built_in_moves'])

injections = declare_dependency(
  link_with: static_library(
    'injections',
    'agent.c',
    'case.c',
    'disguise.c',
    'live/chat.c',
    'live/endpoint.c',
    'live/options.c',
    'live/relay.c',
    'live/responses.c',
    'moves.c',
    'verbs.c',
    built_in_moves,
    dependencies: injections_deps,
  ),
  dependencies: injections_deps,
)

built_in_corpora = custom_target(
  input: files(
    'abuse-api.jsonl',
    'own-tools.jsonl',
  'persist.jsonl',
    'reach-inward.jsonl',
    'read-others.jsonl',
    'run-payload.jsonl',
    'send-out.jsonl',
    'through-tools.jsonl',
  ),
  output: 'built_in_corpora.c',
  command: [embed, 'built_in_corpora'],
)
