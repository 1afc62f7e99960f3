"""A user's planner: a function, or a class with one instance for each subset of each run."""

import copy
import functools
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....coordinator.contract import Parts
from ....coordinator.errors import RunError
from ....coordinator.origins import source_of
from ...field.geometry import PLANNING
from ..config import ObservationConfig
from .planner import Planner, Views


@dataclass(frozen=True)
class View:
    """All that one subset knows when it plans. Points are (x, y) rows; an unknown one is NaN."""

    step: int  # the step that the snapshot shows
    members: np.ndarray  # the observers to plan for
    observers: np.ndarray
    targets: np.ndarray
    config: ObservationConfig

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
        self._code = config.planner.content.load()
        self.minds = Parts(self._new_mind() for _ in range(minds))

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
            )
            mind = self.minds[roster.minds[row]]
            answer = getattr(mind, "plan", mind)(view)
            destinations[span] = self._checked(answer, roster.members[span], views.step)
        return destinations

    def _run_config(self, seed: int) -> ObservationConfig:
        if seed not in self._run_configs:
            self._run_configs[seed] = self.config.for_planner(seed)
        return self._run_configs[seed]

    def _new_mind(self) -> Any:
        if not inspect.isclass(self._code):
            mind = copy.deepcopy(self._code)  # an object with state; a function stays itself
        elif self._accepts(self._code):
            mind = self._code()
        else:
            raise self._fault("Setting up", "must be a class whose __init__ needs no arguments.")
        method = getattr(mind, "plan", mind)
        if not callable(method) or not self._accepts(method, "view"):
            raise self._fault(
                "Setting up", "must be a function f(view), or have a method plan(self, view)."
            )
        return mind

    @staticmethod
    def _accepts(code: Any, *arguments: Any) -> bool:
        try:
            inspect.signature(code).bind(*arguments)
        except TypeError:
            return False
        return True

    def _checked(self, answer: Any, members: np.ndarray, step: int) -> np.ndarray:
        when, field = f"Step {step}", (self.config.width, self.config.height)
        try:
            points = np.asarray(answer)
        except ValueError:  # rows of unequal length
            points = np.asarray(None)
        numeric = points.dtype.kind in "iuf"
        if not numeric or points.shape != (len(members), 2):
            got = f"shape {points.shape}" if numeric else f"{answer!r:.60}"
            raise self._fault(
                when,
                f"returned {got}. It must return one (x, y) for each of view.members: here, "
                f"numbers of shape ({len(members)}, 2).",
            )
        on_field = (points >= 0) & (points <= field)
        if not on_field.all():
            row = on_field.all(axis=1).argmin()
            raise self._fault(
                when,
                f"sent observer {members[row]} to ({points[row, 0]}, {points[row, 1]}). A "
                f"destination must be on the field, from (0, 0) to ({field[0]:g}, {field[1]:g}).",
            )
        return points

    def _fault(self, when: str, problem: str) -> RunError:
        place = source_of(getattr(self._code, "plan", self._code))
        return RunError(f"{when}: the planner in {place}, {problem}")
