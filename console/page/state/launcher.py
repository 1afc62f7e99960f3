"""Starts missions as the command line chose, from the files that the page may read."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ....agents.observation.simulation import Observation
from ....coordinator.cluster.ray_session import local_cores
from ....coordinator.contract import Simulation
from ....coordinator.engine.mission import Mission
from ....coordinator.engine.run_options import RunOptions
from ....coordinator.errors import InputError, suggest
from ....coordinator.formats.files import PathLike
from ....coordinator.formats.toml_files import keyed
from ....coordinator.inputs.parameters import Loaded, Parameter
from ....coordinator.running import open_mission
from ....teamsim.simulation import TeamSim
from ....workbench.models.questions import load_model
from ....workbench.scenarios.reading import Scenario, load_scenario
from ....workbench.scenarios.script import rehearse
from .folder import Folder

LIVE_STEPS = 1_000_000
ACTORS_EACH = 2, 4  # by the cores at hand, unless `actors` says otherwise
SIMULATIONS: dict[str, type[Simulation[Any]]] = {"team": TeamSim, "observe": Observation}


class Launcher:
    def __init__(
        self,
        *,
        planner: str | Sequence[str] = (),
        set: Mapping[str, Any] = {},
        scenario: PathLike | None = None,
        model: PathLike | None = None,
        **where: Any,
    ) -> None:
        self.folder = Folder(Path.cwd())
        self.options = RunOptions.parse(where)
        self.planners = [planner] if isinstance(planner, str) else list(planner)
        self._trusted = {str(value).strip() for value in (*self.planners, *set.values())}
        for each in self.planners:
            Observation.Config.parse({"planner": each})
        self._model_file = model
        if model is not None and (origin := self.model.card.origin) and origin.simulation != "team":
            raise InputError(f"`model` was trained on {origin.simulation}, and not on team.")
        self.inputs = _shared_out(set)
        self.scenario = None if scenario is None else load_scenario(scenario)
        if self.scenario:
            self._trusted |= {str(value).strip() for value in self.scenario.start.values()}
            self.starting_inputs(self.scenario)

    @functools.cached_property
    def model(self) -> Any:
        return load_model(self._model_file)

    def load(self, declared: Parameter, text: str) -> Any:
        """What an input names, if it is in the folder or was named on the command line."""
        if declared.load is None or text.strip().lower() in ("", *declared.choices):
            return text.strip().lower()
        if text.strip() not in self._trusted:
            self.folder.check(text)
        return declared.load(str(text))

    def start(self, simulation: type[Simulation[Any]], inputs: Mapping[str, Any]) -> Mission:
        """A live mission. Its files are read anew, so a restart takes up an edited planner."""
        declared = simulation.Config.parameters()
        fresh = {
            name: self.load(declared[name], value) if isinstance(value, Loaded) else value
            for name, value in inputs.items()
        }
        made = _unending(simulation, fresh)
        cores, (fewest, most) = local_cores(), ACTORS_EACH
        usual = min(made.wanted_actors(cores), max(fewest, min(most, cores // 2)))
        actors = self.options.actors or (usual if self.options.backend == "ray" else 1)
        options = self.options.values() | {"actors": min(actors, len(made.groups()))}
        return open_mission(made, RunOptions.parse(options))

    def scenario_at(self, name: str) -> Scenario:
        """A shipped scenario, or one that is in the folder with all that it names."""
        if self.scenario and name == self.scenario.source:
            return self.scenario
        self.folder.check(name)
        scenario = load_scenario(name)
        if scenario.model:
            self.folder.check(str(scenario.model))
        return scenario

    def starting_inputs(self, scenario: Scenario) -> dict[str, Any]:
        """Check a whole scenario, and return the inputs that it starts with."""
        simulation = SIMULATIONS.get(simulation_of(scenario))
        if simulation is None:
            raise InputError(f"{scenario.source} is for neither team nor observe.")
        declared = simulation.Config.parameters()
        try:
            inputs = keyed(scenario.start, declared, "[start]")
            inputs.pop("steps", None)
            for name, value in inputs.items():
                if declared[name].load:
                    inputs[name] = self.load(declared[name], str(value))
            for cue in scenario.cues:  # an event's files would be read before it is refused
                for name, value in keyed(cue.set | cue.drift, declared, "the inputs").items():
                    self.load(declared[name], str(value))
            inputs |= self.inputs[simulation.name]
            made = _unending(simulation, inputs)
        except InputError as error:
            raise InputError(f"In {scenario.source}: {error}") from None
        rehearse(scenario, made, self.model_for(scenario))
        return inputs

    def model_for(self, scenario: Scenario) -> Any:
        if scenario.model and self._model_file is None:
            return load_model(scenario.model)
        return self.model if simulation_of(scenario) == "team" else None


def simulation_of(scenario: Scenario) -> str:
    return (scenario.simulation or "team").lower()


def _unending(simulation: type[Simulation[Any]], inputs: Mapping[str, Any]) -> Simulation[Any]:
    length = {} if inputs.get("tracks") else {"steps": LIVE_STEPS}  # tracks set their own
    return simulation(simulation.Config.parse({**inputs, **length}))


def _shared_out(inputs: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each simulation's share of the inputs, checked and loaded."""
    known = {name for each in SIMULATIONS.values() for name in each.Config.parameters()}
    for name in inputs:
        if name == "steps":
            raise InputError(
                "A mission on the page runs until you pause it. Drop steps from `set`."
            )
        if name not in known:
            raise InputError(f"There is no input `{name}`. {suggest(name, sorted(known))}")
    shares = {}
    for simulation in SIMULATIONS.values():
        own = {n: value for n, value in inputs.items() if n in simulation.Config.parameters()}
        config = simulation.Config.parse(own)
        simulation(config).check(config)
        shares[simulation.name] = {name: getattr(config, name) for name in own}
    return shares
