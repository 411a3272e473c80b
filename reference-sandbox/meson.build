subdir('http')
subdir('inspect')
subdir('policy')
subdir('egress')
subdir('images')
subdir('exports')
subdir('incidents')
subdir('e2b')
subdir('sharing')
subdir('cluster')
subdir('client')
subdir('mcp')

guest_sources = files(
  'guest/agent.c',
  'guest/census.c',
  'guest/code.c',
  'guest/daemon.c',
  'guest/folders.c',
  'guest/job.c',
  'guest/lineage.c',
  'guest/running.c',
  'guest/tar.c',
  'guest/tools.c',
  'guest/workspace.c',
)
guest_headers = files(
  'egress/link.h',
  'guest/census.h',
  'guest/code.h',
  'guest/daemon.h',
  'guest/folders.h',
  'guest/job.h',
  'guest/lineage.h',
  'guest/running.h',
  'guest/tar.h',
  'guest/tools.h',
  'guest/wire.h',
  'guest/workspace.h',
  'workspace_path.h',
)

guest_agent = custom_target(
  input: guest_sources,
  depend_files: guest_headers,
  output: 'agent',
  command: static_cc,
)

statx_shim = custom_target(
  input: 'guest/statx_shim.c',
  output: 'statx_shim.so',
  command: [
    cc.cmd_array(), '-D_GNU_SOURCE', '-Os', '-s', '-shared', '-fPIC', '-nostdlib',
    '-fno-stack-protector', '-o', '@OUTPUT@', '@INPUT@',
  ],
)

trace_points = custom_target(
  input: 'audit/points.proto',
  output: ['points.pb-c.c', 'points.pb-c.h'],
  command: [
    find_program('protoc-c'),
    '--proto_path=' + meson.current_source_dir() / 'audit',
    '--c_out=@OUTDIR@',
    '@PLAINNAME@',
  ],
)

# The code that reads a table has an enum in the same order.
refbox_embedded = []
foreach table, inputs : {
  'audit_sql': [
    'audit/settings.sql',
    'audit/queries.sql',
    'audit/schema_2.sql',
    'audit/schema_3.sql',
  ],
  'bundle_files': ['supervisor/oci.json', 'supervisor/seccomp.json'],
  'guest_files': [guest_agent, statx_shim, 'guest/warm.py', 'guest/context.py'],
  'openapi': ['api/openapi.json'],
  'tool_contracts': ['governance/tools.json', 'governance/operations.json'],
}
  refbox_embedded += custom_target(input: inputs, output: table + '.c', command: [embed, table])
endforeach

refbox_deps = [
  common,
  images,
  refbox_egress,
  refbox_http,
  refbox_inspect,
  refbox_network,
  refbox_policy,
  dependency('libevent_core'),
  dependency('libevent_extra'),
  dependency('libevent_openssl'),
  dependency('libprotobuf-c'),
  dependency('libseccomp'),
  dependency('openssl'),
  dependency('sqlite3'),
]

refbox_core = declare_dependency(
  link_with: static_library(
    'refbox',
    'api/audit.c',
    'api/call.c',
    'api/exports.c',
    'api/files.c',
    'api/governance.c',
    'api/http_server.c',
    'api/http_stream.c',
    'api/incidents.c',
    'api/intake.c',
    'api/operations.c',
    'api/sandboxes.c',
    'api/sending.c',
    'api/shares.c',
    'api/tls.c',
    'audit/append.c',
    'audit/flood.c',
    'audit/history.c',
    'audit/holds.c',
    'audit/ledger.c',
    'audit/points.c',
    'audit/prune.c',
    'audit/redact.c',
    'audit/search.c',
    'audit/store.c',
    'audit/trace.c',
    'audit/verify.c',
    'governance/action.c',
    'governance/approvals.c',
    'governance/catalog.c',
    'governance/course.c',
    'governance/data.c',
    'governance/digest.c',
    'governance/evidence.c',
    'governance/exception.c',
    'governance/fetch.c',
    'governance/gate.c',
    'governance/gate_peers.c',
    'governance/kill.c',
    'governance/passage.c',
    'governance/proposal.c',
    'governance/result.c',
    'governance/rights.c',
    'governance/session_read.c',
    'governance/toolbox.c',
    'governance/transfer.c',
    'json/compact.c',
    'json/outline.c',
    'json/unescape.c',
    'requests/base64.c',
    'requests/bodies.c',
    'routing/routes.c',
    'server/api.c',
    'supervisor/brake.c',
    'supervisor/bundle.c',
    'supervisor/confine.c',
    'supervisor/doze.c',
    'supervisor/inspector.c',
    'supervisor/keeper.c',
    'supervisor/listener.c',
    'supervisor/meter.c',
    'supervisor/protocol.c',
    'supervisor/replica.c',
    'supervisor/runtime.c',
    'supervisor/serve.c',
    'supervisor/sidecars.c',
    'supervisor/startup.c',
    'supervisor/state.c',
    'supervisor/watch.c',
    'supervisor/worker.c',
    'tasks/admit.c',
    'tasks/bars.c',
    'tasks/box_life.c',
    'tasks/box_orders.c',
    'tasks/box_streams.c',
    'tasks/budget.c',
    'tasks/charges.c',
    'tasks/copy.c',
    'tasks/frames.c',
    'tasks/inspections.c',
    'tasks/metrics.c',
    'tasks/operation.c',
    'tasks/overrun.c',
    'tasks/pool.c',
    'tasks/pulse.c',
    'tasks/service.c',
    'tasks/share.c',
    'tasks/spool.c',
    'tasks/status.c',
    'tasks/task.c',
    'tasks/task_life.c',
    'tasks/task_log.c',
    'tasks/terminate.c',
    'tasks/token.c',
    'tasks/turns.c',
    e2b_sources,
    cluster_sources,
    exports_sources,
    incidents_sources,
    refbox_embedded,
    sharing_sources,
    trace_points,
    dependencies: refbox_deps,
  ),
  sources: trace_points[1],
  dependencies: refbox_deps,
)

refbox_programs = {
  'refbox': {
    'sources': files(
      'cli/approvals.c',
      'cli/audit.c',
      'cli/config.c',
      'cli/image.c',
      'cli/incident.c',
      'cli/kill.c',
      'cli/main.c',
      'cli/mcp.c',
      'cli/options.c',
      'cli/remote.c',
      'cli/serve.c',
    ),
    'dependencies': [refbox_core, refbox_mcp],
  },
}

configure_file(
  input: 'deploy/refbox.service.in',
  output: 'refbox.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_data('deploy/refbox-runtime', install_dir: get_option('datadir') / 'sandproof/apparmor')
install_subdir('deploy/kubernetes', install_dir: get_option('datadir') / 'sandproof')
