"""Times random, planned and steered walks on the graph of all clips, relative to their playback duration."""

from __future__ import annotations

import json
import math
import random
import time
from dataclasses import replace

import inputs
from harness import OUTPUT_DIRECTORY, REPOSITORY, Bench
from machine import time_job
from report import Measurement, Row

GOAL_COUNT = 50


def run(bench: Bench) -> None:
    graph = inputs.create_graph(bench)
    bench.add_row(time_job(bench, "`graph info`", ["graph", "info", graph], [graph]))
    for command, extension in [("report", "html"), ("export", "dot"), ("export", "json")]:
        args = ["graph", command, graph, "-o", f"{OUTPUT_DIRECTORY}/graph.{extension}"]
        bench.add_row(time_job(bench, f"`graph {command}` to {extension.upper()}", args, [graph]))

    bench.run_command([bench.gambol, "graph", "build", REPOSITORY / "data", "-o", "samples.gambol"])
    short_walk_args = ["--seconds", 10, "-o", f"{OUTPUT_DIRECTORY}/walk.bvh"]
    library_measurement, samples_measurement = bench.time_commands(
        *([bench.gambol, "walk", path, *short_walk_args] for path in (graph, "samples.gambol"))
    )
    bench.add_row(
        Row("`walk --seconds 10`", library_measurement, "The same on the samples' graph", samples_measurement, 0.2)
    )

    def compare_with_real_time(job: str, options: list[str], target: float) -> None:
        args = ["walk", graph, *options, "-o", f"{OUTPUT_DIRECTORY}/walk.bvh"]
        seconds = json.loads(bench.run_command([bench.gambol, *args, "--json"]))["seconds"]
        bench.add_row(
            replace(time_job(bench, job, args), peer="Real time", peer_measurement=Measurement(seconds), target=target)
        )

    compare_with_real_time("A random walk of an hour, as BVH", ["--seconds", "3600"], 3000)
    zigzag = [f"--via={8 * (step % 2)}m,{6 * step}m" for step in range(1, 8)]
    compare_with_real_time("Planning a minute through 7 waypoints", [*zigzag, "--best-effort"], 100)

    steered = json.loads(bench.run_command([bench.get_example("steer"), graph]))
    frame = Measurement(steered["frame_us"] / 1e6)
    bench.add_row(Row("A controller step, mean", Measurement(steered["step_mean_us"] / 1e6), "A frame", frame, 100))
    bench.add_row(
        Row("A controller step, 99th percentile", Measurement(steered["step_p99_us"] / 1e6), "A frame", frame, 100)
    )
    benchmark_goals(bench)


def benchmark_goals(bench: Bench) -> None:
    """Plans walks to seeded random positions and headings within 10 m, and reports how many were reached."""
    rng = random.Random(1)
    reached_count, seconds, max_errors = 0, 0.0, {"the end": 0.0, "the end, heading": 0.0}
    for _ in range(GOAL_COUNT):
        distance, bearing = 10 * math.sqrt(rng.random()), rng.uniform(0, math.tau)
        end = f"--end={distance * math.sin(bearing):.3f}m,{distance * math.cos(bearing):.3f}m"
        options = ["--heading=0", end, f"--end-heading={rng.uniform(-180, 180):.1f}", "--best-effort", "--json"]
        command, start = (
            [bench.gambol, "walk", inputs.create_graph(bench), *options, "-o", "goal.bvh"],
            time.perf_counter(),
        )
        results = json.loads(bench.run_command(command))["requirements"]
        seconds += time.perf_counter() - start
        reached_count += all(result["is_met"] for result in results)
        for result in results:
            if result["requirement"] in max_errors:
                max_errors[result["requirement"]] = max(max_errors[result["requirement"]], result["miss"])
    error_summary = f"worst {100 * max_errors['the end']:.2f} cm and {max_errors['the end, heading']:.2f} degrees"
    bench.add_row(
        Row(
            f"Walking to a goal ({reached_count} of {GOAL_COUNT} reached; {error_summary})",
            Measurement(seconds / GOAL_COUNT),
        )
    )
