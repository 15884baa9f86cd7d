"""The benchmark harness: runs commands, and times whole processes in interleaved rounds.

A topic is a module in this directory with a function `run(bench: Bench) -> None`.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from report import Measurement, Row

REPOSITORY = Path(__file__).resolve().parents[2]
SINGLE_THREAD_ENV = dict.fromkeys(("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
CORE_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# The output directory of a timed command. It is empty at the start of every run.
OUTPUT_DIRECTORY = "out"

Command = Sequence[object]


class SkipTopic(Exception):
    """A topic cannot run here; the message names the missing dependency."""


class BenchmarkError(Exception):
    """A command or a check failed, so its timing is invalid."""


@dataclass
class Bench:
    build_directory: Path
    """The directory of a release build."""
    data_directory: Path
    scratch_directory: Path
    """The working directory of every command. It is deleted afterwards."""
    time_budget: float
    """The time in seconds after which a comparison starts no further round."""
    rows: list[Row] = field(default_factory=list)

    @property
    def gambol(self) -> Path:
        return self.build_directory / "gambol"

    def get_example(self, name: str) -> Path:
        """Returns the path of a workspace example binary; these time library calls."""
        return self.build_directory / "examples" / name

    def find_clips(self) -> list[Path]:
        """Returns every BVH file in the data directory."""
        return sorted(path for path in self.data_directory.rglob("*") if path.suffix.lower() == ".bvh")

    def find_clip_by_size(self, size: float) -> Path:
        """Returns the clip whose file size is closest to `size` bytes."""
        return min(self.find_clips(), key=lambda path: abs(path.stat().st_size - size))

    def run_command(self, command: Command, env: dict[str, str] | None = None) -> str:
        """Runs a command that must succeed, and returns its stdout."""
        return run_command(command, self.scratch_directory, env)

    def time_commands(
        self, *commands: Command, env: dict[str, str] | None = None, allow_exit_one: bool = False
    ) -> list[Measurement]:
        """Returns each command's median time and peak memory. Runs are interleaved, so noise affects all equally.

        With `allow_exit_one`, exit code 1 is also a success. The last command's output remains in `OUTPUT_DIRECTORY`.
        """
        config = {
            "commands": [[str(arg) for arg in command] for command in commands],
            "time_budget": self.time_budget,
            "output_directory": OUTPUT_DIRECTORY,
            "success_codes": [0, 1] if allow_exit_one else [0],
        }
        stdout = self.run_command(
            [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py"), json.dumps(config)], env
        )
        columns = (zip(*runs) for runs in json.loads(stdout))
        return [Measurement(statistics.median(times), max(peaks) / 1e6) for times, peaks in columns]

    def add_row(self, row: Row) -> None:
        print("  " + "  ".join(filter(None, [row.input, *row.format_cells()])), file=sys.stderr)
        self.rows.append(row)


def run_command(command: Command, directory: Path, env: dict[str, str] | None = None) -> str:
    argv = [str(arg) for arg in command]
    child_env = os.environ | env if env else None
    process = subprocess.run(argv, cwd=directory, env=child_env, capture_output=True, errors="replace", check=False)
    if process.returncode:
        raise BenchmarkError(f"{' '.join(argv)[:200]} exited with {process.returncode}:\n{process.stderr[-2000:]}")
    return process.stdout
