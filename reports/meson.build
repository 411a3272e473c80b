report_templates = custom_target(
  input: files(
    'templates/auditor.html',
    'templates/cause.html',
    'templates/cause.md',
    'templates/check.html',
    'templates/counts.html',
    'templates/junit.xml',
    'templates/report.css',
    'templates/report.html',
    'templates/report.js',
    'templates/report.md',
  ),
  output: 'report_templates.c',
  command: [embed, 'report_templates'],
)

report_data = custom_target(
  input: files('data/pod-fixes.json', 'data/standards.json', 'data/ways.json', 'data/zones.json'),
  output: 'report_data.c',
  command: [embed, 'report_data'],
)

reports = declare_dependency(
  link_with: static_library(
    'reports',
    'causes/causes.c',
    'causes/grants.c',
    'causes/places.c',
    'causes/sorting.c',
    'causes/things.c',
    'causes/ways.c',
    'chain.c',
    'claims.c',
    'coverage.c',
    'data/data.c',
    'diff.c',
    'publish.c',
    'earlier.c',
    'folder.c',
    'hints.c',
    'likeness.c',
    'model/dossier.c',
    'model/reach.c',
    'model/results.c',
    'model/waivers.c',
    'render.c',
    'results_json.c',
    'sarif.c',
    'signature.c',
    'stored.c',
    'sums.c',
    'terminal.c',
    'trials.c',
    'view.c',
    'writers.c',
    report_data,
    report_templates,
    dependencies: common,
  ),
  dependencies: common,
)

install_data('schemas/results.schema.json', install_dir: get_option('datadir') / 'sandproof/schemas')
