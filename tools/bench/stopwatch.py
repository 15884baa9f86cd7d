"""Runs commands in interleaved rounds, and prints their times and peak memory for `harness.Bench.time_commands`.

A child's peak memory is never below its parent's, so this is a separate process with minimal imports.
"""

import json
import os
import shutil
import sys
import time

MAX_ROUND_COUNT = 200


def measure_command(command: list[str], output_directory: str, success_codes: list[int]) -> tuple[float, int]:
    # Replacing a file can cost the file system more than writing it does.
    shutil.rmtree(output_directory, ignore_errors=True)
    os.mkdir(output_directory)
    discard_stdout = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=discard_stdout), 0)
    seconds = time.perf_counter() - start
    if (exit_code := os.waitstatus_to_exitcode(status)) not in success_codes:
        sys.exit(f"{' '.join(command)[-300:]} exited with {exit_code}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    config = json.loads(sys.argv[1])
    start = time.perf_counter()
    rounds: list[list[tuple[float, int]]] = []
    # The first run often has cold caches, so the three rounds that a median needs get six times the time budget.
    while len(rounds) < MAX_ROUND_COUNT and time.perf_counter() - start < config["time_budget"] * (
        1 if rounds[2:] else 6
    ):
        rounds.append(
            [
                measure_command(command, config["output_directory"], config["success_codes"])
                for command in config["commands"]
            ]
        )
    print(json.dumps(list(zip(*rounds))))


if __name__ == "__main__":
    main()
