"""What a built-in planner is given: the snapshots of all the subsets that decide in one step."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import inlined
from ....coordinator.contract import Stateful
from ...field.geometry import field_of
from ..config import ObservationConfig
from ..sensing import NOBODY

# The latest that an observer knows of one body. What it does not know is NaN.
SIGHTING = np.dtype(
    [
        ("x", "<f8"),
        ("y", "<f8"),
        ("velocity_x", "<f4"),
        ("velocity_y", "<f4"),
        ("step", "<i4"),  # in which it was seen there
        ("hops", "<i2"),  # that the sighting may still make
        ("watcher", "<i2"),  # who says that it is still in view, or NOBODY
    ]
)
NO_SIGHTING = np.array((np.nan, np.nan, np.nan, np.nan, -1, 0, NOBODY), SIGHTING)


class Roster(NamedTuple):
    """The subsets that decide, one view each. View v is of `members[starts[v] : starts[v + 1]]`."""

    runs: np.ndarray
    seeds: np.ndarray
    leaders: np.ndarray
    minds: np.ndarray  # the subset's row in a planner's own arrays
    taken: np.ndarray  # the step that the snapshot shows
    shown: np.ndarray  # the snapshot's row; views that have the same one follow one another
    starts: np.ndarray
    members: np.ndarray  # without those that a person steers

    def part(self, first: int, stop: int) -> "Roster":
        """The roster of the snapshots from `first` up to `stop`."""
        views = slice(*self.shown.searchsorted([first, stop]))
        starts = self.starts[views.start : views.stop + 1]
        by_view = (self.runs, self.seeds, self.leaders, self.minds, self.taken, self.shown - first)
        members = self.members[starts[0] : starts[-1]]
        return Roster._make([*(array[views] for array in by_view), starts - starts[0], members])

    def views(self) -> np.ndarray:
        """The view of each member."""
        return np.arange(len(self.runs)).repeat(self.starts[1:] - self.starts[:-1])


class Views(NamedTuple):
    positions: np.ndarray  # (snapshots, observers + targets, 2); NaN for what is left out
    roster: Roster
    step: int
    # Among peers, a snapshot is worked out from the leader's sightings: (minds, bodies).
    sightings: np.ndarray = np.zeros((1, 0), SIGHTING)
    looked: int = 0  # the step of their latest look

    def ages(self, view: int) -> Any:
        """By body: the steps from its sighting to the step that the view shows."""
        if not self.sightings.size:
            return 0
        return self.roster.taken[view] - self.sightings["step"][self.roster.minds[view]]

    def member_positions(self) -> np.ndarray:
        """Where each of the roster's members is, in its own subset's snapshot."""
        return self.positions[self.roster.shown[self.roster.views()], self.roster.members]


@inlined
def is_new_snapshot(roster: Roster, view: int) -> bool:
    """If not, what was worked out from the last view's snapshot still holds."""
    return view == 0 or roster.shown[view] != roster.shown[view - 1]


class Planner(Stateful[ObservationConfig], ABC):
    """Plans for `minds` subsets, each from its own snapshots alone."""

    # Whether, among peers, an observer for which it has no target is sent to search instead.
    needs_help_searching = True

    def __init__(self, config: ObservationConfig, minds: int) -> None:
        self.configure(config)

    def configure(self, config: ObservationConfig) -> None:
        self.config, self._field = config, field_of(config)

    @abstractmethod
    def plan(self, views: Views) -> np.ndarray:
        """One (x, y) destination for each of the roster's members."""
