# `sudo meson test -C build --benchmark --verbose`; see docs/performance.md.
foreach name : ['latency', 'statement', 'download', 'memory', 'neighbours', 'scaling', 'replicas', 'suite']
  benchmark(
    name,
    find_program('/usr/bin/python3'),
    args: ['-B', files(name + '.py')],
    env: test_env,
    timeout: 1800,
  )
endforeach
