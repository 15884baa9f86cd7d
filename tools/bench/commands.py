"""Times every command that reads clips, as a whole process, on four input shapes."""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import inputs
from harness import CORE_COUNT, OUTPUT_DIRECTORY, REPOSITORY, Bench, BenchmarkError, Command
from installs import PEERS_DIRECTORY, build_cargo_peer, find_system_peer, install_python_peer
from machine import time_job
from report import Measurement, Row

SMALL_FILE_COUNT = 3000
# Python is timed on this many of the small files, and its time is scaled to all of them.
SAMPLED_FILE_COUNT = 200
SHORT, HOUR, FILES, RIG = "5 s", "An hour", f"{SMALL_FILE_COUNT:,} files of 2 s", "A minute, over 150 joints"
ALL_SHAPES, SINGLE_CLIP_SHAPES = (SHORT, HOUR, FILES, RIG), (SHORT, HOUR, RIG)


@dataclass(frozen=True)
class Job:
    name: str
    args: str
    """A template: `{0}` is the input, `{1}` a second input of the same shape, and `{hand}` a wrist joint's name."""
    output_extension: str
    """The extension of the output file; empty if there is none."""
    peer: tuple[str, str] | None
    """The peer program and its job name."""
    shapes: tuple[str, ...] = ALL_SHAPES
    peer_shapes: tuple[str, ...] = ALL_SHAPES
    target: float = 2


# No peer implements gambol's edits, so they are compared, without a target, with a script that only copies the file.
COPY_BASELINE = ("pybvh", "copy")
JOBS = [
    Job("`info`", "info {0}", "", ("bvh_anim", "info")),
    Job("`check`", "check {0}", "", ("pybvh", "contacts")),
    Job("`convert` to BVH", "convert {0}", "bvh", ("bvh_anim", "convert")),
    Job("`convert` to GLB", "convert {0}", "glb", ("assimp", "export"), peer_shapes=SINGLE_CLIP_SHAPES),
    Job("`convert` to NPZ", "convert {0}", "npz", ("pybvh", "npz")),
    Job("`convert` to CSV", "convert {0}", "csv", ("pybvh", "csv")),
    Job("`convert --fps 60 --mirror`", "convert {0} --fps 60 --mirror", "bvh", ("pybvh", "mirror")),
    Job("`clean`", "clean {0}", "bvh", ("pybvh", "contacts-and-copy")),
    Job("`retarget`", "retarget {0} --to {dwarf}", "bvh", COPY_BASELINE),
    Job("`adjust`, one pin", "adjust {0} --move {hand}@2.5s=0,10cm,5cm", "bvh", COPY_BASELINE, SINGLE_CLIP_SHAPES),
    Job("`keys`, retiming", "keys {0} --ease in-out", "bvh", ("pybvh", "retime"), SINGLE_CLIP_SHAPES),
    Job("`blend` of two", "blend {0} {1}", "bvh", COPY_BASELINE, SINGLE_CLIP_SHAPES),
    Job("`join` of two", "join {0} {1}", "bvh", COPY_BASELINE, SINGLE_CLIP_SHAPES),
    Job("`loop`", "loop {0}", "bvh", COPY_BASELINE, SINGLE_CLIP_SHAPES),
    Job("`simulate`, a ponytail", "simulate {0} --preset ponytail", "bvh", COPY_BASELINE, SINGLE_CLIP_SHAPES),
    Job("`render` to PNG", "render {0}", "png", ("pybvh", "strip"), SINGLE_CLIP_SHAPES),
    Job("`render` to GIF", "render {0}", "gif", ("pybvh", "film"), SINGLE_CLIP_SHAPES, (SHORT,), 20),
    Job("`graph transitions`", "graph transitions {0} --threshold 3cm", "csv", None),
    Job("`graph build`", "graph build {0}", "gambol", None),
]
PEER_NAMES = {
    ("pybvh", "contacts"): "pybvh, contacts only",
    ("pybvh", "contacts-and-copy"): "pybvh, contacts and a copy",
    COPY_BASELINE: "pybvh, a copy only",
}


def build_peer_command(peer: tuple[str, str], source: Path) -> Command:
    program, job = peer
    if program == "assimp":
        return [find_system_peer("assimp", "assimp-utils"), job, source, f"{OUTPUT_DIRECTORY}/result.glb", "-fglb2"]
    if program == "bvh_anim":
        return [build_cargo_peer("bvh-anim-peer"), job, source, *([OUTPUT_DIRECTORY] if job == "convert" else [])]
    return [
        install_python_peer("pybvh", "pillow"),
        "-W",
        "ignore",
        PEERS_DIRECTORY / "pybvh_jobs.py",
        job,
        source,
        OUTPUT_DIRECTORY,
    ]


def time_peer(bench: Bench, peer: tuple[str, str], source: Path) -> Measurement | None:
    is_sampled = source.is_dir() and peer[0] == "pybvh"
    try:
        (peer_measurement,) = bench.time_commands(
            build_peer_command(peer, inputs.create_small_files(bench, SAMPLED_FILE_COUNT) if is_sampled else source)
        )
    except BenchmarkError as failure:
        # The peers reject some real files, such as those with position channels below the root.
        print(f"  {peer[0]} rejected the input: {str(failure).strip().splitlines()[-2][:200]}", file=sys.stderr)
        return None
    # A script could process the files in parallel on all cores.
    time_scale = (SMALL_FILE_COUNT / SAMPLED_FILE_COUNT if is_sampled else 1) / (CORE_COUNT if source.is_dir() else 1)
    return replace(peer_measurement, seconds=peer_measurement.seconds * time_scale)


def time_gambol(bench: Bench, job: Job, sources: list[Path], substitutions: dict[str, object]) -> Row:
    args = [arg.format(*sources, **substitutions) for arg in job.args.split()]
    if job.output_extension and sources[0].is_dir() and args[0] != "graph":
        args += ["--format", job.output_extension, "-o", f"{OUTPUT_DIRECTORY}/"]
    elif job.output_extension:
        args += ["-o", f"{OUTPUT_DIRECTORY}/result.{job.output_extension}"]
    return time_job(bench, job.name, [*args, "--quiet"], sources[: 1 + ("{1}" in job.args)])


def run(bench: Bench) -> None:
    shapes = {
        SHORT: [inputs.create_walk(bench, 5, seed) for seed in (0, 1)],
        HOUR: [inputs.create_walk(bench, 3600, seed) for seed in (0, 1)],
        FILES: [inputs.create_small_files(bench, SMALL_FILE_COUNT)],
        RIG: [inputs.create_large_rig(bench, seed) for seed in (0, 1)],
    }
    rig = json.loads(bench.run_command([bench.gambol, "info", shapes[SHORT][0], "--json"]))[0]["rig"]
    substitutions = {"dwarf": REPOSITORY / "docs/examples/dwarf.bvh", "hand": [*rig.values()][-1][2]}
    peer_measurements: dict[tuple[tuple[str, str], str], Measurement | None] = {}
    for job in JOBS:
        for shape in job.shapes:
            row = replace(time_gambol(bench, job, shapes[shape], substitutions), input=shape)
            if job.peer and shape in job.peer_shapes:
                if (job.peer, shape) not in peer_measurements:
                    peer_measurements[job.peer, shape] = time_peer(bench, job.peer, shapes[shape][0])
                name = PEER_NAMES.get(job.peer, job.peer[0])
                row = replace(
                    row,
                    peer=name,
                    peer_measurement=peer_measurements[job.peer, shape],
                    target=None if job.peer == COPY_BASELINE else job.target,
                )
            bench.add_row(row)
