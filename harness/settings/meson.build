# The formats of settings that new-target can translate: see settings.h.
settings_formats = [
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
)
