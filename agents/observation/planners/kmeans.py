"""K-means with subsets (Luke et al., section 3.2): only the members' centres move.

In each pass they move a share, STRIDE, of the way to the mean of their cluster.
"""

import math

import numpy as np

from ....coordinator.compiling import in_place_kernel, inlined, one_signature
from ...field.geometry import squared
from ..config import ObservationConfig
from .clusters import (
    Clusters,
    SnapshotIndex,
    add_candidates,
    assign,
    empty_clusters,
    empty_index,
    index_snapshot,
    list_candidates,
    note_strides,
    place_centres,
)
from .planner import Planner, Roster, Views

MOST_PASSES, STRIDE, TOLERANCE = 200, 0.25, 0.05


class KMeans(Planner):
    def __init__(self, config: ObservationConfig, minds: int) -> None:
        super().__init__(config, minds)
        self._clusters, self._index = empty_clusters(self._field), empty_index(self._field)

    def plan(self, views: Views) -> np.ndarray:
        destinations = np.empty((len(views.roster.members), 2))
        _plan(destinations, views.positions, views.roster, self._clusters, self._index)
        return destinations


@one_signature
@in_place_kernel
def _plan(
    destinations: np.ndarray,
    positions: np.ndarray,
    roster: Roster,
    clusters: Clusters,
    index: SnapshotIndex,
) -> None:
    moving, indexed = clusters.moving, -1
    for view in range(len(roster.leaders)):
        shown, first, stop = roster.shown[view], roster.starts[view], roster.starts[view + 1]
        snapshot = positions[shown]
        observers, targets = snapshot[: len(moving.ids)], snapshot[len(moving.ids) :]
        members, places = roster.members[first:stop], destinations[first:stop]
        if place_centres(clusters, observers, targets, members, places) and shown != indexed:
            index_snapshot(index, observers, targets)
            indexed = shown
        _settle(clusters, index, targets, len(members))
        for slot in range(len(members)):
            places[moving.ids[slot], 0] = moving.x[slot]
            places[moving.ids[slot], 1] = moving.y[slot]


@inlined
def _settle(clusters: Clusters, index: SnapshotIndex, targets: np.ndarray, members: int) -> None:
    count, drift = 0, 0.0
    for passes in range(MOST_PASSES):
        if add_candidates(clusters, index, members) or passes == 0:
            count = list_candidates(clusters)
        candidates = clusters.candidates[:count]
        if assign(clusters, targets, candidates, members, drift) or passes == 0:
            _average(clusters, targets, candidates, members)
        longest, drift = _approach(clusters, members)
        if longest <= STRIDE * TOLERANCE:
            break
        note_strides(clusters, members, longest)


@inlined
def _average(clusters: Clusters, targets: np.ndarray, candidates: np.ndarray, members: int) -> None:
    """Find the mean of each member's cluster. An empty cluster's is the centre itself."""
    for slot in range(members + 1):
        centre = clusters.centres[slot]
        centre.mean_x, centre.mean_y, centre.size = 0.0, 0.0, 0
    for target in candidates:
        centre = clusters.centres[clusters.assignments[target].owner]
        centre.mean_x += targets[target, 0]
        centre.mean_y += targets[target, 1]
        centre.size += 1
    for slot in range(members):
        centre = clusters.centres[slot]
        centre.mean_x = centre.mean_x / centre.size if centre.size else clusters.moving.x[slot]
        centre.mean_y = centre.mean_y / centre.size if centre.size else clusters.moving.y[slot]


@inlined
def _approach(clusters: Clusters, members: int) -> tuple[float, float]:
    """Move each centre toward its mean. Return the longest stride, and the longest drift."""
    moving, longest, drift = clusters.moving, 0.0, 0.0
    for slot in range(members):
        centre = clusters.centres[slot]
        across = STRIDE * (centre.mean_x - moving.x[slot])
        along = STRIDE * (centre.mean_y - moving.y[slot])
        moving.x[slot] += across
        moving.y[slot] += along
        centre.stride = math.sqrt(squared(across, along))
        centre.travelled += centre.stride
        longest, drift = max(longest, centre.stride), max(drift, centre.travelled)
    return longest, drift
