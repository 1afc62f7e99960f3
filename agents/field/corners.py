"""Which corners of the walls can be seen from a point.

Light spreads from the point up and down the map, a row at a time, in beams that walls narrow and
split. The work grows with what is in sight, and not with the map. Lengths here are in cells.
"""

from typing import Any

import numpy as np

from ...coordinator.compiling import inlined
from .terrain import Terrain, cell_at

_GRAZING = 1e-9  # a line whose slope is this close to a beam's edge touches the wall


def room_for_beams(terrain: Terrain) -> np.ndarray:
    """Rows of a beam's next row, and its left and right slope. At most one waits for each run."""
    runs = np.count_nonzero(terrain.run_stop == np.arange(terrain.walls.shape[1]) + 1)
    return np.empty((runs + 1, 3))


@inlined
def corners_in_sight(
    terrain: Terrain, x: float, y: float, beams: np.ndarray, found: np.ndarray
) -> int:
    """Write their numbers into `found`, and return how many there are."""
    row, column = cell_at(terrain, x, y)
    if terrain.walls[row, column]:
        return 0
    start, stop = terrain.run_start[row, column], terrain.run_stop[row, column]
    count = 0
    for corner in _corners_between(terrain, row, start, stop):
        found[count] = corner
        count += 1
    x, y = x / terrain.cell_width, y / terrain.cell_height
    for upward in (1, -1):
        depth = max(abs(row + (upward > 0) - y), 1e-12)
        _put(beams, 0, row + upward, (start - x) / depth, (stop - x) / depth)
        count = _spread(terrain, x, y, upward, beams, found, count)
    return count


@inlined
def _spread(
    terrain: Any, x: float, y: float, upward: int, beams: Any, found: np.ndarray, count: int
) -> int:
    """Follow the first beam and all its parts. A slope is sideways distance by depth."""
    rows, columns = terrain.walls.shape
    waiting = 1
    while waiting:
        waiting -= 1
        row, left, right = int(beams[waiting, 0]), beams[waiting, 1], beams[waiting, 2]
        if not 0 <= row < rows:
            continue
        near = max(abs(row + (upward < 0) - y), 1e-12)  # the depths of the row's two edges
        far = near + 1
        column = max(int(x + left * near), 0)
        while column < min(x + right * near, columns):
            start, stop = terrain.run_start[row, column], terrain.run_stop[row, column]
            if not terrain.walls[row, column]:
                # The part of the beam that enters this run of ground, ...
                low, high = max(left, (start - x) / near), min(right, (stop - x) / near)
                first = int(max(x + min(low * near, low * far), start))
                last = int(min(x + max(high * near, high * far), stop - 1))
                for corner in _corners_between(terrain, row, first, last + 1):
                    sideways = terrain.corners[corner, 0] / terrain.cell_width - x
                    depth = abs(terrain.corners[corner, 1] / terrain.cell_height - y)
                    if (low + _GRAZING) * depth < sideways < (high - _GRAZING) * depth:
                        found[count] = corner
                        count += 1
                # ... and the part of that which leaves it for the next row.
                low, high = max(low, (start - x) / far), min(high, (stop - x) / far)
                if high - low > _GRAZING:
                    _put(beams, waiting, row + upward, low, high)
                    waiting += 1
            column = stop
    return count


@inlined
def _put(beams: np.ndarray, at: int, row: int, left: float, right: float) -> None:
    beams[at, 0], beams[at, 1], beams[at, 2] = row, left, right


@inlined
def _corners_between(terrain: Terrain, row: int, start: int, stop: int) -> range:
    cell, before = row * terrain.walls.shape[1], terrain.corners_before
    return range(before[cell + start], before[cell + stop])
