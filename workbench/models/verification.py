"""Runs a model's proposal in the simulator, to set what happens beside what was predicted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.cluster.tasks import open_tasks
from ...coordinator.errors import InputError
from ...coordinator.formats.tables import column_key
from ...coordinator.inputs.where import Where
from ...coordinator.studies.batch import columns, run_batch
from ...learning.configuring.proposal import Proposal
from ...learning.model import Model
from ..simulations import BUILT_IN, find_simulation
from .held_inputs import as_option

MAX_RUNS = 100_000


class Actual(NamedTuple):
    """One output over the simulated runs."""

    mean: float
    standard_error: float | None  # of that mean; None for a single run
    inside: float  # the percentage of the runs that fell in the predicted band


class Verification(NamedTuple):
    """What the simulator did with a proposal, on the seeds from 0 up to `runs`."""

    runs: int
    actual: dict[str, Actual]
    broken: list[str]  # the limits that the runs' mean did not keep

    def to_json(self) -> dict[str, Any]:
        actual = {name: each._asdict() for name, each in self.actual.items()}
        return self._asdict() | {"actual": actual}


class Verifier:
    """Checks first that it can run, so that no search is wasted."""

    def __init__(self, model: Model, runs: int, simulation: Any, where: Mapping[str, Any]) -> None:
        self._runs, self._where = runs, Where.parse(where)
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
        self._simulation = simulation or (origin and origin.simulation)
        self._fixed = origin.fixed if origin else {}

    def check(self, proposal: Proposal, given: Mapping[str, Any]) -> Verification:
        """Only files and code that are among the inputs that the caller has `given` are loaded."""
        simulation = find_simulation(self._simulation)
        values, named = self._fixed | proposal.config, set(map(column_key, given))
        for name, declared in simulation.Config.parameters().items():
            if name not in values:
                continue
            value = values[name] = as_option(values[name], declared.default)
            if declared.load and value not in ("", *declared.choices) and name not in named:
                raise InputError(
                    f"The model sets {name} to {value!r}, and is not trusted to load files or "
                    f"code. To `verify`, give it again: `set` {name}={value}."
                )
        config = simulation.Config.parse(values)
        if lacking := proposal.predicted.keys() - columns(simulation, config).keys():
            raise InputError(
                f"`simulation` has no result {min(lacking)!r}, which the model predicts."
            )
        tasks = open_tasks(self._where)
        shares = np.array_split(np.arange(self._runs), min(tasks.workers, self._runs))
        batches = tasks.map(run_batch, [(simulation, config, seeds.tolist()) for seeds in shares])
        actual = {}
        for name, band in proposal.predicted.items():
            results = np.array([row[name] for batch in batches for row in batch], float)
            error = float(results.std(ddof=1) / self._runs**0.5) if self._runs > 1 else None
            inside = 100 * float(np.mean((band.low <= results) & (results <= band.high)))
            actual[name] = Actual(float(results.mean()), error, inside)
        limits = [check.limit for check in proposal.limits]
        broken = [str(limit) for limit in limits if not limit.holds(actual[limit.name].mean)]
        return Verification(self._runs, actual, broken)
