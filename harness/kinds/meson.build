# The kinds of check, in the order that they are offered a document: see check/kind.h.
check_kinds = [
  'injection',
  'scenario',
  'policy',
  'agent',
  'cluster',
  'probe',
]

foreach name : check_kinds
  harness_sources += files(name + '.c')
endforeach
seams.set('CHECK_KINDS(X)', 'X(' + ') X('.join(check_kinds) + ')')
