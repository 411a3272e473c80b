preset_files += files('squid.json')

preset_scripts += files(
  'squid-adapt.sh',
  'squid-compose.sh',
  'squid-engine.sh',
  'squid-run-container.sh',
  'squid-run-namespace.sh',
  'squid-seccomp.sh',
  'squid-start.sh',
)
