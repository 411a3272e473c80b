preset_files += files(
  'claude-code.json',
  'codex-sandbox.json',
  'codex.json',
  'gemini.json',
)
