"""`pybvh_jobs.py JOB INPUT OUTPUT_DIRECTORY` runs one of gambol's jobs with pybvh, on a BVH file or a directory."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pybvh  # type: ignore[import-not-found]

os.environ["MPLBACKEND"] = "agg"


def write_npz(clip: Any, output_path: Path) -> None:
    np.savez(output_path.with_suffix(".npz"), clip.node_positions(), clip.to_quat()[1], clip.foot_contacts())


def write_csv(clip: Any, output_path: Path) -> None:
    positions = clip.node_positions()
    np.savetxt(output_path.with_suffix(".csv"), positions.reshape(len(positions), -1), fmt="%.5f", delimiter=",")


def detect_contacts_and_copy(clip: Any, output_path: Path) -> None:
    clip.foot_contacts()
    clip.write(output_path)


def render_gif(clip: Any, output_path: Path) -> None:
    # pybvh renders every frame, so the clip is first resampled to the frame rate of gambol's GIF.
    clip.resample(25).render(output_path.with_suffix(".gif"), resolution=(400, 320))


JOBS: dict[str, Callable[[Any, Path], object]] = {
    "copy": lambda clip, output_path: clip.write(output_path),
    "mirror": lambda clip, output_path: clip.resample(60).mirror().write(output_path),
    "npz": write_npz,
    "csv": write_csv,
    "contacts": lambda clip, _: clip.foot_contacts(),
    "contacts-and-copy": detect_contacts_and_copy,
    "retime": lambda clip, output_path: clip.perturb_speed(0.9).write(output_path),
    "strip": lambda clip, output_path: clip.plot_sequence(n_poses=10)[0].savefig(output_path.with_suffix(".png")),
    "film": render_gif,
}


def main() -> None:
    job, source, output_directory = JOBS[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3])
    for path in source.iterdir() if source.is_dir() else [source]:
        job(pybvh.read_bvh_file(path), output_directory / path.name)


if __name__ == "__main__":
    main()
