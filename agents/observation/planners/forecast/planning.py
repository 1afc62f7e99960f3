"""Plans a path for each observer from where the targets will be, and commands its first leg.

The constants of this package were tuned on seeds 1000 to 3200.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .....coordinator.compiling import Records, in_place_kernel, inlined, one_signature
from .....coordinator.randomness import absorb, stream
from ....field.geometry import PLANNING, Field, squared
from ....field.grid import empty_grid, fill, nearest
from ...config import ObservationConfig
from ...messages import Encoding
from ...patches import Patches, patches_of
from ..planner import Planner, Views, is_new_snapshot
from .habits import HABITS, F
from .haunts import HAUNT
from .herding import Team, score_herding
from .knowledge import (
    Focus,
    Mind,
    Senses,
    choose_patches,
    choose_targets,
    head_count,
    note_looks,
    read_habits,
    read_legs,
    take_in,
    weigh_tracks,
)
from .outlook import Motion, Outlook, empty_outlook, look_ahead, play
from .paths import (
    DESTINATION,
    HALFWAY,
    ROUNDS,
    TIMES,
    Schedule,
    Search,
    add_cover,
    carry_forward,
    draw_trials,
    empty_search,
    lay_out_trials,
    list_prizes,
    score_prizes,
    take_best,
    toward,
)
from .tracking import TRACK
from .walls import Walls, walls_of

SWEEPS = 4  # in which each member improves its path
LONGEST_SHIFT = 1.5  # sensor ranges by which a trial moves a path
WAYPOINTS = (0.06, 0.17, 0.33, 0.52, 0.75, 1.0)  # as shares of the horizon, which is ...
HORIZON = 1.2  # ... this many times what it takes to get from one target to the next
PATIENCE = 0.6  # of the horizon: a target that is seen this late is worth a quarter, ...
HERDING_PATIENCE = 0.8  # ... unless it flees, and can be driven there
HALFWAY_WEIGHT = 0.7  # of an interval: the time that the first point of a path stands for
GOAL_RANGE = 2.0  # sensor ranges at which a target draws another subset's observer half as much
OTHERS_SPEED = 0.65  # the share of its speed at which that observer is expected to go
TRUST = 1.03  # its weight, since it will do better than is expected, ...
PEER_TRUST = 0.94  # ... unless it knows as little as a peer
UNSURE = 0.3  # targets that are looked for even when all have tracks, since a track can be wrong


class Memory(NamedTuple):
    """Every array has a leading axis of minds."""

    taken: np.ndarray  # the step of the last snapshot
    tracks: Records  # by target
    habits: Records
    haunts: Records  # by patch
    neglect: np.ndarray  # by patch
    paths: np.ndarray  # (subset size, times, 2); NaN before the first plan


class Scratch(NamedTuple):
    """Room to work in."""

    outlook: Outlook
    search: Search
    schedule: Schedule
    focus: Focus
    team: Team
    weights: np.ndarray  # by observer
    starts: np.ndarray  # by member


class Setting(NamedTuple):
    field: Field
    senses: Senses
    patches: Patches
    walls: Walls
    latency: int  # of a command
    min_change: float


class Forecast(Planner):
    stored = {"memory": "memory"}
    needs_help_searching = False

    def __init__(self, config: ObservationConfig, minds: int) -> None:
        patches = patches_of(config)
        self.memory = Memory(
            taken=np.zeros(minds, np.int64),
            tracks=np.zeros((minds, config.targets), TRACK),
            habits=np.zeros(minds, HABITS),
            haunts=np.zeros((minds, len(patches.is_open)), HAUNT),
            neglect=np.ones((minds, len(patches.is_open)), F),
            paths=np.full((minds, config.subset_size, TIMES, 2), np.nan, F),
        )
        self._patches = patches
        super().__init__(config, minds)
        rows = config.targets + len(patches.is_open)
        outlook = empty_outlook(self._field, rows, TIMES)
        cells = outlook.targets.columns * outlook.targets.rows
        self._scratch = Scratch(
            outlook=outlook,
            search=empty_search(rows),
            schedule=Schedule(np.zeros(TIMES), *np.zeros((2, TIMES), F)),
            focus=Focus(
                points=np.zeros((rows, 2)),
                counts=np.zeros((len(patches.is_open), 2)),
                ranks=np.zeros(len(patches.is_open)),
                near_members=np.zeros(cells, np.bool_),
            ),
            team=Team(
                empty_grid(config.observers, config.width, config.height),
                np.zeros((config.observers, TIMES, 2), F),
            ),
            weights=np.zeros(config.observers, F),
            starts=np.zeros((config.subset_size, 2), F),
        )

    def configure(self, config: ObservationConfig) -> None:
        super().configure(config)
        view = 0.0 if config.supervisors else config.view or np.inf
        limited = 0 < view < np.inf
        searches = limited and config.idle == "search"
        blur = math.sqrt(config.sensor_noise**2 + Encoding(config).variance)
        self._setting = Setting(
            self._field._replace(target_speed=np.nan),  # it has to find that out
            Senses(blur, float(view), config.sensor_noise > 0, limited, searches),
            self._patches,
            walls_of(config),
            config.latency * (config.subset_size > 1),
            float(config.min_change),
        )

    def plan(self, views: Views) -> np.ndarray:
        destinations = np.empty((len(views.roster.members), 2))
        _plan(destinations, views, self._setting, self.memory, self._scratch)
        return destinations


@one_signature
@in_place_kernel
def _plan(
    destinations: np.ndarray, views: Views, setting: Setting, memory: Memory, scratch: Scratch
) -> None:
    roster, field = views.roster, setting.field
    for view in range(len(roster.leaders)):
        observers = views.positions[roster.shown[view], : field.observers]
        if is_new_snapshot(roster, view):
            fill(scratch.team.observers, observers)
        first, stop = roster.starts[view], roster.starts[view + 1]
        members, leader = roster.members[first:stop], roster.leaders[view]
        mind, taken = roster.minds[view], roster.taken[view]
        elapsed, lag = taken - memory.taken[mind], views.step + setting.latency - taken
        motion, count = _foresee(views, view, members, (elapsed, lag), setting, memory, scratch)
        memory.taken[mind] = taken
        if len(members) < field.observers:
            _guess_goals(scratch, observers, members, count, field)
            trust = PEER_TRUST if views.sightings.shape[1] else TRUST
            _count_on_others(scratch, observers, lag, trust, setting)

        paths, draws = memory.paths[mind], stream(roster.seeds[view], taken, leader, PLANNING)
        for place in range(len(members)):
            path, start = paths[members[place] - leader], scratch.starts[place]
            _coast(start, observers[members[place]], path, F(lag * field.observer_speed))
            carry_forward(path, start, scratch.schedule, elapsed)
            _commit(scratch, members[place], path, setting.walls)
        for turn in range(SWEEPS * len(members)):
            place = turn % len(members)
            member, start = members[place], scratch.starts[place]
            path = paths[member - leader]
            if len(members) > 1 or turn == 0:  # a lone member's prizes stay the same
                add_cover(scratch.outlook, path, F(-1), setting.walls)
                list_prizes(scratch.search, scratch.outlook, scratch.schedule, start)
            _improve(path, member, start, scratch, setting, motion, absorb(draws, turn))
            if len(members) > 1:
                _commit(scratch, member, path, setting.walls)
        for place in range(len(members)):
            end = paths[members[place] - leader, DESTINATION]
            destinations[first + place, 0] = min(max(end[0], 0.0), field.width)
            destinations[first + place, 1] = min(max(end[1], 0.0), field.height)


@inlined
def _foresee(
    views: Views,
    view: int,
    members: np.ndarray,
    times: tuple[int, int],
    setting: Setting,
    memory: Memory,
    scratch: Scratch,
) -> tuple[Motion, int]:
    """Learn from a view, and fill in the schedule and the outlook. Count the outlook's slots."""
    roster, field, senses, patches = views.roster, setting.field, setting.senses, setting.patches
    (elapsed, lag), row, taken = times, roster.minds[view], roster.taken[view]
    mind = Mind(memory.tracks[row], memory.habits[row], memory.haunts[row], memory.neglect[row])
    snapshot, outlook, focus = views.positions[roster.shown[view]], scratch.outlook, scratch.focus
    observers, targets = snapshot[: field.observers], snapshot[field.observers :]
    among_peers = views.sightings.shape[1] > 0
    sightings = views.sightings[row * among_peers, field.observers :]
    looked = (views.looked, roster.leaders[view]) if among_peers else (taken, -1)

    take_in(mind, targets, sightings, (taken, elapsed), senses, patches)
    motion, tracked = read_habits(mind, outlook, senses, field), head_count(mind)
    comes_and_goes = motion.vanishing > 0
    present = max(tracked, 1.0) if comes_and_goes else field.targets
    _fill_schedule(scratch.schedule, setting, motion, present)
    reach = field.observer_speed * (scratch.schedule.times[-1] + lag) + field.sensor_range
    choose_targets(focus, outlook.targets, mind, observers, members, reach)
    if senses.searches:
        note_looks(mind, observers, motion.speed * elapsed, senses, patches)
    missing = (field.targets - tracked + UNSURE) * senses.searches
    if missing > 0 or comes_and_goes:
        unknown = missing, present * comes_and_goes
        choose_patches(focus, mind, patches, observers, members, unknown, reach)
    count = read_legs(outlook, focus, mind, patches, taken, field, motion)
    team = scratch.team.observers
    weigh_tracks(outlook, count, mind, team, looked, senses, field, motion, setting.walls)
    for slot in range(count if lag else 0):
        play(outlook, slot, F(lag))
    look_ahead(outlook, scratch.schedule.times, count, field, motion, setting.walls)
    return motion, count


@inlined
def _fill_schedule(schedule: Schedule, setting: Setting, motion: Motion, targets: float) -> None:
    """Look about as far ahead as it takes to get from one target to the next."""
    field, times = setting.field, schedule.times
    interval, speed = float(field.update_every), max(field.observer_speed, 1e-6)
    if setting.min_change and motion.speed:  # a command must last until the next snapshot
        interval *= math.ceil(min(setting.min_change / (motion.speed * interval), 10.0))
    spacing = max(math.sqrt(field.width * field.height / targets), field.sensor_range)
    horizon = HORIZON * spacing / math.sqrt(speed * max(motion.speed, speed / 20))
    times[HALFWAY], times[DESTINATION] = interval / 2, interval
    for time in range(DESTINATION + 1, TIMES):
        times[time] = interval + horizon * WAYPOINTS[time - DESTINATION - 1]
    patience = horizon * (HERDING_PATIENCE if motion.flight else PATIENCE)
    for time in range(TIMES):
        gap = times[time] - (times[time - 1] if time else 0.0)
        span = (gap + (times[time + 1] - times[time] if time < TIMES - 1 else gap)) / 2
        span = HALFWAY_WEIGHT * interval if time == HALFWAY else span
        schedule.strides[time] = speed * (interval if time == DESTINATION else gap)
        schedule.weights[time] = span / interval / (1 + times[time] / patience) ** 2


@inlined
def _improve(
    path: np.ndarray,
    member: int,
    start: np.ndarray,
    scratch: Scratch,
    setting: Setting,
    motion: Motion,
    draws: Any,
) -> None:
    """Replace the path by the best of some rounds of trials."""
    search, field = scratch.search, setting.field
    for attempt in range(ROUNDS):
        draw_trials(search, F(LONGEST_SHIFT * field.sensor_range), absorb(draws, attempt))
        lay_out_trials(search, path, start, scratch.schedule, setting.walls)
        if motion.flight:
            own = member, start[0], start[1]
            score_herding(
                search, scratch.outlook, scratch.schedule, scratch.team, own, field, motion
            )
        else:
            score_prizes(search, setting.walls)
        take_best(search, path)


@inlined
def _commit(scratch: Scratch, member: int, path: np.ndarray, walls: Walls) -> None:
    """Let the other members count on this path."""
    add_cover(scratch.outlook, path, F(1), walls)
    for time in range(TIMES):
        scratch.team.paths[member, time, 0] = path[time, 0]
        scratch.team.paths[member, time, 1] = path[time, 1]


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
    scratch: Scratch, observers: np.ndarray, members: np.ndarray, count: int, field: Field
) -> None:
    """Add up the forecasts of the targets nearest to each other observer, the far ones lightly."""
    outlook, grid, sums, weights = (
        scratch.outlook,
        scratch.team.observers,
        scratch.team.paths,
        scratch.weights,
    )
    for observer in range(len(observers)):
        weights[observer] = 0
    for slot in range(count):
        x, y = float(outlook.x[DESTINATION, slot]), float(outlook.y[DESTINATION, slot])
        owner = grid.ids[nearest(grid, x, y, 0.0)[0]]
        far = squared(observers[owner, 0] - x, observers[owner, 1] - y)
        far /= (GOAL_RANGE * field.sensor_range) ** 2
        weight = F((outlook.weight[DESTINATION, slot] + 1e-6) / (1 + far * far))
        begun = weights[owner] > 0
        weights[owner] += weight
        for time in range(TIMES):
            sum_x, sum_y = (sums[owner, time, 0], sums[owner, time, 1]) if begun else (F(0), F(0))
            sums[owner, time, 0] = sum_x + weight * outlook.x[time, slot]
            sums[owner, time, 1] = sum_y + weight * outlook.y[time, slot]
    for member in members:
        weights[member] = 0


@inlined
def _count_on_others(
    scratch: Scratch, observers: np.ndarray, lag: int, trust: float, setting: Setting
) -> None:
    """Expect each observer with a goal to head for it."""
    speed = OTHERS_SPEED * setting.field.observer_speed
    for observer in range(len(observers)):
        path, weight = scratch.team.paths[observer], scratch.weights[observer]
        if weight > 0:
            x, y = F(observers[observer, 0]), F(observers[observer, 1])
            for time in range(TIMES):
                goal_x, goal_y = path[time, 0] / weight, path[time, 1] / weight
                stride = F(speed * (scratch.schedule.times[time] + lag))
                path[time, 0], path[time, 1] = toward(x, y, goal_x, goal_y, stride)
            add_cover(scratch.outlook, path, F(trust), setting.walls)
        else:
            path[DESTINATION, 0] = np.nan
