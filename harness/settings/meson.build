# The formats of settings that new-target can translate: see settings.h.
settings_formats = [
  'kubernetes',
  'squid',
  'claude',
  'codex',
  'gemini',
  'srt',
]

rows = ''
foreach name : settings_formats
  harness_sources += files(name + '.c')
  rows += ' X(' + name + ')'
endforeach
seams.set('SETTINGS_FORMATS(X)', rows)

harness_sources += files(
  'claims.c',
  'claude_rules.c',
  'clean.c',
  'document.c',
  'domains.c',
  'formats.c',
  'home.c',
  'runtime.c',
  'settings.c',
  'squid_access.c',
  'squid_conf.c',
  'squid_files.c',
  'squid_secrets.c',
)

if 'cpp' in languages
  harness_deps += declare_dependency(
    link_with: static_library(
      'toml',
      'toml.cpp',
      cpp_args: '-fstack-protector-strong',
      include_directories: top,
      dependencies: [toml, dependency('jansson')],
    ),
    dependencies: toml.partial_dependency(link_args: true),
  )
else
  harness_sources += files('toml_absent.c')
endif
