"""Cuts a sweep into tasks of about a second, and runs one. Workers import only this much."""

import math
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .batch import run_batch
from .config import RunConfig
from .contract import Simulation
from .design import Design
from .errors import InputError, RunError

TASK_SECONDS = 1.0  # long beside a call's cost, and little to lose to a kill
_MOST_RUNS = 2000  # in one task
_FIRST_BATCH = 32  # runs that advance together before their cost is known
_MOST_DEATHS = 3  # of workers that held one run and no other, before that run counts as failed


class Share(NamedTuple):
    """Some replications of one point."""

    point: int
    config: RunConfig
    replications: list[int]
    seeds: list[int]
    deaths: int = 0

    def split(self, runs: int) -> tuple["Share", "Share"]:
        """Its first `runs` runs, and the rest."""
        return (
            self._replace(replications=self.replications[:runs], seeds=self.seeds[:runs]),
            self._replace(replications=self.replications[runs:], seeds=self.seeds[runs:]),
        )

    def labelled(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Its runs' rows, each with its place in the study."""
        for row, replication in zip(rows, self.replications, strict=True):
            row["point"], row["replication"] = self.point, replication
        return rows

    def failed(self, cause: str) -> list[dict[str, Any]]:
        inputs = self.config.values()
        return self.labelled([inputs | {"seed": seed, "error": cause} for seed in self.seeds])


class Outcome(NamedTuple):
    rows: list[dict[str, Any]]
    left_over: list[Share]
    seconds: float
    killed: bool = False  # its worker died, perhaps because of one of the runs left over


class Backlog:
    """The runs that are still to do. It sizes each task by what the last one cost."""

    def __init__(self, design: Design, done: np.ndarray, workers: int) -> None:
        self.runs = int(done.size - done.sum())
        self._simulation, self._workers = design.simulation, workers
        self._fresh = _missing(design, done)
        self._returned: deque[Share] = deque()
        self._suspects: list[list[Share]] = []  # tasks that may hold a run that kills its worker
        self._last_chances: list[list[Share]] = []
        self._task_runs = 1

    def tasks(self) -> Iterator[tuple[type[Simulation[Any]], list[Share]]]:
        """The arguments of `run_shares`. Finish these, and ask again while `runs` remain."""
        if self._last_chances:  # alone, so that no run fails for the memory that another took
            yield self._issue(self._last_chances.pop())
            return
        while self.runs and not self._last_chances:
            if self._suspects:
                yield self._issue(self._suspects.pop())
            else:
                # The last tasks are smaller, so that the workers finish together.
                room = min(self._task_runs, math.ceil(self.runs / self._workers))
                yield self._issue(_take(room, self._returned, self._fresh))

    def note(self, outcome: Outcome) -> None:
        self.runs += _count(outcome.left_over)
        if outcome.killed:
            self._suspect(outcome.left_over)
            return
        self._returned.extendleft(reversed(outcome.left_over))
        fitting = TASK_SECONDS * len(outcome.rows) / max(outcome.seconds, 1e-6)
        self._task_runs = min(math.ceil(fitting), _MOST_RUNS)

    def _issue(self, shares: list[Share]) -> tuple[type[Simulation[Any]], list[Share]]:
        self.runs -= _count(shares)
        return self._simulation, shares

    def _suspect(self, shares: list[Share]) -> None:
        """Halving a killed task again and again leaves the run that is to blame by itself."""
        if (runs := _count(shares)) > 1:
            rest = deque(shares)
            half = _take(runs // 2, rest, iter(()))
            self._suspects += [list(rest), half]
        elif shares:
            is_last = shares[0].deaths == _MOST_DEATHS - 1
            (self._last_chances if is_last else self._suspects).append(shares)


def after_kill(cause: str, _: type[Simulation[Any]], shares: list[Share]) -> Outcome:
    """What stands in for `run_shares` when its worker has died."""
    if _count(shares) > 1:
        return Outcome([], shares, 0.0, killed=True)
    run = shares[0]._replace(deaths=shares[0].deaths + 1)
    if run.deaths < _MOST_DEATHS:
        return Outcome([], [run], 0.0, killed=True)
    error = f"The worker died each of the {run.deaths} times that this run was tried: {cause}."
    return Outcome(run.failed(error), [], 0.0, killed=True)


def run_shares(simulation: type[Simulation[Any]], shares: list[Share]) -> Outcome:
    """Run as many as fit in a task's time: one point can cost a thousand times another."""
    began = time.perf_counter()
    deadline = began + 1.5 * TASK_SECONDS
    rows: list[dict[str, Any]] = []
    for position, share in enumerate(shares):
        largest = simulation(share.config).largest_batch()
        size = min(largest, _FIRST_BATCH)
        while share.seeds:
            batch_began = time.perf_counter()
            if rows and batch_began > deadline:
                return Outcome(rows, [share, *shares[position + 1 :]], batch_began - began)
            batch, share = share.split(size)
            rows += _rows(simulation, batch)
            seconds_a_run = max(time.perf_counter() - batch_began, 1e-6) / size
            size = min(largest, math.ceil(TASK_SECONDS / seconds_a_run))
    return Outcome(rows, [], time.perf_counter() - began)


def _rows(simulation: type[Simulation[Any]], share: Share) -> list[dict[str, Any]]:
    try:
        return share.labelled(run_batch(simulation, share.config, share.seeds))
    except Exception as error:
        if len(share.seeds) > 1:  # one run must not take its batch down with it
            halves = share.split(len(share.seeds) // 2)
            return [row for half in halves for row in _rows(simulation, half)]
        ours = isinstance(error, InputError | RunError)
        return share.failed(str(error) if ours else f"{type(error).__name__}: {error}")


def _count(shares: list[Share]) -> int:
    return sum(len(share.seeds) for share in shares)


def _take(runs: int, first: deque[Share], then: Iterator[Share]) -> list[Share]:
    """Exactly this many runs. What remains of a share that is cut goes back into `first`."""
    shares = []
    while runs:
        taken, rest = (first.popleft() if first else next(then)).split(runs)
        if rest.seeds:
            first.appendleft(rest)
        shares.append(taken)
        runs -= len(taken.seeds)
    return shares


def _missing(design: Design, done: np.ndarray) -> Iterator[Share]:
    for point, setting in enumerate(design.settings()):
        if done[point].all():
            continue
        config = design.config(setting)
        for first in range(0, design.runs, _MOST_RUNS):
            replications = first + np.flatnonzero(~done[point, first : first + _MOST_RUNS])
            if len(replications):
                yield Share(point, config, replications.tolist(), design.seeds(point, replications))
