"""Runs a model's proposal in the simulator, to set what happens beside what was predicted."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.cluster.tasks import open_tasks
from ...coordinator.errors import InputError
from ...coordinator.inputs.where import Where
from ...coordinator.studies import statistics
from ...coordinator.studies.batch import columns, run_batch
from ...learning.configuring.proposal import Proposal
from ...learning.model import Model
from ..simulations import BUILT_IN, find_simulation
from .origins import older_rules, trusted

MAX_RUNS = 100_000
FALSE_ALARMS = 0.05  # the chance that a model which is right is called wrong about any output
LEAST_MISS = 0.01  # in standard deviations of the output over all configurations


class Actual(NamedTuple):
    """One output over the simulated runs."""

    mean: float
    standard_error: float | None  # of that mean; None for a single run
    inside: float  # the percentage of the runs that fell in the predicted band
    unfinished: int = 0  # runs that did not finish; with any, the mean is NaN


class Verification(NamedTuple):
    """What the simulator did with a proposal, on the seeds from 0 up to `runs`."""

    runs: int
    actual: dict[str, Actual]
    broken: list[str]  # the limits that the runs' mean did not keep
    wrong: list[str]  # the outputs whose predicted mean is further off than the runs' noise

    def to_json(self) -> dict[str, Any]:
        actual = {name: each._asdict() for name, each in self.actual.items()}
        return self._asdict() | {"actual": actual}


class Verifier:
    """Checks first that it can run, so that no search is wasted."""

    def __init__(self, model: Model, runs: int, simulation: Any, where: Where) -> None:
        self._runs, self._where, self._outputs = runs, where, model.outputs
        if not isinstance(runs, int) or not 1 <= runs <= MAX_RUNS:
            raise InputError(f"`verify` takes a number of runs from 1 to {MAX_RUNS:,}, not {runs}.")
        origin = model.card.origin
        if simulation is None and origin is None:
            raise InputError(
                "`verify` needs a simulator, and this model was not trained on a sweep. Leave it "
                "out, or name one with `simulation`."
            )
        if simulation is None and origin and origin.simulation not in BUILT_IN:
            raise InputError(
                f"The model learned runs of {origin.simulation!r}, and is not trusted to run code. "
                "To `verify`, give it again as `simulation`, such as my.py:MySimulation."
            )
        if older := older_rules(model):
            raise InputError(
                f"{older} So `verify` would compare runs of different rules. Repeat its sweep and "
                "train it again, or ask to `simulate`."
            )
        self._simulation = simulation or (origin and origin.simulation)
        self._fixed = origin.fixed if origin else {}

    def check(self, proposal: Proposal, given: Mapping[str, Any]) -> Verification:
        """Only files and code that are among the inputs that the caller has `given` are loaded."""
        simulation = find_simulation(self._simulation)
        config = simulation.Config.parse(trusted(simulation, self._fixed | proposal.config, given))
        if lacking := proposal.predicted.keys() - columns(simulation, config).keys():
            raise InputError(
                f"`simulation` has no result {min(lacking)!r}, which the model predicts."
            )
        tasks = open_tasks(self._where)
        shares = np.array_split(np.arange(self._runs), min(tasks.workers, self._runs))
        batches = tasks.map(run_batch, [(simulation, config, seeds.tolist()) for seeds in shares])
        actual, wrong = {}, []
        for name, band in proposal.predicted.items():
            results = np.array([row[name] for batch in batches for row in batch], float)
            inside = 100 * float(np.mean((band.low <= results) & (results <= band.high)))
            estimate = statistics.mean(results)  # NaN, if a run did not finish
            error = estimate.error if self._runs > 1 else None
            actual[name] = Actual(estimate.value, error, inside, int(np.isnan(results).sum()))
            if self._is_wrong(name, band.mean, estimate):
                wrong.append(name)
        limits = [check.limit for check in proposal.limits]
        broken = [str(limit) for limit in limits if not limit.holds(actual[limit.name].mean)]
        return Verification(self._runs, actual, broken, wrong)

    def _is_wrong(self, name: str, predicted: float, actual: statistics.Estimate) -> bool:
        """Runs that all give one value have no noise, so a miss must also be of some size."""
        scale = self._outputs[name].scale
        is_visible = abs(scale.apply(predicted) - scale.apply(actual.value)) > LEAST_MISS
        noise = actual.margin(FALSE_ALARMS / len(self._outputs))
        return bool(is_visible and abs(predicted - actual.value) > noise) or math.isnan(
            actual.value
        )
