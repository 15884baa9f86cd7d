#!/usr/bin/env python3
"""Runs the commands in the README's and the manual's `sh` blocks, each page in a fresh copy of data/ and docs/.

A block whose fence says `sh skip` is skipped: it requires a display, or files that are not in the repository.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent


def extract_commands(page: str) -> list[str]:
    blocks = re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    lines = [line for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    return [line for line in lines if line.startswith(("gambol ", "printf "))]


def find_broken_links(path: Path) -> list[str]:
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", path.read_text())
    return [f"broken link to {target}" for target in targets if not (path.parent / target).exists()]


def find_failed_commands(path: Path, gambol: Path) -> list[str]:
    failures = []
    with tempfile.TemporaryDirectory() as scratch:
        for directory in ("data", "docs"):
            shutil.copytree(REPOSITORY / directory, Path(scratch) / directory)
        env = os.environ | {"PATH": f"{gambol.parent}{os.pathsep}{os.environ['PATH']}", "HOME": scratch}
        for command in extract_commands(path.read_text()):
            process = subprocess.run(
                command, shell=True, cwd=scratch, env=env, capture_output=True, text=True, check=False
            )
            # `check` exits with 1 when it finds artifacts.
            if process.returncode not in (0, 1):
                failures.append(f"{command}\n    {process.stderr.strip()}")
    return failures


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit("usage: tools/check_manual.py GAMBOL")
    gambol = Path(sys.argv[1]).resolve()
    pages = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
    errors = [
        f"{page.name}: {error}"
        for page in pages
        for error in find_broken_links(page) + find_failed_commands(page, gambol)
    ]
    print("\n".join(errors) or f"the commands and links of {len(pages)} pages work")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
