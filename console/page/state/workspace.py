"""One tab's missions of one simulation, and its form. A reload finds them as they were."""

import functools
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any

from ....coordinator.contract import Simulation
from ....workbench.scenarios.director import Director
from ....workbench.scenarios.reading import Scenario
from .draft import Draft
from .launcher import Launcher
from .runner import Runner

RIVALS = ("forecast", "kmeans")  # the first that exists is set beside the default planner


class Workspace:
    MISSIONS = 1
    OFF_THE_FORM: tuple[str, ...] = ("steps",)

    def __init__(self, launcher: Launcher, simulation: type[Simulation[Any]]) -> None:
        self.launcher, self.simulation = launcher, simulation
        self.runner = Runner()
        self.scenario: Scenario | None = None
        self.shows_recent = True  # the charts span the latest steps, and not all
        self.memory: dict[str, Any] = {}  # the state of the panels
        self._first = launcher.inputs[simulation.name]
        self.draft = Draft(
            self._checked, simulation.Config, self._first, launcher.load, self.OFF_THE_FORM
        )

    @property
    def step(self) -> int:
        overviews = self.runner.overviews
        return overviews[0].step if overviews else 0

    @property
    def must_restart(self) -> bool:
        """Whether the edits need a new mission. Before the first step, its warm-up takes them."""
        untouched = self.step == 0 or bool(self.runner.failure) or self.runner.finished
        return untouched or self.draft.changes_a_fixed_input

    def restart(self) -> Future[None]:
        """A new mission with the inputs in the form; a scenario goes back to its own."""
        draft, scenario = self.draft, self.scenario
        self._first = (self._first if scenario else draft.given) | draft.changes
        draft.discard()
        draft.rebase(self._first)
        start = functools.partial(self.launcher.start, self.simulation)
        starts = [functools.partial(start, each) for each in self._missions(self._first)]
        if scenario is None:
            return self.runner.open(starts)
        model = self.launcher.model_for(scenario)
        return self.runner.open(starts, lambda mission: Director(mission, scenario, model))

    def follow(self, scenario: Scenario | None, inputs: Mapping[str, Any] = {}) -> Future[None]:
        """Start over with a scenario and its starting inputs, or without one."""
        self.scenario = scenario
        self.draft.discard()
        if scenario:
            self._first = dict(inputs)
        return self.restart()

    def apply(self, label: str) -> Future[None]:
        """Give the edits to the mission under way, or to a new one."""
        if self.must_restart:
            return self.restart()
        changes = self.draft.changes
        return self.runner.change(lambda _: changes, label)

    def _missions(self, inputs: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Each mission's inputs, given those of the form."""
        return [dict(inputs)]

    def _checked(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Every input of the first mission, if all the missions can take these."""
        configs = [self.simulation.Config.parse(each) for each in self._missions(inputs)]
        for config in configs:
            self.simulation(config).check(config)
        return dict(vars(configs[0]))


class ObservationWorkspace(Workspace):
    """Two missions that share the form, and so their targets. Each has a planner of its own."""

    MISSIONS = 2
    OWN = ("planner", "subset_size")
    OFF_THE_FORM = ("steps", "steer", *OWN)

    def __init__(self, launcher: Launcher, simulation: type[Simulation[Any]]) -> None:
        declared, given = simulation.Config.parameters(), launcher.inputs[simulation.name]
        planner = declared["planner"]
        named = [given["planner"]] if "planner" in given else []
        named += [launcher.load(planner, text) for text in launcher.planners]
        usual = [planner.default, *(name for name in RIVALS if name in planner.choices)]
        planners = list(dict.fromkeys([*named, *usual]))[: self.MISSIONS]
        size = given.get("subset_size", declared["subset_size"].default)
        self.sides = [{"planner": each, "subset_size": size} for each in planners]
        super().__init__(launcher, simulation)

    def follow(self, scenario: Scenario | None, inputs: Mapping[str, Any] = {}) -> Future[None]:
        for side, names in zip(self.sides, (self.OWN, ["subset_size"]), strict=True):
            side.update({name: inputs[name] for name in names if name in inputs})
        return super().follow(scenario, inputs)

    def replan(self, index: int, own: Mapping[str, Any]) -> bool:
        """Give one mission its own inputs for the next restart. Say whether they are new."""
        config = self.simulation.Config.parse(self.draft.given | self.draft.changes | dict(own))
        before = self._missions(self._first)[index]
        self.sides[index] = {name: getattr(config, name) for name in self.OWN}
        return any(before[name] != self.sides[index][name] for name in self.OWN)

    def _missions(self, inputs: Mapping[str, Any]) -> list[dict[str, Any]]:
        """A subset shrinks to fit a smaller team."""
        team = {name: value for name, value in inputs.items() if name == "observers"}
        observers = self.simulation.Config.parse(team).observers
        return [
            {**inputs, **side, "subset_size": min(int(side["subset_size"]), observers)}
            for side in self.sides
        ]
