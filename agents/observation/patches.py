"""The field in patches about as large as one look, for remembering where nobody has looked.

A patch's *neglect* is 0 just after a look at all of it, and grows back toward 1.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import inlined
from ..field.geometry import squared
from ..field.map_file import walkable_ground
from .config import ObservationConfig

SIDE_IN_RANGES, FEWEST_ALLOWED, ALLOWED_A_TARGET = 1.2, 100, 4


class Patches(NamedTuple):
    """They are numbered row by row."""

    columns: int
    rows: int
    width: float  # of one
    height: float
    is_open: np.ndarray  # whether one can walk to its centre


def patches_of(config: ObservationConfig) -> Patches:
    """Ask once, at the start: a later sensor range must not change the shape of a memory."""
    most = max(FEWEST_ALLOWED, ALLOWED_A_TARGET * config.targets)
    side = max(
        SIDE_IN_RANGES * config.sensor_range,
        math.sqrt(config.width * config.height / most),
        max(config.width, config.height) / most,
    )
    columns, rows = (max(1, round(length / side)) for length in (config.width, config.height))
    is_open = np.ones((rows, columns), np.bool_)
    if config.map:
        ground = walkable_ground(config.map.content)
        centres = (
            ((np.arange(patches) + 0.5) * cells / patches).astype(int)
            for patches, cells in zip(is_open.shape, ground.shape, strict=True)
        )
        is_open = ground[np.ix_(*centres)]
    return Patches(columns, rows, config.width / columns, config.height / rows, is_open.flatten())


@inlined
def patch_at(patches: Patches, x: Any, y: Any) -> int:
    column, row = _line(x, patches.width, patches.columns), _line(y, patches.height, patches.rows)
    return row * patches.columns + column


@inlined
def centre_of(patches: Patches, patch: int) -> tuple[float, float]:
    row, column = divmod(np.uint32(patch), np.uint32(patches.columns))
    return (column + 0.5) * patches.width, (row + 0.5) * patches.height


@inlined
def regrow(neglect: np.ndarray, patches: Patches, walked: float) -> None:
    """Targets that have walked this far may have come into any patch."""
    kept = np.float32(1 / (1 + 2 * walked / (patches.width + patches.height)))
    for patch in range(len(neglect)):
        neglect[patch] = np.float32(1) - kept * (np.float32(1) - neglect[patch])


@inlined
def look(neglect: np.ndarray, patches: Patches, x: float, y: float, view: float) -> None:
    """Lower each patch's neglect by about the share of it that is in view from here."""
    side = (patches.width + patches.height) / 2
    outer = view + side / 2
    left = _line(x - view, patches.width, patches.columns)
    right = _line(x + view, patches.width, patches.columns)
    bottom = _line(y - view, patches.height, patches.rows)
    for row in range(bottom, _line(y + view, patches.height, patches.rows) + 1):
        for column in range(left, right + 1):
            across, along = (column + 0.5) * patches.width - x, (row + 0.5) * patches.height - y
            in_view = min(max((outer - math.sqrt(squared(across, along))) / side, 0.0), 1.0)
            neglect[row * patches.columns + column] *= np.float32(1 - in_view)


@inlined
def _line(coordinate: Any, side: float, lines: int) -> int:
    return int(min(max(coordinate / side, 0.0), lines - 1.0))
