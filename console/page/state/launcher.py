"""Starts missions as the command line chose, from the files that the page may read."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ....coordinator.cluster.machine import local_cores
from ....coordinator.contract import Simulation
from ....coordinator.engine.run_options import RunOptions
from ....coordinator.errors import InputError, suggest
from ....coordinator.formats.files import PathLike
from ....coordinator.formats.toml_files import keyed
from ....coordinator.inputs.parameters import Parameter
from ....learning.model import Model
from ....workbench.models.questions import load_model
from ....workbench.scenarios.director import model_for
from ....workbench.scenarios.reading import Scenario, load_scenario, scenario_names
from ....workbench.scenarios.script import rehearse
from ....workbench.simulations import find_simulation
from .folder import Folder

USUAL_SIMULATIONS = ("team", "observe")
ACTORS_EACH = 2, 4  # by the cores at hand, unless `actors` says otherwise
_SCENARIO_MARK = rb"(?i)\[\s*(event|start)"  # tells a scenario from the other TOML files
Kind = type[Simulation[Any]]


class Launcher:
    def __init__(
        self,
        simulation: Any = None,
        *,
        planner: str | Sequence[str] = (),
        set: Mapping[str, Any] = {},
        scenario: PathLike | None = None,
        model: PathLike | None = None,
        **where: Any,
    ) -> None:
        self.folder = Folder(Path.cwd())
        self.options = RunOptions.parse(where)
        named = USUAL_SIMULATIONS if simulation is None else [simulation]
        found = [(find_simulation(source), source) for source in named]
        self.simulations = {kind.name: kind for kind, _ in found}  # as they were at the start
        self.sources = {kind.name: source for kind, source in found}
        self.inputs = self._shared_out(set)
        planners = [planner] if isinstance(planner, str) else list(planner)
        self.offers = {"planner": planners}  # further choices for an input
        self.first = found[0][0].name  # the simulation that the page opens with
        for each in planners:
            self.first = next(n for n, own in self._shared_out({"planner": each}).items() if own)
        self._trusted = {str(value).strip() for value in (*planners, *set.values())}
        self.model_file, self._models = model, {}
        if model is not None:
            loaded = load_model(model)
            origin = loaded.card.origin
            self._models[self._offered(origin and origin.simulation, "`model`")] = loaded
        self.scenario = None if scenario is None else load_scenario(scenario)
        if self.scenario:
            self._trusted |= {str(value).strip() for value in self.scenario.start.values()}
            self.first = self._offered(self.scenario.simulation, self.scenario.source)
            self.starting_inputs(self.scenario, self.simulations[self.first], {})

    def load(self, declared: Parameter, text: str) -> Any:
        """What an input names, if it is in the folder or was named on the command line."""
        if declared.load is None or text.strip().lower() in ("", *declared.choices):
            return text.strip().lower()
        if text.strip() not in self._trusted:
            self.folder.check(text)
        return declared.load(str(text))

    def loaded(self, kind: Kind, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the inputs that the simulation has, with their files read anew."""
        declared = kind.Config.parameters()
        return {
            name: self.load(declared[name], str(value)) if declared[name].load else value
            for name, value in inputs.items()
            if name in declared
        }

    def placed(self, simulation: Simulation[Any]) -> RunOptions:
        """Where a live mission runs. It has few actors, since other tabs have missions too."""
        cores, (fewest, most) = local_cores(), ACTORS_EACH
        usual = min(simulation.wanted_actors(cores), max(fewest, min(most, cores // 2)))
        actors = self.options.actors or (usual if self.options.backend == "ray" else 1)
        actors = min(actors, len(simulation.groups()))
        return RunOptions.parse(self.options.values() | {"actors": actors})

    def model(self, kind: Kind, scenario: Scenario | None = None) -> Model | None:
        return model_for(scenario or Scenario(""), kind, self._models.get(kind.name))

    def own_model(self, kind: Kind) -> dict[str, Any]:
        """The option that gives a command the same model."""
        return {"model": self.model_file} if kind.name in self._models else {}

    def scenario_names(self, kind: Kind) -> list[str]:
        shipped = map(load_scenario, scenario_names())
        suitable = [each.source for each in shipped if (each.simulation or "team") == kind.name]
        if self.scenario and self._is_for(self.scenario, kind):
            suitable.insert(0, self.scenario.source)
        return list(dict.fromkeys([*suitable, *self.folder.files(".toml", _SCENARIO_MARK)]))

    def scenario_at(self, name: str) -> Scenario:
        """A shipped scenario, or one that is in the folder with all that it names."""
        if not (self.scenario and name == self.scenario.source):
            self.folder.check(name)
            if (scenario := load_scenario(name)).model:
                self.folder.check(str(scenario.model))
            return scenario
        return load_scenario(name)

    def starting_inputs(
        self, scenario: Scenario, kind: Kind, kept: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Check a whole scenario, and return its starting inputs with those that override them."""
        if not self._is_for(scenario, kind):
            other = scenario.simulation or USUAL_SIMULATIONS[0]
            raise InputError(f"{scenario.source} is a scenario for {other}, not {kind.name}.")
        declared = kind.Config.parameters()
        try:
            inputs = self.loaded(kind, keyed(scenario.start, declared, "[start]"))
            for cue in scenario.cues:  # an event's files would be read before it is refused
                self.loaded(kind, keyed(cue.set | cue.drift, declared, "the inputs"))
            inputs |= self.inputs[kind.name] | dict(kept)
            simulation = kind(kind.Config.parse(inputs))
        except InputError as error:
            raise InputError(f"In {scenario.source}: {error}") from None
        rehearse(scenario, simulation, self.model(kind, scenario))
        return inputs

    def _is_for(self, scenario: Scenario, kind: Kind) -> bool:
        """One that names no simulation is for the first on offer."""
        return (scenario.simulation or next(iter(self.simulations))).lower() == kind.name.lower()

    def _offered(self, name: str | None, what: str) -> str:
        offered = {each.lower(): each for each in self.simulations}
        if name and name.lower() not in offered:
            raise InputError(
                f"{what} is for {name}, and the page shows {' and '.join(self.simulations)}. "
                "Name that simulation: teamwire ui FILE.py:NAME."
            )
        return offered[name.lower()] if name else next(iter(self.simulations))

    def _is_ambiguous(self, name: str) -> bool:
        declared = [kind.Config.parameters().get(name) for kind in self.simulations.values()]
        return len({each.help for each in declared if each}) > 1

    def _shared_out(self, inputs: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        """Each simulation's share of the inputs, checked and loaded."""
        known = {name for kind in self.simulations.values() for name in kind.Config.parameters()}
        if unknown := [name for name in inputs if name not in known]:
            hint = suggest(unknown[0], sorted(known))
            raise InputError(f"There is no input `{unknown[0]}`. {hint}")
        shares, refusals = {}, {}
        for kind in self.simulations.values():
            own = {n: value for n, value in inputs.items() if n in kind.Config.parameters()}
            try:
                config = kind.Config.parse(own)
            except InputError as error:
                # One name may mean two things, as `ttl` does. It is for whichever takes it.
                if not (others := [n for n in error.about if n in own and self._is_ambiguous(n)]):
                    raise
                refusals.setdefault(others[0], error)
                del own[others[0]]
                config = kind.Config.parse(own)
            kind(config).check(config)
            shares[kind.name] = {name: getattr(config, name) for name in own}
        if untaken := [n for n in refusals if not any(n in share for share in shares.values())]:
            raise refusals[untaken[0]]
        return shares
