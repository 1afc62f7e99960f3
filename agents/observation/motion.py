"""One step of the world: everyone moves, and then the observed targets are counted.

A part of a harder world that is not in use is passed as None, so numba leaves its code out.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import in_place_kernel, inlined, kernel
from ...coordinator.randomness import absorb, fraction, stream
from ..field.geometry import OBSERVER_START, TARGET_DESTINATION, TARGET_START, Field, pick, squared
from ..field.grid import Grid, around, fill, slots
from ..field.motion import move_straight, scatter_bodies
from ..field.terrain import Terrain, is_clear, open_place
from ..field.walking import Search, Ways, walk
from .sensing import watch
from .track_fit import Script

TARGET_PATIENCE = 100  # steps after which a target gives its destination up


class Bodies(NamedTuple):
    """Every array has a leading run axis."""

    positions: np.ndarray  # (observers + targets, 2)
    destinations: np.ndarray
    turns_at: np.ndarray  # by target: the step in which it chooses its next destination
    watchers: np.ndarray  # by target: an observer that sees it, or NOBODY


class History(NamedTuple):
    observed: np.ndarray  # (steps, runs)
    tracks: np.ndarray  # the first run's latest positions, in a ring indexed by step


class Setting(NamedTuple):
    field: Field
    seeds: np.ndarray
    grid: Grid  # room for the observers


@kernel
def scatter(positions: np.ndarray, field: Field, seeds: np.ndarray, terrain: Any) -> None:
    """Place everyone uniformly on open ground."""
    for run in range(len(seeds)):
        observers, targets = positions[run, : field.observers], positions[run, field.observers :]
        scatter_bodies(observers, field.width, field.height, seeds[run], OBSERVER_START, terrain)
        scatter_bodies(targets, field.width, field.height, seeds[run], TARGET_START, terrain)


@kernel
def place_targets(positions: np.ndarray, field: Field, script: Script) -> None:
    """Where their tracks have them at the start."""
    for run in range(len(positions)):
        _follow(positions[run, field.observers :], script, 0)


@kernel
def obey(
    commands: np.ndarray, unit: tuple[float, float], destinations: np.ndarray, obeyed: np.ndarray
) -> None:
    """Take each destination, unless its observer has already had a newer one."""
    for row in range(len(commands)):
        command = commands[row]
        if command.sent >= obeyed[command.run, command.dst]:
            obeyed[command.run, command.dst] = command.sent
            destinations[command.run, command.dst, 0] = command.x * unit[0]
            destinations[command.run, command.dst, 1] = command.y * unit[1]


@in_place_kernel
def run_steps(
    bodies: Bodies,
    history: History,
    steps: tuple[int, int],
    setting: Setting,
    terrain: Terrain | None,
    search: Any,
    ways: Any,
    script: Script | None,
    evade_range: float | None,
) -> None:
    """Advance every run from `steps[0]` up to `steps[1]`."""
    field = setting.field
    for run in range(len(setting.seeds)):
        positions, destinations = bodies.positions[run], bodies.destinations[run]
        observers, targets = positions[: field.observers], positions[field.observers :]
        aims, turns_at, watchers = (
            destinations[field.observers :],
            bodies.turns_at[run],
            bodies.watchers[run],
        )
        for step in range(steps[0], steps[1]):
            if script is None:
                _turn(targets, aims, turns_at, field, setting.seeds[run], step)
            if evade_range is not None:
                _evade(positions, aims, setting, evade_range, terrain)
            if terrain is None:
                move_straight(observers, destinations[: field.observers], field.observer_speed)
                if script is None:
                    move_straight(targets, aims, field.target_speed)
            else:
                walkers = len(positions) if script is None else field.observers
                _walk(bodies, run, walkers, field, terrain, search, ways)
            if script is not None:
                _follow(targets, script, step + 1)
            history.observed[step, run] = watch(positions, watchers, field, setting.grid, terrain)
            if run == 0:
                _copy(positions, history.tracks[(step + 1) % len(history.tracks)])


@inlined
def _turn(
    targets: np.ndarray, aims: np.ndarray, turns_at: np.ndarray, field: Field, seed: Any, step: int
) -> None:
    """Give a new destination to each target that has arrived, or has lost patience."""
    for target in range(len(targets)):
        x, y = targets[target, 0], targets[target, 1]
        if step >= turns_at[target] or (x == aims[target, 0] and y == aims[target, 1]):
            draws = stream(seed, step, target, TARGET_DESTINATION)
            aims[target, 0] = pick(x, field.width / 4, field.width, fraction(absorb(draws, 0)))
            aims[target, 1] = pick(y, field.height / 4, field.height, fraction(absorb(draws, 1)))
            turns_at[target] = step + TARGET_PATIENCE


@inlined
def _evade(
    positions: np.ndarray, aims: np.ndarray, setting: Setting, reach: float, terrain: Any
) -> None:
    """Aim each target one step away from the observers that it sees; the nearer count more."""
    field, grid = setting.field, setting.grid
    fill(grid, positions[: field.observers])
    for target in range(field.targets):
        x, y = positions[field.observers + target, 0], positions[field.observers + target, 1]
        window, across, along = around(grid, x, y, reach), 0.0, 0.0
        for row in range(window.bottom, window.top + 1):
            for slot in slots(grid, window, row):
                from_x, from_y = grid.x[slot], grid.y[slot]
                distance = squared(x - from_x, y - from_y)
                if 1e-12 < distance <= reach * reach and is_clear(terrain, from_x, from_y, x, y):
                    across, along = (
                        across + (x - from_x) / distance,
                        along + (y - from_y) / distance,
                    )
        urge = math.sqrt(squared(across, along))
        if urge > 0:
            stride = 0.999999 * field.target_speed / urge  # so that it is sure to arrive
            aims[target, 0] = min(max(x + stride * across, 0.0), field.width)
            aims[target, 1] = min(max(y + stride * along, 0.0), field.height)


@inlined
def _walk(
    bodies: Bodies, run: int, count: int, field: Field, terrain: Terrain, search: Search, ways: Ways
) -> None:
    """Move the first `count` bodies a step along their ways around the walls."""
    positions, destinations = bodies.positions[run], bodies.destinations[run]
    for body in range(count):
        goal = open_place(terrain, destinations[body, 0], destinations[body, 1])
        speed = field.observer_speed
        if body >= field.observers:
            speed = field.target_speed
            destinations[body, 0], destinations[body, 1] = goal  # so it can tell it has arrived
        walk(terrain, search, ways, run * len(positions) + body, positions[body], goal, speed)


@inlined
def _follow(targets: np.ndarray, script: Script, step: int) -> None:
    """Put each target on the straight line between its two nearest rows, or at NaN if absent."""
    times, points, now = script.times, script.points, min(float(step), script.end)
    for target in range(len(targets)):
        first, last = script.starts[target], script.starts[target + 1] - 1
        if not times[first] <= now <= times[last]:
            targets[target, 0] = targets[target, 1] = np.nan
            continue
        row = script.cursors[target] if times[script.cursors[target]] <= now else first
        while row < last and times[row + 1] <= now:
            row += 1
        script.cursors[target], after = row, min(row + 1, last)
        share = (now - times[row]) / (times[after] - times[row]) if row < last else 0.0
        for axis in range(2):
            start = points[row, axis]
            targets[target, axis] = start + share * (points[after, axis] - start)


@inlined
def _copy(positions: np.ndarray, track: np.ndarray) -> None:
    for body in range(len(positions)):
        track[body, 0], track[body, 1] = positions[body, 0], positions[body, 1]
