harness_sources += files('listeners.c', 'searches.c')
