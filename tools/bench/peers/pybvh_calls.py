"""Prints, as JSON, the minimum time in seconds of each pybvh call on the BVH files of a directory."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pybvh  # type: ignore[import-not-found]

SINK = Path("discarded.bvh")
CALLS: dict[str, Callable[[Any], object]] = {
    "write": lambda clip: clip.write(SINK),
    "positions": lambda clip: clip.node_positions(),
    "contacts": lambda clip: clip.foot_contacts(),
    "resample": lambda clip: clip.resample(50),
    "mirror": lambda clip: clip.mirror(),
}


def time_call(call: Callable[[Any], object], clip: Any) -> float:
    # An earlier call may have cached the positions, which would invalidate the timing.
    clip._invalidate_motion_caches()
    start = time.perf_counter()
    call(clip)
    return time.perf_counter() - start


def main() -> None:
    SINK.unlink(missing_ok=True)
    SINK.symlink_to(os.devnull)
    clips = [pybvh.read_bvh_file(path) for path in Path(sys.argv[1]).iterdir()]

    def sum_min_times(call: Callable[[Any], object]) -> float:
        return sum(min(time_call(call, clip) for _ in range(3)) for clip in clips)

    print(json.dumps({name: sum_min_times(call) for name, call in CALLS.items()}))


if __name__ == "__main__":
    main()
