"""Scores trials against targets that flee, by playing out how each would answer each path.

A target is pushed by the planning observer and by the two others that will be nearest to it. So
a path can earn by driving targets together, toward a teammate, or into a corner.
"""

from typing import Any, NamedTuple

import numpy as np

from .....coordinator.compiling import inlined
from ....field.geometry import Field, squared
from ....field.grid import Grid, around, slots
from .habits import F
from .outlook import EDGE, Motion, Outlook, chance

NOWHERE = 1e9  # a coordinate of an observer that is not known
FLEEING_DOUBT = 0.05  # in sensor ranges: the deviation of a target that is played out
DOUBT_A_UNIT = 0.11  # what each unit that a target could walk adds to that
DRIFT = 0.2  # how much of its forecast holds for a target that is left alone
FLIGHT_SHARE = 1.1  # of the flight distance that was learned, which errs on the short side


class Team(NamedTuple):
    observers: Grid  # where they are now
    paths: np.ndarray  # by observer: the path that it is expected to take, or NaN


@inlined
def score_herding(
    search: Any, outlook: Outlook, schedule: Any, team: Team, own: Any, field: Field, motion: Motion
) -> None:
    """Add to each trial's score the targets that anyone would see. `own` is (observer, x, y)."""
    observer, x, y = own
    reach = field.observer_speed * schedule.times[-2] + field.sensor_range
    window = around(outlook.targets, x, y, reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(outlook.targets, window, row):
            if squared(outlook.x[0, slot] - x, outlook.y[0, slot] - y) < reach * reach:
                rivals = _rivals(team, observer, outlook.x[1, slot], outlook.y[1, slot], reach)
                _play_out(search, outlook, schedule, slot, team.paths, rivals, field, motion)


@inlined
def _rivals(team: Team, own: int, x: Any, y: Any, reach: float) -> tuple[Any, Any]:
    """The two other observers whose first legs end nearest to a point, or -1 for each."""
    first = second = -1
    least = next_least = np.inf
    window = around(team.observers, x, y, reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(team.observers, window, row):
            other = np.int64(team.observers.ids[slot])
            apart = squared(team.paths[other, 1, 0] - x, team.paths[other, 1, 1] - y)
            if other != own and apart < least:
                first, least, second, next_least = other, apart, first, least
            elif other != own and apart < next_least:
                second, next_least = other, apart
    return first, second


@inlined
def _play_out(
    search: Any,
    outlook: Outlook,
    schedule: Any,
    slot: Any,
    paths: np.ndarray,
    rivals: tuple[int, int],
    field: Field,
    motion: Motion,
) -> None:
    target_x, target_y, scores = search.target_x, search.target_y, search.scores
    width, height, flight = F(field.width), F(field.height), F(motion.flight * FLIGHT_SHARE)
    calm_x, calm_y = F(outlook.targets.x[slot]), F(outlook.targets.y[slot])
    for trial in range(len(scores)):
        target_x[trial], target_y[trial] = calm_x, calm_y
    for time in range(len(schedule.times)):
        moment = schedule.times[time]
        stride = F(motion.speed * (moment - (schedule.times[time - 1] if time else 0.0)) + 1e-9)
        drift_x, drift_y = outlook.x[time, slot] - calm_x, outlook.y[time, slot] - calm_y
        drift_x, drift_y = F(DRIFT) * drift_x, F(DRIFT) * drift_y
        calm_x, calm_y = outlook.x[time, slot], outlook.y[time, slot]
        deviation = FLEEING_DOUBT * field.sensor_range + DOUBT_A_UNIT * motion.speed * moment
        outer, steepness = F(field.sensor_range + EDGE * deviation), F(0.5 / EDGE / deviation)
        worth = schedule.weights[time] * outlook.weight[time, slot]
        first_x, first_y = _point(paths, rivals[0], time)
        second_x, second_y = _point(paths, rivals[1], time)
        own_x, own_y = search.x[time], search.y[time]
        for trial in range(len(scores)):
            x, y = target_x[trial], target_y[trial]
            push = _push(x - own_x[trial], y - own_y[trial], flight, stride, (F(0), F(0), F(0)))
            push = _push(x - first_x, y - first_y, flight, stride, push)
            across, along, fleeing = _push(x - second_x, y - second_y, flight, stride, push)
            share = fleeing * stride / (np.sqrt(squared(across, along)) + F(1e-9))
            x = min(max(x + share * across + (F(1) - fleeing) * drift_x, F(0)), width)
            y = min(max(y + share * along + (F(1) - fleeing) * drift_y, F(0)), height)
            target_x[trial], target_y[trial] = x, y
        for trial in range(len(scores)):
            x, y = target_x[trial], target_y[trial]
            own = chance(squared(x - own_x[trial], y - own_y[trial]), outer, steepness)
            nearest = min(squared(x - first_x, y - first_y), squared(x - second_x, y - second_y))
            missed = (F(1) - own) * (F(1) - chance(nearest, outer, steepness))
            scores[trial] += worth * (F(1) - missed)


@inlined
def _push(across: Any, along: Any, flight: Any, stride: Any, so_far: Any) -> tuple[Any, Any, Any]:
    """Add one observer's push, and the share of the stride for which the target flees."""
    apart = squared(across, along) + F(1e-9)
    fleeing = min(max((flight - np.sqrt(apart)) * (F(1) / stride), F(0)), F(1))
    urge = fleeing / apart
    return so_far[0] + urge * across, so_far[1] + urge * along, max(so_far[2], fleeing)


@inlined
def _point(paths: np.ndarray, observer: int, time: int) -> tuple[Any, Any]:
    if observer < 0:
        return F(NOWHERE), F(NOWHERE)
    return paths[observer, time, 0], paths[observer, time, 1]
