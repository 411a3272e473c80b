foreach name, source : {
  'api-body': 'body_fuzz.c',
  'api-http': 'http_fuzz.c',
  'cluster-board': 'board_fuzz.c',
  'e2b-form': 'multipart_fuzz.c',
  'e2b-request': 'e2b_fuzz.c',
  'guest-channel': 'channel_fuzz.c',
  'tool-arguments': 'arguments_fuzz.c',
  'tool-output': 'output_fuzz.c',
  'trace': 'trace_fuzz.c',
}
  fuzzers += {name: {'sources': files(source), 'dependencies': refbox_core}}
endforeach

fuzzers += {
  'guest-tar': {
    'sources': files('tar_fuzz.c', '../../../reference-sandbox/guest/tar.c'),
    'dependencies': refbox_core,
  },
  'worker-messages': {
    'sources': files('messages_fuzz.c', '../../unit/egress/fixture.c'),
    'dependencies': refbox_core,
  },
}
