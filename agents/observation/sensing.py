"""Which targets the observers see, and what the base knows of them."""

from typing import Any

import numpy as np

from ...coordinator.compiling import inlined, kernel
from ...coordinator.randomness import absorb, stream
from ..field.geometry import SENSING, Field
from ..field.grid import Grid, around, fill, nearest, slots, squared_to
from ..field.sight import sees

NOBODY = -1


@inlined
def watch(
    positions: np.ndarray, watchers: np.ndarray, field: Field, grid: Grid, terrain: Any
) -> int:
    """Count the observed targets. Most are still seen by whoever saw them a step ago."""
    observers, targets = positions[: field.observers], positions[field.observers :]
    fill(grid, observers)
    observed, reach = 0, field.sensor_range
    for target in range(len(targets)):
        place, watcher = (targets[target, 0], targets[target, 1]), watchers[target]
        if watcher == NOBODY or not sees(
            observers[watcher, 0], observers[watcher, 1], place, reach, terrain
        ):
            watcher = watchers[target] = _find_watcher(grid, place, reach, terrain)
        observed += watcher != NOBODY
    return observed


@kernel
def hide_unseen(
    positions: np.ndarray, field: Field, view_range: float, grid: Grid, terrain: Any
) -> None:
    """In every run, turn to NaN the targets that no observer has in view."""
    for run in range(len(positions)):
        fill(grid, positions[run, : field.observers])
        for body in range(field.observers, positions.shape[1]):
            place = positions[run, body, 0], positions[run, body, 1]
            if _find_watcher(grid, place, view_range, terrain) == NOBODY:
                positions[run, body, 0] = positions[run, body, 1] = np.nan


@kernel
def add_noise(
    positions: np.ndarray, field: Field, deviation: float, seeds: np.ndarray, step: int
) -> None:
    """In every run, misplace the targets, but not off the field."""
    for run in range(len(positions)):
        for target in range(field.targets):
            draws, body = stream(seeds[run], step, target, SENSING), field.observers + target
            for axis, side in enumerate((field.width, field.height)):
                at = positions[run, body, axis]
                if not np.isnan(at):
                    positions[run, body, axis] = misplaced(at, deviation, side, absorb(draws, axis))


@kernel
def nearest_observers(positions: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """By run and target: the nearest observer, or NOBODY for NaN, and its squared distance."""
    runs, observers = len(positions), len(grid.ids)
    owners = np.empty((runs, positions.shape[1] - observers), np.int64)
    distances = np.empty(owners.shape)
    for run in range(runs):
        fill(grid, positions[run, :observers])
        for target in range(owners.shape[1]):
            x, y = positions[run, observers + target, 0], positions[run, observers + target, 1]
            owners[run, target], distances[run, target] = NOBODY, 0.0
            if not np.isnan(x):
                slot = nearest(grid, x, y, 0.0)[0]
                owners[run, target] = grid.ids[slot]
                distances[run, target] = squared_to(grid, slot, x, y)
    return owners, distances


@inlined
def _find_watcher(grid: Grid, place: Any, reach: float, terrain: Any) -> Any:
    if np.isnan(place[0]):  # a target that is not on the field
        return NOBODY
    window = around(grid, place[0], place[1], reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(grid, window, row):
            if sees(grid.x[slot], grid.y[slot], place, reach, terrain):
                return np.int64(grid.ids[slot])
    return NOBODY


@inlined
def misplaced(at: float, deviation: float, side: float, drawn: Any) -> float:
    return min(max(at + deviation * _bell(drawn), 0.0), side)


@inlined
def _bell(drawn: Any) -> Any:
    """Mean 0 and deviation 1, as a sum of four uniform parts: logarithms differ by processor."""
    total = 0
    for part in range(4):
        total += np.int64((drawn >> np.uint64(16 * part)) & np.uint64(0xFFFF))
    return (total / 0xFFFF - 2) * 1.7320508075688772
