#!/usr/bin/env bash
# Regenerates the sample clips in data/. Set GAMBOL to use a prebuilt binary.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -z "${GAMBOL:-}" ]; then
  cargo build --quiet
  GAMBOL=${CARGO_TARGET_DIR:-target}/debug/gambol
fi

for sample in stand wave start walk turn-left turn-right curve-left curve-right stop run dash; do
  "$GAMBOL" gait --sample "$sample" -o "data/$sample.bvh"
done
