"""Measures how `graph build` scales: on a tenth of the clips, on all, and on ten times as many.

The tenfold library is the clips at five speeds, each with its mirror image. It needs five times their disk space.
"""

from __future__ import annotations

import math

import inputs
from harness import OUTPUT_DIRECTORY, Bench
from report import Measurement, Row

SOURCE_FRAME_RATES = (26, 28, 32, 35)


def run(bench: Bench) -> None:
    clips = inputs.create_library(bench)
    for rate in SOURCE_FRAME_RATES:
        bench.run_command([bench.gambol, "convert", clips, "--source-rate", rate, "-o", f"at-{rate}/"])
    libraries: dict[str, list[object]] = {
        "a tenth of the clips": [*sorted(clips.iterdir())[::10]],
        "all clips": [clips],
        "ten times the clips": [clips, *(f"at-{rate}" for rate in SOURCE_FRAME_RATES), "--mirror"],
    }
    previous: tuple[Measurement, int] | None = None
    for name, args in libraries.items():
        measurement = bench.time_commands(
            [bench.gambol, "graph", "build", *args, "-o", f"{OUTPUT_DIRECTORY}/library.gambol"]
        )[0]
        size = (bench.scratch_directory / OUTPUT_DIRECTORY / "library.gambol").stat().st_size
        job = f"`graph build`, {name}: a file of {size / 1e6:,.0f} MB"
        if previous is not None:
            exponent = math.log10(measurement.seconds / previous[0].seconds)
            memory_ratio = (measurement.peak_mb or 0) / (previous[0].peak_mb or 1)
            job += f"; file × {size / previous[1]:.1f}, memory × {memory_ratio:.1f}, time exponent {exponent:.2f}"
        bench.add_row(Row(job, measurement))
        previous = measurement, size
