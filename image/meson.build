# The images' recipes, in the same place in the build folder as when installed.
foreach script : ['cache.sh', 'make-image', 'make-data-image', 'make-container-image']
  configure_file(input: script, output: script, copy: true, install_dir: datadir / 'image')
endforeach
subdir('keys')
