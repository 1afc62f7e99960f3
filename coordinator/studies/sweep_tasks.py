"""Cuts a sweep into tasks of about a second, and runs one. Workers import only this much."""

import math
import time
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..contract import Simulation
from ..inputs.config import RunConfig
from ..inputs.parameters import Loaded
from ..inputs.plugins import FileCode, ObjectCode
from ..origins import is_built_in
from .batch import run_together
from .design import Design
from .guarded_runs import Rows, RunStopped, cause_of, run_guarded

TASK_SECONDS = 1.0  # long beside a call's cost, and little to lose to a kill
_MOST_RUNS = 2000  # in one task
_FIRST_BATCH = 32  # runs that advance together before their cost is known
# Each run that hangs or crashes costs much time, so a sweep stops trying after this many:
_STOPS_AT_A_POINT = 5  # at a point where no run has succeeded
_STOPS_IN_A_ROW = 25  # with no success anywhere in between


class Share(NamedTuple):
    """Some replications of one point."""

    point: int
    config: RunConfig
    replications: list[int]
    seeds: list[int]
    alone: bool = False  # they failed as a batch, so each is run by itself
    given_up: str = ""  # why they are not to be tried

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
    rows: Rows
    left_over: list[Share]
    seconds: float
    killed: bool = False  # its worker died, perhaps because of one of the runs left over
    stopped: bool = False  # the run of its last row hung or crashed


class Backlog:
    """The runs that are still to do. It sizes each task by what the last one cost."""

    def __init__(self, design: Design, done: np.ndarray, workers: int) -> None:
        self.runs = int(done.size - done.sum())
        self._workers = workers
        self._fresh = _missing(design, done)
        self._returned: deque[Share] = deque()
        self._suspects: list[list[Share]] = []  # tasks that may hold a run that kills its worker
        self._task_runs = 1
        self._has_succeeded = np.any(done, axis=1)
        self._stops, self._stops_in_a_row = Counter[int](), 0
        self._last_stop = ""

    def tasks(self) -> Iterator[list[Share]]:
        """Work for `run_shares`. Finish these, and ask again while `runs` remain."""
        while self.runs:
            if self._suspects:
                shares = self._suspects.pop()
            else:
                # The last tasks are smaller, so that the workers finish together.
                room = min(self._task_runs, math.ceil(self.runs / self._workers))
                shares = _take(room, self._returned, self._fresh)
            self.runs -= _count(shares)
            yield list(map(self._judged, shares)) if self._stops else shares

    def note(self, outcome: Outcome) -> None:
        self.runs += _count(outcome.left_over)
        if succeeded := [row["point"] for row in outcome.rows if "error" not in row]:
            self._has_succeeded[succeeded], self._stops_in_a_row = True, 0
        if outcome.stopped:
            self._stops[outcome.rows[-1]["point"]] += 1
            self._stops_in_a_row += 1
            self._last_stop = outcome.rows[-1]["error"]
        if outcome.killed:  # halved again and again, it leaves the run to blame by itself
            rest = deque(outcome.left_over)
            half = _take(_count(outcome.left_over) // 2, rest, iter(()))
            self._suspects += [list(rest), half]
            return
        self._returned.extendleft(reversed(outcome.left_over))
        fitting = TASK_SECONDS * len(outcome.rows) / max(outcome.seconds, 1e-6)
        self._task_runs = 1 if outcome.stopped else min(math.ceil(fitting), _MOST_RUNS)

    def _judged(self, share: Share) -> Share:
        if self._stops_in_a_row >= _STOPS_IN_A_ROW:
            cause = f"{_STOPS_IN_A_ROW} runs in a row hung or crashed"
        elif self._stops[share.point] >= _STOPS_AT_A_POINT and not self._has_succeeded[share.point]:
            cause = f"{_STOPS_AT_A_POINT} runs at this point hung or crashed, and none succeeded"
        else:
            return share
        return share._replace(given_up=f"Not tried, since {cause}. The last: {self._last_stop}")


def after_kill(verdict: str, shares: list[Share], *_: object) -> Outcome | None:
    """What stands in for `run_shares` when its worker has died. A single run is tried again."""
    if _count(shares) > 1:
        return Outcome([], shares, 0.0, killed=True)
    if not verdict:
        return None
    return Outcome(shares[0].failed(f"The run's {verdict}"), [], 0.0, stopped=True)


def run_shares(
    shares: list[Share], simulation: type[Simulation[Any]], run_seconds: float | None
) -> Outcome:
    """Run as many as fit in a task's time: one point can cost a thousand times another."""
    began = time.perf_counter()
    deadline = began + 1.5 * TASK_SECONDS
    rows: Rows = []
    waiting, fitting, point, stopped = deque(shares), 0, None, False
    while waiting and not (rows and (stopped or time.perf_counter() > deadline)):
        if (share := waiting[0]).given_up:
            rows += waiting.popleft().failed(share.given_up)
            continue
        largest = 1 if share.alone else simulation(share.config).largest_batch()
        size = min(largest, len(share.seeds), fitting if share.point == point else _FIRST_BATCH)
        (batch,), batch_began = _take(size, waiting, iter(())), time.perf_counter()
        try:
            found = _rows(simulation, batch, run_seconds)
        except RunStopped as stop:
            found, stopped = str(stop), size == 1
        if not isinstance(found, str):
            rows += batch.labelled(found)
        elif size == 1:
            rows += batch.failed(found)
        else:  # one run must not take its batch down with it
            waiting.appendleft(batch._replace(alone=True))
        seconds_a_run = max(time.perf_counter() - batch_began, 1e-6) / size
        point, fitting = share.point, math.ceil(TASK_SECONDS / seconds_a_run)
    return Outcome(rows, list(waiting), time.perf_counter() - began, stopped=stopped)


def _rows(simulation: type[Simulation[Any]], batch: Share, run_seconds: float | None) -> Rows | str:
    """The batch's rows, or why it failed."""
    loaded = [value.content for value in vars(batch.config).values() if isinstance(value, Loaded)]
    has_users_code = any(isinstance(content, FileCode | ObjectCode) for content in loaded)
    if run_seconds or has_users_code or not is_built_in(simulation):
        return run_guarded(simulation, batch.config, batch.seeds, run_seconds)
    try:
        return run_together(simulation, batch.config, batch.seeds)
    except Exception as error:
        return cause_of(error)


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
