#!/usr/bin/env python3
"""Drives the viewer's real window on a private X server, and checks its pixels and its state.

Requires Debian's xvfb, xdotool, mesa-vulkan-drivers, libvulkan1, libxkbcommon-x11-0, libxcursor1 and libxi6.
The state is read from the window's title. Every step polls for a condition; there are no fixed delays.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import struct
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).resolve().parents[1] / "data"
WIDTH, HEIGHT = 900, 560
# The viewport's left, top, right and bottom in pixels, excluding the panels and the caption; the timeline's Y.
VIEWPORT_BOUNDS = (260, 50, 670, 440)
TIMELINE_Y = 520
TIMEOUT_SECONDS = 45.0

Pixel = tuple[int, int, int]


def is_orange(pixel: Pixel) -> bool:
    return pixel[0] > 180 and pixel[0] - pixel[2] > 120 and pixel[1] > 90


def is_blue(pixel: Pixel) -> bool:
    return pixel[2] - pixel[0] > 100


def is_error(pixel: Pixel) -> bool:
    return pixel[0] > 150 and pixel[1] < 60


def is_goal(pixel: Pixel) -> bool:
    return pixel[0] - pixel[1] > 35 and pixel[2] - pixel[1] > 20


@dataclass
class Desktop:
    gambol: Path
    directory: Path
    env: dict[str, str]
    window_id: str = ""

    def run_xdotool(self, *args: object) -> str:
        command = ["xdotool", *map(str, args)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=False).stdout.strip()

    def get_title(self) -> str:
        return self.run_xdotool("getwindowname", self.window_id) if self.window_id else ""

    def wait_until(self, description: str, predicate: Callable[[], object]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not predicate():
            if time.monotonic() > deadline:
                raise SystemExit(f"FAILED: {description} (the title is {self.get_title()!r})")
            time.sleep(0.05)

    def expect(self, description: str, predicate: Callable[[], object]) -> None:
        self.wait_until(description, predicate)
        print(f"ok: {description}", flush=True)

    def press_key(self, key: str, expected_title: str) -> None:
        self.run_xdotool("key", key)
        self.expect(f"{key} gives {expected_title!r}", lambda: expected_title in self.get_title())

    def get_frame(self) -> int:
        """Returns the frame at which the clip is paused, or -1."""
        match = re.search(r"frame (\d+)", self.get_title())
        return int(match[1]) if match else -1

    def capture_viewport(self) -> list[Pixel]:
        """Returns every third pixel of the viewport, from the X server's frame buffer (an XWD file)."""
        dump = (self.directory / "Xvfb_screen0").read_bytes()
        header = struct.unpack_from(">25I", dump)
        start, stride = header[0] + 12 * header[19], header[12]
        left, top, right, bottom = VIEWPORT_BOUNDS
        offsets = (start + y * stride + 4 * x for y in range(top, bottom, 3) for x in range(left, right, 3))
        return [(dump[offset + 2], dump[offset + 1], dump[offset]) for offset in offsets]

    def is_colour_visible(self, matches_colour: Callable[[Pixel], bool]) -> bool:
        return sum(map(matches_colour, self.capture_viewport())) > 15

    def wait_for_change(self, description: str, before: list[Pixel]) -> None:
        self.expect(description, lambda: sum(a != b for a, b in zip(before, self.capture_viewport())) > 300)

    def open_viewer(self, *args: object) -> AbstractContextManager[None]:
        return self.open_window("view", *args, "--size", f"{WIDTH}x{HEIGHT}")

    @contextmanager
    def open_window(self, *args: object, terminal_fd: int | None = None) -> Iterator[None]:
        command = [str(arg) for arg in (self.gambol, *args)]
        with subprocess.Popen(
            command, cwd=self.directory, env=self.env, stdin=terminal_fd, stdout=terminal_fd
        ) as viewer:
            try:
                self.expect("the window opens", lambda: self.run_xdotool("search", "--name", " - gambol$"))
                self.window_id = self.run_xdotool("search", "--name", " - gambol$")
                self.run_xdotool("windowfocus", "--sync", self.window_id)
                self.expect(
                    "a figure is drawn", lambda: self.is_colour_visible(is_orange) and self.is_colour_visible(is_blue)
                )
                yield
                self.run_xdotool("key", "ctrl+q")
                self.expect("the viewer exits with code 0", lambda: viewer.poll() == 0)
            finally:
                viewer.kill()


@contextmanager
def start_desktop(gambol: Path, directory: Path) -> Iterator[Desktop]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-fbdir", str(directory)]
    with subprocess.Popen([*command, "-screen", "0", f"{WIDTH}x{HEIGHT}x24"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            display = f":{int(server.stdout.readline())}"
            yield Desktop(gambol, directory, get_headless_env() | {"DISPLAY": display, "WINIT_X11_SCALE_FACTOR": "1"})
        finally:
            server.terminate()


def get_headless_env() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}


def read_frame_rows(bvh: Path) -> list[list[float]]:
    rows = bvh.read_text().split("Frame Time:")[1].splitlines()[1:]
    return [[float(value) for value in row.split()] for row in rows if row.strip()]


def check_clip(desktop: Desktop) -> None:
    clip = Path(shutil.copy(DATA / "walk.bvh", desktop.directory))
    last_frame = len(read_frame_rows(clip)) - 1
    with desktop.open_viewer(clip, "--at", "10f"):
        desktop.expect("playback starts at frame 10", lambda: desktop.get_frame() == 10)
        desktop.press_key("Right", "(frame 11)")
        paused = desktop.capture_viewport()
        desktop.press_key("space", "(playing)")
        desktop.wait_for_change("playing moves the figure", paused)
        desktop.press_key("space", "(frame ")
        desktop.press_key("End", f"(frame {last_frame})")

        at_end = desktop.capture_viewport()
        desktop.run_xdotool("mousemove", 400, TIMELINE_Y, "mousedown", 1)
        desktop.expect("pressing on the timeline seeks", lambda: 0.1 < desktop.get_frame() / last_frame < 0.2)
        desktop.run_xdotool("mousemove", 560, TIMELINE_Y)
        desktop.expect("dragging along it scrubs", lambda: 0.6 < desktop.get_frame() / last_frame < 0.7)
        desktop.run_xdotool("mouseup", 1)
        desktop.wait_for_change("scrubbing moves the figure", at_end)
        desktop.press_key("c", "(cleaned, ")

        clip.write_text("not motion")
        desktop.expect("a corrupt file shows an error", lambda: desktop.is_colour_visible(is_error))
        shutil.copy(DATA / "run.bvh", clip)
        desktop.expect("repairing the file clears the error", lambda: not desktop.is_colour_visible(is_error))
        desktop.press_key("End", f"frame {len(read_frame_rows(clip)) - 1})")


def check_graph(desktop: Desktop) -> None:
    build_command = [str(desktop.gambol), "graph", "build", str(DATA), "-o", "all.gambol"]
    subprocess.run(build_command, cwd=desktop.directory, capture_output=True, check=True)
    with desktop.open_viewer("all.gambol", "--view", "back"):
        desktop.expect("a random walk starts", lambda: "(random walk)" in desktop.get_title())
        desktop.wait_for_change("walking moves the figure", desktop.capture_viewport())

        def measure_root_displacement() -> tuple[float, float]:
            """Saves the walk, and returns the root's X and Z displacement over its last second, in centimetres."""
            saved_path = desktop.directory / "played.bvh"
            desktop.run_xdotool("key", "ctrl+s")
            desktop.wait_until("the walk is saved", saved_path.exists)
            rows = read_frame_rows(saved_path)[-30:]
            saved_path.unlink()
            return rows[-1][0] - rows[0][0], rows[-1][2] - rows[0][2]

        def check_steering(key: str, axis: int) -> None:
            def is_moving_along_axis() -> bool:
                displacement = measure_root_displacement()
                return displacement[axis] > 80 and abs(displacement[1 - axis]) < 40

            desktop.run_xdotool("keydown", key)
            desktop.expect("a held key takes control", lambda: "(steered)" in desktop.get_title())
            desktop.expect(f"{key} steers, as the saved walk shows", is_moving_along_axis)
            desktop.run_xdotool("keyup", key)

        # A walk starts facing +Z, and from behind it, +X is to the picture's left and +Z is up.
        check_steering("a", 0)
        check_steering("w", 1)
        desktop.expect("releasing the key stops the character", lambda: max(map(abs, measure_root_displacement())) < 10)

        desktop.run_xdotool("mousemove", 560, 290, "click", 1)
        desktop.expect(
            "a click sets a goal", lambda: "(going there)" in desktop.get_title() and desktop.is_colour_visible(is_goal)
        )
        desktop.expect("the character reaches the goal", lambda: "(steered)" in desktop.get_title())
        desktop.run_xdotool("mousemove", 125, 120, "click", 1)
        desktop.expect("a click on the map previews a transition", lambda: "(preview)" in desktop.get_title())
        desktop.press_key("r", "(random walk)")


def check_demo(desktop: Desktop) -> None:
    demo_command = [str(desktop.gambol), "demo"]
    subprocess.run(
        demo_command, cwd=desktop.directory, env=desktop.env, capture_output=True, check=True, timeout=TIMEOUT_SECONDS
    )
    print("ok: in a script, the demo opens no window")
    with desktop.open_window("demo", terminal_fd=os.openpty()[1]):
        desktop.expect("in a terminal, it shows its graph", lambda: "demo.gambol (random walk)" in desktop.get_title())


def check_without_display(gambol: Path, directory: Path) -> None:
    def run_viewer(*args: object, **env: str) -> subprocess.CompletedProcess[str]:
        command = [str(arg) for arg in (gambol, "view", DATA / "walk.bvh", *args)]
        return subprocess.run(
            command, cwd=directory, env=get_headless_env() | env, capture_output=True, text=True, check=False
        )

    failures = {
        "no display": run_viewer(),
        "cannot open a window": run_viewer(DISPLAY="no-such-display"),
        "no graphics adapter": run_viewer(
            "--screenshot", "none.png", VK_DRIVER_FILES="none", __EGL_VENDOR_LIBRARY_FILENAMES="none"
        ),
    }
    for expected_error, process in failures.items():
        if process.returncode == 0 or expected_error not in process.stderr or "gambol render" not in process.stderr:
            raise SystemExit(f"FAILED: expected an error containing {expected_error!r}, got {process.stderr!r}")
        print(f"ok: {expected_error!r} suggests `gambol render`")
    process = run_viewer("--screenshot", "shot.png", "--size", "640x400")
    if process.returncode or struct.unpack_from(">2I", (directory / "shot.png").read_bytes(), 16) != (640, 400):
        raise SystemExit(f"FAILED: a screenshot with no display: {process.stderr}")
    print("ok: a screenshot needs no display")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gambol", type=Path, help="path of the gambol binary")
    gambol = parser.parse_args().gambol.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        check_without_display(gambol, Path(scratch))
        with start_desktop(gambol, Path(scratch)) as desktop:
            check_clip(desktop)
            check_graph(desktop)
            check_demo(desktop)


if __name__ == "__main__":
    main()
