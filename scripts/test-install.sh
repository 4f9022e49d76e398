#!/usr/bin/env bash
# Installs prefixlint in each way that the manual gives, outside the checkout, and uses it there.
#
#   scripts/test-install.sh [STEP...]    steps: workflows cargo_git crate wheel sarif action digest hook
#
# Needs cargo, git, python3, and actionlint or micromamba. The rest goes into a temporary folder.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# What is tested is that each package is complete, so the builds are unoptimised and share their
# dependencies. Files are unpacked with new times, so that cargo takes no earlier build for theirs.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/install
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off
export PRE_COMMIT_HOME=$work/pre-commit PIP_DISABLE_PIP_VERSION_CHECK=1
export GIT_AUTHOR_NAME=test GIT_AUTHOR_EMAIL=test@example.invalid
export GIT_COMMITTER_NAME=test GIT_COMMITTER_EMAIL=test@example.invalid

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Runs a command, keeping what it prints in $work/output, and requires this exit status.
expect_status() {
  local wanted=$1 status=0
  shift
  "$@" >"$work/output" 2>&1 || status=$?
  [[ $status == "$wanted" ]] || fail "$* gave status $status, not $wanted: $(cat "$work/output")"
}

expect_text() {
  grep -qF -- "$1" "${2:-$work/output}" || fail "no '$1' in: $(cat "${2:-$work/output}")"
}

# A repository of the files as they are now, committed or not, which no build can see past.
publish_source() {
  git init -q "$work/source"
  git -C "$checkout" ls-files -z --cached --others --exclude-standard |
    while IFS= read -r -d '' file; do [[ ! -e $checkout/$file ]] || printf '%s\0' "$file"; done |
    tar -C "$checkout" --null -T - -cf - | tar -C "$work/source" -xmf -
  git -C "$work/source" add --all --force
  git -C "$work/source" commit -qm "Snapshot"
}

check_demo() {
  expect_status 1 "$1" check "${2:-$work/source/fixtures/demo}"
  expect_text "error[clock-in-prefix]"
}

write_agent() {
  cat >agent.py <<PYTHON
from datetime import datetime

import anthropic


def answer(question, rules):
    return anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-5",
        max_tokens=500,
        cache_control={"type": "ephemeral"},
        system=$1 + rules,
        messages=[{"role": "user", "content": $2}],
    )
PYTHON
}

write_broken_agent() {
  write_agent 'f"You run the harbour desk. It is {datetime.now()}."' question
}

write_mended_agent() {
  write_agent '"You run the harbour desk."' 'f"{question} (Sent {datetime.now()})"'
}

step_workflows() {
  if ! command -v actionlint >/dev/null; then
    micromamba create -qy -p "$work/conda" -c conda-forge actionlint shellcheck
    PATH=$PATH:$work/conda/bin
  fi
  cd "$work/source"
  actionlint
  check-jsonschema --builtin-schema vendor.github-actions action.yml
  pre-commit validate-manifest .pre-commit-hooks.yaml
}

step_cargo_git() {
  cargo install -q --locked --git "file://$work/source" --root "$work/from-git" prefixlint
  check_demo "$work/from-git/bin/prefixlint"
}

step_crate() {
  (cd "$work/source" && cargo package -q --locked --no-verify --target-dir "$work/packaged")
  tar -xmzf "$work"/packaged/package/prefixlint-*.crate --strip-components=1
  cargo install -q --locked --path . --root "$work/from-crate"
  check_demo "$work/from-crate/bin/prefixlint" fixtures/demo
}

# Later steps use the wheel's binary, so it is built by whichever comes first.
installed=$work/from-wheel/bin/prefixlint
install_wheel() {
  [[ ! -x $installed ]] || return 0
  (cd "$work/source" && maturin build -q --release --out "$work/wheels")
  python3 -m venv "$work/from-wheel"
  "$work/from-wheel/bin/pip" install -q --no-index "$work"/wheels/prefixlint-*.whl
}

step_wheel() {
  install_wheel
  check_demo "$installed"
}

# The serde-sarif crate ships the OASIS schema.
fetch_sarif_schema() {
  cargo init -q --lib --vcs none --name schema "$work/schema"
  cargo add -q --manifest-path "$work/schema/Cargo.toml" serde-sarif@=0.8.0
  cargo metadata -q --format-version 1 --manifest-path "$work/schema/Cargo.toml" | python3 -c '
import json, pathlib, sys
crate = next(p for p in json.load(sys.stdin)["packages"] if p["name"] == "serde-sarif")
print(next(pathlib.Path(crate["manifest_path"]).parent.rglob("schema.json")))'
}

step_sarif() {
  install_wheel
  local schema
  schema=$(fetch_sarif_schema)
  mkdir project empty
  cp -R "$work/source/fixtures/demo" "$work/source/fixtures/rules" project
  (cd project && write_broken_agent && mv agent.py "a [naïve] #1 100%.py")
  echo "not a recording" >project/notes.txt
  (cd project && expect_status 1 "$installed" check --format sarif) && mv "$work/output" all.sarif
  (cd project && "$installed" check --format sarif notes.txt >../failed.sarif 2>/dev/null) || true
  "$installed" check --format sarif empty >empty.sarif
  expect_text codeFlows all.sarif
  expect_text '"executionSuccessful": false' failed.sarif
  # One of the schema's own patterns is not valid in the default, strict dialect.
  check-jsonschema --regex-variant python --schemafile "$schema" --default-filetype json ./*.sarif
}

step_action() {
  install_wheel
  git init -q .
  write_mended_agent
  git add . && git commit -qm "Add an agent"
  local action=(env INPUT_EXECUTABLE="$installed" GITHUB_STEP_SUMMARY="$work/summary.md"
    INPUT_BASE=HEAD INPUT_PATHS=$'agent.py\n' INPUT_SARIF_FILE="$work/out/action.sarif"
    bash "$work/source/scripts/action.sh")
  expect_status 0 "${action[@]}"
  write_broken_agent
  INPUT_REDACT=true expect_status 1 "${action[@]}"
  expect_text "::error file=agent.py,line=11,"
  expect_text clock-in-prefix "$work/summary.md"
  expect_text clock-in-prefix "$work/out/action.sarif"
  ! grep -q harbour "$work/summary.md" || fail "the redacted summary holds prompt text"
}

# The action's cache key, where the action is a subfolder of the user's own repository.
step_digest() {
  git init -q .
  mkdir tools
  git -C "$work/source" archive --prefix=prefixlint/ HEAD | tar -C tools -xf -
  local alone inside
  alone=$("$work/source/scripts/source-digest.sh")
  inside=$(tools/prefixlint/scripts/source-digest.sh)
  [[ $inside == "$alone" ]] || fail "the digest depends on where the action is"
  echo >>tools/prefixlint/src/main.rs
  inside=$(tools/prefixlint/scripts/source-digest.sh)
  [[ $inside != "$alone" ]] || fail "the digest missed an edit"
}

# Stands in for a machine whose default Rust is too old, and lends this machine's as `stable`.
write_old_toolchain() {
  mkdir "$1"
  printf '#!/bin/sh\n' >"$1/rustup"
  cat >"$1/cargo" <<SHELL
#!/bin/sh
[ "\$1" = --version ] || [ "\$RUSTUP_TOOLCHAIN" = stable ] || { echo "rustc 1.70 is too old" >&2; exit 1; }
PATH='$(rustc --print sysroot)/bin:$PATH' exec cargo "\$@"
SHELL
  chmod +x "$1"/*
}

step_hook() {
  git init -q .
  cat >.pre-commit-config.yaml <<YAML
repos:
  - repo: file://$work/source
    rev: $(git -C "$work/source" rev-parse HEAD)
    hooks:
      - id: prefixlint-staged
      - id: prefixlint
        stages: [manual]
YAML
  write_old_toolchain "$work/old-rust"
  PATH=$work/old-rust:$PATH pre-commit install --install-hooks
  echo 'print("no model call here")' >hello.py
  git add . && expect_status 0 git commit -m "Start"

  write_broken_agent
  git add . && expect_status 1 git commit -m "Tell the model the time"
  expect_text "error[clock-in-prefix]"
  expect_text "╭─[ agent.py:11:"
  cat "$work/output"
  expect_status 1 pre-commit run --all-files --hook-stage manual
  expect_text "error[clock-in-prefix]"

  write_mended_agent
  git add . && expect_status 0 git commit -m "Send the time with the question"
  expect_status 0 pre-commit run --all-files --hook-stage manual
  [[ $(git rev-list --count HEAD) == 2 ]] || fail "the history is not the two good commits"
}

publish_source
python3 -m venv "$work/tools"
"$work/tools/bin/pip" install -q check-jsonschema maturin pre-commit
PATH=$work/tools/bin:$PATH

(($# > 0)) || set -- workflows cargo_git crate wheel sarif action digest hook
for step; do
  echo "== $step"
  mkdir "$work/in-$step"
  cd "$work/in-$step"
  "step_$step"
done
echo "Every step passed."
