"""Runs inside Blender: a 32 x 32 cape, with default cloth settings, on a moving capsule-like trunk.

It prints the seconds per frame that the cloth adds to scene playback.
"""

from __future__ import annotations

import math
import time

import bpy  # type: ignore[import-not-found]

GRID_SIZE, FRAME_COUNT = 32, 30


def time_playback() -> float:
    start = time.perf_counter()
    for frame in range(1, FRAME_COUNT + 2):
        bpy.context.scene.frame_set(frame)
    return (time.perf_counter() - start) / FRAME_COUNT


def compute_vertex(row: int, column: int) -> tuple[float, float, float]:
    angle, t = math.radians(150) * (column / (GRID_SIZE - 1) - 0.5), row / (GRID_SIZE - 1)
    radius = 0.17 + 0.29 * t
    return radius * math.sin(angle), radius * math.cos(angle), 1.45 - 0.9 * t


bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 30
bpy.ops.mesh.primitive_cylinder_add(vertices=16, radius=0.14, depth=1.4, location=(0, 0, 0.7))
trunk = bpy.context.object
trunk.modifiers.new("body", "COLLISION")

corners = [row * GRID_SIZE + column for row in range(GRID_SIZE - 1) for column in range(GRID_SIZE - 1)]
mesh = bpy.data.meshes.new("cape")
positions = [compute_vertex(row, column) for row in range(GRID_SIZE) for column in range(GRID_SIZE)]
mesh.from_pydata(
    positions, [], [(corner, corner + 1, corner + GRID_SIZE + 1, corner + GRID_SIZE) for corner in corners]
)
cape = bpy.data.objects.new("cape", mesh)
bpy.context.scene.collection.objects.link(cape)
cape.vertex_groups.new(name="pins").add(list(range(GRID_SIZE)), 1.0, "REPLACE")
for obj in (trunk, cape):
    for frame, y in ((1, 0.0), (FRAME_COUNT + 1, -1.4)):
        obj.location.y = y
        obj.keyframe_insert("location", frame=frame)

baseline_seconds = time_playback()
cape.modifiers.new("cloth", "CLOTH").settings.vertex_group_mass = "pins"
print("seconds", time_playback() - baseline_seconds)
