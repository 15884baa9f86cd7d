"""Compares the transition search and `graph build` with the search alone in NumPy and BLAS.

The baseline runs on one thread over a sample of the clips. Its cost per pair is constant, so its time is
scaled to all frames, and then divided by the number of cores to assume ideal parallel speedup.
"""

from __future__ import annotations

import json
import os
import shutil

import inputs
from harness import CORE_COUNT, OUTPUT_DIRECTORY, SINGLE_THREAD_ENV, Bench, BenchmarkError
from installs import PEERS_DIRECTORY, install_python_peer
from machine import estimate_multiply_add_time
from report import Measurement, Row

WINDOW_FRAMES = 10
THRESHOLD_CM = 3
SAMPLE_FRAME_COUNT = 25_000
SEARCH_ARGS = ["--as-is", "--window", f"{WINDOW_FRAMES}f", "--threshold", f"{THRESHOLD_CM}cm"]
AVX2_ENV = {"GAMBOL_SIMD": "avx2", "OPENBLAS_CORETYPE": "Haswell", "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL"}


def estimate_baseline(bench: Bench, frame_count: int, env: dict[str, str]) -> Measurement:
    """Estimates NumPy's time for all frames on all cores, and checks its pair count on the sample against gambol's."""
    sample = sorted(inputs.create_library(bench).iterdir())[:: max(1, frame_count // SAMPLE_FRAME_COUNT)]
    gambol_result = json.loads(
        bench.run_command([bench.gambol, "graph", "transitions", *sample, *SEARCH_ARGS, "-o", os.devnull, "--json"])
    )
    shutil.rmtree(bench.scratch_directory / "sample", ignore_errors=True)
    bench.run_command([bench.gambol, "convert", *sample, "--format", "npz", "-o", "sample/"])
    command = [
        install_python_peer("numpy"),
        PEERS_DIRECTORY / "numpy_search.py",
        "sample",
        WINDOW_FRAMES,
        gambol_result["threshold"],
    ]
    numpy_result = json.loads(bench.run_command(command, SINGLE_THREAD_ENV | env))
    # Verifies that both compute the same result. In float32, rounding adds minima where a body is stationary.
    if abs(gambol_result["pairs"] - numpy_result["pairs"]) > 2 + 0.15 * gambol_result["pairs"]:
        raise BenchmarkError(f"gambol found {gambol_result['pairs']} pairs and NumPy {numpy_result['pairs']}")
    return Measurement(numpy_result["seconds"] * (frame_count / numpy_result["frames"]) ** 2 / CORE_COUNT)


def run(bench: Bench) -> None:
    library = inputs.create_library(bench)
    clips = json.loads(bench.run_command([bench.gambol, "info", library, "--json"]))
    frame_count, point_count = sum(clip["frames"] for clip in clips), clips[0]["joints"] + clips[0]["end_sites"]
    search_command = [bench.get_example("time_search"), library, WINDOW_FRAMES, THRESHOLD_CM / 100]
    # On a small library, file reading dominates the run time, so the whole process has no target.
    is_large = frame_count > 200_000
    for name, env, target in [("", {}, 20), (", held to AVX2", AVX2_ENV, 10)]:
        peer_measurement, peer = estimate_baseline(bench, frame_count, env), f"NumPy and BLAS{name}"
        # Comparing all pairs takes five multiply-adds for each point of each pair of frames.
        dense_bound = estimate_multiply_add_time(bench, 5 * point_count * frame_count**2 / 2, env)
        search_measurement = Measurement(float(bench.run_command(search_command, env)))
        bench.add_row(
            Row(
                f"The search alone, {frame_count:,} frames{name}",
                search_measurement,
                peer,
                peer_measurement,
                10,
                dense_bound,
            )
        )
        transitions = [
            bench.gambol,
            "graph",
            "transitions",
            library,
            *SEARCH_ARGS,
            "-o",
            f"{OUTPUT_DIRECTORY}/pairs.csv",
        ]
        build = [bench.gambol, "graph", "build", library, "-o", f"{OUTPUT_DIRECTORY}/library.gambol"]
        for job, measurement in zip(
            ["graph transitions --as-is", "graph build"], bench.time_commands(transitions, build, env=env)
        ):
            bench.add_row(
                Row(f"`{job}`{name}", measurement, peer, peer_measurement, target if is_large else None, dense_bound)
            )
