"""A map laid over the field: where one can stand, and what its walls hide.

`walking.py` finds the ways around them. Where a function takes None for a terrain, that is an
open field, and numba leaves the walls' code out.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import inlined
from .map_file import walkable_ground

CLEARANCE = 0.05  # of a cell: how wide a corner is passed, and a goal in a wall is set off from it
_HAIR = 1e-6  # of a cell: keeps every way clear of what rounding could put on either side


class Terrain(NamedTuple):
    """Missions share one, so nothing in it changes. A run is a row's unbroken wall, or ground."""

    walls: np.ndarray  # (rows, columns), the bottom row first
    cell_width: float
    cell_height: float
    nearest_open: np.ndarray  # (2, rows, columns): the row and column of the nearest walkable cell
    run_start: np.ndarray  # (rows, columns): the first column of the cell's run, ...
    run_stop: np.ndarray  # ... and the one after its last
    corners: np.ndarray  # (corners, 2): the points just off walls' outer corners, cell by cell
    corners_before: np.ndarray  # how many of them lie in earlier cells, by row * columns + column
    rectangles: np.ndarray  # the walls, as rows of (left, bottom, right, top)


def terrain_of(walls: np.ndarray, width: float, height: float) -> Terrain:
    return _surveyed(walls.tobytes(), walls.shape, width, height)


@inlined
def is_open(terrain: Any, x: float, y: float) -> bool:
    """Whether one can walk here: the point is neither in a wall nor in a closed pocket."""
    if terrain is None:
        return True
    row, column = cell_at(terrain, x, y)
    nearest = terrain.nearest_open
    return nearest[0, row, column] == row and nearest[1, row, column] == column


@inlined
def is_clear(terrain: Any, x: float, y: float, to_x: float, to_y: float) -> bool:
    """Whether a straight line touches no wall. It is followed from cell to cell."""
    if terrain is None:
        return True
    (row, column), (last_row, last_column) = cell_at(terrain, x, y), cell_at(terrain, to_x, to_y)
    right, up = 1 if to_x > x else -1, 1 if to_y > y else -1
    while not terrain.walls[row, column]:
        if row == last_row and column == last_column:
            return True
        # How far along the line it leaves this column, and this row.
        sideways = ((column + (right > 0)) * terrain.cell_width - x) / (to_x - x)
        upward = ((row + (up > 0)) * terrain.cell_height - y) / (to_y - y)
        if row == last_row or (column != last_column and sideways < upward - 1e-9):
            column += right
        elif column == last_column or upward < sideways - 1e-9:
            row += up
        elif terrain.walls[row + up, column] or terrain.walls[row, column + right]:
            return False
        else:
            row, column = row + up, column + right
    return False


@inlined
def open_place(terrain: Terrain, x: float, y: float) -> tuple[float, float]:
    """The point itself if it is open, or else the closest point of the nearest open cell."""
    row, column = cell_at(terrain, x, y)
    inset = _HAIR if is_open(terrain, x, y) else CLEARANCE
    row, column = terrain.nearest_open[0, row, column], terrain.nearest_open[1, row, column]
    width, height = terrain.cell_width, terrain.cell_height
    return (
        min(max(x, (column + inset) * width), (column + 1 - inset) * width),
        min(max(y, (row + inset) * height), (row + 1 - inset) * height),
    )


@inlined
def cell_at(terrain: Terrain, x: float, y: float) -> tuple[int, int]:
    """The row and column of a point on the field."""
    rows, columns = terrain.walls.shape
    row, column = int(y / terrain.cell_height), int(x / terrain.cell_width)
    return min(row, rows - 1), min(column, columns - 1)


@functools.lru_cache(4)
def _surveyed(cells: bytes, shape: tuple[int, int], width: float, height: float) -> Terrain:
    from scipy import ndimage

    walls = np.frombuffer(cells, np.bool_).reshape(shape).copy()
    cell, blocked = (width / shape[1], height / shape[0]), ~walkable_ground(walls)
    nearest_open: Any = ndimage.distance_transform_edt(
        blocked, cell[::-1], return_distances=False, return_indices=True
    )
    run_start, run_stop = _run_starts(walls), shape[1] - _run_starts(walls[:, ::-1])[:, ::-1]
    corners = _corners(blocked)
    corner_cells = corners[:, 1].astype(int) * shape[1] + corners[:, 0].astype(int)
    order = np.argsort(corner_cells, kind="stable")
    corners_before = np.searchsorted(corner_cells[order], np.arange(walls.size + 1))
    rectangles = _rectangles(walls, run_start, run_stop) * np.tile(cell, 2)
    rectangles.flags.writeable = False  # scenes hand it out without a copy
    return Terrain(
        walls,
        *cell,
        nearest_open,
        run_start,
        np.ascontiguousarray(run_stop),
        np.ascontiguousarray(corners[order] * cell),
        corners_before.astype(np.int32),
        rectangles,
    )


def _run_starts(walls: np.ndarray) -> np.ndarray:
    begins = np.diff(walls, axis=1, prepend=walls[:, :1])
    return np.maximum.accumulate(begins * np.arange(walls.shape[1], dtype=np.int16), axis=1)


def _corners(walls: np.ndarray) -> np.ndarray:
    """In cells. An outer corner is a vertex that touches just one wall cell."""
    touching = walls[:-1, :-1] * 1 + walls[:-1, 1:] + walls[1:, :-1] + walls[1:, 1:]
    rows, columns = np.nonzero(touching == 1)
    wall_is_right = walls[rows, columns + 1] | walls[rows + 1, columns + 1]
    wall_is_above = walls[rows + 1, columns] | walls[rows + 1, columns + 1]
    away = np.where(np.column_stack([wall_is_right, wall_is_above]), -CLEARANCE, CLEARANCE)
    return np.column_stack([columns, rows]) + 1 + away


def _rectangles(walls: np.ndarray, run_start: np.ndarray, run_stop: np.ndarray) -> np.ndarray:
    """In cells. Equal runs of wall that lie on one another make one rectangle."""
    stops = np.where(walls & (run_start == np.arange(walls.shape[1])), run_stop, 0).T
    changes = np.diff(stops, axis=1, prepend=0, append=0) != 0
    lefts, bottoms = np.nonzero((stops > 0) & changes[:, :-1])
    tops = np.nonzero((stops > 0) & changes[:, 1:])[1] + 1
    return np.column_stack([lefts, bottoms, stops[lefts, bottoms], tops])
