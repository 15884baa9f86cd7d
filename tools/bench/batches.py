"""Times `clean` and `check` on the unmodified data directory, relative to `convert`, which only reads and writes."""

from __future__ import annotations

from dataclasses import replace

from harness import OUTPUT_DIRECTORY, Bench
from machine import time_job

# A ratio of a quarter means that cleaning takes four times as long as converting.
TARGET_RATIO = 0.25


def run(bench: Bench) -> None:
    file_count_label, output_args = f"{len(bench.find_clips()):,} files", ["--quiet", "-o", f"{OUTPUT_DIRECTORY}/"]
    convert = time_job(
        bench, f"`convert`, {file_count_label}", ["convert", bench.data_directory, *output_args], [bench.data_directory]
    )
    bench.add_row(convert)
    clean = time_job(
        bench, f"`clean`, {file_count_label}", ["clean", bench.data_directory, *output_args], [bench.data_directory]
    )
    bench.add_row(replace(clean, peer="`convert`", peer_measurement=convert.measurement, target=TARGET_RATIO))
    check = time_job(
        bench, f"`check`, {file_count_label}", ["check", bench.data_directory, "--quiet"], [bench.data_directory]
    )
    bench.add_row(replace(check, peer="`convert`", peer_measurement=convert.measurement))
