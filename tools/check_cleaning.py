#!/usr/bin/env python3
"""Cleans a directory of clips twice, and fails if a metric regresses or cleaning is not nearly idempotent.

Metrics are computed from files on disk: `gambol check` reads the originals and the outputs. Files that gambol
cannot read are skipped.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

Report = dict[str, Any]

# The allowed increase of each metric, in metres and seconds. The floor height is estimated from the foot
# contacts, and changes by a few millimetres when the detected stances differ.
REGRESSION_TOLERANCES = {"score": 0.0, "slide": 0.002, "penetration": 0.001, "floating": 0.01, "jitter": 0.0005}
# The maximum mean joint displacement of the second pass, in metres.
MAX_SECOND_PASS_DISPLACEMENT = 0.005


def collect_reports(gambol: Path, *args: object) -> dict[str, Report]:
    """Runs gambol and returns its JSON report for each file that it processed."""
    command = [str(arg) for arg in (gambol, *args, "--json", "--quiet")]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if not process.stdout or not json.loads(process.stdout):
        sys.exit(f"{' '.join(command)} processed no files:\n{process.stderr}")
    return {report["file"]: report for report in json.loads(process.stdout)}


def find_regressions(before: Report, after: Report, second_pass: Report) -> list[str]:
    regressions = [
        f"{name} increased from {before[name]:.4g} to {after[name]:.4g}"
        for name, tolerance in REGRESSION_TOLERANCES.items()
        if after[name] > before[name] + tolerance
    ]
    if second_pass["moved"] > MAX_SECOND_PASS_DISPLACEMENT:
        regressions.append(f"the second pass moved its joints by {second_pass['moved'] * 1000:.1f} mm")
    return regressions


def format_summary(clips: list[Report]) -> str:
    counts = sum((Counter(clip["counts"]) for clip in clips), Counter[str]())
    return (
        f"{sum(not clip['faults'] for clip in clips)} clips without artifacts, "
        f"mean slide {statistics.mean(clip['slide'] for clip in clips) * 100:.1f} cm/s, "
        f"mean jitter {statistics.mean(clip['jitter'] for clip in clips) * 1000:.1f} mm, "
        f"{counts.total()} artifacts {dict(counts.most_common())}"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--gambol", type=Path, default=Path(__file__).parents[1] / "target/release/gambol")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        first_output, second_output = Path(scratch, "once"), Path(scratch, "twice")
        before = collect_reports(args.gambol, "check", args.directory)
        first_pass = collect_reports(args.gambol, "clean", args.directory, "-o", first_output)
        after = collect_reports(args.gambol, "check", first_output)
        second_pass = collect_reports(args.gambol, "clean", first_output, "-o", second_output)

    problems = [f"{file}: `check` succeeds but `clean` fails" for file in before.keys() - first_pass.keys()]
    for file, result in first_pass.items():
        regressions = find_regressions(before[file], after[result["output"]], second_pass[result["output"]])
        problems += [f"{file}: {regression}" for regression in regressions]
    print(f"{len(first_pass)} clips\nbefore: {format_summary(list(before.values()))}")
    print(f"after:  {format_summary(list(after.values()))}")
    for name, results in (("first", first_pass), ("second", second_pass)):
        distances = [result["moved"] * 1000 for result in results.values()]
        print(
            f"the {name} pass moved joints by {statistics.median(distances):.2f} mm (median), "
            f"{max(distances):.1f} (max)"
        )
    print("\n".join(problems) or "no regressions")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
