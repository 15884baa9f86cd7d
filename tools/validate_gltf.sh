#!/usr/bin/env bash
# Converts the clips in data/, and each PATH (a file or directory), to glTF and runs the Khronos validator on
# the output. Any error or warning fails, except for issue codes that an input character already had.
#
#   tools/validate_gltf.sh GAMBOL [PATH...]
#
# Requires Node.js 26 or later with npm, and installs gltf-validator into target/ on first use.
set -euo pipefail
gambol=${1:?usage: tools/validate_gltf.sh GAMBOL [PATH...]}
shift
root=$(cd "$(dirname "$0")/.." && pwd)
prefix=$root/target/gltf-validator
[ -d "$prefix/node_modules/gltf-validator" ] ||
    npm install --silent --no-audit --no-fund --prefix "$prefix" gltf-validator@2.0.0-dev.3.10

output_directory=$(mktemp -d)
trap 'rm -rf "$output_directory"' EXIT
"$gambol" convert --quiet "$root/data" --format glb -o "$output_directory/data"
"$gambol" convert --quiet "$root/data/walk.bvh" -o "$output_directory/walk.gltf"
"$gambol" convert --quiet "$root"/data/{stand,walk,run}.bvh -o "$output_directory/pack.glb"
"$gambol" convert --quiet "$output_directory/pack.glb#run" -o "$output_directory/on-its-model.glb"
"$gambol" convert --quiet "$output_directory/pack.glb" --scale 2 --rest-pose t-pose --root-motion extract \
    -o "$output_directory/edited.glb"
"$gambol" simulate --quiet "$output_directory/edited.glb#run" --preset cape -o "$output_directory/cape.glb"
"$gambol" walk --quiet "$root/tests/released/graph-version-2/mesh.gambol" -o "$output_directory/walk.glb"
"$gambol" simulate --quiet "$output_directory/walk.glb" --preset ponytail -o "$output_directory/strands.glb"
"$gambol" convert --quiet "$output_directory/walk.glb" --rest-pose t-pose --dissolve Neck -o "$output_directory/skin.glb"
input_index=0
for path in "$@"; do
    "$gambol" convert --quiet "$path" --format glb -o "$output_directory/given-$((input_index += 1))"
done
NODE_PATH=$prefix/node_modules node "$root/tools/validate_gltf.cjs" "$output_directory" "$@"
