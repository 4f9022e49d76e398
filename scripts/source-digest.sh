#!/usr/bin/env bash
# Prints a digest of the files that the program is built from, wherever in a repository they are.
set -euo pipefail
cd "$(dirname "$0")/.."

find Cargo.* build.rs rules skills src -type f -print0 | LC_ALL=C sort -z |
  xargs -0 git hash-object --no-filters -- | git hash-object --stdin
