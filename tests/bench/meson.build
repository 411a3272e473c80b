# `sudo meson test -C build --benchmark --verbose`; see docs/performance.md.
benchmarks = [
  'latency', 'statement', 'download', 'memory', 'neighbours', 'scaling', 'replicas', 'suite', 'sharing',
]
foreach name : benchmarks
  benchmark(
    name,
    find_program('/usr/bin/python3'),
    args: ['-B', files(name + '.py')],
    env: test_env,
    timeout: 3600,
  )
endforeach
