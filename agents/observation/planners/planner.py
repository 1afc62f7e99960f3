"""What a built-in planner is given: the snapshots of all the subsets that decide in one step."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ....coordinator.compiling import inlined
from ....coordinator.contract import Stateful
from ...field.geometry import field_of
from ..config import ObservationConfig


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

    def member_positions(self) -> np.ndarray:
        """Where each of the roster's members is, in its own subset's snapshot."""
        return self.positions[self.roster.shown[self.roster.views()], self.roster.members]


@inlined
def is_new_snapshot(roster: Roster, view: int) -> bool:
    """If not, what was worked out from the last view's snapshot still holds."""
    return view == 0 or roster.shown[view] != roster.shown[view - 1]


class Planner(Stateful[ObservationConfig], ABC):
    """Plans for `minds` subsets, each from its own snapshots alone."""

    def __init__(self, config: ObservationConfig, minds: int) -> None:
        self.configure(config)

    def configure(self, config: ObservationConfig) -> None:
        self.config, self._field = config, field_of(config)

    @abstractmethod
    def plan(self, views: Views) -> np.ndarray:
        """One (x, y) destination for each of the roster's members."""
