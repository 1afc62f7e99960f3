"""The baseline of Luke et al. in which every update sends each observer anywhere on the field."""

import numpy as np

from ....coordinator.compiling import kernel
from ....coordinator.randomness import absorb, fraction, stream
from ...field.geometry import PLANNING, Field
from .planner import Planner, Roster, Views


class Random(Planner):
    needs_help_searching = False  # a baseline stays what it is

    def plan(self, views: Views) -> np.ndarray:
        return _anywhere(views.roster, self._field)


@kernel
def _anywhere(roster: Roster, field: Field) -> np.ndarray:
    destinations = np.empty((len(roster.members), 2))
    for view in range(len(roster.leaders)):
        for place in range(roster.starts[view], roster.starts[view + 1]):
            draws = stream(roster.seeds[view], roster.taken[view], roster.members[place], PLANNING)
            destinations[place, 0] = field.width * fraction(absorb(draws, 0))
            destinations[place, 1] = field.height * fraction(absorb(draws, 1))
    return destinations
