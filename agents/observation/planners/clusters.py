"""K-means' assignment step: which centre each target is nearest to, while some centres move.

There is a centre on each observer. Those of the planning subset's *members* move, and the others
are *fixed*. The clusters are those of a plain loop over all targets and centres, with two savings:

1. Only *candidates* are assigned: the targets that a member's centre has come near enough to win.
2. A candidate keeps its *margin*: at least how much farther any other centre is than its own.
   Each pass takes from the margin what the centres' moves could have cost, and the target is
   assigned again only when none is left (after Hamerly, "Making k-means even faster", 2010).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import Records, inlined, whole
from ...field.geometry import Field
from ...field.grid import Grid, around, cell_of, empty_grid, fill, nearest, slots, squared_to

_ROUNDING = 1e-6  # a margin smaller than this is not trusted
_SEARCH_AHEAD = 0.1  # of a cell: a search for candidates holds until its centre has moved this far

CENTRE = np.dtype(
    [
        ("mean_x", "f8"),  # of its cluster
        ("mean_y", "f8"),
        ("size", "i8"),
        ("stride", "f8"),  # how far it moved in the latest pass
        ("travelled", "f8"),  # in all passes
        ("search_due", "f8"),  # it looks for more candidates when it has travelled this far
        ("rank", "i8"),  # the lower one wins a tie
    ]
)
ASSIGNMENT = np.dtype(
    [
        ("margin", "f8"),
        ("owner", "u4"),  # a member's centre, or the one after the last for all the fixed ones
        ("zone", "u4"),  # the entry of `longest_strides` that wears the margin down
        ("squared_to_fixed", "f8"),  # the squared distance to the nearest fixed centre, ...
        ("fixed_rank", "i8"),  # ... and that centre's rank
    ]
)


class SnapshotIndex(NamedTuple):
    """What `add_candidates` needs of a snapshot. Subsets that have the same one share it."""

    observers: Grid
    targets: Grid
    to_nearest_observer: np.ndarray  # by target's slot
    farthest: np.ndarray  # (1,): the largest of those distances


class Clusters(NamedTuple):
    """Room to work in. A member's centre goes by its slot in `moving`."""

    moving: Grid
    fixed: Grid
    fixed_places: np.ndarray  # by observer: where it is, or NaN for a member
    centres: Records
    longest_strides: np.ndarray  # of the latest pass, by zone: near each cell, and then anywhere
    assignments: Records  # by target
    is_candidate: np.ndarray  # by target
    candidates: np.ndarray  # those targets, in order
    in_doubt: np.ndarray  # the candidates whose margin is used up


def empty_index(field: Field) -> SnapshotIndex:
    observers = empty_grid(field.observers, field.width, field.height)
    targets = empty_grid(field.targets, field.width, field.height)
    return SnapshotIndex(observers, targets, np.zeros(field.targets), np.zeros(1))


def empty_clusters(field: Field) -> Clusters:
    observers, targets = field.observers, field.targets
    moving, fixed = (empty_grid(observers, field.width, field.height) for _ in range(2))
    return Clusters(
        moving=moving,
        fixed=fixed,
        fixed_places=np.zeros((observers, 2)),
        centres=np.zeros(observers + 1, CENTRE),
        longest_strides=np.zeros(moving.columns * moving.rows + 1),
        assignments=np.zeros(targets, ASSIGNMENT),
        is_candidate=np.zeros(targets, np.bool_),
        candidates=np.zeros(targets, np.uint32),
        in_doubt=np.zeros(targets, np.uint32),
    )


@inlined
def place_centres(
    clusters: Clusters,
    observers: np.ndarray,
    targets: np.ndarray,
    members: np.ndarray,
    member_places: np.ndarray,
) -> bool:
    """Put a centre on each observer, and fill `member_places`. Say whether any centre is fixed."""
    moving, fixed_places = clusters.moving, clusters.fixed_places
    for observer in range(len(observers)):
        fixed_places[observer, 0] = observers[observer, 0]
        fixed_places[observer, 1] = observers[observer, 1]
    for at, member in enumerate(members):
        member_places[at, 0], member_places[at, 1] = observers[member, 0], observers[member, 1]
        fixed_places[member, 0] = np.nan
    any_fixed = fill(clusters.fixed, fixed_places) > 0
    for slot in range(fill(moving, member_places)):
        centre = clusters.centres[slot]
        centre.rank = _rank(moving, slot, members[moving.ids[slot]])
        centre.travelled, centre.search_due = 0.0, 0.0 if any_fixed else np.inf
    clusters.centres[len(members)].stride = 0.0  # it stands for the fixed centres
    for target in range(len(targets)):
        clusters.is_candidate[target] = False
    if not any_fixed:  # then some member wins every target that the snapshot shows
        for target in range(len(targets)):
            if not math.isnan(targets[target, 0]):
                _make_candidate(clusters, target, len(members), np.inf, whole(0))
    return any_fixed


@inlined
def index_snapshot(index: SnapshotIndex, observers: np.ndarray, targets: np.ndarray) -> None:
    fill(index.observers, observers)
    farthest = 0.0
    for slot in range(fill(index.targets, targets)):
        x, y = index.targets.x[slot], index.targets.y[slot]
        closest = nearest(index.observers, x, y, 0.0)[0]
        index.to_nearest_observer[slot] = math.sqrt(squared_to(index.observers, closest, x, y))
        farthest = max(farthest, index.to_nearest_observer[slot])
    index.farthest[0] = farthest


@inlined
def add_candidates(clusters: Clusters, index: SnapshotIndex, members: int) -> bool:
    """Let each centre whose search is due find the targets that it could win before its next.

    Those are about as near to it as to their nearest observer. Say whether any is new.
    """
    moving, fixed, targets = clusters.moving, clusters.fixed, index.targets
    ahead, added = _SEARCH_AHEAD / moving.cells_a_unit, False
    for member in range(members):
        centre, x, y = clusters.centres[member], moving.x[member], moving.y[member]
        if centre.travelled < centre.search_due - _ROUNDING:
            continue
        centre.search_due = centre.travelled + ahead
        window = around(targets, x, y, index.farthest[0] + ahead)
        for row in range(window.bottom, window.top + 1):
            for slot in slots(targets, window, row):
                reach, target = index.to_nearest_observer[slot] + ahead, np.int64(targets.ids[slot])
                within_reach = squared_to(targets, slot, x, y) < reach * reach
                if within_reach and not clusters.is_candidate[target]:
                    rival = nearest(fixed, targets.x[slot], targets.y[slot], 0.0)[0]
                    squared_to_rival = squared_to(fixed, rival, targets.x[slot], targets.y[slot])
                    rank = _rank(fixed, rival, fixed.ids[rival])
                    _make_candidate(clusters, target, members, squared_to_rival, rank)
                    added = True
    return added


@inlined
def list_candidates(clusters: Clusters) -> Any:
    """Count them. They go in the snapshot's order, so that sums round as in the plain loop."""
    count = np.uint64(0)
    for target in range(len(clusters.is_candidate)):
        clusters.candidates[count] = target  # kept only if counted, which saves a branch
        count += np.uint64(clusters.is_candidate[target])
    return np.int64(count)


@inlined
def assign(
    clusters: Clusters, targets: np.ndarray, candidates: np.ndarray, members: int, drift: float
) -> bool:
    """Give each candidate to its nearest centre, and say whether any changed hands.

    The centres have moved up to `drift` since they were sorted into their grid.
    """
    changed, count = False, np.uint64(0)
    for target in candidates:
        assignment, clusters.in_doubt[count] = clusters.assignments[target], target
        # At worst, another centre came straight at the target while its own went straight away.
        own_stride = clusters.centres[assignment.owner].stride
        assignment.margin -= clusters.longest_strides[assignment.zone] + own_stride
        count += np.uint64(assignment.margin < _ROUNDING)
    for target in clusters.in_doubt[: np.int64(count)]:
        assignment = clusters.assignments[target]
        earlier_owner = assignment.owner
        _reassign(clusters, assignment, targets[target, 0], targets[target, 1], members, drift)
        changed |= assignment.owner != earlier_owner
    return changed


@inlined
def note_strides(clusters: Clusters, members: int, longest: float) -> None:
    """After a pass, note for each cell the longest stride that ended within a cell's width."""
    moving, longest_strides = clusters.moving, clusters.longest_strides
    longest_strides[-1] = longest
    if moving.columns * moving.rows == 1:
        return
    for cell in range(len(longest_strides) - 1):
        longest_strides[cell] = 0.0
    for slot in range(members):
        window = around(moving, moving.x[slot], moving.y[slot], 1 / moving.cells_a_unit)
        for row in range(window.bottom, window.top + 1):
            for column in range(window.left, window.right + 1):
                cell = np.uint64(row * moving.columns + column)
                longest_strides[cell] = max(longest_strides[cell], clusters.centres[slot].stride)


@inlined
def _reassign(
    clusters: Clusters, assignment: Any, x: float, y: float, members: int, drift: float
) -> None:
    """Find the owner, margin and zone of the target at x, y."""
    moving = clusters.moving
    closest, over_members = nearest(moving, x, y, drift)
    to_member, to_fixed = squared_to(moving, closest, x, y), assignment.squared_to_fixed
    member_wins = to_member < to_fixed
    if to_member == to_fixed:
        member_wins = clusters.centres[closest].rank < assignment.fixed_rank
    over_fixed = math.sqrt(to_fixed) - math.sqrt(to_member)
    assignment.owner = np.int64(closest) if member_wins else members
    assignment.margin = min(over_members, over_fixed) if member_wins else -over_fixed
    assignment.zone = len(clusters.longest_strides) - 1
    # A margin that ends within a cell's width of the target is worn down by near centres only.
    # That is worth giving up to half of it for.
    local_margin = 1 / moving.cells_a_unit - math.sqrt(min(to_member, to_fixed))
    if moving.columns * moving.rows > 1 and local_margin > assignment.margin / 2:
        assignment.margin = min(assignment.margin, local_margin)
        assignment.zone = cell_of(moving, x, y)


@inlined
def _make_candidate(
    clusters: Clusters, target: Any, members: int, squared_to_fixed: float, fixed_rank: int
) -> None:
    """It belongs to the fixed centres with no margin, so the next pass assigns it."""
    assignment, clusters.is_candidate[target] = clusters.assignments[target], True
    assignment.margin, assignment.owner = 0.0, members
    assignment.squared_to_fixed, assignment.fixed_rank = squared_to_fixed, fixed_rank


@inlined
def _rank(grid: Grid, slot: Any, observer: Any) -> Any:
    """An observer's order in a grid of them all, which is the order of the plain loop."""
    return cell_of(grid, grid.x[slot], grid.y[slot]) * len(grid.ids) + np.int64(observer)
