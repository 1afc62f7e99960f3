"""Walking to a point by the shortest way around the walls.

Such a way bends only at walls' outer corners, so it is found by A* over the corners that see one
another. What a corner sees is worked out when a search first needs it, so a map needs no table.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import in_place_kernel, inlined
from .corners import corners_in_sight, room_for_beams
from .geometry import squared
from .heap import Heap, clear, empty_heap, offer, take_least
from .terrain import Terrain, is_clear

BENDS_KEPT = 64  # of a way; a walker that has passed them searches again
MOST_SIGHTINGS = 2**23  # that a search remembers, 4 bytes each
_GOAL, _UNKNOWN = -1, -2  # in place of a corner
_SHORTER = 1 - 1e-12  # a way must beat another by more than rounding


class Ways(NamedTuple):
    """Where each walker is going. This is state, which a checkpoint must hold."""

    goals: np.ndarray  # (walkers, 2)
    bends: Any  # (walkers, BENDS_KEPT): corners, up to _GOAL
    passed: Any  # how many of its bends


class Search(NamedTuple):
    """Room to search in, for one thread. What it remembers changes no result."""

    frontier: Heap
    to_goal: Any  # by corner: the shortest way yet found from it, or infinity, ...
    onward: Any  # ... and that way's next corner
    reached: Any  # the corners that have such a way
    first_leg: Any  # by corner: its distance from the walker, or infinity if it is hidden
    near_walker: Any  # the corners that the walker sees
    near_goal: Any
    beams: np.ndarray
    sightings: Any  # lists of the corners that a corner sees, one after another
    spans: Any  # by corner: where its list starts and stops, or zeros; the last row spans all


def no_ways(walkers: int) -> Ways:
    bends = np.zeros((walkers, BENDS_KEPT), np.int32)
    return Ways(np.zeros((walkers, 2)), bends, np.full(walkers, BENDS_KEPT, np.int32))


def search_in(terrain: Terrain) -> Search:
    corners = len(terrain.corners)
    to_goal, first_leg = np.full((2, corners), np.inf)
    onward, reached, near_walker, near_goal = np.zeros((4, corners), np.int32)
    return Search(
        *(empty_heap(corners), to_goal, onward, reached, first_leg, near_walker, near_goal),
        beams=room_for_beams(terrain),
        sightings=np.empty(corners + min(corners**2, MOST_SIGHTINGS), np.int32),
        spans=np.zeros((corners + 1, 2), np.int32),
    )


@inlined
def walk(
    terrain: Terrain,
    search: Search,
    ways: Ways,
    walker: int,
    place: np.ndarray,
    goal: tuple[float, float],
    stride: float,
) -> None:
    """Move `place` up to `stride` along the shortest way to `goal`, an `open_place`."""
    if goal[0] != ways.goals[walker, 0] or goal[1] != ways.goals[walker, 1]:
        ways.goals[walker, 0], ways.goals[walker, 1] = goal
        ways.passed[walker] = BENDS_KEPT
    while stride > 0:
        x, y = place[0], place[1]
        if ways.passed[walker] == BENDS_KEPT:
            if not _find_way(terrain, search, (x, y), goal, ways.bends[walker]):
                return
            ways.passed[walker] = 0
        bend = ways.bends[walker, ways.passed[walker]]
        to_x, to_y = goal if bend == _GOAL else _point(terrain, bend)
        distance = _distance((x, y), (to_x, to_y))
        if distance > stride:
            share = stride / distance
            place[0], place[1] = x + (to_x - x) * share, y + (to_y - y) * share
            return
        place[0], place[1] = to_x, to_y
        if bend == _GOAL:
            return
        ways.passed[walker] += 1
        stride -= distance


@in_place_kernel
def _find_way(terrain: Terrain, search: Search, start: Any, goal: Any, bends: np.ndarray) -> bool:
    """Write the first bends of the shortest way, and say whether there is one."""
    bend = _GOAL
    if not is_clear(terrain, start[0], start[1], goal[0], goal[1]):
        bend = _first_bend(terrain, search, start, goal)
    for at in range(len(bends)):
        bends[at] = bend
        if bend < 0:
            break
        bend = search.onward[bend]
    return bends[0] != _UNKNOWN


@inlined
def _first_bend(terrain: Terrain, search: Search, start: Any, goal: Any) -> int:
    """A*, from the goal back to the start, so that `onward` leads the way that one walks."""
    in_sight = corners_in_sight(terrain, start[0], start[1], search.beams, search.near_walker)
    for corner in search.near_walker[:in_sight]:
        search.first_leg[corner] = _distance(start, _point(terrain, corner))

    count = corners_in_sight(terrain, goal[0], goal[1], search.beams, search.near_goal)
    here, point, so_far, neighbours = _GOAL, goal, 0.0, search.near_goal[:count]
    first, shortest, reached = _UNKNOWN, np.inf, 0
    while True:
        for corner in neighbours:
            length = so_far + _distance(point, _point(terrain, corner))
            if length < _SHORTER * search.to_goal[corner]:
                if search.to_goal[corner] == np.inf:
                    search.reached[reached] = corner
                    reached += 1
                search.to_goal[corner], search.onward[corner] = length, here
                offer(search.frontier, corner, length + _distance(start, _point(terrain, corner)))
                if length + search.first_leg[corner] < shortest:
                    first, shortest = corner, length + search.first_leg[corner]
        if search.frontier.size[0] == 0 or search.frontier.keys[0] >= shortest:
            break
        here = take_least(search.frontier)
        point, so_far = _point(terrain, here), search.to_goal[here]
        _look_from(terrain, search, here)
        neighbours = search.sightings[search.spans[here, 0] : search.spans[here, 1]]

    clear(search.frontier)
    for corner in search.reached[:reached]:
        search.to_goal[corner] = np.inf
    for corner in search.near_walker[:in_sight]:
        search.first_leg[corner] = np.inf
    return first


@inlined
def _look_from(terrain: Terrain, search: Search, corner: int) -> None:
    """List what a corner sees, unless that is remembered. A full memory starts afresh."""
    spans = search.spans
    if spans[corner, 1] == 0:
        if spans[-1, 1] + len(terrain.corners) > len(search.sightings):
            for each in range(len(spans)):
                spans[each, 1] = 0
        used, (x, y) = spans[-1, 1], _point(terrain, corner)
        spans[-1, 1] += corners_in_sight(terrain, x, y, search.beams, search.sightings[used:])
        spans[corner, 0], spans[corner, 1] = used, spans[-1, 1]


@inlined
def _point(terrain: Terrain, corner: int) -> tuple[Any, Any]:
    return terrain.corners[corner, 0], terrain.corners[corner, 1]


@inlined
def _distance(point: Any, other: Any) -> float:
    return math.sqrt(squared(other[0] - point[0], other[1] - point[1]))
