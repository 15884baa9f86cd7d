"""Runs inside Blender for compare_blender.py: imports files, and saves their bone positions for each frame."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import bpy  # type: ignore[import-not-found]
import numpy as np

# The importers of Blender 3.4 use `np.bool`, which NumPy 1.24 removed.
vars(np).setdefault("bool", bool)


def sample_bone_positions(file: str, frame_rate: float, frame_count: int, output_path: str) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = max(1, round(frame_rate))
    scene.render.fps_base = scene.render.fps / frame_rate
    if file.lower().endswith(".fbx"):
        # Blender 3.4 fails on custom properties of unknown types.
        bpy.ops.import_scene.fbx(filepath=file, use_custom_props=False)
    else:
        bpy.ops.import_scene.gltf(filepath=file)
    armatures = [obj for obj in scene.objects if obj.type == "ARMATURE"]
    actions = [rig.animation_data.action for rig in armatures if rig.animation_data and rig.animation_data.action]
    start_frame = min((action.frame_range[0] for action in actions), default=0.0)
    bones = [(armature, bone) for armature in armatures for bone in armature.pose.bones]
    # An FBX joint that is not a limb node is imported as an object.
    objects = [obj for obj in scene.objects if obj.type in ("ARMATURE", "EMPTY")]
    for mesh in [obj for obj in scene.objects if obj.type == "MESH"]:
        mesh.hide_viewport = True
    times = start_frame + np.arange(frame_count) * scene.render.fps / scene.render.fps_base / frame_rate
    is_keyed = np.ones(frame_count, dtype=bool)
    for curve in (curve for action in actions for curve in action.fcurves):
        keys = np.array([key.co for key in curve.keyframe_points])
        if np.ptp(keys[:, 1]) > 1e-3:
            is_keyed &= np.isin(times.round(2), keys[:, 0].round(2))
    positions = []
    for time in times:
        frame, subframe = divmod(time, 1)
        scene.frame_set(int(frame), subframe=subframe)
        heads = [armature.matrix_world @ bone.head for armature, bone in bones]
        positions.append([tuple(point) for point in heads + [obj.matrix_world.translation for obj in objects]])
    names = [bone.name for _, bone in bones] + [obj.name for obj in objects]
    np.savez(
        output_path, names=names, bones=len(bones), positions=positions, is_keyed=is_keyed, is_animated=bool(actions)
    )


for job in json.loads(Path(sys.argv[-1]).read_text()):
    sample_bone_positions(**job)
