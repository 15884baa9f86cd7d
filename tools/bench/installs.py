"""Installs peers from their package registries into a cache directory."""

from __future__ import annotations

import functools
import os
import shutil
import sys
from pathlib import Path

from harness import REPOSITORY, SkipTopic, run_command

CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "gambol-bench"
PEERS_DIRECTORY = Path(__file__).resolve().with_name("peers")


@functools.cache
def install_python_peer(*requirements: str) -> Path:
    """Installs `requirements` from PyPI into a virtual environment, and returns its interpreter."""
    python = CACHE_DIRECTORY / "python/bin/python"
    if not python.exists():
        run_command([sys.executable, "-m", "venv", CACHE_DIRECTORY / "python"], REPOSITORY)
    run_command([python, "-m", "pip", "install", "--quiet", *requirements], REPOSITORY)
    return python


@functools.cache
def build_cargo_peer(name: str) -> Path:
    """Builds the standalone crate in peers/NAME in release mode, and returns its binary."""
    run_command(["cargo", "build", "--release", "--target-dir", CACHE_DIRECTORY / "cargo"], PEERS_DIRECTORY / name)
    return CACHE_DIRECTORY / "cargo/release" / name


def find_system_peer(program: str, package: str) -> Path:
    """Returns the path of `program`, or skips the topic if its system `package` is not installed."""
    path = shutil.which(program)
    if path is None:
        raise SkipTopic(f"needs {program}, from Debian's {package}")
    return Path(path)
