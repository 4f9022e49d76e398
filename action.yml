name: prefixlint
description: Fail a pull request that breaks the LLM prompt cache
branding:
  icon: layers
  color: orange

inputs:
  paths:
    description: Files and folders to check, one on each line
    default: .
  base:
    description: Count only what is new since this revision. Empty checks everything.
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || '' }}
  baseline:
    description: A baseline file, unless config names one
    default: ""
  fail-on:
    description: The least severity that fails the job (error, warning, note or never)
    default: ""
  redact:
    description: Whether to keep prompt text and code out of the summary (true or false)
    default: "false"
  summary:
    description: Whether to write the report to the job summary (true or false)
    default: "true"
  sarif-file:
    description: Also write SARIF to this file
    default: ""
  working-directory:
    description: The folder to run in
    default: .
  executable:
    description: A prefixlint that is already installed. Empty builds this action's version, and caches it.
    default: ""

runs:
  using: composite
  steps:
    # A branch or tag can move, so the cache's key is the content that is built.
    - id: source
      if: inputs.executable == ''
      shell: bash
      run: |
        digest=$(bash "$GITHUB_ACTION_PATH/scripts/source-digest.sh")
        echo "digest=$digest" >>"$GITHUB_OUTPUT"

    - id: cache
      if: inputs.executable == ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/prefixlint
        key: prefixlint-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - if: inputs.executable == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rustup toolchain install stable --profile minimal --no-self-update
        cargo +stable install --locked --path . --root "$RUNNER_TEMP/prefixlint"

    # Saved now, since a cache is otherwise kept only when the job passes.
    - if: inputs.executable == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/prefixlint
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - name: Check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_REDACT: ${{ inputs.redact }}
        INPUT_SUMMARY: ${{ inputs.summary }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_EXECUTABLE: ${{ inputs.executable }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
