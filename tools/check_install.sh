#!/usr/bin/env bash
# Installs gambol by both supported methods, from a git URL and from its packaged crates, and runs each
# binary's demo outside the checkout. Only committed files are tested. Arguments are passed to `cargo install`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Both installs use one target directory, so that dependencies compile once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target}

run_demo() {
  (cd "$scratch/$1" && env -u DISPLAY -u WAYLAND_DISPLAY bin/gambol demo -o demo >/dev/null && ls demo/*.bvh demo/*.gif >/dev/null)
  echo "installed from $1: the demo runs"
}

git clone --quiet "$repository" "$scratch/clone"
cargo install --quiet --locked --git "file://$scratch/clone" --root "$scratch/git" "$@" gambol-cli
run_demo git

(cd "$scratch/clone" && cargo package --quiet --workspace --no-verify --target-dir "$scratch/packaged")
mkdir "$scratch/crates"
patches=()
for package in "$scratch"/packaged/package/*.crate; do
  tar -xzf "$package" -C "$scratch/crates"
  crate_directory=$(basename "$package" .crate)
  if [ "${crate_directory%-*}" = gambol-cli ]; then
    binary=$crate_directory
  else
    patches+=(--config "patch.crates-io.${crate_directory%-*}.path='$scratch/crates/$crate_directory'")
  fi
done
cargo install --quiet --path "$scratch/crates/$binary" --root "$scratch/packages" "${patches[@]}" "$@"
run_demo packages
