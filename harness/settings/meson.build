# The formats of settings that new-target can translate: see settings.h.
settings_formats = [
  'squid',
]

rows = ''
foreach name : settings_formats
  harness_sources += files(name + '.c')
  rows += ' X(' + name + ')'
endforeach
seams.set('SETTINGS_FORMATS(X)', rows)

harness_sources += files(
  'formats.c',
  'settings.c',
  'squid_access.c',
  'squid_conf.c',
  'squid_files.c',
  'squid_secrets.c',
)
