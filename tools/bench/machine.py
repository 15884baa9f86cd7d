"""Hardware lower bounds: the time of a job's I/O, memory traffic or arithmetic alone."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from harness import CORE_COUNT, OUTPUT_DIRECTORY, SINGLE_THREAD_ENV, Bench, Command
from installs import build_cargo_peer, install_python_peer
from report import Measurement, Row

MATRIX_PRODUCT_SCRIPT = """
import timeit, numpy
a = numpy.ones((2048, 2048), numpy.float32)
print(2048**3 / min(timeit.repeat(lambda: a @ a, number=1, repeat=5)))
"""


def list_files(paths: Iterable[Path]) -> list[Path]:
    return [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()]


def build_io_only_command(bench: Bench, inputs: Iterable[Path]) -> Command:
    """Returns a command that only reads `inputs` and writes as many files and bytes as `OUTPUT_DIRECTORY` contains."""
    written = [
        f"{file.stat().st_size}\t{OUTPUT_DIRECTORY}/{index}"
        for index, file in enumerate(list_files([bench.scratch_directory / OUTPUT_DIRECTORY]))
    ]
    lines = [*map(str, list_files(bench.scratch_directory / path for path in inputs)), *written]
    (bench.scratch_directory / "bare-files.txt").write_text("\n".join(lines))
    return [build_cargo_peer("bare-machine"), "files", "bare-files.txt"]


def time_job(bench: Bench, job: str, args: Command, inputs: Iterable[Path] = ()) -> Row:
    """Times a command that writes to `OUTPUT_DIRECTORY`, together with its I/O lower bound."""
    (measurement,) = bench.time_commands([bench.gambol, *args], allow_exit_one=args[0] == "check")
    return Row(job, measurement, limit=bench.time_commands(build_io_only_command(bench, inputs))[0])


def time_memory_traffic(bench: Bench, size: float) -> Measurement:
    """Times one thread that reads and writes `size` bytes in total."""
    return Measurement(float(bench.run_command([build_cargo_peer("bare-machine"), "memory", int(size)])))


def estimate_multiply_add_time(bench: Bench, count: float, env: dict[str, str]) -> Measurement:
    """Estimates the time of `count` multiply-adds on all cores, at the throughput of a large matrix product."""
    throughput = float(
        bench.run_command([install_python_peer("numpy"), "-c", MATRIX_PRODUCT_SCRIPT], SINGLE_THREAD_ENV | env)
    )
    return Measurement(count / throughput / CORE_COUNT)
