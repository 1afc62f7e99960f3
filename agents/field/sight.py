"""What can be seen from a point: all that is within reach and not behind a wall."""

from typing import Any

import numpy as np

from ...coordinator.compiling import inlined, kernel
from .geometry import squared
from .grid import Grid, around, empty_grid, fill, slots
from .terrain import is_clear


@inlined
def sees(x: Any, y: Any, place: Any, reach: float, terrain: Any) -> bool:
    near = squared(x - place[0], y - place[1]) <= reach * reach
    return near and is_clear(terrain, x, y, place[0], place[1])


class Lookout:
    """Answers which of some points can be seen from where."""

    def __init__(self, points: np.ndarray, width: float, height: float, terrain: Any) -> None:
        self._grid, self._terrain = empty_grid(len(points), width, height), terrain
        # A line of sight is followed through the map's cells, so it must end on one.
        _sort_in(self._grid, points.clip(0, (width, height)) if terrain else points)

    def seen_from(self, x: float, y: float, reach: float) -> list[int]:
        """Their rows, in ascending order."""
        return sorted(_seen_from(self._grid, x, y, float(reach), self._terrain).tolist())


@kernel
def _sort_in(grid: Grid, points: np.ndarray) -> None:
    fill(grid, points)


@kernel
def _seen_from(grid: Grid, x: float, y: float, reach: float, terrain: Any) -> np.ndarray:
    seen, count, window = np.empty(len(grid.ids), np.int64), 0, around(grid, x, y, reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(grid, window, row):
            if sees(x, y, (grid.x[slot], grid.y[slot]), reach, terrain):
                seen[count] = grid.ids[slot]
                count += 1
    return seen[:count]
