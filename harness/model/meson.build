# The wire formats: see wire.h.
wires = [
  'gemini',
  'messages',
  'responses',
]

foreach name : wires
  harness_sources += files('wire_' + name + '.c')
endforeach
seams.set('WIRES(X)', 'X(' + ') X('.join(wires) + ')')

harness_sources += files('model.c', 'request.c')
