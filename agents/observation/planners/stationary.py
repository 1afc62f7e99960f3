"""The baseline of Luke et al. in which no observer moves."""

import numpy as np

from .planner import Planner, Views


class Stationary(Planner):
    needs_help_searching = False  # a baseline stays what it is

    def plan(self, views: Views) -> np.ndarray:
        return views.member_positions()
