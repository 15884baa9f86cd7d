"""Times the main library calls, in memory and on one thread."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import inputs
from harness import SINGLE_THREAD_ENV, Bench, BenchmarkError
from installs import PEERS_DIRECTORY, build_cargo_peer, install_python_peer
from machine import time_memory_traffic
from report import Measurement, Row

# Each call of the `time_calls` example: its name in the table, its peer and the target.
CALLS = {
    "parse": ("BVH parsing", "bvh_anim", 3),
    "write": ("BVH writing", "pybvh", 5),
    "positions": ("Forward kinematics", "pybvh", 100),
    "contacts": ("Foot contacts", "pybvh", 2),
    "resample": ("Resampling to 50 fps", "pybvh", 2),
    "mirror": ("Mirroring", "pybvh", 2),
    "analysis": ("The rig analysis", "", None),
    "lock": ("The foot lock", "", None),
    "clean": ("Cleaning", "", None),
    "retarget": ("Retargeting", "", None),
}

# Both sides time the library call alone. The peer compares single poses without alignment; gambol
# compares windows of two poses after aligning their yaw and ground position, and then smooths the path.
DTAIDISTANCE_SCRIPT = """
import statistics, sys, timeit
import numpy
from dtaidistance import dtw_cc, dtw_ndim

a, b = numpy.fromfile(sys.argv[1], "<f4").astype(float).reshape(2, 1000, -1)
for call in (lambda: dtw_cc.warping_path_ndim(a, b, a.shape[1]), lambda: dtw_ndim.distance_fast(a, b)):
    print(statistics.median(timeit.repeat(call, number=1, repeat=21)))
"""


def time_peers(bench: Bench, directory: Path) -> dict[str, float]:
    """Returns seconds per call. The peers reject some real files, such as those with non-root position channels."""
    seconds: dict[str, float] = {}
    try:
        seconds["parse"] = float(bench.run_command([build_cargo_peer("bvh-anim-peer"), "parse", directory]))
        seconds |= json.loads(
            bench.run_command(
                [install_python_peer("pybvh"), PEERS_DIRECTORY / "pybvh_calls.py", directory], SINGLE_THREAD_ENV
            )
        )
    except BenchmarkError:
        pass
    return seconds


def benchmark_calls(bench: Bench, name: str, clips: list[Path]) -> None:
    directory = bench.scratch_directory / "calls"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    for index, clip in enumerate(clips):
        shutil.copy(clip, directory / f"{index}.bvh")
    gambol_results = json.loads(bench.run_command([bench.get_example("time_calls"), directory], SINGLE_THREAD_ENV))
    peer_seconds = time_peers(bench, directory)
    for call, (job, peer, target) in CALLS.items():
        size = gambol_results[call]["bytes"] / len(clips)
        limit = Measurement(time_memory_traffic(bench, size).seconds * len(clips)) if size else None
        peer_measurement = Measurement(peer_seconds[call]) if call in peer_seconds else None
        bench.add_row(
            Row(job, Measurement(gambol_results[call]["seconds"]), peer, peer_measurement, target, limit, name)
        )


def benchmark_time_warp(bench: Bench) -> None:
    measurement = Measurement(
        float(
            bench.run_command(
                [bench.get_example("time_warp"), bench.find_clip_by_size(3e6), "points.f32"], SINGLE_THREAD_ENV
            )
        )
    )
    command = [install_python_peer("dtaidistance", "numpy"), "-c", DTAIDISTANCE_SCRIPT, "points.f32"]
    path, distance = map(float, bench.run_command(command, SINGLE_THREAD_ENV).split())
    job = "A time warp of 1,000 × 1,000 frames"
    bench.add_row(Row(job, measurement, "dtaidistance's C code", Measurement(path), 5))
    bench.add_row(Row(job, measurement, "The same, finding no path", Measurement(distance), 2))


def run(bench: Bench) -> None:
    sample = bench.find_clips()[:: max(1, len(bench.find_clips()) // 10)]
    benchmark_calls(
        bench, f"{len(sample)} of the clips, {sum(path.stat().st_size for path in sample) / 1e6:.0f} MB", sample
    )
    benchmark_calls(bench, "5 s", [inputs.create_walk(bench, 5)])
    benchmark_calls(bench, "An hour", [inputs.create_walk(bench, 3600)])
    benchmark_calls(bench, "A minute, over 150 joints", [inputs.create_large_rig(bench)])
    benchmark_time_warp(bench)
