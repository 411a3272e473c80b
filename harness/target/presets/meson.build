preset_files = files(
  'bubblewrap.json',
  'docker-hardened.json',
  'docker-runsc-hardened.json',
  'docker-runsc.json',
  'docker.json',
  'none.json',
  'podman-hardened.json',
  'podman-runsc-hardened.json',
  'podman-runsc.json',
  'podman.json',
  'refbox.json',
  'srt.json',
)

# What the presets' "files" can copy into a lab.
preset_scripts = files(
  'bubblewrap.sh',
  'load-image.sh',
  'run-container.sh',
  'runsc.sh',
  'srt.sh',
  'start-docker.sh',
  'start-podman.sh',
)

subdir('kubernetes')
subdir('agents')
subdir('egress')
subdir('e2b')
