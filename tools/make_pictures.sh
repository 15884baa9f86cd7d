#!/usr/bin/env bash
# Regenerates docs/images/ by running every script in tools/pictures/ from the repository's root.
# Each script gets the binary's path in $GAMBOL and an empty temporary directory in $SCRATCH.
# Set GAMBOL to use a prebuilt binary.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${GAMBOL:-}" ]; then
  cargo build --quiet
  GAMBOL=${CARGO_TARGET_DIR:-target}/debug/gambol
fi
GAMBOL=$(realpath "$GAMBOL")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p docs/images
for script in tools/pictures/*.sh; do
  SCRATCH=$(mktemp -d "$scratch/XXXXXX") GAMBOL=$GAMBOL PATH=$(dirname "$GAMBOL"):$PATH bash -euo pipefail "$script"
done

oversized_files=$(find docs/images -type f -size +150000c)
if [ -n "$oversized_files" ]; then
  printf 'these pictures are over 150 kB:\n%s\n' "$oversized_files" >&2
  exit 1
fi
