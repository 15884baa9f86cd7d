"""Benchmark inputs of extreme sizes, generated on first use from the clips in the data directory."""

from __future__ import annotations

import math
import re
from collections import Counter
from pathlib import Path

from harness import Bench

STRAND_JOINT_COUNT = 30


def read_bvh(path: Path) -> tuple[bytes, float, list[bytes]]:
    """Returns a BVH file's hierarchy, frame time and rows."""
    header, frame_time, body = re.split(rb"Frames:\s*\d+\s*Frame Time:\s*(\S+)", path.read_bytes())
    return header, float(frame_time), body.strip().splitlines()


def write_bvh(path: Path, header: bytes, frame_time: float, rows: list[bytes]) -> None:
    path.write_bytes(b"\n".join([header + f"Frames: {len(rows)}\nFrame Time: {frame_time:.7f}".encode(), *rows, b""]))


def create_library(bench: Bench) -> Path:
    """Returns a directory of the clips that have the most common skeleton, decimated to about 30 fps."""
    directory = bench.scratch_directory / "library"
    if not directory.exists():
        directory.mkdir()
        joints = {
            clip: tuple(re.findall(rb"(?:ROOT|JOINT|End) +\S+", clip.read_bytes())) for clip in bench.find_clips()
        }
        most_common_joints = Counter(joints.values()).most_common(1)[0][0]
        for index, clip in enumerate(clip for clip in joints if joints[clip] == most_common_joints):
            header, frame_time, rows = read_bvh(clip)
            step = max(1, round(1 / frame_time / 30))
            write_bvh(directory / f"{index:05}-{clip.name}", header, frame_time * step, rows[::step])
    return directory


def create_graph(bench: Bench) -> Path:
    """Returns the motion graph of the library."""
    path = bench.scratch_directory / "library.gambol"
    if not path.exists():
        bench.run_command([bench.gambol, "graph", "build", create_library(bench), "-o", path])
    return path


def create_walk(bench: Bench, seconds: int, seed: int = 0) -> Path:
    """Returns a random walk on the library's graph, at 30 fps."""
    path = bench.scratch_directory / f"walk-{seconds}s-{seed}.bvh"
    if not path.exists():
        bench.run_command([bench.gambol, "walk", create_graph(bench), "--seconds", seconds, "--seed", seed, "-o", path])
    return path


def create_small_files(bench: Bench, count: int) -> Path:
    """Returns a directory of `count` two-second clips."""
    directory = bench.scratch_directory / f"small-{count}"
    if not directory.exists():
        directory.mkdir()
        header, frame_time, rows = read_bvh(create_walk(bench, 2 * count))
        for index in range(count):
            write_bvh(directory / f"{index}.bvh", header, frame_time, rows[60 * index : 60 * (index + 1)])
    return directory


def create_large_rig(bench: Bench, seed: int = 0) -> Path:
    """Returns a one-minute walk with each End Site replaced by an animated joint chain: over 150 joints."""
    path = bench.scratch_directory / f"large-rig-{seed}.bvh"
    header, frame_time, rows = read_bvh(create_walk(bench, 60, seed))
    lines: list[str] = []
    strand_columns: list[int] = []
    column = 0
    source = iter(header.decode().splitlines())
    for line in source:
        if line.split()[0] == "CHANNELS":
            column += int(line.split()[1])
        if line.strip() != "End Site":
            lines.append(line)
            continue
        _, offset, _ = next(source), next(source), next(source)
        # The strand is a fifth as long as the End Site's bone, in any unit.
        link_offset = "OFFSET " + " ".join(
            f"{float(value) / 5 / STRAND_JOINT_COUNT:.5f}" for value in offset.split()[1:]
        )
        for index in range(STRAND_JOINT_COUNT):
            lines += [f"JOINT Strand{len(strand_columns)}_{index}", "{", link_offset if index else offset]
            lines.append("CHANNELS 3 Zrotation Xrotation Yrotation")
        lines += ["End Site", "{", link_offset, *["}"] * (STRAND_JOINT_COUNT + 1)]
        strand_columns.append(column)
    for frame, row in enumerate(rows):
        values = row.split()
        for column in reversed(strand_columns):
            values[column:column] = [
                b"%.4f" % (5 * math.sin(0.1 * frame + channel)) for channel in range(3 * STRAND_JOINT_COUNT)
            ]
        rows[frame] = b" ".join(values)
    write_bvh(path, "\n".join([*lines, ""]).encode(), frame_time, rows)
    return path
