"""Who hears whom: each node has a row of the paths on which its signal is not negligible.

They are found in a grid of cells as wide as a signal can carry, so their cost follows the density
of the field, and not the size of the team.
"""

from typing import Any

import numpy as np

from ...compiling import Records, in_place_kernel, inlined, natural, one_signature, whole
from ...errors import InputError
from ...randomness import absorb, below
from .air import PATH, STRONGEST
from .propagation import Landscape, in_the_open, obstructed

MOST_PATHS = 120_000_000
_SPOT = np.dtype([("cell", "<u8"), ("node", "<i8"), ("x", "<f8"), ("y", "<f8")])


class Survey:
    """Node n's row is `paths[starts[n] : starts[n + 1]]`."""

    def __init__(self, nodes: int) -> None:
        self.paths, self.starts = np.empty(nodes * min(nodes, 64), PATH), np.zeros(nodes + 1, int)
        # The nodes, sorted by a hash of their cell, and where each value of that begins.
        self._grid = np.empty(nodes, _SPOT), np.empty(2 * nodes + 2, int)

    def find(self, landscape: Landscape, places: np.ndarray, kept: Records) -> None:
        """`places` is (runs, addresses, 2). The paths `kept` go before the first row."""
        nodes, done = len(self.starts) - 1, 0
        if len(kept):
            self._make_room(len(kept))
            self.paths[: len(kept)] = kept
        self.starts[0] = len(kept)
        while (done := _fill(landscape, places, self._grid, self.paths, self.starts, done)) < nodes:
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
def _fill(
    land: Landscape, places: np.ndarray, grid: Any, paths: Records, starts: np.ndarray, at: int
) -> int:
    """Fill in the rows from node `at` on, and return the first node for which there is no room."""
    addresses, is_open = places.shape[1], not (len(land.shadows) or len(land.walls))
    _sort_into_cells(places, grid, land.radius)
    for node in range(at, len(starts) - 1):
        first, (run, address) = starts[node], divmod(node, addresses)
        if len(paths) - first < addresses:
            return node
        used = strong = first
        for index in range(first, _list_near(land.radius, places, grid, node, paths, first)):
            listener, squared = paths[natural(index)].listener, paths[natural(index)].power
            power = in_the_open(land, np.float64(squared))
            if not is_open:
                other = listener - run * addresses
                power = obstructed(land, power, places[run], run, address, other)
            if power >= land.weakest:
                # Strong paths go first, so that a frame's loops take branches that are predicted.
                place = natural(strong if power >= land.strong else used)
                paths[natural(used)] = paths[place]
                paths[place].listener, paths[place].power = listener, min(power, STRONGEST)
                used, strong = used + 1, strong + (power >= land.strong)
        starts[node + 1] = used
    return len(starts) - 1


@inlined
def _list_near(
    radius: float, places: np.ndarray, grid: Any, node: int, paths: Records, used: int
) -> int:
    """Append each node within the radius, with its squared distance as `power`."""
    (spots, firsts), (run, address) = grid, divmod(node, places.shape[1])
    x, y = places[run, address, 0], places[run, address, 1]
    for around in range(9 if _is_placed(x, y) else 0):
        cell = _cell_at(x, y, radius, run, around % 3 - 1, around // 3 - 1)
        bucket = natural(below(cell, len(firsts) - 2))
        for spot in spots[firsts[bucket] : firsts[bucket + 1]]:
            squared = (spot.x - x) * (spot.x - x) + (spot.y - y) * (spot.y - y)
            paths[natural(used)].listener, paths[natural(used)].power = spot.node, squared
            used += (squared <= radius * radius) & (spot.cell == cell) & (spot.node != node)
    return used


@inlined
def _sort_into_cells(places: np.ndarray, grid: Any, side: float) -> None:
    """A counting sort: the first pass counts two places on, and the second moves that back."""
    spots, firsts = grid
    for bucket in range(len(firsts)):
        firsts[bucket] = 0
    for is_placing in (False, True):
        for node in range(len(spots)):
            run, address = divmod(node, places.shape[1])
            x, y = places[run, address, 0], places[run, address, 1]
            if _is_placed(x, y):
                cell = _cell_at(x, y, side, run, 0, 0)
                counter = natural(below(cell, len(firsts) - 2) + 2 - is_placing)
                if is_placing:
                    spot = spots[firsts[counter]]
                    spot.cell, spot.node, spot.x, spot.y = cell, node, x, y
                firsts[counter] += 1
        for bucket in range(1, 1 if is_placing else len(firsts)):
            firsts[bucket] += firsts[bucket - 1]


@inlined
def _is_placed(x: float, y: float) -> bool:
    return abs(x) + abs(y) < 1e15


@inlined
def _cell_at(x: float, y: float, side: float, run: int, right: int, up: int) -> Any:
    column, row = whole(np.floor(x / side)) + right, whole(np.floor(y / side)) + up
    return absorb(absorb(absorb(0, run), column), row)
