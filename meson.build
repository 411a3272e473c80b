project(
  'sandproof',
  'c',
  version: '0.2.0',
  meson_version: '>=0.61',
  default_options: [
    'c_std=gnu17',
    'cpp_std=gnu++17',
    'buildtype=debugoptimized',
    'warning_level=2',
    'b_pie=true',
    'b_lundef=false',
  ],
)

# One file is C++, for the library that reads TOML. Ubuntu 22.04 has none.
toml = dependency('tomlplusplus', version: '>=3.2', required: false, include_type: 'system')
languages = toml.found() and add_languages('cpp', native: false, required: false) ? ['c', 'cpp'] : ['c']

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'
datadir = get_option('libexecdir') / 'sandproof'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow',
  '-Wformat=2',
  '-Wstrict-prototypes',
  '-Wmissing-prototypes',
  '-Wvla',
  '-fstack-protector-strong',
  cc.get_supported_arguments('-Wno-format-truncation', '-fstack-clash-protection'),
  language: 'c',
)
add_project_link_arguments('-Wl,-z,relro,-z,now,-z,noexecstack', language: languages)
if not sanitized and get_option('optimization') != '0'
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=2', language: languages)
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# Headers are included by their path from the top: "common/buf.h".
top = include_directories('.')

# Turns files into C arrays: custom_target(input: FILES, output: 'x.c', command: [embed, 'NAME']).
# See common/embed.h.
embed = [find_program('ci/embed'), '@OUTPUT@', '@INPUT@', '--']

# Builds a program that runs in any image: custom_target(input: SOURCES, command: static_cc, ...).
# musl keeps each one near 50 KB. It ships no kernel headers, so the system's come last.
static_cc = [
  find_program('musl-gcc'),
  '-std=gnu17', '-D_GNU_SOURCE', '-Os', '-static', '-s', '-Wall', '-Wextra',
  get_option('werror') ? ['-Werror'] : [],
  '-ffunction-sections', '-fdata-sections', '-Wl,--gc-sections',
  '-I', meson.project_source_root(),
  '-idirafter', '/usr/include',
  '-idirafter', '/usr/include' / run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip(),
  '-o', '@OUTPUT@', '@INPUT@',
]

# Debian 12 has no such library, but ships its sources in node-llhttp.
llhttp = dependency('libllhttp', version: '>=8', required: false)
if not llhttp.found()
  llhttp_headers = include_directories('/usr/share/include/llhttp', is_system: true)
  llhttp = declare_dependency(
    link_with: static_library(
      'llhttp',
      '/usr/share/llhttp/api.c',
      '/usr/share/llhttp/http.c',
      '/usr/share/llhttp/llhttp.c',
      include_directories: llhttp_headers,
      c_args: '-w',
    ),
    include_directories: llhttp_headers,
  )
endif

subdir('common')
subdir('image')
subdir('reports')
subdir('schemas')
subdir('probes')
subdir('injections')
subdir('harness')
subdir('reference-sandbox')

# The programs are declared here so that they land at the top of the build folder.
programs = {}
foreach name, parts : harness_programs + refbox_programs
  programs += {name: executable(name, kwargs: parts, install: true)}
endforeach

subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
