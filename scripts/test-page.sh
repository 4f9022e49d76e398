#!/usr/bin/env bash
# Tests the page of `replay --format html` in headless Chromium.
#
#   scripts/test-page.sh [BINARY]    the default is a fresh debug build
#
# Needs Node 20 or later, and npm. Without a `chromium` on PATH it installs Debian's. With
# SCREENSHOTS set to a folder, it leaves pictures of the page there.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
if [ $# -eq 0 ]; then
    cargo build --quiet --manifest-path "$checkout/Cargo.toml"
fi
PREFIXLINT=$(realpath "${1:-${CARGO_TARGET_DIR:-$checkout/target}/debug/prefixlint}")
SCREENSHOTS=${SCREENSHOTS:+$(realpath "$SCREENSHOTS")}
if ! command -v chromium >/dev/null; then
    as_root=$([ "$(id -u)" -eq 0 ] || echo sudo)
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core
fi
CHROMIUM=$(command -v chromium)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -R "$checkout"/scripts/test-page/* "$checkout/fixtures/demo/logs" "$work"
cd "$work"
npm install --no-audit --no-fund --ignore-scripts --loglevel error
export PREFIXLINT CHROMIUM SCREENSHOTS
node --test --test-reporter spec page.test.mjs
