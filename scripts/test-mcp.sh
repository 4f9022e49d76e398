#!/usr/bin/env bash
# Drives `catalog serve` with the official MCP SDKs, over stdio and over HTTP on loopback.
#
#   scripts/test-mcp.sh [BINARY]    the default is a fresh debug build
#
# Needs Node 20 or later, and npm. The packages go into a temporary folder.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ $# -eq 0 ]; then
    cargo build --quiet --manifest-path "$checkout/Cargo.toml"
fi
PREFIXLINT=$(realpath "${1:-${CARGO_TARGET_DIR:-$checkout/target}/debug/prefixlint}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$checkout"/scripts/test-mcp/* "$work"
cd "$work"
npm install --no-audit --no-fund --ignore-scripts --loglevel error
# One of the reference server's tools returns its environment, so it is given next to none.
env -i PATH="$PATH" PREFIXLINT="$PREFIXLINT" node --test --test-reporter spec serve.test.mjs
