"""The spatial index: points sorted into cells, row by row, so a query reads a few unbroken spans.

A few points share a single cell, which makes the same code a plain loop over all of them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import inlined
from .geometry import squared

MOST_IN_ONE_CELL, POINTS_A_CELL = 48, 3


class Grid(NamedTuple):
    """A point's place in the sorted arrays is its slot."""

    x: Any  # an array, by slot
    y: Any
    ids: np.ndarray  # each slot's row in the points that were given
    starts: np.ndarray  # each cell's first slot
    columns: int
    rows: int
    cells_a_unit: float


class Window(NamedTuple):
    """The cells that a square touches, both ends included."""

    left: int
    right: int
    bottom: int
    top: int


def empty_grid(points: int, width: float, height: float, usual: int | None = None) -> Grid:
    """Room for `points`, in cells that suit the `usual` number of them."""
    side, usual = max(width, height), usual or points
    if usual > MOST_IN_ONE_CELL:
        side = max(math.sqrt(width * height * POINTS_A_CELL / usual), side / usual)
    columns, rows = math.ceil(width / side), math.ceil(height / side)
    x, y = np.zeros((2, points))
    starts = np.zeros(columns * rows + 2, np.uint32)
    return Grid(x, y, np.zeros(points, np.uint32), starts, columns, rows, 1 / side)


@inlined
def fill(grid: Grid, points: np.ndarray) -> int:
    """Sort in the points, keeping their order in a cell. Return how many there are, NaN aside."""
    starts = grid.starts
    if grid.columns * grid.rows == 1:
        count = np.uint64(0)
        for point in range(len(points)):
            grid.x[count], grid.y[count], grid.ids[count] = (
                points[point, 0],
                points[point, 1],
                point,
            )
            count += np.uint64(not math.isnan(points[point, 0]))
        starts[1] = count
        return np.int64(count)  # pyright: ignore[reportReturnType]
    for cell in range(len(starts)):
        starts[cell] = 0
    for point in range(len(points)):
        if not math.isnan(points[point, 0]):
            starts[cell_of(grid, points[point, 0], points[point, 1]) + 2] += 1
    for cell in range(2, len(starts)):
        starts[cell] += starts[cell - 1]
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        if not math.isnan(x):
            after = cell_of(grid, x, y) + 1
            slot = starts[after]
            grid.x[slot], grid.y[slot], grid.ids[slot] = x, y, point
            starts[after] = slot + 1
    return np.int64(starts[grid.columns * grid.rows])  # pyright: ignore[reportReturnType]


@inlined
def around(grid: Grid, x: float, y: float, radius: float) -> Window:
    """The cells that hold every point within `radius`."""
    if grid.columns * grid.rows == 1:
        return Window(0, 0, 0, 0)
    left, right = _line(grid, x - radius, grid.columns), _line(grid, x + radius, grid.columns)
    return Window(
        left, right, _line(grid, y - radius, grid.rows), _line(grid, y + radius, grid.rows)
    )


@inlined
def slots(grid: Grid, window: Window, row: int) -> Any:
    """The slots of one row of a window. They are unsigned, which lets loops over them vectorize."""
    first = grid.starts[np.uint64(row * grid.columns + window.left)]
    stop = grid.starts[np.uint64(row * grid.columns + window.right + 1)]
    return range(np.uint64(first), np.uint64(stop))


@inlined
def squared_to(grid: Grid, slot: Any, x: Any, y: Any) -> Any:
    """The squared distance from a slot's point."""
    return squared(grid.x[slot] - x, grid.y[slot] - y)


@inlined
def nearest(grid: Grid, x: float, y: float, drift: float) -> tuple[Any, float]:
    """The nearest point's slot, and at least how much farther any other is.

    The points may have moved up to `drift` since they were sorted.
    """
    radius = 1 / grid.cells_a_unit
    while True:
        window = around(grid, x, y, radius + drift)
        closest, best, second = np.uint64(0), np.inf, np.inf
        for row in range(window.bottom, window.top + 1):
            for slot in slots(grid, window, row):
                distance = squared_to(grid, slot, x, y)
                closest = slot if distance < best else closest
                second, best = min(second, max(best, distance)), min(best, distance)
        if _is_whole(grid, window):
            return closest, math.sqrt(second) - math.sqrt(best)
        if best < radius * radius:
            return closest, min(math.sqrt(second), radius) - math.sqrt(best)
        radius *= 2


@inlined
def nearest_labelled(
    grid: Grid, labels: np.ndarray, label: int, x: float, y: float
) -> tuple[Any, float]:
    """The nearest slot that has this label, and its squared distance. The lower id wins a tie."""
    radius = 1 / grid.cells_a_unit
    while True:
        window, closest, best = around(grid, x, y, radius), np.uint64(0), np.inf
        for row in range(window.bottom, window.top + 1):
            for slot in slots(grid, window, row):
                distance = squared_to(grid, slot, x, y)
                distance = distance if labels[slot] == label else np.nan
                if distance == best:
                    closest = slot if grid.ids[slot] < grid.ids[closest] else closest
                closest, best = (slot, distance) if distance < best else (closest, best)
        if best < radius * radius or _is_whole(grid, window):
            return np.int64(closest), best
        radius *= 2


@inlined
def _is_whole(grid: Grid, window: Window) -> bool:
    return (window.right - window.left + 1) * (window.top - window.bottom + 1) == (
        grid.columns * grid.rows
    )


@inlined
def cell_of(grid: Grid, x: float, y: float) -> int:
    if grid.columns * grid.rows == 1:
        return 0
    return _line(grid, y, grid.rows) * grid.columns + _line(grid, x, grid.columns)


@inlined
def _line(grid: Grid, coordinate: float, lines: int) -> int:
    return int(min(max(coordinate * grid.cells_a_unit, 0.0), lines - 1.0))
