"""Hill-climbing with subsets (Luke et al., section 3.1).

A mutation moves one observer, so the child is judged by what that observer gains and loses: the
targets that it alone sees, then its own term of H, and only then G.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import in_place_kernel, inlined, one_signature, whole
from ....coordinator.randomness import absorb, stream
from ...field.geometry import PLANNING, Field, pick
from ...field.grid import Grid, around, empty_grid, fill, nearest_labelled, slots, squared_to
from ..config import ObservationConfig
from .matching import match
from .planner import Planner, Roster, Views, is_new_snapshot

ITERATIONS = 1000
MISSED, SHARED = -1, -2  # in place of a target's keeper
FIXED = 2  # an observer that stays counts as two watchers, so that it is nobody's keeper
_BITS = 21  # one 64-bit draw chooses the member, x and y


class Candidate(NamedTuple):
    """A placing of the whole team, and what it observes. A target goes by its slot in the grid."""

    targets: Grid
    watchers: np.ndarray  # by target: how many see it
    watcher_sum: np.ndarray  # by target: the members' numbers added up, which names a lone one
    keepers: np.ndarray  # by target: the one member that sees it, MISSED or SHARED
    places: np.ndarray  # by observer
    seen: np.ndarray  # by observer: how many targets it sees
    kept: np.ndarray  # by member: how many it alone sees
    h_terms: np.ndarray  # by member
    g_terms: np.ndarray  # by observer; NaN until it is needed
    missed: np.ndarray  # (1,)


class HillClimbing(Planner):
    def __init__(self, config: ObservationConfig, minds: int) -> None:
        super().__init__(config, minds)
        observers, targets = config.observers, config.targets
        room = config.subset_size, config.width, config.height
        self._grids = empty_grid(*room), empty_grid(*room)
        self._candidate = Candidate(
            targets=empty_grid(targets, config.width, config.height),
            watchers=np.zeros(targets, np.int64),
            watcher_sum=np.zeros(targets, np.int64),
            keepers=np.zeros(targets, np.int64),
            places=np.zeros((observers, 2)),
            seen=np.zeros(observers, np.int64),
            kept=np.zeros(observers, np.int64),
            h_terms=np.zeros(observers),
            g_terms=np.zeros(observers),
            missed=np.zeros(1, np.int64),
        )

    def start(self, views: Views) -> np.ndarray:
        """Where the members' climb begins."""
        return views.member_positions()

    def plan(self, views: Views) -> np.ndarray:
        places = self.start(views)
        climb(places, views.positions, views.roster, self._field, self._candidate)
        return match(views.member_positions(), places, views.roster.starts, self._grids)


@one_signature
@in_place_kernel
def climb(
    places: np.ndarray, positions: np.ndarray, roster: Roster, field: Field, candidate: Candidate
) -> None:
    """Improve the members' `places`, view by view."""
    for view in range(len(roster.leaders)):
        first, stop = roster.starts[view], roster.starts[view + 1]
        members, own_places = roster.members[first:stop], places[first:stop]
        snapshot = positions[roster.shown[view]]
        if is_new_snapshot(roster, view):
            _set_up(candidate, snapshot, members, field)
        else:
            before = roster.members[roster.starts[view - 1] : first]
            _hand_over(candidate, snapshot, before, members, field.sensor_range)
        _enter(candidate, members, own_places, field.sensor_range)
        draws = stream(roster.seeds[view], roster.taken[view], roster.leaders[view], PLANNING)
        _iterate(candidate, members, field, draws)
        for place in range(len(members)):
            own_places[place, 0] = candidate.places[members[place], 0]
            own_places[place, 1] = candidate.places[members[place], 1]


@inlined
def mutation(draws: Any, iteration: int) -> tuple[float, float, float]:
    """The fractions that choose the member, x and y."""
    drawn, mask = absorb(draws, iteration), np.uint64(2**_BITS - 1)
    return (
        float(np.int64(drawn >> np.uint64(2 * _BITS))) * 2.0 ** (2 * _BITS - 64),
        float(np.int64((drawn >> np.uint64(_BITS)) & mask)) * 2.0**-_BITS,
        float(np.int64(drawn & mask)) * 2.0**-_BITS,
    )


@inlined
def _set_up(candidate: Candidate, snapshot: np.ndarray, members: np.ndarray, field: Field) -> None:
    """Place everyone but the members."""
    places, reach = candidate.places, field.sensor_range
    known = fill(candidate.targets, snapshot[field.observers :])
    for slot in range(known):
        candidate.watchers[slot] = candidate.watcher_sum[slot] = 0
    for observer in range(field.observers):
        places[observer, 0], places[observer, 1] = snapshot[observer, 0], snapshot[observer, 1]
    for member in members:
        places[member, 0] = np.nan
    for observer in range(field.observers):
        x, y = places[observer, 0], places[observer, 1]
        # One that the snapshot leaves out must not count as idle.
        candidate.seen[observer] = 1 if math.isnan(x) else _count_fixed(candidate, x, y, reach)
    missed = 0
    for slot in range(known):
        candidate.keepers[slot] = SHARED if candidate.watchers[slot] else MISSED
        missed += candidate.watchers[slot] == 0
    candidate.missed[0] = missed


@inlined
def _hand_over(
    candidate: Candidate,
    snapshot: np.ndarray,
    before: np.ndarray,
    members: np.ndarray,
    reach: float,
) -> None:
    """The same as `_set_up`, from where the members `before` left off on this snapshot."""
    places = candidate.places
    for observer in before:
        _count(candidate, observer, reach, whole(-1))
        places[observer, 0], places[observer, 1] = snapshot[observer, 0], snapshot[observer, 1]
        _count(candidate, observer, reach, whole(FIXED))
    for member in members:
        _count(candidate, member, reach, whole(-FIXED))


@inlined
def _enter(candidate: Candidate, members: np.ndarray, start: np.ndarray, reach: float) -> None:
    places = candidate.places
    for observer in range(len(places)):
        candidate.g_terms[observer] = np.nan
    for place in range(len(members)):
        member, x, y = members[place], start[place, 0], start[place, 1]
        places[member, 0], places[member, 1] = x, y
        candidate.seen[member] = candidate.kept[member] = 0
        candidate.h_terms[member] = _h_term(candidate.targets, x, y, reach)
        _count(candidate, member, reach, whole(1))


@inlined
def _count_fixed(candidate: Candidate, x: float, y: float, reach: float) -> int:
    """Add a fixed observer before there are keepers to keep up. Count the targets it sees."""
    targets, seen = candidate.targets, 0
    window = around(targets, x, y, reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(targets, window, row):
            sees = squared_to(targets, slot, x, y) <= reach * reach
            candidate.watchers[slot] += FIXED * sees
            seen += sees
    return seen


@inlined
def _iterate(candidate: Candidate, members: np.ndarray, field: Field, draws: Any) -> None:
    box_width, box_height, reach = field.width / 2, field.height / 2, field.sensor_range
    for iteration in range(ITERATIONS):
        which, across, along = mutation(draws, iteration)
        member = np.uint32(members[np.uint32(which * len(members))])
        x = pick(candidate.places[member, 0], box_width, field.width, across)
        y = pick(candidate.places[member, 1], box_height, field.height, along)
        box_width = max(box_width * 0.99, field.width / 10)
        box_height = max(box_height * 0.99, field.height / 10)

        found, retained, seen = _prospects(candidate, member, x, y, reach)
        gain, parent_h = found + retained - candidate.kept[member], candidate.h_terms[member]
        if (gain < 0) | ((found == 0) & (parent_h == 0)):
            continue
        child_h = _h_term(candidate.targets, x, y, reach) if seen else reach
        if gain > 0 or child_h < parent_h:
            better = True
        elif child_h > parent_h or candidate.missed[0] == 0:
            better = False
        elif found == 0:  # the same targets are missed, so only this observer's term can differ
            parent_g = _g_term(candidate, member)
            better = (0.0 if seen else _nearest_missed(candidate, x, y)) < parent_g
        else:
            better = _lowers_g(candidate, member, x, y, reach)
        if better:
            _relocate(candidate, member, x, y, reach)
            candidate.h_terms[member] = child_h
            for observer in range(field.observers):
                candidate.g_terms[observer] = np.nan


@inlined
def _prospects(
    candidate: Candidate, member: Any, x: float, y: float, reach: float
) -> tuple[int, int, int]:
    """How many missed targets a member would see from here, how many of its own, and in all."""
    targets, found, retained, seen = candidate.targets, 0, 0, 0
    window = around(targets, x, y, reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(targets, window, row):
            sees = squared_to(targets, slot, x, y) <= reach * reach
            found += sees & (candidate.keepers[slot] == MISSED)
            retained += sees & (candidate.keepers[slot] == member)
            seen += sees
    return found, retained, seen


@inlined
def _h_term(targets: Grid, x: float, y: float, reach: float) -> float:
    window, best = around(targets, x, y, reach), np.inf
    for row in range(window.bottom, window.top + 1):
        for slot in slots(targets, window, row):
            best = min(best, squared_to(targets, slot, x, y))
    distance = math.sqrt(best)
    return 0.0 if distance < reach / 2 else min(reach, distance)


@inlined
def _nearest_missed(candidate: Candidate, x: float, y: float) -> float:
    return math.sqrt(nearest_labelled(candidate.targets, candidate.keepers, MISSED, x, y)[1])


@inlined
def _g_term(candidate: Candidate, observer: Any) -> Any:
    if math.isnan(candidate.g_terms[observer]):
        x, y = candidate.places[observer, 0], candidate.places[observer, 1]
        idle = candidate.seen[observer] == 0
        candidate.g_terms[observer] = _nearest_missed(candidate, x, y) if idle else 0.0
    return candidate.g_terms[observer]


@inlined
def _lowers_g(candidate: Candidate, member: Any, x: float, y: float, reach: float) -> bool:
    """Try a move that trades observed targets for as many missed ones, and take it back."""
    places, parent, child = candidate.places, 0.0, 0.0
    for observer in range(len(places)):
        parent += _g_term(candidate, np.uint32(observer))
    if parent == 0:
        return False
    from_x, from_y = places[member, 0], places[member, 1]
    _relocate(candidate, member, x, y, reach)
    for observer in range(len(places)):
        if candidate.seen[observer] == 0:
            child += _nearest_missed(candidate, places[observer, 0], places[observer, 1])
    _relocate(candidate, member, from_x, from_y, reach)
    return child < parent


@inlined
def _relocate(candidate: Candidate, member: Any, x: float, y: float, reach: float) -> None:
    for change in range(-1, 2, 2):
        _count(candidate, np.int64(member), reach, change)
        candidate.places[member, 0], candidate.places[member, 1] = x, y


@inlined
def _count(candidate: Candidate, observer: Any, reach: float, change: int) -> None:
    """Add (1 or FIXED) or take back an observer as a watcher of the targets in its range."""
    targets, x, y = candidate.targets, candidate.places[observer, 0], candidate.places[observer, 1]
    window = around(targets, x, y, reach)
    for row in range(window.bottom, window.top + 1):
        for slot in slots(targets, window, row):
            if squared_to(targets, slot, x, y) > reach * reach:
                continue
            candidate.seen[observer] += change
            candidate.watchers[slot] += change
            candidate.watcher_sum[slot] += change * observer * (abs(change) != FIXED)
            watchers, before = candidate.watchers[slot], candidate.keepers[slot]
            after = candidate.watcher_sum[slot] if watchers == 1 else SHARED if watchers else MISSED
            candidate.keepers[slot] = after
            candidate.missed[0] += int(after == MISSED) - int(before == MISSED)
            if before >= 0:
                candidate.kept[before] -= 1
            if after >= 0:
                candidate.kept[after] += 1
