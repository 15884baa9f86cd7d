#!/usr/bin/env python3
"""Checks that the joint positions in Blender match gambol's.

Each clip is written as GLB, which Blender must import as an animated armature with every joint within
1 mm in every frame. An FBX or glTF clip is also imported directly, which checks gambol's reader;
FBX is compared on the frames where every curve has a key.
Requires numpy, and Blender 3.4 or later with numpy (Debian: blender python3-numpy).
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TOOLS = Path(__file__).resolve().parent
TOLERANCE_MM = 1.0
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "in": 0.0254, "cmu": 0.0254 / 0.45, "dm": 0.1, "m": 1.0}
# The row-major rotation matrix from each up axis to Blender's Z.
TO_Z_UP = {
    "X": [[0, -1, 0], [0, 0, -1], [1, 0, 0]],
    "Y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]],
    "Z": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
}


@dataclass(frozen=True)
class Case:
    """A file for Blender to import, and the joint names and positions that gambol read from its source clip."""

    label: str
    file: Path
    names: list[str]
    positions: NDArray[np.float64]
    frame_rate: float


def create_cases(gambol: Path, clip: Path, stem: Path) -> list[Case]:
    glb, npz = stem.with_suffix(".glb"), stem.with_suffix(".npz")
    for output in (glb, npz):
        subprocess.run([gambol, "convert", "--quiet", clip, "-o", output], check=True, stdout=subprocess.DEVNULL)
    arrays = np.load(npz)
    positions = arrays["positions"] * METRES_PER_UNIT[str(arrays["unit"])] @ np.transpose(TO_Z_UP[str(arrays["up"])])
    files = {f"{clip.name} as GLB": glb}
    if clip.suffix.lower() in (".fbx", ".glb", ".gltf"):
        files[clip.name] = clip.resolve()
    names, frame_rate = arrays["names"].tolist(), float(arrays["rate"])
    return [Case(label, file, names, positions, frame_rate) for label, file in files.items()]


def import_in_blender(cases: list[Case], directory: Path) -> list[Path]:
    """Returns, for each case, the NPZ file to which Blender wrote the bone names and positions."""
    results = [directory / f"blender-{index}.npz" for index in range(len(cases))]
    jobs = [
        {
            "file": str(case.file),
            "frame_rate": case.frame_rate,
            "frame_count": len(case.positions),
            "output_path": str(result),
        }
        for case, result in zip(cases, results)
    ]
    (directory / "jobs.json").write_text(json.dumps(jobs))
    blender = shutil.which("blender") or sys.exit("blender is not installed")
    script = [
        "--python-exit-code",
        "1",
        "--python",
        str(TOOLS / "blender_joints.py"),
        "--",
        str(directory / "jobs.json"),
    ]
    # Debian's Blender finds Python on the PATH, and requires the system interpreter.
    env = os.environ | {"PATH": "/usr/bin:/bin"}
    command = [blender, "--background", "--factory-startup", *script]
    process = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(f"Blender failed:\n{process.stdout[-2000:]}{process.stderr[-2000:]}")
    return results


def compare_positions(case: Case, result: Path) -> tuple[bool, str]:
    imported, is_fbx = np.load(result), case.file.suffix.lower() == ".fbx"
    bones = imported["names"].tolist()[: None if is_fbx else int(imported["bones"])]
    # Blender renames duplicate names, so those joints cannot be matched.
    unique_joints = [joint for joint, name in enumerate(case.names) if case.names.count(name) == 1]
    missing = [case.names[joint] for joint in unique_joints if case.names[joint] not in bones]
    if missing or not imported["is_animated"]:
        return False, f"no bones for {', '.join(missing)}" if missing else "no animated armature"
    blender_positions = imported["positions"][:, [bones.index(case.names[joint]) for joint in unique_joints]]
    errors_mm = 1000 * np.linalg.norm(blender_positions - case.positions[:, unique_joints], axis=2).max(axis=1)
    if is_fbx and imported["is_keyed"].sum() > 1:
        # Between keys Blender interpolates linearly instead of evaluating the file's curves.
        errors_mm = errors_mm[imported["is_keyed"]]
    coverage = f"{len(unique_joints)} joints in {len(errors_mm)} of {len(blender_positions)} frames"
    return bool(errors_mm.max() <= TOLERANCE_MM), f"{coverage} within {errors_mm.max():.3f} mm"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gambol", type=Path, help="path of the gambol binary")
    parser.add_argument("clips", type=Path, nargs="*", help="clips of any format; by default those in data/")
    args = parser.parse_args()
    clips: list[Path] = args.clips or sorted((TOOLS.parent / "data").glob("*.bvh"))
    with tempfile.TemporaryDirectory() as scratch:
        directory, gambol = Path(scratch), args.gambol.resolve()
        cases = [
            case for index, clip in enumerate(clips) for case in create_cases(gambol, clip, directory / str(index))
        ]
        comparisons = [compare_positions(*pair) for pair in zip(cases, import_in_blender(cases, directory))]
    for case, (has_passed, detail) in zip(cases, comparisons):
        print(f"{'ok  ' if has_passed else 'FAIL'} {case.label}: {detail}")
    return 0 if comparisons and all(has_passed for has_passed, _ in comparisons) else 1


if __name__ == "__main__":
    sys.exit(main())
