"""How strongly each node hears each other: distance, shadowing and walls.

Each node has a row of the paths to those at which its signal is not negligible. They are found in
a grid of cells as wide as a signal can carry, so their cost follows the density, not the team.
"""

import functools
import math
import statistics
from typing import Any, NamedTuple

import numpy as np

from ...arithmetic import inlined_exp2, inlined_log2
from ...compiling import Records, in_place_kernel, inlined, natural, one_signature, whole
from ...contract import Walls
from ...errors import InputError
from ...inputs.medium_inputs import MediumInputs
from ...randomness import absorb, below, stream
from .access.method import Transceiver
from .air import NOISE, NONE, PATH, STRONGEST
from .decibels import DB_PER_OCTAVE, ratio_of

MOST_PATHS = 120_000_000
SHADOW = 2**32 + 4  # a purpose of draws that no simulation uses
SHADOW_METRES = 10.0  # a pair's shadowing is drawn anew when one enters another such square
_NO_WALLS = Walls(np.zeros((0, 0), np.bool_), 1.0, 1.0)
_SPOT = np.dtype([(name, "<i8") for name in ("column", "row", "run", "next", "first")])


class Landscape(NamedTuple):
    """Levels are octaves of the channel's unit of power."""

    at_one_metre: float
    exponent: float
    weakest: float
    strong: float  # paths from this level come first in a row, where branches are then predicted
    radius: float  # beyond which no signal can be above that
    shadowing: float
    quantiles: np.ndarray  # of the normal distribution
    wall_loss: float
    walls: np.ndarray
    cell_width: float
    cell_height: float
    seeds: np.ndarray


def level_of(dbm: float, transceiver: Transceiver) -> float:
    """A power in the channel's unit."""
    return NOISE * float(ratio_of(dbm - transceiver.noise))


def landscape_of(
    inputs: MediumInputs, transceiver: Transceiver, walls: Walls | None, seeds: np.ndarray
) -> Landscape:
    tx_power = transceiver.tx_power if inputs.tx_power is None else inputs.tx_power
    weakest = transceiver.weakest if inputs.weakest_signal is None else inputs.weakest_signal
    lock_level = max(transceiver.lock_level, transceiver.noise + transceiver.lock_sinr)
    quantiles = _normal_quantiles() if inputs.shadowing else np.zeros(1)
    at_one_metre, unit = tx_power - inputs.reference_loss, math.log2(NOISE)
    margin = at_one_metre + inputs.shadowing * quantiles[-1] - weakest
    blocked, cell_width, cell_height = walls if walls and inputs.wall_loss else _NO_WALLS
    return Landscape(
        at_one_metre=unit + (at_one_metre - transceiver.noise) / DB_PER_OCTAVE,
        exponent=float(inputs.path_loss),
        weakest=unit + (weakest - transceiver.noise) / DB_PER_OCTAVE,
        strong=unit + (lock_level - transceiver.noise) / DB_PER_OCTAVE,
        radius=1.001 * max(1.0, float(ratio_of(margin / inputs.path_loss))),
        shadowing=inputs.shadowing / DB_PER_OCTAVE,
        quantiles=quantiles,
        wall_loss=inputs.wall_loss / DB_PER_OCTAVE,
        walls=np.array(blocked, np.bool_, order="C"),
        cell_width=float(cell_width),
        cell_height=float(cell_height),
        seeds=np.array(seeds, np.uint64),
    )


@functools.cache
def _normal_quantiles() -> np.ndarray:
    """Rounded, so that every platform has the same."""
    normal = statistics.NormalDist()
    return np.array([round(normal.inv_cdf((n + 0.5) / 1024), 4) for n in range(1024)])


class Survey:
    """Finds the rows of paths. Node n's is `paths[starts[n] : starts[n + 1]]`."""

    def __init__(self, nodes: int) -> None:
        self.paths, self.starts = np.empty(nodes * min(nodes, 64), PATH), np.zeros(nodes + 1, int)
        self._spots = np.empty(nodes, _SPOT)

    def find(self, landscape: Landscape, places: np.ndarray, kept: Records) -> None:
        """`places` is (runs, addresses, 2). The paths `kept` go before the first row."""
        nodes, done = len(self._spots), 0
        if len(kept):
            self._make_room(len(kept))
            self.paths[: len(kept)] = kept
        self.starts[0] = len(kept)
        while (
            done := _survey(landscape, places, self._spots, self.paths, self.starts, done)
        ) < nodes:
            used = int(self.starts[done])
            if used > MOST_PATHS:
                raise InputError(
                    f"More than {MOST_PATHS:,} pairs of radios hear one another. Use fewer "
                    "agents, a wider field or a lower `tx_power`, or raise `weakest_signal`."
                )
            expected = min(1.1 * used * nodes / max(done, 1), 4 * used, MOST_PATHS)
            self._make_room(int(expected) + 2 * nodes)

    def _make_room(self, paths: int) -> None:
        if paths > len(self.paths):
            self.paths.resize(paths, refcheck=False)  # a copy would double the peak of memory


@one_signature
@in_place_kernel
def _survey(
    land: Landscape, places: np.ndarray, spots: Records, paths: Records, starts: np.ndarray, at: int
) -> int:
    """Fill in the rows from node `at` on, and return the first node for which there is no room."""
    addresses = places.shape[1]
    _sort_into_cells(places, spots, land.radius)
    for node in range(at, len(spots)):
        used, strong, spot = starts[node], starts[node], spots[node]
        if len(paths) - used < addresses:
            return node
        run, first_node = spot.run, spot.run * addresses
        for around in range(9 if run != NONE else 0):
            column, row = spot.column + around % 3 - 1, spot.row + around // 3 - 1
            other = spots[_bucket(column, row, run, len(spots))].first
            while other != NONE:
                near = spots[natural(other)]
                if near.column == column and near.row == row and near.run == run and other != node:
                    level = _level(land, places[run], run, node - first_node, other - first_node)
                    if level >= land.weakest:
                        place = natural(strong if level >= land.strong else used)
                        paths[natural(used)] = paths[place]
                        paths[place].listener = other
                        paths[place].power = min(inlined_exp2(level), STRONGEST)
                        used, strong = used + 1, strong + (level >= land.strong)
                other = near.next
        starts[node + 1] = used
    return len(spots)


@inlined
def _sort_into_cells(places: np.ndarray, spots: Records, side: float) -> None:
    """Cells are hashed into as many lists as there are nodes. One without a place is in none."""
    for spot in spots:
        spot.first = NONE
    for node in range(len(spots) - 1, -1, -1):
        spot, (run, address) = spots[node], divmod(node, places.shape[1])
        x, y = places[run, address, 0], places[run, address, 1]
        spot.run = run if abs(x) + abs(y) < 1e15 else NONE
        if spot.run != NONE:
            spot.column, spot.row = np.floor(x / side), np.floor(y / side)
            bucket = spots[_bucket(spot.column, spot.row, run, len(spots))]
            spot.next, bucket.first = bucket.first, node


@inlined
def _bucket(column: int, row: int, run: int, buckets: int) -> Any:
    return natural(below(absorb(column << 40 ^ row << 16, run), buckets))


@inlined
def _level(land: Landscape, places: np.ndarray, run: int, one: int, other: int) -> float:
    """The same in both directions."""
    one, other = natural(min(one, other)), natural(max(one, other))
    x, y, to_x, to_y = places[one, 0], places[one, 1], places[other, 0], places[other, 1]
    squared = (to_x - x) * (to_x - x) + (to_y - y) * (to_y - y)
    if squared > land.radius * land.radius:
        return -np.inf
    level = land.at_one_metre - land.exponent / 2 * inlined_log2(max(squared, 1.0))
    if land.shadowing:
        drawn = absorb(stream(land.seeds[run], 0, one, SHADOW), other)
        for coordinate in (x, y, to_x, to_y):
            drawn = absorb(drawn, whole(np.floor(coordinate / SHADOW_METRES)))
        level += land.shadowing * land.quantiles[below(drawn, len(land.quantiles))]
    if len(land.walls) and level >= land.weakest:
        across, up = land.cell_width, land.cell_height
        level -= land.wall_loss * _walls_between(
            land.walls, x / across, y / up, to_x / across, to_y / up
        )
    return level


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
