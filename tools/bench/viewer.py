"""Measures the viewer: update and render time per crowd frame, file load time, and memory use over an hour."""

from __future__ import annotations

import json
from typing import Any

import inputs
from harness import OUTPUT_DIRECTORY, SINGLE_THREAD_ENV, Bench, BenchmarkError
from report import Measurement, Row

FRAME_BUDGET = Measurement(0.008)
# The lead character's history buffer fills in the first minute, and the allocator's pools soon after.
WARMUP_MINUTES = 5


def run(bench: Bench) -> None:
    graph, example = inputs.create_graph(bench), bench.get_example("crowd")

    def measure_crowd(walker_count: int, minutes: int) -> Any:
        return json.loads(bench.run_command([example, graph, walker_count, minutes], SINGLE_THREAD_ENV))

    single, crowd = measure_crowd(1, 0), measure_crowd(500, 60)
    if crowd["draw_calls"] > single["draw_calls"]:
        raise BenchmarkError(f"draw calls grow with the crowd, from {single['draw_calls']} to {crowd['draw_calls']}")
    job = f"A frame of 500 walkers in {crowd['draw_calls']} draw calls"
    bench.add_row(Row(f"{job}, mean", Measurement(crowd["mean_ms"] / 1e3), "the budget", FRAME_BUDGET, 1))
    bench.add_row(Row(f"{job}, 99th percentile", Measurement(crowd["p99_ms"] / 1e3), "the budget", FRAME_BUDGET, 1))

    for walkers, measured in [("one walker", single), ("500 walkers", crowd)]:
        if measured["drawn_ms"] is not None:
            bench.add_row(Row(f"A frame of {walkers}, drawn with its panels", Measurement(measured["drawn_ms"] / 1e3)))
    if crowd["drawn_ms"] is not None:
        for name, path in [
            ("5 s", inputs.create_walk(bench, 5)),
            ("an hour", inputs.create_walk(bench, 3600)),
            ("the graph", graph),
        ]:
            (load_measurement,) = bench.time_commands(
                [bench.gambol, "view", path, "--screenshot", f"{OUTPUT_DIRECTORY}/view.png"]
            )
            bench.add_row(Row(f"`view --screenshot` of {name}", load_measurement))

    if memory := [kb / 1e3 for kb in crowd["resident_kb"]]:
        warm_mb, final_mb = memory[WARMUP_MINUTES - 1], memory[-1]
        job = f"500 walkers after an hour ({warm_mb:.0f} MB after {WARMUP_MINUTES} minutes)"
        bench.add_row(Row(job, Measurement(crowd["mean_ms"] / 1e3, final_mb)))
        if final_mb > 1.1 * warm_mb:
            raise BenchmarkError(f"an hour of walking grew memory from {warm_mb:.0f} to {final_mb:.0f} MB")
