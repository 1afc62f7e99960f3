"""Greedy matching (Luke et al., section 3.1): the closest pair that is left is joined first.

Two that are each other's nearest are always joined, so following nearest neighbours until they
meet finds the same pairs without sorting them all.
"""

import numpy as np

from ....coordinator.compiling import kernel
from ...field.grid import Grid, fill, nearest_labelled

_FREE, _JOINED = 0, 1


@kernel
def match(
    positions: np.ndarray, destinations: np.ndarray, starts: np.ndarray, grids: tuple[Grid, Grid]
) -> np.ndarray:
    """Each position's destination, in every group from one of `starts` up to the next.

    Both grids have room for the largest group.
    """
    here, there = grids
    matched = np.empty((len(positions), 2))
    waiting, vacant, chain = np.empty((3, len(positions)), np.int64)
    for group in range(len(starts) - 1):
        first, stop = starts[group], starts[group + 1]
        fill(there, destinations[first:stop])
        for slot in range(fill(here, positions[first:stop])):
            waiting[slot] = vacant[slot] = _FREE
        for slot in range(stop - first):
            chain[0], length = slot, int(waiting[slot] == _FREE)
            while length:
                position = chain[length - 1]
                goal = nearest_labelled(there, vacant, _FREE, here.x[position], here.y[position])[0]
                rival = nearest_labelled(here, waiting, _FREE, there.x[goal], there.y[goal])[0]
                if rival == position:
                    row = first + here.ids[position]
                    matched[row, 0], matched[row, 1] = there.x[goal], there.y[goal]
                    waiting[position] = vacant[goal] = _JOINED
                    length -= 1
                else:
                    chain[length] = rival
                    length += 1
    return matched
