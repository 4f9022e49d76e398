# A prompt is built across files, and may be in a file of any type, so each hook runs once on every
# commit and is given no file names. With no `language_version`, pre-commit would build with whichever
# cargo it finds, however old.
- id: prefixlint
  name: prefixlint
  description: Find what breaks the LLM prompt cache in the whole project, apart from its baseline
  entry: prefixlint check
  language: rust
  language_version: stable
  pass_filenames: false
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0

- id: prefixlint-staged
  name: prefixlint (staged)
  description: Find what this commit newly breaks in the LLM prompt cache
  entry: prefixlint check --staged
  language: rust
  language_version: stable
  pass_filenames: false
  always_run: true
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
