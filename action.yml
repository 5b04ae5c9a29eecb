name: unslop check
description: Fails if a generated file was edited by hand, or has fallen behind its spec
branding:
  icon: shield
  color: green
inputs:
  working-directory:
    description: The project's folder
    default: .
  args:
    description: More arguments for `unslop-guard check`, apart by spaces, such as `--min-kill-rate 80%`
    default: ""
  binary:
    description: An unslop-guard that is installed already. Without one, this action's version is built, and cached
    default: ""
runs:
  using: composite
  steps:
    - id: source
      if: inputs.binary == ''
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        echo "hash=$(find Cargo.lock build.rs src -type f | sort | xargs cat | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - if: inputs.binary == ''
      uses: actions/cache@v4
      with:
        path: ~/.unslop-guard
        key: unslop-guard-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: inputs.binary == ''
      shell: bash
      # From the action's folder, so that a toolchain which the project pins does not apply.
      run: |
        cd "$GITHUB_ACTION_PATH"
        [ -x ~/.unslop-guard/bin/unslop-guard ] || cargo install --locked --root ~/.unslop-guard --path .
        echo ~/.unslop-guard/bin >>"$GITHUB_PATH"
    - shell: bash
      env:
        BINARY: ${{ inputs.binary }}
        FOLDER: ${{ inputs.working-directory }}
        ARGS: ${{ inputs.args }}
      run: |
        set -f
        # shellcheck disable=SC2086 # One word for each argument.
        "${BINARY:-$HOME/.unslop-guard/bin/unslop-guard}" -C "$FOLDER" check --format github $ARGS
