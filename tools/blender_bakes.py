"""Runs inside Blender for check_bakes.sh: plays baked GLB files and compares them with the NPZ bakes."""

from __future__ import annotations

import sys
from pathlib import Path

import bpy  # type: ignore[import-not-found]
import numpy as np

# The importers of Blender 3.4 use `np.bool`, which NumPy 1.24 removed.
vars(np).setdefault("bool", bool)
METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "in": 0.0254, "cmu": 0.0254 / 0.45, "dm": 0.1, "m": 1.0}


def get_world_positions(name: str) -> list[tuple[float, ...]]:
    """Returns the world positions of a cloth's vertices, or of a strand's bone heads."""
    objects = bpy.context.scene.objects
    if name in objects and objects[name].type == "MESH":
        cloth = objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
        return [tuple(cloth.matrix_world @ vertex.co) for vertex in cloth.data.vertices]
    rig = next(obj for obj in objects if obj.type == "ARMATURE")
    return [tuple(rig.matrix_world @ bone.head) for bone in rig.pose.bones if bone.name.startswith(name)]


for npz_path in sorted(Path(sys.argv[-1]).glob("*.npz")):
    arrays = np.load(npz_path)
    frame_count = int(arrays["frame"].max()) + 1
    x, y, z = arrays["position"].T * METRES_PER_UNIT[str(arrays["unit"])]
    expected = np.stack([x, -z, y], axis=1).reshape(frame_count, -1, 3)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = round(float(arrays["rate"]))
    bpy.ops.import_scene.gltf(filepath=str(npz_path.parent / "glb" / f"{npz_path.stem}.glb"))
    max_error_mm = 0.0
    for frame in range(0, frame_count, max(1, frame_count // 8)):
        bpy.context.scene.frame_set(frame)
        max_error_mm = max(
            max_error_mm,
            1000 * float(np.linalg.norm(np.array(get_world_positions(npz_path.stem)) - expected[frame], axis=1).max()),
        )
    print(f"{npz_path.stem}: Blender is within {max_error_mm:.3f} mm")
    if max_error_mm > 1:
        sys.exit(1)
