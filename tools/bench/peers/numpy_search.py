"""The transition search by dense matrix products, in float32: the baseline for gambol's.

Usage: numpy_search.py NPZ_DIRECTORY WINDOW THRESHOLD. It prints the frame count, the pair count and the
CPU time of the search alone, as JSON.
"""

from __future__ import annotations

import itertools
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TILE_SIZE = 512


def sum_diagonals(grid: NDArray[Any], window: int) -> NDArray[Any]:
    """Sums `window` entries along each diagonal (frame products to window products) in about log2(window) passes."""
    if window == 1:
        return grid
    half = window // 2
    halves = sum_diagonals(grid, half)
    sums: NDArray[Any] = halves[:-half, :-half] + halves[half:, half:]
    return sums[:-1, :-1] + grid[window - 1 :, window - 1 :] if window % 2 else sums


def count_minima(clips: list[NDArray[Any]], window: int, threshold: float) -> int:
    """Counts the local distance minima below `threshold`. Each clip has the shape (frames, points, 3), with Y up."""
    points = np.concatenate([clip - clip.mean(axis=(0, 1)) * [1, 0, 1] for clip in clips]).astype(np.float32)
    window_point_count = window * points.shape[1]
    height = np.ascontiguousarray(points[..., 1])
    ground = points[..., 0] + 1j * points[..., 2]
    conjugate = ground.conj()

    def sum_windows(per_frame: NDArray[Any]) -> NDArray[Any]:
        return np.convolve(per_frame, np.ones(window, np.float32), "valid")

    centre = sum_windows(ground.sum(axis=1)) / np.float32(window_point_count**0.5)
    energy = sum_windows((points**2).sum(axis=(1, 2))) - abs(centre) ** 2
    clip_indices = np.repeat(np.arange(len(clips)), [len(clip) for clip in clips])
    energy[clip_indices[: len(energy)] != clip_indices[window - 1 :]] = np.inf

    minimum_count = 0
    for top, left in itertools.combinations_with_replacement(range(0, len(energy), TILE_SIZE), 2):
        # Each tile has a one-cell halo for the local minimum test.
        rows, columns = (slice(max(first - 1, 0), min(first + TILE_SIZE + 1, len(energy))) for first in (top, left))
        row_frames, column_frames = (slice(span.start, span.stop + window - 1) for span in (rows, columns))
        ground_correlation = sum_diagonals(ground[row_frames] @ conjugate[column_frames].T, window)
        ground_correlation = abs(ground_correlation - np.outer(centre[rows], centre[columns].conj()))
        cross = sum_diagonals(height[row_frames] @ height[column_frames].T, window) + ground_correlation
        squared_distances = energy[rows, None] + energy[columns] - 2 * cross
        i, j = np.divmod(
            np.flatnonzero(squared_distances <= threshold**2 * window_point_count), squared_distances.shape[1]
        )
        if len(i):
            padded = np.pad(squared_distances, 1, constant_values=np.inf)
            for di, dj in set(itertools.product(range(3), repeat=2)) - {(1, 1)}:
                is_lower = squared_distances[i, j] < padded[i + di, j + dj]
                i, j = i[is_lower], j[is_lower]
            a, b = i + rows.start, j + columns.start
            minimum_count += int(
                ((a // TILE_SIZE == top // TILE_SIZE) & (b // TILE_SIZE == left // TILE_SIZE) & (b - a >= window)).sum()
            )
    return minimum_count


def main() -> None:
    clips = [np.load(path)["positions"] for path in sorted(Path(sys.argv[1]).glob("*.npz"))]
    start = time.process_time()
    pair_count = count_minima(clips, int(sys.argv[2]), float(sys.argv[3]))
    print(json.dumps({"frames": sum(map(len, clips)), "pairs": pair_count, "seconds": time.process_time() - start}))


if __name__ == "__main__":
    main()
