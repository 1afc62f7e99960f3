"""Which centre each target is nearest to, kept up to date while some of the centres move.

It gives the plain loop's clusters with less work. Only targets that a member could win are looked
at, and one is assigned again only once the centres near it have moved far enough to change its
cluster (after Hamerly, "Making k-means even faster", 2010).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import Records, inlined, whole
from ..field import Field
from ..grid import Grid, around, cell_of, empty_grid, fill, nearest, slots, squared_to

_ROUNDING = 1e-6  # a lead smaller than this is not trusted
_LEEWAY = 0.1  # of a cell

CENTRE = np.dtype(
    [
        ("mean_x", "f8"),
        ("mean_y", "f8"),
        ("size", "i8"),
        ("stride", "f8"),  # how far it moved in the latest pass
        ("travelled", "f8"),  # since it was sorted into the grid
        ("leeway", "f8"),  # how far it may have travelled before it looks for more targets
        ("rank", "i8"),  # the lower one wins a tie
    ]
)
CONTEST = np.dtype(
    [
        ("lead", "f8"),  # at least how much farther any centre is than the owner
        ("owner", "u4"),  # a member's centre, or the one after the last for all the fixed ones
        ("zone", "u4"),  # its place in `stirs`
        ("rival", "f8"),  # the squared distance to the nearest fixed centre, ...
        ("rival_rank", "i8"),  # ... and its rank
    ]
)


class Survey(NamedTuple):
    """What holds for every subset that has the same snapshot."""

    observers: Grid
    targets: Grid
    distances: np.ndarray  # by target's slot: to the nearest observer
    farthest: np.ndarray  # (1,): the largest of those


class Clusters(NamedTuple):
    """Room to work in. A member's centre goes by its slot in `moving`."""

    moving: Grid
    fixed: Grid
    others: np.ndarray  # by observer: where it is, or NaN for a member
    centres: Records
    stirs: np.ndarray  # the latest pass's longest stride near each cell, and then anywhere
    contests: Records  # by target
    contested: np.ndarray  # by target: whether a member could win it
    shortlist: np.ndarray  # those targets, in order
    doubtful: np.ndarray  # those whose lead is used up


def empty_survey(field: Field) -> Survey:
    observers = empty_grid(field.observers, field.width, field.height)
    targets = empty_grid(field.targets, field.width, field.height)
    return Survey(observers, targets, np.zeros(field.targets), np.zeros(1))


def empty_clusters(field: Field) -> Clusters:
    observers, targets = field.observers, field.targets
    moving, fixed = (empty_grid(observers, field.width, field.height) for _ in range(2))
    return Clusters(
        moving=moving,
        fixed=fixed,
        others=np.zeros((observers, 2)),
        centres=np.zeros(observers + 1, CENTRE),
        stirs=np.zeros(moving.columns * moving.rows + 1),
        contests=np.zeros(targets, CONTEST),
        contested=np.zeros(targets, np.bool_),
        shortlist=np.zeros(targets, np.uint32),
        doubtful=np.zeros(targets, np.uint32),
    )


@inlined
def set_up(
    clusters: Clusters,
    observers: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    places: np.ndarray,
) -> bool:
    """Put a centre on each observer, and the members' in `places`. Say whether any is fixed."""
    moving, others = clusters.moving, clusters.others
    for observer in range(len(observers)):
        others[observer, 0], others[observer, 1] = observers[observer, 0], observers[observer, 1]
    for place in range(len(members)):
        places[place, 0], places[place, 1] = others[members[place], 0], others[members[place], 1]
        others[members[place], 0] = np.nan
    alone = fill(clusters.fixed, others) == 0
    for slot in range(fill(moving, places)):
        centre = clusters.centres[slot]
        centre.rank = _rank(moving, slot, members[moving.ids[slot]])
        centre.travelled, centre.leeway = 0.0, np.inf if alone else 0.0
    clusters.centres[len(members)].stride = 0.0
    for target in range(len(targets)):
        clusters.contested[target] = False
    for target in range(len(targets) if alone else 0):
        if not math.isnan(targets[target, 0]):
            _open_contest(clusters, target, len(members), np.inf, whole(0))
    return not alone


@inlined
def _rank(grid: Grid, slot: Any, observer: Any) -> Any:
    """An observer's order in a grid of them all."""
    return cell_of(grid, grid.x[slot], grid.y[slot]) * len(grid.ids) + np.int64(observer)


@inlined
def take_survey(survey: Survey, observers: np.ndarray, targets: np.ndarray) -> None:
    """`widen` needs this if any centre is fixed."""
    fill(survey.observers, observers)
    farthest = 0.0
    for slot in range(fill(survey.targets, targets)):
        x, y = survey.targets.x[slot], survey.targets.y[slot]
        closest = nearest(survey.observers, x, y, 0.0)[0]
        survey.distances[slot] = math.sqrt(squared_to(survey.observers, closest, x, y))
        farthest = max(farthest, survey.distances[slot])
    survey.farthest[0] = farthest


@inlined
def widen(clusters: Clusters, survey: Survey, members: int) -> bool:
    """Renew each centre's leeway once it is used up. Say whether more targets are contested."""
    moving, fixed = clusters.moving, clusters.fixed
    targets, leeway, widened = survey.targets, _LEEWAY / moving.cells_a_unit, False
    for member in range(members):
        centre, x, y = clusters.centres[member], moving.x[member], moving.y[member]
        if centre.travelled < centre.leeway - _ROUNDING:
            continue
        centre.leeway = centre.travelled + leeway
        window = around(targets, x, y, survey.farthest[0] + leeway)
        for row in range(window.bottom, window.top + 1):
            for slot in slots(targets, window, row):
                limit, target = survey.distances[slot] + leeway, np.int64(targets.ids[slot])
                if (
                    squared_to(targets, slot, x, y) < limit * limit
                    and not clusters.contested[target]
                ):
                    rival = nearest(fixed, targets.x[slot], targets.y[slot], 0.0)[0]
                    distance = squared_to(fixed, rival, targets.x[slot], targets.y[slot])
                    rank = _rank(fixed, rival, fixed.ids[rival])
                    _open_contest(clusters, target, members, distance, rank)
                    widened = True
    return widened


@inlined
def _open_contest(clusters: Clusters, target: Any, members: int, rival: float, rank: int) -> None:
    contest, clusters.contested[target] = clusters.contests[target], True
    contest.lead, contest.owner, contest.rival, contest.rival_rank = 0.0, members, rival, rank


@inlined
def list_contested(clusters: Clusters) -> Any:
    """They go in the snapshot's order, so that a cluster's sum is rounded as in the plain loop."""
    count = np.uint64(0)
    for target in range(len(clusters.contested)):
        clusters.shortlist[count] = target
        count += np.uint64(clusters.contested[target])
    return np.int64(count)


@inlined
def assign(
    clusters: Clusters, targets: np.ndarray, shortlist: np.ndarray, members: int, drift: float
) -> bool:
    """Give each target to its nearest centre, and say whether any changed hands."""
    changed, count = False, np.uint64(0)
    for target in shortlist:
        contest, clusters.doubtful[count] = clusters.contests[target], target
        contest.lead -= clusters.stirs[contest.zone] + clusters.centres[contest.owner].stride
        count += np.uint64(contest.lead < _ROUNDING)
    for target in clusters.doubtful[: np.int64(count)]:
        contest = clusters.contests[target]
        owner = contest.owner
        _decide(clusters, contest, targets[target, 0], targets[target, 1], members, drift)
        changed |= contest.owner != owner
    return changed


@inlined
def _decide(
    clusters: Clusters, contest: Any, x: float, y: float, members: int, drift: float
) -> None:
    """Find one target's owner and lead. The centres are up to `drift` from their cells."""
    moving = clusters.moving
    closest, lead = nearest(moving, x, y, drift)
    distance, rival = squared_to(moving, closest, x, y), contest.rival
    wins = distance < rival
    if distance == rival:
        wins = clusters.centres[closest].rank < contest.rival_rank
    margin = math.sqrt(rival) - math.sqrt(distance)
    contest.owner = np.int64(closest) if wins else members
    contest.lead, contest.zone = min(lead, margin) if wins else -margin, len(clusters.stirs) - 1
    # If the lead ends within a cell's width of the target, no farther centre can shorten it.
    room = 1 / moving.cells_a_unit - math.sqrt(min(distance, rival))
    if moving.columns * moving.rows > 1 and room > contest.lead / 2:
        contest.lead, contest.zone = min(contest.lead, room), cell_of(moving, x, y)


@inlined
def stir(clusters: Clusters, members: int, longest: float) -> None:
    """Note for each cell the longest stride that ended within a cell's width of it."""
    moving, stirs = clusters.moving, clusters.stirs
    stirs[-1] = longest
    if moving.columns * moving.rows == 1:
        return
    for cell in range(len(stirs) - 1):
        stirs[cell] = 0.0
    for slot in range(members):
        window = around(moving, moving.x[slot], moving.y[slot], 1 / moving.cells_a_unit)
        for row in range(window.bottom, window.top + 1):
            for column in range(window.left, window.right + 1):
                cell = np.uint64(row * moving.columns + column)
                stirs[cell] = max(stirs[cell], clusters.centres[slot].stride)
