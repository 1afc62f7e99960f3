"""Where targets will be, judged from their tracks and from the habits that were learned.

A target goes straight on until it turns, which is the likelier the longer legs like its own have
been seen to last. After that it may be anywhere nearby.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .....coordinator.compiling import inlined
from ....field.geometry import Field, squared
from ....field.grid import Grid, empty_grid
from .habits import LEG_BINS, F, leg_bin
from .walls import Walls, in_the_open

EDGE = 2.3  # the chance of seeing a target falls from 1 to 0 over twice this many deviations
LEAST_DOUBT = 0.067  # of the sensor range
LEG_SPREAD = 0.3  # how soon later legs stop spreading a target like a straight line
INWARD = 2.0  # deviations from an edge within which the edge pushes a forecast back


class Motion(NamedTuple):
    """What the habits come to, for one plan."""

    speed: float
    leg: float  # the steps that a velocity lasts
    current: float  # the chance that a track's velocity is still the target's
    vanishing: float  # the share of the targets that leave the field in a step
    flight: float  # the distance from which they flee, or 0
    blur: float  # the usual error of a track's coordinate


class Legs(NamedTuple):
    """By slot: the leg that a target was last seen on, and how far it has been played forward."""

    x: np.ndarray
    y: np.ndarray
    velocity_x: np.ndarray
    velocity_y: np.ndarray
    lasted: np.ndarray  # steps, at the sighting
    to_edge: np.ndarray  # steps until it would leave the field
    elapsed: np.ndarray  # steps since the sighting
    straight: np.ndarray  # the chance that it has not turned by then
    ahead: np.ndarray  # the mean number of those steps before its turn, ...
    ahead_squared: np.ndarray  # ... and the mean square
    speed: np.ndarray  # at which it strays after a turn
    doubt: np.ndarray  # the variance of a coordinate at the sighting
    weight: np.ndarray  # how many targets it stands for now, ...
    later_weight: np.ndarray  # ... and once those of today have left the field


class Outlook(NamedTuple):
    """A target goes by its slot in the grid, and most arrays are (times, slots)."""

    targets: Grid
    legs: Legs
    turn_rates: np.ndarray
    margins: np.ndarray  # by time: no target is seen from farther than this from its slot's point
    x: np.ndarray
    y: np.ndarray
    outer: np.ndarray  # the distance at which the chance of seeing it falls to 0
    steepness: np.ndarray
    weight: np.ndarray  # how many targets it stands for
    cover: np.ndarray  # the chances of all the observers, added up


def empty_outlook(field: Field, slots: int, times: int) -> Outlook:
    grid = empty_grid(slots, field.width, field.height, field.targets)
    legs = Legs(*np.zeros((len(Legs._fields), slots), F))
    by_time = np.zeros((6, times, slots), F)
    return Outlook(grid, legs, np.zeros(LEG_BINS, F), np.zeros(times), *by_time)


@inlined
def chance(distance_squared: Any, outer: Any, steepness: Any) -> Any:
    """That an observer this far from a forecast sees the target: a smooth step."""
    depth = min(max((outer - np.sqrt(distance_squared)) * steepness, F(0)), F(1))
    return depth * depth * (F(3) - F(2) * depth)


@inlined
def set_out(legs: Legs, slot: Any, place: Any, velocity: Any, lasted: Any, field: Field) -> None:
    legs.x[slot], legs.y[slot], legs.lasted[slot] = place[0], place[1], lasted
    legs.velocity_x[slot], legs.velocity_y[slot] = velocity
    legs.to_edge[slot] = min(
        _steps_to_edge(place[0], velocity[0], field.width),
        _steps_to_edge(place[1], velocity[1], field.height),
    )
    legs.elapsed[slot] = legs.ahead[slot] = legs.ahead_squared[slot] = 0
    legs.straight[slot] = 1


@inlined
def play(outlook: Outlook, slot: Any, steps: Any) -> None:
    """Play a leg forward by some steps, over which its rate of turning is about the same."""
    legs = outlook.legs
    middle = legs.elapsed[slot] + steps / F(2)
    rate = outlook.turn_rates[leg_bin(legs.lasted[slot] + middle)]
    # It turns before it reaches the edge, at any moment until then.
    turns = steps * max(rate, F(1) / max(legs.to_edge[slot] - middle, F(0.5)))
    halfway = _decayed(turns / F(2))
    before = legs.straight[slot]
    after = legs.straight[slot] = before * halfway * halfway
    straight_steps = steps * (before * (F(1) + F(4) * halfway) + after) * F(1 / 6)  # by Simpson
    legs.ahead[slot] += straight_steps
    legs.ahead_squared[slot] += F(2) * middle * straight_steps
    legs.ahead_squared[slot] -= steps * steps * (before - after) * F(1 / 6)
    legs.elapsed[slot] += steps


@inlined
def foreseen(legs: Legs, slot: Any, leg: Any) -> tuple[Any, Any, Any]:
    """The mean place as far as the leg has been played, and the variance of a coordinate."""
    ahead, velocity_x, velocity_y = legs.ahead[slot], legs.velocity_x[slot], legs.velocity_y[slot]
    unsure = max(legs.ahead_squared[slot] - ahead * ahead, F(0))
    after = (legs.elapsed[slot] - ahead) * (legs.elapsed[slot] - ahead) + unsure
    # Later legs spread it like a straight line at first, and then like a random walk.
    strayed = after * leg / (leg + F(LEG_SPREAD) * np.sqrt(after))
    variance = unsure * squared(velocity_x, velocity_y) + strayed * legs.speed[slot] ** 2
    x, y = legs.x[slot] + ahead * velocity_x, legs.y[slot] + ahead * velocity_y
    return x, y, variance / F(2)


@inlined
def look_ahead(
    outlook: Outlook, times: np.ndarray, count: int, field: Field, motion: Motion, walls: Walls
) -> None:
    """Fill in the outlook, for legs that have been played up to the moment that `times` start."""
    legs, reach = outlook.legs, F(field.sensor_range)
    width, height, leg = F(field.width), F(field.height), F(motion.leg)
    for time in range(len(times)):
        steps = F(times[time] - (times[time - 1] if time else 0.0))
        staying = _decayed(F(motion.vanishing * times[time]))
        for slot in range(count):
            play(outlook, slot, steps)
        for slot in range(count):
            x, y, variance = foreseen(legs, slot, leg)
            strayed = F(INWARD) * np.sqrt(variance) + F(1e-9)
            outlook.x[time, slot] = _inward(x, width, strayed)
            outlook.y[time, slot] = _inward(y, height, strayed)
            outlook.outer[time, slot] = np.sqrt(variance + legs.doubt[slot])
        for slot in range(count):
            deviation, later = outlook.outer[time, slot], legs.later_weight[slot]
            outlook.outer[time, slot] = reach + F(EDGE) * deviation
            outlook.steepness[time, slot] = F(0.5 / EDGE) / deviation
            outlook.weight[time, slot] = later + staying * (legs.weight[slot] - later)
            outlook.cover[time, slot] = 0
        if walls.exist:
            for slot in range(count):
                x, y = in_the_open(walls, outlook.x[time, slot], outlook.y[time, slot])
                outlook.x[time, slot], outlook.y[time, slot] = x, y
        path = motion.speed * times[time]
        wandered = min(1.5 * path, 2 * math.sqrt(path * motion.speed * motion.leg))
        outlook.margins[time] = reach + EDGE * motion.blur + wandered


@inlined
def _decayed(rate: Any) -> Any:
    """About exp(-rate), which itself differs by processor."""
    return F(1) / (F(1) + rate * (F(1) + rate * (F(0.5) + rate * F(0.2))))


@inlined
def _inward(at: Any, side: Any, strayed: Any) -> Any:
    """A target stays on the field, so near an edge it strays inward more than outward."""
    at = min(max(at, F(0)), side)
    low, high = max(strayed - at, F(0)), max(at - side + strayed, F(0))
    return min(max(at + (low * low - high * high) / (F(2) * strayed), F(0)), side)


@inlined
def _steps_to_edge(at: Any, velocity: Any, side: float) -> Any:
    return max(side - at if velocity > 0 else at, 1e-3 * side) / (abs(velocity) + 1e-12)
