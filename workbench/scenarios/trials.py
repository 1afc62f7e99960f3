"""Scenarios over many seeds: did the predictions hold, and did the autopilot keep its budget?"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.cluster.tasks import InlineTasks
from ...coordinator.studies import statistics
from ...learning.configuring.goals import parse_goal
from ...learning.configuring.proposal import Unreachable
from ..configuring import configure
from ..models.questions import load_model
from .director import start_scenario
from .reading import Scenario, ScenarioLike, load_scenario, scenario_names
from .segments import Segment

SEEDS_A_TASK = 10
ARMS = ("Autopilot", "Best at the start", "Best for the worst moment")


class Run(NamedTuple):
    series: dict[str, np.ndarray]
    results: dict[str, float]
    segments: list[Segment]


class Reconfiguration(NamedTuple):
    """The change in the goal's measure, from the segment before to the segment after."""

    step: int
    label: str
    measure: str
    predicted: float
    actual: float  # the mean over seeds
    standard_error: float

    @property
    def agrees(self) -> bool:
        return self.predicted * self.actual > 0


class Arm(NamedTuple):
    """One way of flying a drifting scenario; each figure is a mean over seeds."""

    over_budget: float  # steps
    reward: float
    reconfigurations: float  # after the first step
    spending: np.ndarray  # the budgeted measure, as (seeds, steps)


def shipped(drifting: bool) -> list[str]:
    """The ten scenarios that call for a reconfiguration, or those that drift under an autopilot."""
    return [name for name in scenario_names() if name.startswith("drift-") == drifting]


def run_seeds(scenario: ScenarioLike, seeds: Sequence[int], tasks: InlineTasks) -> list[Run]:
    starts = range(0, len(seeds), SEEDS_A_TASK)
    calls = [(load_scenario(scenario), seeds[at : at + SEEDS_A_TASK]) for at in starts]
    return [run for runs in tasks.map(_run_each, calls) for run in runs]


def _run_each(scenario: Scenario, seeds: Sequence[int]) -> list[Run]:
    runs = []
    for seed in seeds:
        director = start_scenario(scenario, seed=seed, backend="inline")
        with director.mission as mission:
            director.advance()
            runs.append(Run(mission.series(), dict(mission.results()), director.segments()))
    return runs


def mean_run(runs: Sequence[Run]) -> Run:
    """The mean over seeds of runs that have the same segments, as scripted ones do."""

    def mean(tables: Sequence[dict[str, Any]]) -> dict[str, Any]:
        return {name: np.mean([table[name] for table in tables], axis=0) for name in tables[0]}

    segments = [
        alike[0]._replace(actual=mean([segment.actual for segment in alike]))
        for alike in zip(*(run.segments for run in runs), strict=True)
    ]
    return Run(mean([run.series for run in runs]), mean([run.results for run in runs]), segments)


def reconfigurations(runs: Sequence[Run]) -> list[Reconfiguration]:
    """Every request to the model in a scripted scenario, whether or not it changed anything."""
    found, segments = [], runs[0].segments
    for at, after in enumerate(segments):
        if at and (name := after.goal):
            predicted = after.predicted[name].mean - segments[at - 1].predicted[name].mean
            moves = [r.segments[at].actual[name] - r.segments[at - 1].actual[name] for r in runs]
            actual, error, _ = statistics.mean(np.array(moves))
            found.append(Reconfiguration(after.step, after.label, name, predicted, actual, error))
    return found


def outcomes(segments: Sequence[Segment], measure: str) -> np.ndarray:
    """A measure's predicted mean and its actual value, as (2, segments)."""
    return np.array([(each.predicted[measure].mean, each.actual[measure]) for each in segments]).T


def fly(
    scenario: ScenarioLike,
    seeds: Sequence[int],
    tasks: InlineTasks,
    say: Callable[[str], None] = lambda _: None,
) -> tuple[float, dict[str, Arm]]:
    """A drifting scenario's budget, and its autopilot beside two fixed configurations.

    The autopilot sets out from the first of them. The second needs to know the drift beforehand.
    """
    loaded = load_scenario(scenario)
    orders, *drifts = loaded.cues
    (budget,) = parse_goal(load_model(), require=orders.require).limits
    worlds = [{name: v for name, v in loaded.start.items() if name != "steps"}]
    for cue in drifts:
        worlds.append(worlds[-1] | cue.drift)
    worst = max(worlds, key=lambda world: load_model().predict(world)[budget.name].mean)

    def best_for(world: dict[str, Any]) -> dict[str, Any]:
        try:
            found = configure(maximize=orders.maximize, require=orders.require, current=world)
        except Unreachable as error:
            found = error.nearest
        return loaded.start | found.changes

    first = best_for(worlds[0])
    variants = (
        loaded._replace(start=first),
        loaded._replace(start=first, cues=tuple(drifts)),
        loaded._replace(start=best_for(worst), cues=tuple(drifts)),
    )
    arms = {}
    for title, variant in zip(ARMS, variants, strict=True):
        say(title.lower())
        runs = run_seeds(variant, seeds, tasks)
        spending = np.array([run.series[budget.name] for run in runs])
        made = [sum(bool(each.goal and each.step) for each in run.segments) for run in runs]
        arms[title] = Arm(
            over_budget=float((~budget.holds(spending)).sum(axis=1).mean()),
            reward=float(np.mean([run.results["reward"] for run in runs])),
            reconfigurations=float(np.mean(made)),
            spending=spending,
        )
    return float(budget.value), arms
