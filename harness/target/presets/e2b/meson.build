preset_files += files('e2b.json')
preset_scripts += files('e2b-client.cjs')
preset_scripts += custom_target(input: 'e2b-driver.c', output: 'e2b-driver', command: static_cc)
