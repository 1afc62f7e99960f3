"""A user's planner: a function, or a class with one instance for each subset of each run."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....coordinator.contract import Parts
from ...field.geometry import PLANNING
from ..config import ObservationConfig
from ..own_code import OwnCode
from .planner import Planner, Views


@dataclass(frozen=True)
class View:
    """All that one subset knows when it plans. Points are (x, y) rows; an unknown one is NaN."""

    step: int  # the step that the snapshot shows
    members: np.ndarray  # the observers to plan for
    observers: np.ndarray
    targets: np.ndarray
    config: ObservationConfig
    _ages: Any = 0  # by body, for those that are known

    @property
    def observer_ages(self) -> np.ndarray:
        """How many steps before `step` each was last seen. Only among peers is that above 0."""
        return self._known_ages[: len(self.observers)]

    @property
    def target_ages(self) -> np.ndarray:
        return self._known_ages[len(self.observers) :]

    @functools.cached_property
    def _known_ages(self) -> np.ndarray:
        return self._ages + 0 * np.concatenate([self.observers[:, 0], self.targets[:, 0]])

    @property
    def positions(self) -> np.ndarray:
        """Where the members are."""
        return self.observers[self.members]

    @functools.cached_property
    def random(self) -> np.random.Generator:
        """Random numbers that depend on the seed, the step and the subset alone."""
        subset = int(self.members[0]) // self.config.subset_size
        return np.random.default_rng([self.config.seed, self.step, subset, PLANNING])


class OwnPlanner(Planner):
    stored = {"minds": "minds"}

    def __init__(self, config: ObservationConfig, minds: int) -> None:
        super().__init__(config, minds)
        self._code = OwnCode(config.planner.content.load(), "planner", "plan", "view")
        self.minds = Parts(self._code.new_mind() for _ in range(minds))

    def configure(self, config: ObservationConfig) -> None:
        super().configure(config)
        self._run_configs: dict[int, ObservationConfig] = {}

    def plan(self, views: Views) -> np.ndarray:
        roster, observers = views.roster, self.config.observers
        destinations = np.empty((len(roster.members), 2))
        for row, shown in enumerate(roster.shown):
            positions = views.positions[shown]
            span = slice(roster.starts[row], roster.starts[row + 1])
            view = View(
                step=int(roster.taken[row]),
                members=roster.members[span].copy(),
                observers=positions[:observers].copy(),
                targets=positions[observers:].copy(),
                config=self._run_config(int(roster.seeds[row])),
                _ages=views.ages(row),
            )
            answer = self._code.ask(self.minds[roster.minds[row]], view)
            destinations[span] = self._checked(answer, roster.members[span], views.step)
        return destinations

    def _run_config(self, seed: int) -> ObservationConfig:
        if seed not in self._run_configs:
            self._run_configs[seed] = self.config.for_planner(seed)
        return self._run_configs[seed]

    def _checked(self, answer: Any, members: np.ndarray, step: int) -> np.ndarray:
        when, field = f"Step {step}", (self.config.width, self.config.height)
        try:
            points = np.asarray(answer)
        except ValueError:  # rows of unequal length
            points = np.asarray(None)
        numeric = points.dtype.kind in "iuf"
        if not numeric or points.shape != (len(members), 2):
            got = f"shape {points.shape}" if numeric else f"{answer!r:.60}"
            raise self._code.fault(
                when,
                f"returned {got}. It must return one (x, y) for each of view.members: here, "
                f"numbers of shape ({len(members)}, 2).",
            )
        on_field = (points >= 0) & (points <= field)
        if not on_field.all():
            row = on_field.all(axis=1).argmin()
            raise self._code.fault(
                when,
                f"sent observer {members[row]} to ({points[row, 0]}, {points[row, 1]}). A "
                f"destination must be on the field, from (0, 0) to ({field[0]:g}, {field[1]:g}).",
            )
        return points
