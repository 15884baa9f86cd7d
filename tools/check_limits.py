#!/usr/bin/env python3
"""Runs gambol beyond each documented limit, and on ten times the typical input sizes, under memory and CPU limits.

Beyond a limit it must fail immediately, name the limit and write no output. On a large input it must succeed.
The second part takes several minutes and 3 GB of disk.
"""

from __future__ import annotations

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
WALK_PATH = "data/walk.bvh"

# Maps each command to a substring that its error message must contain.
OVER_LIMIT_COMMANDS = {
    "info wide.bvh": "10000 joints",
    "info deep.bvh": "depth of 500",
    "info dense.bvh": "joint-frames",
    "info huge.bvh": "8000 MB",
    "convert slow.bvh --fps 100000 -o out/a.bvh": "joint-frames",
    f"keys {WALK_PATH} --duration 10000000s -o out/a.bvh": "joint-frames",
    f"loop {WALK_PATH} --repeat 100000000 -o out/a.bvh": "joint-frames",
    f"join {WALK_PATH} slow.bvh -o out/a.bvh": "joint-frames",
    f"blend {WALK_PATH} slow.bvh -o out/a.bvh": "joint-frames",
    "gait --seconds 3601 -o out/a.bvh": "3600",
    "adjust long.bvh --move RightHand@0f..121000f=0,5,0 -o out/a.bvh": "too long",
    "graph build slow.bvh --rate 240 -o out/a.gambol": "50000000 frames",
    "graph build data --rate 241 -o out/a.gambol": "240",
    "graph transitions data --as-is --window 601f -o out/a.csv": "600",
    "walk samples.gambol --seconds 100000000 -o out/a.glb": "joint-frames",
    "walk samples.gambol --end 0,5001m -o out/a.bvh": "5 km",
    "walk samples.gambol --end 0,5m --seconds 3601 -o out/a.bvh": "3600 s",
    "walk samples.gambol --end 0,5m -o out/a.bvh" + " --avoid-circle 9m,9m,1m" * 201: "200 obstacles",
    f"simulate {WALK_PATH} --scene particles.toml": "5 million",
    f"simulate {WALK_PATH} --scene cloth.toml": "250000",
    "simulate long.bvh --preset cape -o out/a.npz": "50 million",
    "simulate minutes.bvh --preset cape -o out/a.glb": "4096",
    "simulate slow.bvh --preset ponytail -o out/a.bvh": "10 s",
    "render" + f" {WALK_PATH}" * 25 + " -o out/a.gif": "24",
    f"render {WALK_PATH} --size 8193x100 -o out/a.png": "8192",
    "render slow.bvh -o out/a.gif": "14400",
}
EDIT_COMMANDS = [
    "info {0}",
    "convert {0} -o out/a.bvh",
    "convert {0} --mirror -o out/a.glb",
    "convert {0} -o out/a.npz",
    "clean {0} -o out/a.bvh",
    "retarget {0} --to docs/examples/dwarf.bvh -o out/a.bvh",
    "adjust {0} --move RightHand@45f=0,25,10 -o out/a.bvh",
    "keys {0} --ease in-out -o out/a.bvh",
    "blend {0} {0} -o out/a.bvh",
    "join {0} {0} -o out/a.bvh",
    "loop {0} -o out/a.bvh",
    "render {0} -o out/a.png",
    "graph build {0} -o out/a.gambol",
]
LARGE_INPUT_COMMANDS = [
    *(edit.format(clip) for clip in ("ten-hours.bvh", "many-joints.bvh") for edit in EDIT_COMMANDS),
    "simulate many-joints.bvh --preset cape -o out/a.glb",
    "walk samples.gambol --seconds 36000 -o out/a.bvh",
    "walk samples.gambol --end 0,1000m -o out/a.bvh",
    "info many-files",
    "clean many-files -o out/",
    "graph build many-files -o out/a.gambol",
]


def add_joints(clip: str, joint_count: int) -> str:
    """Returns the BVH text with `joint_count` extra joints, without channels, under its root."""
    extra = "".join(f"JOINT Extra{n}\n{{\nOFFSET 0 0 {n % 7}\nCHANNELS 0\n}}\n" for n in range(joint_count))
    return clip.replace("JOINT", extra + "JOINT", 1)


def repeat_frames(clip: str, frame_count: int, frame_time: float) -> str:
    """Returns the BVH text with its rows repeated to fill `frame_count` frames."""
    header, rows = re.split(r"Frames:.*\n.*\n", clip)
    lines = rows.splitlines()
    repeated = "\n".join(lines[frame % len(lines)] for frame in range(frame_count))
    return f"{header}Frames: {frame_count}\nFrame Time: {frame_time}\n{repeated}\n"


def write_over_limit_inputs(directory: Path) -> None:
    walk = (directory / WALK_PATH).read_text()
    root = "HIERARCHY\nROOT A\n{\nOFFSET 0 0 0\nCHANNELS 1 Xposition\n"
    link, motion = "JOINT B\n{\nOFFSET 0 1 0\nCHANNELS 0\n", "MOTION\nFrames: 1\nFrame Time: 0.1\n0\n"
    cape = (REPOSITORY / "crates/dynamics/presets/cape.toml").read_text()
    files = {
        "wide.bvh": add_joints(walk, 5000),
        "deep.bvh": root + link * 500 + "}\n" * 501 + motion,
        "dense.bvh": repeat_frames(add_joints(root + link + "}\n}\n" + motion, 4000), 30_000, 0.1),
        "slow.bvh": repeat_frames(walk, 1000, 900),
        "long.bvh": repeat_frames(walk, 121_001, 0.033333),
        "minutes.bvh": repeat_frames(walk, 4097, 0.033333),
        "particles.toml": "particles = [{ burst = 5000001 }]",
        "cloth.toml": cape.replace("columns = 32", "columns = 1000").replace("rows = 32", "rows = 251"),
    }
    for name, text in files.items():
        (directory / name).write_text(text)
    with open(directory / "huge.bvh", "wb") as sparse:
        sparse.truncate(8_000_000_001)


def write_large_inputs(gambol: Path, directory: Path) -> None:
    walk = [str(gambol), "walk", "samples.gambol", "--seconds", "36000", "-o", "ten-hours.bvh"]
    subprocess.run(walk, cwd=directory, check=True, capture_output=True)
    (directory / "many-joints.bvh").write_text(add_joints((directory / "data/dash.bvh").read_text(), 4900))
    (directory / "many-files").mkdir()
    header, rows = re.split(r"Frames:.*\n.*\n", (directory / "ten-hours.bvh").read_text())
    lines = rows.splitlines()
    for index in range(30_000):
        motion = "\n".join(lines[35 * index : 35 * index + 60])
        (directory / f"many-files/{index}.bvh").write_text(f"{header}Frames: 60\nFrame Time: 0.033333\n{motion}\n")


def check_command(gambol: Path, directory: Path, command: str, expected_error: str | None) -> bool:
    """Runs `command` under resource limits and prints the result. It must succeed if `expected_error` is None."""
    gigabytes, cpu_seconds = (8, 120) if expected_error is None else (1, 10)

    def set_resource_limits() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (gigabytes << 30, gigabytes << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))

    shutil.rmtree(directory / "out", ignore_errors=True)
    # Each thread's stack counts against the address space limit.
    start, env = time.perf_counter(), os.environ | {"RAYON_NUM_THREADS": "2"}
    argv = [str(gambol), *command.split(), "--quiet"]
    process = subprocess.run(
        argv, cwd=directory, env=env, preexec_fn=set_resource_limits, capture_output=True, text=True, check=False
    )
    if expected_error is None:
        has_passed = process.returncode == 0
    else:
        has_passed = (
            process.returncode == 2 and expected_error in process.stderr and not any((directory / "out").glob("*"))
        )
    print(f"{'ok' if has_passed else 'FAILED':6} {time.perf_counter() - start:5.1f} s  {command[:80]}", flush=True)
    if not has_passed:
        print(f"       exit code {process.returncode}: {process.stderr.strip()[:400]}")
    return has_passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gambol", type=Path, help="path of the gambol binary")
    parser.add_argument("--refusals", action="store_true", help="skip the large inputs")
    args = parser.parse_args()
    gambol = args.gambol.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        for subdirectory in ("data", "docs"):
            shutil.copytree(REPOSITORY / subdirectory, directory / subdirectory)
        build_command = [str(gambol), "graph", "build", "data", "-o", "samples.gambol"]
        subprocess.run(build_command, cwd=directory, check=True, capture_output=True)
        write_over_limit_inputs(directory)
        results = [
            check_command(gambol, directory, command, expected_error)
            for command, expected_error in OVER_LIMIT_COMMANDS.items()
        ]
        if not args.refusals:
            write_large_inputs(gambol, directory)
            results += [check_command(gambol, directory, command, None) for command in LARGE_INPUT_COMMANDS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
