"""Where targets will be, judged from snapshots and from the rules by which targets wander.

A target walks straight legs, each to a uniform point in a box around the leg's start. So the
farther it has walked, the sooner it must turn, and after that it may be anywhere nearby.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import inlined
from ...field.geometry import Field, pick, squared
from ...field.grid import Grid, empty_grid

F: Any = np.float32  # enough for a guess, and twice as many fit in a vector
EDGE = 2.2  # the chance of seeing a target falls from 1 to 0 over twice this many deviations
LEAST_DOUBT = 1 / 15  # of the sensor range

# What a subset remembers of a target. The heading is a unit vector, or zero if it is unknown.
TRACK = np.dtype([(name, "<f4") for name in ("x", "y", "heading_x", "heading_y", "walked")])


class Legs(NamedTuple):
    """By slot: the leg that a target is on."""

    x: np.ndarray
    y: np.ndarray
    heading_x: np.ndarray
    heading_y: np.ndarray
    walked: np.ndarray
    left: np.ndarray  # the most that it can still go on


class Outlook(NamedTuple):
    """A target goes by its slot in the grid, and most arrays are (times, slots)."""

    targets: Grid
    legs: Legs
    margins: np.ndarray  # by time: no target is seen from farther than this from where it is now
    x: np.ndarray
    y: np.ndarray
    outer: np.ndarray  # the distance at which the chance of seeing it falls to 0
    steepness: np.ndarray
    cover: np.ndarray  # the chances of all the observers, added up


def empty_outlook(field: Field, times: int) -> Outlook:
    grid = empty_grid(field.targets, field.width, field.height)
    legs = Legs(*np.zeros((len(Legs._fields), field.targets), F))
    return Outlook(grid, legs, np.zeros(times), *np.zeros((5, times, field.targets), F))


@inlined
def chance(distance_squared: Any, outer: Any, steepness: Any) -> Any:
    """That an observer this far from a forecast sees the target: a smooth step."""
    depth = min(max((outer - np.sqrt(distance_squared)) * steepness, F(0)), F(1))
    return depth * depth * (F(3) - F(2) * depth)


@inlined
def follow(tracks: np.ndarray, targets: np.ndarray, steps: int, field: Field, blur: float) -> None:
    """Bring the tracks up to a snapshot `steps` later, whose positions are off by about `blur`."""
    stride = field.target_speed * steps
    slack = stride / 1000 + 2.5 * blur
    for target in range(len(tracks)):
        track = tracks[target]
        across, along = targets[target, 0] - track.x, targets[target, 1] - track.y
        track.x, track.y = targets[target, 0], targets[target, 1]
        moved = math.sqrt(squared(across, along))
        ahead = across * track.heading_x + along * track.heading_y
        if not moved > slack:  # at rest, or missing from one of the two snapshots
            track.heading_x = track.heading_y = track.walked = 0
            continue
        if ahead >= stride - slack and moved - ahead <= slack:
            walked = track.walked + moved
        elif moved >= stride - slack:
            walked = moved
        else:
            # It fell short, so it turned: find the point on its old heading that explains that.
            length = max(moved, stride - field.target_speed / 2)  # arriving wastes half a step
            before = min(max((length**2 - moved**2) / (2 * (length - ahead) + 1e-9), 0.0), length)
            across, along = across - before * track.heading_x, along - before * track.heading_y
            walked = moved = math.sqrt(squared(across, along)) + 1e-9
        track.heading_x, track.heading_y, track.walked = across / moved, along / moved, walked


@inlined
def read_legs(outlook: Outlook, tracks: np.ndarray, count: int, field: Field) -> None:
    """Take the legs of the `count` targets that are in the grid."""
    legs = outlook.legs
    for slot in range(count):
        track: Any = tracks[outlook.targets.ids[slot]]
        longest = min(
            _longest_leg(track.x, track.heading_x, track.walked, field.width),
            _longest_leg(track.y, track.heading_y, track.walked, field.height),
        )
        legs.x[slot], legs.y[slot], legs.walked[slot] = track.x, track.y, track.walked
        legs.heading_x[slot], legs.heading_y[slot] = track.heading_x, track.heading_y
        legs.left[slot] = max(longest - track.walked, track.walked / 20) if track.walked else 1e-3


@inlined
def look_ahead(
    outlook: Outlook, time: int, steps: float, count: int, field: Field, blur: float
) -> None:
    """Fill in one of the outlook's times, which is `steps` after the snapshot."""
    legs, path = outlook.legs, F(field.target_speed * steps)
    reach, width, height = F(field.sensor_range), F(field.width), F(field.height)
    usual_leg, doubt = (width + height) / F(18), F(squared(LEAST_DOUBT * reach, blur))
    for slot in range(count):
        ahead, variance = _rest_of_leg(legs.walked[slot], legs.left[slot], path)
        after_squared = (path - ahead) * (path - ahead) + variance
        # Later legs spread it like a straight line at first, and then like a random walk.
        variance += after_squared * usual_leg / (usual_leg + F(0.7) * np.sqrt(after_squared))
        deviation = np.sqrt(variance / F(2) + doubt)
        turned = min((path - ahead) / usual_leg, F(1))
        outlook.x[time, slot] = _inward(legs.x[slot] + ahead * legs.heading_x[slot], width, turned)
        outlook.y[time, slot] = _inward(legs.y[slot] + ahead * legs.heading_y[slot], height, turned)
        outlook.outer[time, slot] = reach + F(EDGE) * deviation
        outlook.steepness[time, slot] = F(0.5 / EDGE) / deviation
        outlook.cover[time, slot] = 0
    wandered = min(1.5 * path, 2 * math.sqrt(path * usual_leg))
    outlook.margins[time] = reach + EDGE * math.sqrt(doubt) + wandered


@inlined
def _rest_of_leg(walked: Any, left: Any, path: Any) -> tuple[Any, Any]:
    """The mean and variance of how much of `path` is walked before the next turn.

    Destinations are uniform over an area, so a leg's length has a density that grows with it.
    """
    most = min(path, left)
    share = most / (left * (F(2) * walked + left))
    mean = most * (F(1) - share * (walked + most / F(3)))
    square = most * most * (F(1) - share * (F(4 / 3) * walked + most / F(2)))
    return mean, max(square - mean * mean, F(0))


@inlined
def _inward(at: Any, side: Any, turned: Any) -> Any:
    """Near an edge, the box of the next destination is cut off, so turns lead inward."""
    return at + turned / F(2) * (max(side / F(8) - at, F(0)) - max(at - side * F(7 / 8), F(0)))


@inlined
def _longest_leg(at: Any, heading: Any, walked: Any, side: float) -> float:
    """How long a leg on this heading can be before it leaves its box, along one axis."""
    start = at - walked * heading
    end = pick(start, side / 4, side, 1.0 if heading > 0 else 0.0)
    return (end - start) / heading if abs(heading) > 1e-6 else 1e9
