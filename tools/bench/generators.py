"""Times the commands that have no input clip."""

from __future__ import annotations

from harness import OUTPUT_DIRECTORY, REPOSITORY, Bench, Command
from machine import time_job

EXAMPLES = REPOSITORY / "data/examples"
JOBS: dict[str, Command] = {
    "`gait`, 5 s": ["gait", "--seconds", 5, "-o", f"{OUTPUT_DIRECTORY}/gait.bvh"],
    "`gait`, an hour": ["gait", "--turn", 10, "--seconds", 3600, "-o", f"{OUTPUT_DIRECTORY}/gait.bvh"],
    "`keys`, picking something up": ["keys", EXAMPLES / "pick-up.toml", "-o", f"{OUTPUT_DIRECTORY}/keys.bvh"],
    "`demo`": ["demo", "--quiet", "-o", OUTPUT_DIRECTORY],
    "`man`": ["man", "-o", OUTPUT_DIRECTORY],
    "`completions`": ["completions", "bash"],
}


def run(bench: Bench) -> None:
    for job, args in JOBS.items():
        bench.add_row(time_job(bench, job, args))
