#!/usr/bin/env python3
"""Fuzzes the readers of BVH, ASF/AMC and graph files. Requires `cargo install cargo-fuzz`."""

from __future__ import annotations

import argparse
import re
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
# Short seeds run fast, and three frames give the same coverage as more.
SEED_FRAME_COUNT = 3


def find_files(directories: list[Path], suffix: str) -> Iterator[Path]:
    return (path for directory in directories for path in sorted(directory.rglob("*")) if path.suffix.lower() == suffix)


def generate_bvh_seeds(directories: list[Path]) -> Iterator[bytes]:
    for path in find_files([REPOSITORY / "data", *directories], ".bvh"):
        if prefix := re.match(rb"(?is).*?frame time.*?\n(?:.*?\n){0,%d}" % SEED_FRAME_COUNT, path.read_bytes()):
            yield prefix[0]


def generate_acclaim_seeds(directories: list[Path]) -> Iterator[bytes]:
    fixture_source = (REPOSITORY / "crates/formats/src/testing.rs").read_bytes()
    yield b"\f".join(re.findall(rb'(?s)const (?:ASF|AMC): &str = "(.*?)";', fixture_source))
    for skeleton in find_files(directories, ".asf"):
        for motion in list(find_files([skeleton.parent], ".amc"))[:1]:
            yield skeleton.read_bytes() + b"\f" + re.split(rb"\n%d\s" % (SEED_FRAME_COUNT + 1), motion.read_bytes())[0]


def generate_graph_seeds(directories: list[Path]) -> Iterator[bytes]:
    for path in find_files([REPOSITORY / "crates/graph/tests", *directories], ".gambol"):
        content = path.read_bytes()
        lengths = struct.unpack_from("<5Q", content, 16)
        padded_lengths = [-(-length // 8) * 8 for length in lengths]
        starts = [len(content) - sum(padded_lengths[section:]) for section in range(5)]
        yield b"<section>".join(content[start : start + length] for start, length in zip(starts, lengths))


SEED_GENERATORS: dict[str, Callable[[list[Path]], Iterator[bytes]]] = {
    "bvh": generate_bvh_seeds,
    "acclaim": generate_acclaim_seeds,
    "graph": generate_graph_seeds,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="*", help="directories of additional seed files")
    parser.add_argument("--target", choices=SEED_GENERATORS, action="append", help="all by default")
    parser.add_argument("--minutes", type=float, default=10, help="duration per target")
    args = parser.parse_args()
    failure_count = 0
    for target in args.target or SEED_GENERATORS:
        corpus = REPOSITORY / "fuzz/corpus" / target
        corpus.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(SEED_GENERATORS[target](args.directories)):
            (corpus / f"seed-{index}").write_bytes(seed)
        limits = [f"-max_total_time={60 * args.minutes:.0f}", "-timeout=10", "-rss_limit_mb=1024"]
        # The readers are safe Rust, so a sanitizer would find nothing, and it requires the nightly compiler.
        command = ["cargo", "fuzz", "run", "--sanitizer=none", "--debug-assertions", target, "--", *limits]
        failure_count += subprocess.run(command, cwd=REPOSITORY, check=False).returncode != 0
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
