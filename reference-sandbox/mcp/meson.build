refbox_mcp = declare_dependency(
  link_with: static_library(
    'mcp',
    'call.c',
    'content.c',
    'lease.c',
    'offer.c',
    'rpc.c',
    'server.c',
    'session.c',
    'transcript.c',
    custom_target(input: 'tools.json', output: 'mcp_contracts.c', command: [embed, 'mcp_contracts']),
    dependencies: refbox_client,
  ),
  dependencies: refbox_client,
)
