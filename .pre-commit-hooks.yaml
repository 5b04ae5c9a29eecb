- id: unslop-check
  name: unslop check
  description: Refuses a commit that edits a generated file by hand, or leaves one behind its spec
  entry: unslop-guard check --staged
  language: rust
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
- id: unslop-check-all
  name: unslop check, every file
  description: Fails if any generated file was edited by hand, or has fallen behind its spec
  entry: unslop-guard check
  language: rust
  always_run: true
  pass_filenames: false
  stages: [pre-push, manual]
