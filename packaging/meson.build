share = get_option('datadir')

foreach page : ['refbox.1', 'sandproof.1']
  install_man(configure_file(
    input: 'man' / page,
    output: page,
    configuration: {
      'version': meson.project_version(),
      'docdir': get_option('prefix') / share / 'doc/sandproof',
    },
  ))
endforeach

# Each shell's file finds `suggest` two folders up. Debian's zsh looks in another folder below /usr.
zsh_folder = get_option('prefix') == '/usr' ? 'vendor-completions' : 'site-functions'
install_data('completion/suggest', install_dir: share / 'sandproof', install_mode: 'rwxr-xr-x')
install_data('completion/zsh', install_dir: share / 'zsh' / zsh_folder, rename: '_sandproof')
foreach name : programs.keys()
  install_data('completion/bash.sh', install_dir: share / 'bash-completion/completions', rename: name)
  install_data('completion/fish', install_dir: share / 'fish/vendor_completions.d', rename: name + '.fish')
endforeach

install_data('../CHANGELOG.md', '../CONTRIBUTING.md', '../README.md', '../SECURITY.md', install_dir: share / 'doc/sandproof')
foreach folder : ['docs', 'examples']
  install_subdir('..' / folder, install_dir: share / 'doc/sandproof')
endforeach
install_data('../reference-sandbox/api/openapi.json', install_dir: share / 'sandproof/schemas')
