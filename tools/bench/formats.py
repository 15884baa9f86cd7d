"""Times the reader of every format, as a whole process, on a clip of about 2 MB as BVH."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from harness import OUTPUT_DIRECTORY, Bench, Command
from installs import build_cargo_peer, find_system_peer
from machine import time_job


def benchmark_conversion(
    bench: Bench, source: Path, extension: str, peer: str = "", peer_command: Command = (), target: float = 2
) -> None:
    args = ["convert", source, "-o", f"{OUTPUT_DIRECTORY}/result.{extension}"]
    job = f"{source.suffix[1:].upper()} to {extension.upper()}, {source.stat().st_size / 1e6:.1f} MB"
    row = time_job(bench, job, args, [source])
    if peer:
        measurement, peer_measurement = bench.time_commands([bench.gambol, *args], peer_command)
        row = replace(row, measurement=measurement, peer=peer, peer_measurement=peer_measurement, target=target)
    bench.add_row(row)


def run(bench: Bench) -> None:
    assimp, clip = find_system_peer("assimp", "assimp-utils"), bench.find_clip_by_size(2e6)
    copies = {extension: bench.scratch_directory / f"clip.{extension}" for extension in ("glb", "npz", "csv")}
    for copy in copies.values():
        bench.run_command([bench.gambol, "convert", clip, "-o", copy])
    benchmark_conversion(
        bench, clip, "bvh", "bvh_anim", [build_cargo_peer("bvh-anim-peer"), "convert", clip, OUTPUT_DIRECTORY], 3
    )
    for source, target in [
        (clip, 8),
        (copies["glb"], 2),
        *((fbx, 2) for fbx in sorted(bench.data_directory.rglob("*.fbx"))[:1]),
    ]:
        benchmark_conversion(
            bench, source, "glb", "assimp", [assimp, "export", source, f"{OUTPUT_DIRECTORY}/peer.glb", "-fglb2"], target
        )
    for source in [*copies.values(), *sorted(bench.data_directory.rglob("*.amc"))[:1]]:
        benchmark_conversion(bench, source, "bvh")
