"""Parker's A-CMOMMT: near targets attract an observer, and near observers repel it.

L. Parker, "Distributed algorithms for multi-robot observation of multiple moving targets", 2002.
Her robots steer all the time. Here a subset plays the rule out on its snapshot for one interval,
and commands the points at which its members end. The distances are in sensor ranges; they are
ours, tuned on seeds 1000 to 1019.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import inlined, kernel
from ....coordinator.randomness import absorb, fraction, stream
from ...field.geometry import PLANNING, Field, squared
from ...field.grid import Grid, around, empty_grid, fill, slots, squared_to
from ..config import ObservationConfig
from .planner import Planner, Roster, Views, is_new_snapshot

# A target repels up to TOO_CLOSE, attracts fully from FULL_PULL to 1, and fades out by TRACKING.
TOO_CLOSE, FULL_PULL, TRACKING = 0.3, 0.8, 2.0
FULL_PUSH, NO_PUSH = 0.5, 2.0  # between observers
SHARED_WEIGHT = 0.25  # of a target that another observer sees
MOVES = 10  # in one interval
SEARCH_STEPS = 100  # how long an observer with no target near keeps its random goal


class Crowd(NamedTuple):
    """Room to work in. The members move in the grid of observers, and go by their slots."""

    targets: Grid
    observers: Grid
    slot_of: np.ndarray  # by observer


class ForceVectors(Planner):
    def __init__(self, config: ObservationConfig, minds: int) -> None:
        super().__init__(config, minds)
        self._crowd = Crowd(
            empty_grid(config.targets, config.width, config.height),
            empty_grid(config.observers, config.width, config.height),
            np.zeros(config.observers, np.uint32),
        )

    def plan(self, views: Views) -> np.ndarray:
        return _plan(views.positions, views.roster, self._field, self._crowd)


@kernel
def _plan(positions: np.ndarray, roster: Roster, field: Field, crowd: Crowd) -> np.ndarray:
    destinations, observers = np.empty((len(roster.members), 2)), crowd.observers
    stride = field.observer_speed * field.update_every / MOVES
    for view in range(len(roster.leaders)):
        snapshot = positions[roster.shown[view]]
        if is_new_snapshot(roster, view):
            fill(crowd.targets, snapshot[field.observers :])
        for slot in range(fill(observers, snapshot[: field.observers])):
            crowd.slot_of[observers.ids[slot]] = slot
        places = range(roster.starts[view], roster.starts[view + 1])
        seed, search = roster.seeds[view], roster.taken[view] // SEARCH_STEPS
        for move in range(MOVES):
            for place in places:
                member = roster.members[place]
                own, goal = crowd.slot_of[member], stream(seed, search, member, PLANNING)
                across, along = _force(crowd, own, field, goal, move * stride)
                share = stride / max(1.0, math.sqrt(squared(across, along)))
                x, y = observers.x[own] + share * across, observers.y[own] + share * along
                destinations[place, 0] = min(max(x, 0.0), field.width)
                destinations[place, 1] = min(max(y, 0.0), field.height)
            for place in places:
                own = crowd.slot_of[roster.members[place]]
                observers.x[own], observers.y[own] = destinations[place, 0], destinations[place, 1]
    return destinations


@inlined
def _force(crowd: Crowd, own: Any, field: Field, goal: Any, drift: float) -> tuple[float, float]:
    """The sum of the forces on a member. Members are up to `drift` from where they were sorted."""
    targets, observers, reach = crowd.targets, crowd.observers, field.sensor_range
    x, y, across, along, tracking = observers.x[own], observers.y[own], 0.0, 0.0, False
    window = around(targets, x, y, TRACKING * reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(targets, window, row):
            to_x, to_y = targets.x[slot] - x, targets.y[slot] - y
            distance = math.sqrt(squared(to_x, to_y))
            if distance < TRACKING * reach:
                pull, tracking = _attraction(distance / reach) / (distance + 1e-9), True
                if _another_sees(observers, own, targets.x[slot], targets.y[slot], reach, drift):
                    pull *= SHARED_WEIGHT
                across, along = across + pull * to_x, along + pull * to_y
    if not tracking:
        to_x = field.width * fraction(absorb(goal, 0)) - x
        to_y = field.height * fraction(absorb(goal, 1)) - y
        distance = math.sqrt(squared(to_x, to_y)) + 1e-9
        across, along = to_x / distance, to_y / distance
    window = around(observers, x, y, NO_PUSH * reach + drift)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(observers, window, row):
            to_x, to_y = observers.x[slot] - x, observers.y[slot] - y
            distance = math.sqrt(squared(to_x, to_y))
            push = _ramp(distance / reach, NO_PUSH, FULL_PUSH) / (distance + 1e-9)
            across, along = across - push * to_x, along - push * to_y
    return across, along


@inlined
def _attraction(distance: float) -> float:
    too_close = _ramp(distance, TOO_CLOSE, 0.0)
    return _ramp(distance, TOO_CLOSE, FULL_PULL) * _ramp(distance, TRACKING, 1.0) - too_close


@inlined
def _ramp(value: float, zero_at: float, one_at: float) -> float:
    return min(max((value - zero_at) / (one_at - zero_at), 0.0), 1.0)


@inlined
def _another_sees(
    observers: Grid, own: Any, x: float, y: float, reach: float, drift: float
) -> bool:
    window = around(observers, x, y, reach + drift)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(observers, window, row):
            if slot != own and squared_to(observers, slot, x, y) <= reach * reach:
                return True
    return False
