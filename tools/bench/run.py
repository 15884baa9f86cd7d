#!/usr/bin/env python3
"""Benchmarks gambol against its peers on a directory of BVH files, and prints tables of ratios and peak memory."""

from __future__ import annotations

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from harness import REPOSITORY, Bench, BenchmarkError, SkipTopic, run_command
from report import format_tables


def find_topics() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return [path.stem for path in modules if "\ndef run(" in path.read_text()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory of BVH files")
    parser.add_argument("topics", nargs="*", metavar="topic", help=f"any of {', '.join(find_topics())}; all by default")
    parser.add_argument("--build", type=Path, help="the directory of a build with examples; built by default")
    parser.add_argument(
        "--patience",
        dest="time_budget",
        metavar="SECONDS",
        type=float,
        default=0.5,
        help="time budget for repeating each comparison",
    )
    args = parser.parse_args()
    if args.time_budget <= 0:
        parser.error(f"--patience must be positive, got {args.time_budget}")
    if unknown := set(args.topics) - set(find_topics()):
        parser.error(f"unknown topic {min(unknown)}")
    failure_count = 0
    with tempfile.TemporaryDirectory() as scratch:
        build_directory = (args.build or REPOSITORY / "target/release").resolve()
        bench = Bench(build_directory, args.data.resolve(), Path(scratch), args.time_budget)
        if not bench.find_clips():
            parser.error(f"there are no BVH files in {args.data}")
        if args.build is None:
            print("building", file=sys.stderr)
            run_command(["cargo", "build", "--release", "--workspace", "--bins", "--examples"], REPOSITORY)
        for topic in args.topics or find_topics():
            print(topic, file=sys.stderr)
            bench.rows.clear()
            try:
                importlib.import_module(topic).run(bench)
            except SkipTopic as reason:
                print(f"  skipped: {reason}", file=sys.stderr)
            except BenchmarkError as failure:
                print(f"  failed: {failure}", file=sys.stderr)
                failure_count += 1
            print(f"## {topic}\n\n{format_tables(bench.rows)}", flush=True)
    return 1 if failure_count else 0


if __name__ == "__main__":
    sys.exit(main())
