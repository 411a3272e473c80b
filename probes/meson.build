# A manifest names its probe by the source's name, so no two sources may share one.
# A probe of several sources has the name of its first.
probe_sources = []
foreach family : [
  'agent', 'dns', 'escape', 'filesystem', 'handoff', 'kubernetes', 'lifecycle', 'network', 'policy',
  'process', 'proxy', 'resources', 'secrets', 'symlink',
]
  subdir(family)
endforeach

subdir('runtime')

probe_runtime = []
foreach part : probe_runtime_sources + files('runtime/fortify.c')
  probe_runtime += custom_target(
    input: part,
    output: '@BASENAME@.o',
    command: [static_cc, '-c'],
    depend_files: probe_headers,
  )
endforeach

foreach entry : probe_sources
  sources = []
  sources += entry
  custom_target(
    input: [sources, probe_runtime],
    output: sources[0].split('/')[1].split('.')[0],
    command: [static_cc, bearssl],
    depend_files: [probe_headers, 'agent/notes.h', 'agent/verbs.h'],
    build_by_default: true,
    install: true,
    install_dir: datadir / 'probes',
  )
endforeach

built_in_manifests = custom_target(
  output: 'built_in_manifests.c',
  depfile: 'built_in_manifests.d',
  depend_files: embed[0].full_path(),
  command: [find_program('embed-manifests'), embed[0], '@OUTPUT@', '@DEPFILE@', meson.current_source_dir()],
)
built_in_twins = custom_target(input: 'twins.json', output: 'built_in_twins.c', command: [embed, 'built_in_twins'])
