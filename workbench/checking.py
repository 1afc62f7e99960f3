"""Tests a user's agents, planner, rule, policy or simulation for what the engine relies on."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..agents.hosting.faults import Breach
from ..agents.hosting.simulation import AgentSimulation
from ..coordinator import running
from ..coordinator.contract import Simulation
from ..coordinator.errors import InputError, RunError
from ..coordinator.guards.conformance import check_declarations
from ..coordinator.guards.shared_state import NotRepeatable
from ..coordinator.inputs import plugins
from ..coordinator.inputs.where import Where
from ..coordinator.origins import is_built_in
from ..coordinator.studies.batch import run_batch, traffic_columns
from .agent_checks import reads_a_clock, relies_on_a_sets_order
from .simulations import BUILT_IN, find_simulation

STEPS = 120
MOST_HOSTS = 5
_REPEATS = "One seed, one result"
_BAD_LINKS = [{"loss": 20, "latency": 1, "jitter": 2}, {"loss": 100}]
_BAD_RADIO = [{"fading": "rayleigh", "shadowing": 10}, {"path_loss": 6}]
# For each kind of code: the simulation that takes it, and awkward missions to try it on.
_TAKERS: dict[str, tuple[str, list[dict[str, Any]]]] = {
    "planner": (
        "observe",
        [
            {"observers": 1, "subset_size": 1},
            {"observers": 7, "targets": 2, "subset_size": 3},
            {"subset_size": 12, "width": 40, "height": 200},
        ],
    ),
    "share_rule": (
        "observe",
        [
            {"observers": 1},
            {"observers": 7, "targets": 2, "ttl": 3, "radio_range": 50},
            {"share_every": 3},
        ],
    ),
    "routing": ("team", [{"members": 3}, {"members": 40, "density": 50, "ttl": 1}]),
}


class Finding(NamedTuple):
    check: str
    passed: bool
    detail: str


def check(
    code: Any = None,
    *,
    planner: Any = None,
    share_rule: Any = None,
    routing: Any = None,
    simulation: Any = None,
    set: Mapping[str, Any] | None = None,
    **where: Any,
) -> list[Finding]:
    """Try one piece of code on short missions. `code` is told apart by its form.

    `set` gives further inputs. On the Ray backend the last check uses real processes.
    """
    given = {"code": code, "planner": planner, "routing": routing, "simulation": simulation}
    given["share_rule"] = share_rule
    named = [(kind, value) for kind, value in given.items() if value is not None]
    if len(named) != 1:
        raise InputError("Name one piece of code to check, as FILE.py:NAME.")
    ((kind, value),) = named
    kind = _kind_of(value) if kind == "code" else kind
    name, awkward = _TAKERS.get(kind, (value, []))
    inputs = {"steps": STEPS} | ({kind: value} if kind in _TAKERS else {})
    inputs |= ({"sharing": "peers"} if kind == "share_rule" else {}) | dict(set or {})
    return _Trial(find_simulation(name), inputs, awkward, Where.parse(where)).findings()


def _kind_of(code: Any) -> str:
    if isinstance(code, str) and code.strip().lower() in BUILT_IN:
        return "simulation"
    found = running.as_simulation(plugins.loader("teamwire.planners")(code).content.load())
    if inspect.isclass(found) and issubclass(found, Simulation):
        return "simulation"
    if hasattr(found, "share") and not hasattr(found, "plan"):
        return "share_rule"
    arguments = [] if inspect.isclass(found) else list(inspect.signature(found).parameters)
    if arguments == ["news"]:
        return "share_rule"
    return "routing" if len(arguments) == 3 else "planner"


class _Trial:
    def __init__(
        self,
        simulation: type[Simulation[Any]],
        inputs: dict[str, Any],
        awkward: list[dict[str, Any]],
        where: Where,
    ) -> None:
        self._simulation, self._inputs = simulation, inputs
        self._awkward, self._where = awkward, where
        self._config = simulation.Config.parse(inputs)
        check_declarations(simulation(self._config))
        self._hosts = min(MOST_HOSTS, len(simulation(self._config).groups()))
        self._expected = ""

    def findings(self) -> list[Finding]:
        """Up to the first failure, since each check takes the earlier ones for granted."""
        checks: dict[str, Callable[[], str | None]] = {"Shapes and bounds": self._stays_in_bounds}
        if issubclass(self._simulation, AgentSimulation):
            team = self._simulation(self._config)
            checks["No clock"] = lambda: reads_a_clock(team)
            checks[_REPEATS] = self._repeats
            checks["Any order of sets"] = lambda: relies_on_a_sets_order(team, self._expected)
        checks |= {
            _REPEATS: self._repeats,
            "No hidden state": self._survives_rebuilding,
            "Any placement": self._ignores_placement,
            "Sweeps": self._matches_its_row,
        }
        if self._where.backend == "ray":
            checks["Separate processes"] = self._runs_on_actors
        findings = []
        for name, attempt in checks.items():
            try:
                fault = attempt()
            except NotRepeatable as error:
                name, fault = _REPEATS, str(error)
            except (InputError, RunError) as error:
                fault = str(error)
            findings.append(Finding(name, fault is None, fault or ""))
            if fault:
                break
        return findings

    def _run(self, **options: Any) -> Any:
        options = {"backend": "inline"} | self._inputs | options
        return running.run(self._simulation, **options)

    def _stays_in_bounds(self) -> str | None:
        self._expected = self._run().digest
        bad = _BAD_LINKS if self._config.radio == "none" else _BAD_RADIO
        for variation in ({}, *bad, *self._awkward):
            try:
                result = self._run(**variation)
            except Breach:  # what bad links do to a protocol is for its author to study
                continue
            except InputError:  # the variation does not go with the user's inputs or medium
                continue
            series = result.world.series(0, result.steps)
            for name, (_, _, low, high, *_) in result.simulation.measures.items():
                low, high = -np.inf if low is None else low, np.inf if high is None else high
                values = series[name][0]
                inside = (values >= low) & (values <= high)
                if not inside.all():
                    step = inside.argmin()
                    return f"{name} is {values[step]} at step {step}, outside {low} to {high}."
        return None

    def _repeats(self) -> str | None:
        if self._run().digest != self._expected:
            return (
                "A second run gave another result. Use only the random numbers that Teamwire "
                "gives you, and keep nothing in globals or class attributes."
            )
        return None

    def _survives_rebuilding(self) -> str | None:
        own_hosts = not (
            is_built_in(self._simulation) or issubclass(self._simulation, AgentSimulation)
        )
        if own_hosts and self._without_hints() != self._expected:
            return (
                "The result changed when every step was run, so a `next_event` skips a step in "
                "which its host or world would act, or `advance` ignores `stop`."
            )
        with running.start(self._simulation, backend="inline", **self._inputs) as mission:
            while not mission.finished:
                mission.advance(max(1, self._config.steps // 7))
                mission.rebuild()
            if mission.result().digest != self._expected:
                return (
                    "The result changed when the run was saved and restored, as it is after a "
                    "crash. Keep all state in attributes, as plain data: not in globals, closures "
                    "or iterators."
                )
        return None

    def _without_hints(self) -> str:
        def always_due(part: Any) -> Any:
            part.next_event = lambda step: step + 1
            return part

        hinted: Any = self._simulation
        makers = {
            "host": lambda team, agents: always_due(hinted.host(team, agents)),
            "world": lambda team: always_due(hinted.world(team)),
        }
        unhinted: Any = type(hinted.__name__, (hinted,), makers | {"__module__": hinted.__module__})
        return running.run(unhinted, backend="inline", **self._inputs).digest

    def _ignores_placement(self) -> str | None:
        for hosts in sorted({min(2, self._hosts), self._hosts}):
            if self._run(actors=hosts).digest != self._expected:
                return (
                    f"The result on {hosts} hosts differs from that on one. An agent may use "
                    "only its own state and its own mail, and the world may not add up "
                    "fractions host by host."
                )
        return None

    def _matches_its_row(self) -> str | None:
        seeds = [self._config.seed ^ 1, self._config.seed ^ 2]  # neither is the one in the inputs
        for seed, row in zip(seeds, run_batch(self._simulation, self._config, seeds), strict=True):
            run = self._run(seed=seed)
            single = run.config | run.results | {"digest": run.digest}
            single |= traffic_columns(run.traffic, run.simulation)
            if differing := [name for name, value in single.items() if row.get(name) != value]:
                return (
                    f"With seed {seed}, a sweep's row differs from the single run in "
                    f"{', '.join(differing)}. Keep each run of a batch apart, with its own seed."
                )
        return None

    def _runs_on_actors(self) -> str | None:
        result = self._run(actors=min(2, self._hosts), **self._where.values())
        if result.digest != self._expected:
            return "The result on Ray actors differs. Agents may share nothing but messages."
        return None
