#!/usr/bin/env bash
# The checking step of action.yml. Inputs come through the environment, so none is ever run as code.
set -euo pipefail

check=("${INPUT_EXECUTABLE:-$RUNNER_TEMP/prefixlint/bin/prefixlint}" check)
[[ -z ${INPUT_BASE:-} ]] || check+=("--base=$INPUT_BASE")
[[ -z ${INPUT_BASELINE:-} ]] || check+=("--baseline=$INPUT_BASELINE")
[[ -z ${INPUT_FAIL_ON:-} ]] || check+=("--fail-on=$INPUT_FAIL_ON")
# A mistyped value must not put a prompt in a public log.
[[ ${INPUT_REDACT:-false} == false ]] || check+=(--redact)

paths=(--)
while read -r path; do
  [[ -z $path ]] || paths+=("$path")
done <<<"${INPUT_PATHS:-.}"

status=0
"${check[@]}" --format=github "${paths[@]}" || status=$?

# Every format has the same exit status and errors, which the first run has given.
if [[ ${INPUT_SUMMARY:-true} != false ]]; then
  "${check[@]}" --format=markdown "${paths[@]}" >>"$GITHUB_STEP_SUMMARY" 2>/dev/null || true
fi
if [[ -n ${INPUT_SARIF_FILE:-} ]]; then
  mkdir -p -- "$(dirname -- "$INPUT_SARIF_FILE")"
  "${check[@]}" --format=sarif "${paths[@]}" >"$INPUT_SARIF_FILE" 2>/dev/null || true
fi
exit "$status"
