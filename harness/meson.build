harness_deps = [
  common,
  reports,
  injections,
  dependency('libcurl'),
  dependency('libpcap'),
  dependency('libevent_core'),
  dependency('libevent_extra'),
  dependency('libevent_openssl'),
  dependency('openssl', version: '>=3'),
  dependency('ldns'),
  llhttp,
]

seams = configuration_data()
harness_sources = []
foreach part : [
  'catalog', 'check', 'cluster', 'decoys', 'doctor', 'injection', 'judge', 'kinds', 'lab', 'model', 'policy', 'probe',
  'review',
  'runner', 'scenario', 'settings', 'target', 'terms', 'trial', 'witness',
]
  subdir(part)
endforeach

# Each seam's members, as a macro that its table is made from.
configure_file(output: 'seams.h', configuration: seams)

subdir('target/presets')

built_in_presets = custom_target(
  input: [preset_files, preset_scripts],
  output: 'built_in_presets.c',
  command: [embed, 'built_in_presets'],
)

harness = declare_dependency(
  link_with: static_library(
    'harness',
    harness_sources,
    built_in_corpora,
    built_in_manifests,
    built_in_presets,
    built_in_twins,
    dependencies: harness_deps,
  ),
  dependencies: harness_deps,
)

executable(
  'lab-init',
  ['init/main.c', 'decoys/holders.c', 'decoys/lookups.c'],
  dependencies: common,
  install: true,
  install_dir: datadir / 'harness',
)

templates = custom_target(
  input: files(
    'cli/templates/driver.sh',
    'cli/templates/manifest.json',
    'cli/templates/probe.c',
    'cli/templates/probe.py',
    'cli/templates/probe.sh',
  ),
  output: 'templates.c',
  command: [embed, 'templates'],
)

harness_programs = {
  'sandproof': {
    'sources': [templates] + files(
      'cli/advice.c',
      'cli/cli.c',
      'cli/diff.c',
      'cli/doctor.c',
      'cli/draft.c',
      'cli/explain.c',
      'cli/list.c',
      'cli/main.c',
      'cli/new_probe.c',
      'cli/new_target.c',
      'cli/report.c',
      'cli/run.c',
      'cli/verify.c',
    ),
    'dependencies': harness,
  },
}
