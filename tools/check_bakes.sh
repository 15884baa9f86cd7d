#!/usr/bin/env bash
# Bakes hair, cloth and grass as GLB, runs the Khronos validator on the files, and checks that Blender's
# playback matches the simulated positions.
#
#   tools/check_bakes.sh GAMBOL [CLIP]
#
# The clip must be Y up. Requires node, Blender with numpy, and the validator that tools/validate_gltf.sh installs.
set -euo pipefail
gambol=${1:?usage: tools/check_bakes.sh GAMBOL [CLIP]}
root=$(cd "$(dirname "$0")/.." && pwd)
clip=${2:-$root/data/run.bvh}
output_directory=$(mktemp -d)
trap 'rm -rf "$output_directory"' EXIT
mkdir "$output_directory/glb"
for preset in ponytail cape skirt; do
    "$gambol" simulate --quiet "$clip" --preset "$preset" -o "$output_directory/glb/$preset.glb"
    "$gambol" simulate --quiet "$clip" --preset "$preset" -o "$output_directory/$preset.npz"
done
"$gambol" simulate --quiet "$clip" --scene "$root/data/scenes/grass.toml" -o "$output_directory/glb/grass.glb"
NODE_PATH=${NODE_PATH:-$root/target/gltf-validator/node_modules} \
    node "$root/tools/validate_gltf.cjs" "$output_directory/glb"
PATH=/usr/bin:/bin blender --background --python-exit-code 1 \
    --python "$root/tools/blender_bakes.py" -- "$output_directory" |
    grep ' mm'
