"""Times `adjust` with 20 constraints on walks of increasing length; the run time must scale linearly.

Twenty pins change the same number of frames in any clip, so only reading and writing grow. Twenty
intervals that tile the clip merge into one solve over all of it, which tests the banded equations.
"""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Callable

from harness import OUTPUT_DIRECTORY, Bench, BenchmarkError
from report import Row

CONSTRAINT_COUNT = 20
MAX_SCALING_EXPONENT = 1.2
HANDS = ("RightHand", "LeftHand")


def build_pin_args(seconds: int) -> list[str]:
    step = seconds / CONSTRAINT_COUNT
    return [f"--move={HANDS[i % 2]}@{(i + 0.5) * step}s=0,25,10" for i in range(CONSTRAINT_COUNT)]


def build_interval_args(seconds: int) -> list[str]:
    step = seconds / CONSTRAINT_COUNT
    return [f"--move={HANDS[i % 2]}@{i * step}s..{(i + 1) * step}s=0,25,10" for i in range(CONSTRAINT_COUNT)]


def measure_scaling(
    bench: Bench, name: str, build_constraint_args: Callable[[int], list[str]], lengths: list[int]
) -> None:
    commands: list[list[object]] = []
    for seconds in lengths:
        bench.run_command([bench.gambol, "gait", "--seconds", seconds, "-o", f"{seconds}.bvh"])
        commands.append(
            [
                bench.gambol,
                "adjust",
                f"{seconds}.bvh",
                *build_constraint_args(seconds),
                "-o",
                f"{OUTPUT_DIRECTORY}/adjusted.bvh",
            ]
        )
    report = json.loads(bench.run_command([*commands[0], "--json"]))
    if not all(constraint["met"] for constraint in report["constraints"]):
        raise BenchmarkError(f"adjust did not satisfy all of its {name}")

    measurements = bench.time_commands(*commands)
    logs = [math.log(length) for length in lengths], [math.log(measurement.seconds) for measurement in measurements]
    exponent = statistics.linear_regression(*logs).slope
    job = f"`adjust`, {CONSTRAINT_COUNT} {name} on"
    bench.add_row(Row(f"{job} {lengths[0]:,} s", measurements[0]))
    bench.add_row(
        Row(f"{job} {lengths[-1]:,} s; time grows as the length to the power of {exponent:.2f}", measurements[-1])
    )
    if exponent > MAX_SCALING_EXPONENT:
        raise BenchmarkError(f"with {name}, time grows as length^{exponent:.2f}, which is more than linear")


def run(bench: Bench) -> None:
    measure_scaling(bench, "pins", build_pin_args, [60, 240, 960, 3600])
    measure_scaling(bench, "intervals", build_interval_args, [20, 40, 80, 160])
