"""Compares particles with NumPy, a cape with Blender's cloth, and a flock with one a tenth of its size."""

from __future__ import annotations

from harness import SINGLE_THREAD_ENV, Bench
from installs import PEERS_DIRECTORY, find_system_peer, install_python_peer
from machine import time_memory_traffic
from report import Measurement, Row

PARTICLE_SCENE = """
solver = { settle = 0 }
particles = [{ shape = "sphere", radius = 2, at = { offset = [0, 6, 0] }, burst = 1000000, lifetime = inf }]
forces = [
  { kind = "gravity" },
  { kind = "wind", velocity = [2, 0, 0], drag = 0.5 },
  { kind = "attractor", at = { offset = [0, 6, 0] }, strength = 40 },
  { kind = "vortex", strength = 3 },
]
"""

# The same step, on 32-bit floats with a row for each axis, which is NumPy's fastest layout.
NUMPY_SCRIPT = """
import statistics, timeit
import numpy as np

def make_column(*values):
    return np.array(values, np.float32)[:, None]

rng = np.random.default_rng(0)
x, v = (rng.uniform(-1, 1, (3, 1000000)).astype(np.float32) for _ in range(2))
x += make_column(0, 6, 0)
age, inverse_mass, h = np.zeros_like(x[0]), np.ones_like(x[0]), np.float32(1 / 120)

def step():
    a = (make_column(2, 0, 0) - v) * (0.5 * inverse_mass)
    a[1] -= 9.81
    inward = make_column(0, 6, 0) - x
    squared = np.einsum("ij,ij->j", inward, inward) + 1
    a += inward * (40 / (squared * np.sqrt(squared)))
    vortex_factor = 6 / (x[0] * x[0] + x[2] * x[2] + 1)
    a[0] += x[2] * vortex_factor
    a[2] -= x[0] * vortex_factor
    v[:] += a * h
    x[:] += v * h
    age[:] += h
    below = np.flatnonzero(x[1] < 0)
    x[1, below] = 0
    v[1, below] *= -0.4

print(statistics.median(timeit.repeat(step, number=1, repeat=11)))
"""

# The emitter's volume is proportional to the particle count, which keeps the neighbour count constant.
FLOCK_SCENE = """
solver = {{ settle = 0, particle_steps = 30 }}
particles = [{{ shape = "sphere", radius = {radius}, at = {{ offset = [0, 30, 0] }}, burst = {count}, lifetime = inf }}]
forces = [{{ kind = "flock" }}]
"""


def time_simulated_second(bench: Bench, scene: str, seconds: float, env: dict[str, str] | None = None) -> float:
    """Returns the run time per simulated second, from the difference of a long and a short clip to exclude setup."""
    (bench.scratch_directory / "scene.toml").write_text(scene)
    for name, length in (("short.bvh", 0.2), ("long.bvh", 0.2 + seconds)):
        bench.run_command([bench.gambol, "gait", "--speed", 1.4, "--seconds", length, "-o", name])
    commands = [[bench.gambol, "simulate", name, "--scene", "scene.toml"] for name in ("short.bvh", "long.bvh")]
    short, long = bench.time_commands(*commands, env=env)
    return (long.seconds - short.seconds) / seconds


def benchmark_particles(bench: Bench) -> None:
    peer_measurement = Measurement(float(bench.run_command([install_python_peer("numpy"), "-c", NUMPY_SCRIPT])))
    # A step reads eight floats per particle, and writes seven.
    traffic = time_memory_traffic(bench, 15 * 4 * 1e6)
    for threads, env, target, limit in (("all threads", None, 10, None), ("one thread", SINGLE_THREAD_ENV, 2, traffic)):
        measurement = Measurement(time_simulated_second(bench, PARTICLE_SCENE, 1, env) / 120)
        bench.add_row(
            Row(f"A step of a million particles, {threads}", measurement, "NumPy", peer_measurement, target, limit)
        )


def benchmark_flock(bench: Bench) -> None:
    scenes = [FLOCK_SCENE.format(count=count, radius=0.2 * count ** (1 / 3)) for count in (5000, 50000)]
    small, large = (time_simulated_second(bench, scene, 1, SINGLE_THREAD_ENV) / 30 for scene in scenes)
    job = "A step of a flock of 50,000, one thread"
    bench.add_row(Row(job, Measurement(large), "13 steps of a flock of 5,000", Measurement(13 * small), 1))


def benchmark_cape(bench: Bench) -> None:
    script = PEERS_DIRECTORY / "blender_cape.py"
    command = [find_system_peer("blender", "blender"), "--background", "--python-exit-code", 1, "--python", script]
    stdout = bench.run_command(command, {"PATH": "/usr/bin:/bin"})
    peer_measurement = Measurement(float(stdout.split("seconds ")[1].split()[0]))
    measurement = Measurement(
        time_simulated_second(bench, bench.run_command([bench.gambol, "simulate", "--preset", "cape", "--print"]), 20)
        / 30
    )
    bench.add_row(Row("A frame of a 32 × 32 cape at 30 fps", measurement, "Blender's cloth", peer_measurement, 20))


def run(bench: Bench) -> None:
    benchmark_particles(bench)
    benchmark_flock(bench)
    benchmark_cape(bench)
