"""Improves one observer's path by random search, against a forecast of the targets: the outlook.

A *path* is one point for each of the outlook's times. A *prize* is a target, at one of those
times, that this observer could reach and the others may miss. Each round makes many *trials*,
which are changed copies of the path, and keeps the one that is expected to see the most prizes.

Loops over the trials are innermost, so they use the processor's vectors without reordering any
sum. `F` is the 32-bit float that all of this is worked out in.
"""

from typing import Any, NamedTuple

import numpy as np

from .....coordinator.compiling import inlined
from .....coordinator.randomness import absorb, below
from ....field.geometry import squared
from ....field.grid import around, slots
from .habits import F
from .outlook import Outlook, chance
from .walls import Walls, in_sight, shown, vista_from

TIMES = 8  # the points of a path, of which the first two ...
HALFWAY, DESTINATION = 0, 1  # ... are the middle and the end of the leg that is commanded
ROUNDS, TRIALS = 2, 64
CHASES = 12  # the trials that head for a prize
LEAST_NEED = 0.04  # a target that needs another observer less than this is no prize
BEHIND_WALLS = 0.2  # what a prize out of sight is worth, since it may well be elsewhere

# `outer` and `steepness` say how the chance to see it falls with distance: see `chance`.
PRIZE = np.dtype([(name, "<f4") for name in ("x", "y", "outer", "steepness", "worth")])


class Schedule(NamedTuple):
    """By point of a path."""

    times: np.ndarray  # steps after the observers get their commands
    strides: np.ndarray  # how far one can go from the previous point; the first two, from the start
    weights: np.ndarray  # what it is worth to see a target then


class Search(NamedTuple):
    """Room to work in. A trial moves a stretch of the path's points to `keep * point + shift`."""

    prizes: np.ndarray  # in order of time
    prize_starts: np.ndarray  # by time: its first prize
    x: np.ndarray  # (times, trials): the trials' paths
    y: np.ndarray
    scores: np.ndarray  # by trial, as are the rest
    stretch_start: np.ndarray  # both ends are included, and may lie beyond the path's
    stretch_end: np.ndarray
    keep: np.ndarray  # 1 to shift the points, and 0 to replace them
    shift_x: np.ndarray
    shift_y: np.ndarray
    worths: np.ndarray  # of a prize, as walls hide it from the trial
    target_x: np.ndarray  # where the trial has driven a target that flees
    target_y: np.ndarray


def empty_search(targets: int) -> Search:
    x, y = np.zeros((2, TIMES, TRIALS), F)
    prizes, starts = np.zeros(TIMES * targets + 1, PRIZE), np.zeros(TIMES + 1, np.uint32)
    return Search(prizes, starts, x, y, *np.zeros((9, TRIALS), F))


@inlined
def add_cover(outlook: Outlook, path: np.ndarray, weight: Any, walls: Walls) -> None:
    """Add to each target's cover the chance that this path sees it; weight -1 takes that back."""
    for time in range(TIMES):
        x, y = path[time, 0], path[time, 1]
        window = around(outlook.targets, x, y, outlook.margins[time])
        for row in range(window.bottom, window.top + 1):
            for slot in slots(outlook.targets, window, row):
                outlook.cover[time, slot] += weight * _chance_from(outlook, time, slot, x, y)
            if not walls.exist:
                continue
            for slot in slots(outlook.targets, window, row):
                seen = _chance_from(outlook, time, slot, x, y)
                to_x, to_y = outlook.x[time, slot], outlook.y[time, slot]
                if seen > 0 and not in_sight(walls, x, y, to_x, to_y):
                    outlook.cover[time, slot] -= weight * seen * F(1 - BEHIND_WALLS)


@inlined
def _chance_from(outlook: Outlook, time: int, slot: Any, x: Any, y: Any) -> Any:
    apart = squared(outlook.x[time, slot] - x, outlook.y[time, slot] - y)
    return chance(apart, outlook.outer[time, slot], outlook.steepness[time, slot])


@inlined
def carry_forward(path: np.ndarray, start: np.ndarray, schedule: Schedule, elapsed: int) -> None:
    """Follow a path that was planned `elapsed` steps ago, from a new start."""
    x, y, times, later = start[0], start[1], schedule.times, DESTINATION
    for time in range(DESTINATION, TIMES):
        # Head for where the old path is at this moment, between its points `later - 1` and `later`.
        moment = times[time] + elapsed
        while later < TIMES - 1 and times[later] < moment:
            later += 1
        share_back = F(max(times[later] - moment, 0.0) / (times[later] - times[later - 1]))
        to_x = path[later, 0] + share_back * (path[later - 1, 0] - path[later, 0])
        to_y = path[later, 1] + share_back * (path[later - 1, 1] - path[later, 1])
        x, y = path[time, 0], path[time, 1] = toward(x, y, to_x, to_y, schedule.strides[time])
    path[HALFWAY, 0], path[HALFWAY, 1] = toward(
        start[0], start[1], path[DESTINATION, 0], path[DESTINATION, 1], schedule.strides[HALFWAY]
    )


@inlined
def toward(x: Any, y: Any, to_x: Any, to_y: Any, stride: Any) -> tuple[Any, Any]:
    """Where one stride toward a point ends."""
    share = min(F(1), stride / (np.sqrt(squared(to_x - x, to_y - y)) + F(1e-12)))
    return x + (to_x - x) * share, y + (to_y - y) * share


@inlined
def list_prizes(search: Search, outlook: Outlook, schedule: Schedule, start: np.ndarray) -> None:
    x, y, count, reach = start[0], start[1], np.uint64(0), F(0)
    for time in range(TIMES):
        reach = schedule.strides[time] + (reach if time > DESTINATION else F(0))
        window = around(outlook.targets, x, y, reach + outlook.margins[time])
        for row in range(window.bottom, window.top + 1):
            for slot in slots(outlook.targets, window, row):
                # Each is written, and kept only if it is counted, which saves a branch.
                prize, outer = search.prizes[count], outlook.outer[time, slot]
                prize.x, prize.y = outlook.x[time, slot], outlook.y[time, slot]
                prize.outer, prize.steepness = outer, outlook.steepness[time, slot]
                need = _need(outlook.cover[time, slot])
                prize.worth = schedule.weights[time] * need * outlook.weight[time, slot]
                in_reach = squared(prize.x - x, prize.y - y) < (reach + outer) * (reach + outer)
                count += np.uint64(in_reach & (need > LEAST_NEED))
        search.prize_starts[time + 1] = count


@inlined
def _need(cover: Any) -> Any:
    """What one more observer can add. It falls faster than 1 - cover, as they miss together."""
    uncovered = max(F(0), F(1) - F(1.1) * cover)
    return uncovered * (F(0.35) + F(0.65) * uncovered)


@inlined
def draw_trials(search: Search, longest_shift: Any, draws: Any) -> None:
    """Most trials shift a random stretch of the path, and the last few chase a random prize."""
    for trial in range(len(search.scores)):
        drawn = absorb(draws, trial)
        size = longest_shift * (_fraction(drawn, 0) * _fraction(drawn, 0) + F(0.08))  # mostly small
        first = _fraction(drawn, 1) * F(TIMES + 1) - F(2)  # often from the path's very start
        search.stretch_start[trial] = first
        search.stretch_end[trial] = max(first, F(0)) + F(1) + _fraction(drawn, 2) * F(TIMES)
        search.keep[trial] = 1
        search.shift_x[trial] = size * (F(2) * _fraction(drawn, 3) - F(1))
        search.shift_y[trial] = size * (F(2) * _fraction(drawn, 4) - F(1))
    search.shift_x[0] = search.shift_y[0] = 0  # the path as it is competes too
    prizes = search.prize_starts[TIMES]
    if prizes == 0:
        return
    for trial in range(TRIALS - CHASES, TRIALS):
        # A chase sets out earlier, and stays near its prize to the path's end.
        prize: Any = search.prizes[below(absorb(draws, TRIALS + trial), prizes)]
        search.stretch_start[trial] -= F(2)
        search.stretch_end[trial], search.keep[trial] = TIMES, 0
        search.shift_x[trial] += prize.x
        search.shift_y[trial] += prize.y


@inlined
def _fraction(drawn: Any, part: int) -> Any:
    """One of the five fractions, of 12 bits each, that a draw holds."""
    return F(np.int32((drawn >> np.uint64(12 * part)) & np.uint64(4095))) * F(1 / 4096)


@inlined
def lay_out_trials(
    search: Search, path: np.ndarray, start: np.ndarray, schedule: Schedule, walls: Walls
) -> None:
    """Each trial's path heads for its changed points, as fast as an observer can."""
    x, y, trials = search.x, search.y, len(search.scores)
    start_x, start_y = start[0], start[1]
    for trial in range(trials):  # for now, so that the first leg sets out from the start
        x[HALFWAY, trial], y[HALFWAY, trial] = start_x, start_y
    for time in range(DESTINATION, TIMES):
        old_x, old_y, stride = path[time, 0], path[time, 1], schedule.strides[time]
        for trial in range(trials):
            first, last = search.stretch_start[trial], search.stretch_end[trial]
            changed = (first <= F(time)) & (F(time) <= last)
            new_x = search.keep[trial] * old_x + search.shift_x[trial]
            new_y = search.keep[trial] * old_y + search.shift_y[trial]
            to_x, to_y = new_x if changed else old_x, new_y if changed else old_y
            x[time, trial], y[time, trial] = toward(
                x[time - 1, trial], y[time - 1, trial], to_x, to_y, stride
            )
        if walls.exist:
            _stop_at_walls(search, time, walls)
    stride = schedule.strides[HALFWAY]
    for trial in range(trials):
        x[HALFWAY, trial], y[HALFWAY, trial] = toward(
            start_x, start_y, x[DESTINATION, trial], y[DESTINATION, trial], stride
        )


@inlined
def _stop_at_walls(search: Search, time: int, walls: Walls) -> None:
    """A leg through a wall is not walked, so a path gets past one only by going around it."""
    x, y, scale = search.x, search.y, F(walls.spots_a_unit)
    for trial in range(len(search.scores)):
        from_x, from_y = x[time - 1, trial], y[time - 1, trial]
        vista, left, bottom = vista_from(walls, from_x, from_y)
        if not shown(vista, x[time, trial] * scale - left, y[time, trial] * scale - bottom):
            x[time, trial], y[time, trial] = from_x, from_y


@inlined
def score_prizes(search: Search, walls: Walls) -> None:
    """Add to each trial's score each prize's worth times its chance to see it."""
    scores, scale = search.scores, F(walls.spots_a_unit)
    for time in range(TIMES):
        trials_x, trials_y = search.x[time], search.y[time]
        for index in range(search.prize_starts[time], search.prize_starts[time + 1]):
            prize = search.prizes[index]
            x, y, worth = prize.x, prize.y, prize.worth  # read once, or the loop is not vectorized
            outer, steepness = prize.outer, prize.steepness
            if walls.exist:
                vista, left, bottom = vista_from(walls, x, y)
                for trial in range(len(scores)):
                    column, row = trials_x[trial] * scale - left, trials_y[trial] * scale - bottom
                    search.worths[trial] = max(shown(vista, column, row), F(BEHIND_WALLS)) * worth
            for trial in range(len(scores)):
                apart = squared(trials_x[trial] - x, trials_y[trial] - y)
                seen_worth = search.worths[trial] if walls.exist else worth
                scores[trial] += seen_worth * chance(apart, outer, steepness)


@inlined
def take_best(search: Search, path: np.ndarray) -> None:
    """Make the best trial the path, and clear the scores. The earliest wins a tie."""
    scores, best, top = search.scores, 0, search.scores[0]
    for trial in range(len(scores)):
        if scores[trial] > top:
            best, top = trial, scores[trial]
        scores[trial] = 0
    for time in range(TIMES):
        path[time, 0], path[time, 1] = search.x[time, best], search.y[time, best]
