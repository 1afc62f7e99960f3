"""Plans a path for each observer from where the targets will be, and commands its first leg.

The constants here and in outlook.py and paths.py were tuned on seeds 1000 to 3200.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import inlined, kernel
from ....coordinator.randomness import absorb, stream
from ...field.geometry import PLANNING, Field, squared
from ...field.grid import Grid, around, empty_grid, fill, nearest, slots
from ..config import ObservationConfig
from ..messages import Encoding
from .outlook import TRACK, F, Outlook, empty_outlook, follow, look_ahead, read_legs
from .paths import (
    DESTINATION,
    HALFWAY,
    TIMES,
    Schedule,
    Search,
    add_cover,
    carry_forward,
    empty_search,
    improve,
    toward,
)
from .planner import Planner, Roster, Views, is_new_snapshot

SWEEPS = 3
MOST_TARGETS_A_MEMBER = 256  # in a denser crowd, a sample of the targets stands for them all
WAYPOINTS = (0.06, 0.17, 0.33, 0.52, 0.75, 1.0)  # as shares of the horizon
TRUST = 1.1  # the weight of other subsets' observers, which will do better than is expected


class Memory(NamedTuple):
    """Every array has a leading axis of minds."""

    taken: np.ndarray  # the step of the last snapshot
    tracks: np.ndarray  # by target
    paths: np.ndarray  # (subset size, times, 2); NaN before the first plan


class Workings(NamedTuple):
    """What is worked out afresh for each plan."""

    outlook: Outlook
    search: Search
    observers: Grid
    targets: Grid  # all of them; the outlook has only those nearby
    nearby: np.ndarray  # by target: where it is if a member could reach it, and otherwise NaN
    starts: np.ndarray  # by member
    guesses: np.ndarray  # by observer: the path that it is expected to take
    weights: np.ndarray  # by observer


class Doubt(NamedTuple):
    """Why a snapshot is not the truth."""

    arrival: int  # the step in which the commands should arrive
    blur: float  # the usual error of a coordinate


class Forecast(Planner):
    stored = {"memory": "memory"}

    def __init__(self, config: ObservationConfig, minds: int) -> None:
        super().__init__(config, minds)
        self.memory = Memory(
            taken=np.zeros(minds, np.int64),
            tracks=np.zeros((minds, config.targets), TRACK),
            paths=np.full((minds, config.subset_size, TIMES, 2), np.nan, F),
        )
        self.memory.tracks["x"] = np.nan
        self._work = Workings(
            outlook=empty_outlook(self._field, TIMES),
            search=empty_search(config.targets),
            observers=empty_grid(config.observers, config.width, config.height),
            targets=empty_grid(config.targets, config.width, config.height),
            nearby=np.zeros((config.targets, 2)),
            starts=np.zeros((config.subset_size, 2), F),
            guesses=np.zeros((config.observers, TIMES, 2), F),
            weights=np.zeros(config.observers, F),
        )

    def configure(self, config: ObservationConfig) -> None:
        super().configure(config)
        self._schedule = _schedule(config)
        self._blur = math.sqrt(config.sensor_noise**2 + Encoding(config).variance)

    def plan(self, views: Views) -> np.ndarray:
        doubt = Doubt(views.step + self.config.latency * (self.config.subset_size > 1), self._blur)
        return _plan(
            views.positions,
            views.roster,
            doubt,
            self._field,
            self._schedule,
            self.memory,
            self._work,
        )


def _schedule(config: ObservationConfig) -> Schedule:
    """Look about as far ahead as it takes to get from one target to the next."""
    interval, speed = config.update_every, max(config.observer_speed, 1e-6)
    if config.min_change and config.target_speed:  # a command must last until the next snapshot
        interval *= math.ceil(min(config.min_change / (config.target_speed * interval), 10))
    spacing = max(math.sqrt(config.width * config.height / config.targets), config.sensor_range)
    horizon = 1.2 * spacing / math.sqrt(speed * max(config.target_speed, speed / 20))
    times = np.array([interval / 2, interval, *(interval + horizon * np.array(WAYPOINTS))])
    gaps = np.diff(times, prepend=0)
    spans = (gaps + np.append(gaps[1:], gaps[-1])) / 2
    spans[HALFWAY], gaps[DESTINATION] = 0.7 * interval, interval
    weights = spans / np.square(1 + times / (0.6 * horizon))
    return Schedule(times, (speed * gaps).astype(F), (weights / weights.max()).astype(F))


@kernel
def _plan(
    positions: np.ndarray,
    roster: Roster,
    doubt: Doubt,
    field: Field,
    schedule: Schedule,
    memory: Memory,
    work: Workings,
) -> np.ndarray:
    destinations = np.empty((len(roster.members), 2))
    for view in range(len(roster.leaders)):
        snapshot = positions[roster.shown[view]]
        observers, targets = snapshot[: field.observers], snapshot[field.observers :]
        if is_new_snapshot(roster, view):
            fill(work.observers, observers)
            fill(work.targets, targets)
        first, stop = roster.starts[view], roster.starts[view + 1]
        members, leader = roster.members[first:stop], roster.leaders[view]
        mind, taken = roster.minds[view], roster.taken[view]
        elapsed, lag, paths = taken - memory.taken[mind], doubt.arrival - taken, memory.paths[mind]
        memory.taken[mind] = taken

        follow(memory.tracks[mind], targets, elapsed, field, doubt.blur)
        reach = field.observer_speed * (schedule.times[-1] + lag) + field.sensor_range
        count = _focus(work, observers, members, reach)
        read_legs(work.outlook, memory.tracks[mind], count, field)
        for time in range(TIMES):
            look_ahead(work.outlook, time, schedule.times[time] + lag, count, field, doubt.blur)
        if len(members) < field.observers:
            _guess_goals(work, observers, members, count, field)
            _count_on_others(work, observers, schedule, field.observer_speed, lag)

        for place in range(len(members)):
            path, start = paths[members[place] - leader], work.starts[place]
            _coast(start, observers[members[place]], path, F(lag * field.observer_speed))
            carry_forward(path, start, schedule, elapsed)
            add_cover(work.outlook, path, F(1))
        draws = stream(roster.seeds[view], taken, leader, PLANNING)
        for turn in range(SWEEPS * len(members)):
            place, drawn = turn % len(members), absorb(draws, turn)
            path, start = paths[members[place] - leader], work.starts[place]
            add_cover(work.outlook, path, F(-1))
            improve(path, start, work.outlook, schedule, work.search, field.sensor_range, drawn)
            add_cover(work.outlook, path, F(1))
        for place in range(len(members)):
            end = paths[members[place] - leader, DESTINATION]
            destinations[first + place, 0] = min(max(end[0], 0.0), field.width)
            destinations[first + place, 1] = min(max(end[1], 0.0), field.height)
    return destinations


@inlined
def _focus(work: Workings, observers: np.ndarray, members: np.ndarray, reach: float) -> int:
    """Leave in the outlook's grid the targets in the cells around the members, and count them."""
    grid, nearby = work.targets, work.nearby
    for target in range(len(nearby)):
        nearby[target, 0] = np.nan
    for member in members:
        window = around(grid, observers[member, 0], observers[member, 1], reach)
        for row in range(window.bottom, window.top + 1):
            for slot in slots(grid, window, row):
                nearby[grid.ids[slot], 0], nearby[grid.ids[slot], 1] = grid.x[slot], grid.y[slot]
    count = fill(work.outlook.targets, nearby)
    thinning = 1 + count // (MOST_TARGETS_A_MEMBER * len(members))
    if thinning == 1:
        return count
    for target in range(len(nearby)):
        if target % thinning:
            nearby[target, 0] = np.nan
    return fill(work.outlook.targets, nearby)


@inlined
def _coast(start: np.ndarray, place: np.ndarray, path: np.ndarray, distance: Any) -> None:
    """Until its next command arrives, an observer goes on to its last destination."""
    x, y = F(place[0]), F(place[1])
    if math.isnan(path[DESTINATION, 0]):
        for time in range(TIMES):
            path[time, 0], path[time, 1] = x, y
    start[0], start[1] = toward(x, y, path[DESTINATION, 0], path[DESTINATION, 1], distance)


@inlined
def _guess_goals(
    work: Workings, observers: np.ndarray, members: np.ndarray, count: int, field: Field
) -> None:
    """Add up the forecasts of the targets nearest to each other observer, the far ones lightly."""
    outlook, sums, weights = work.outlook, work.guesses, work.weights
    for observer in range(len(observers)):
        weights[observer] = 0
    for slot in range(count):
        x, y = float(outlook.x[DESTINATION, slot]), float(outlook.y[DESTINATION, slot])
        owner = work.observers.ids[nearest(work.observers, x, y, 0.0)[0]]
        far = (
            squared(observers[owner, 0] - x, observers[owner, 1] - y)
            / (2 * field.sensor_range) ** 2
        )
        weight, begun = F(1 / (1 + far * far)), weights[owner] > 0
        weights[owner] += weight
        for time in range(TIMES):
            sum_x, sum_y = (sums[owner, time, 0], sums[owner, time, 1]) if begun else (F(0), F(0))
            sums[owner, time, 0] = sum_x + weight * outlook.x[time, slot]
            sums[owner, time, 1] = sum_y + weight * outlook.y[time, slot]
    for member in members:
        weights[member] = 0


@inlined
def _count_on_others(
    work: Workings, observers: np.ndarray, schedule: Schedule, speed: float, lag: int
) -> None:
    """Expect each observer with a goal to head for it."""
    for observer in range(len(observers)):
        path, weight = work.guesses[observer], work.weights[observer]
        if weight > 0:
            x, y = F(observers[observer, 0]), F(observers[observer, 1])
            for time in range(TIMES):
                goal_x, goal_y = path[time, 0] / weight, path[time, 1] / weight
                stride = F(speed * (schedule.times[time] + lag))
                path[time, 0], path[time, 1] = toward(x, y, goal_x, goal_y, stride)
            add_cover(work.outlook, path, F(TRUST))
