#!/usr/bin/env bash
# Uses `prefixlint server` from a real editor: headless Neovim, set up as the manual says.
#
#   scripts/test-editor.sh [BINARY]    the default is a fresh debug build
#
# Needs git, and Neovim 0.11 or later or else micromamba, which installs it in a temporary folder.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ $# -eq 0 ]; then
    cargo build --quiet --manifest-path "$checkout/Cargo.toml"
fi
binary=$(realpath "${1:-${CARGO_TARGET_DIR:-$checkout/target}/debug/prefixlint}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! nvim --clean -l - <<<'assert(vim.lsp.enable)' 2>/dev/null; then
    micromamba create -qy -p "$work/conda" -c conda-forge 'nvim>=0.11'
    PATH=$work/conda/bin:$PATH
fi
mkdir "$work/bin"
ln -s "$binary" "$work/bin/prefixlint"
awk '/^```/ { inside = /lua/; next } inside' "$checkout/docs/editors.md" >"$work/init.lua"
cp -R "$checkout/fixtures/editor" "$work/project"
cd "$work/project"
git init --quiet
PATH=$work/bin:$PATH XDG_STATE_HOME=$work/state \
    nvim --clean -u "$work/init.lua" -l "$checkout/scripts/test-editor/session.lua"
