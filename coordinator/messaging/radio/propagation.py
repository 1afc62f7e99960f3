"""How much of a signal is left on its way: distance, shadowing and walls."""

import functools
import statistics
from typing import Any, NamedTuple

import numpy as np

from ...arithmetic import log2
from ...compiling import inlined, natural, whole
from ...contract import Walls
from ...inputs.medium_inputs import MediumInputs
from ...randomness import absorb, below, stream
from .access.method import Transceiver
from .air import NOISE
from .decibels import ROWS_PER_OCTAVE, decibels_of, octave_row, ratio_of, row_starts, share_of_row

SHADOW = 2**32 + 4  # a purpose of draws that no simulation uses
SHADOW_METRES = 10.0  # a pair's shadowing is drawn anew when one enters another such square
FARTHEST = 1e9  # metres


class Landscape(NamedTuple):
    """Powers are in the channel's unit."""

    by_distance: np.ndarray  # the power at the start of each `octave_row` of a squared distance
    weakest: float
    radius: float  # beyond which no signal can be above that
    strong: float  # about the power from which a radio locks on
    shadows: np.ndarray  # equally likely factors; none without shadowing
    through_wall: float
    walls: np.ndarray = np.zeros((0, 0), np.bool_)
    cell_width: float = 1.0
    cell_height: float = 1.0
    seeds: np.ndarray = np.zeros(0, np.uint64)


def level_of(dbm: float, transceiver: Transceiver) -> float:
    """A power in the channel's unit."""
    return NOISE * float(ratio_of(dbm - transceiver.noise))


def open_landscape(inputs: MediumInputs, transceiver: Transceiver, strong: float) -> Landscape:
    """Without walls, and for no run yet."""
    tx_power = transceiver.tx_power if inputs.tx_power is None else inputs.tx_power
    weakest = transceiver.weakest if inputs.weakest_signal is None else inputs.weakest_signal
    offsets = inputs.shadowing * _normal_quantiles() if inputs.shadowing else np.zeros(0)
    margin = tx_power - inputs.reference_loss + offsets.max(initial=0) - weakest
    radius = min(max(1.001 * float(ratio_of(margin / inputs.path_loss)), 1.0), FARTHEST)
    rows = np.arange(ROWS_PER_OCTAVE * (int(log2(radius * radius)) + 2))
    losses = inputs.path_loss / 2 * decibels_of(row_starts(rows))
    return Landscape(
        by_distance=level_of(tx_power - inputs.reference_loss, transceiver) * ratio_of(-losses),
        weakest=level_of(weakest, transceiver),
        radius=radius,
        strong=strong,
        shadows=ratio_of(offsets),
        through_wall=float(ratio_of(-inputs.wall_loss)),
    )


def landscape_for(land: Landscape, walls: Walls | None, seeds: Any) -> Landscape:
    if walls and land.through_wall < 1:
        land = land._replace(
            walls=np.array(walls.blocked, np.bool_, order="C"),
            cell_width=float(walls.cell_width),
            cell_height=float(walls.cell_height),
        )
    return land._replace(seeds=np.array(seeds, np.uint64))


@functools.cache
def _normal_quantiles() -> np.ndarray:
    """Rounded, so that every platform has the same."""
    normal = statistics.NormalDist()
    return np.array([round(normal.inv_cdf((n + 0.5) / 1024), 4) for n in range(1024)])


@inlined
def in_the_open(land: Landscape, squared_distance: float) -> Any:
    """Read from the table in a straight line, which is right to a hundredth of a decibel."""
    squared = max(squared_distance, 1.0)
    row = natural(octave_row(squared))
    nearer, farther = land.by_distance[row], land.by_distance[row + 1]
    return nearer + (farther - nearer) * share_of_row(squared)


@inlined
def obstructed(land: Landscape, power: Any, places: Any, run: int, one: int, other: int) -> Any:
    """What shadowing and walls make of that. It is the same in both directions."""
    one, other = natural(min(one, other)), natural(max(one, other))
    x, y, to_x, to_y = places[one, 0], places[one, 1], places[other, 0], places[other, 1]
    if len(land.shadows):
        drawn = absorb(stream(land.seeds[run], 0, one, SHADOW), other)
        for coordinate in (x, y, to_x, to_y):
            drawn = absorb(drawn, whole(np.floor(coordinate / SHADOW_METRES)))
        power *= land.shadows[below(drawn, len(land.shadows))]
    if len(land.walls) and power >= land.weakest:
        across, up = land.cell_width, land.cell_height
        for _ in range(_walls_between(land.walls, x / across, y / up, to_x / across, to_y / up)):
            power *= land.through_wall
    return power


@inlined
def _walls_between(walls: np.ndarray, x: float, y: float, to_x: float, to_y: float) -> int:
    """How often a line, measured in cells, enters blocked ones: a thick wall counts once."""
    rows, columns = walls.shape
    column, last_column = _cell(x, columns), _cell(to_x, columns)
    row, last_row = _cell(y, rows), _cell(to_y, rows)
    right, up = 1 if to_x > x else -1, 1 if to_y > y else -1
    inside, entered = walls[row, column], 0
    while row != last_row or column != last_column:
        # How far along the line it leaves this column, and this row.
        sideways = (column + (right > 0) - x) / (to_x - x)
        upward = (row + (up > 0) - y) / (to_y - y)
        if row == last_row or (column != last_column and sideways < upward):
            column += right
        else:
            row += up
        entered += walls[row, column] and not inside
        inside = walls[row, column]
    return entered


@inlined
def _cell(coordinate: float, cells: int) -> int:
    return min(max(whole(coordinate), 0), cells - 1)
