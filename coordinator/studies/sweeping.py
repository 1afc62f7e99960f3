"""Runs a design into a results folder, or finishes one that was interrupted."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..cluster.tasks import InlineTasks, open_tasks
from ..errors import RunError
from .design import Design
from .guarded_runs import stop_child
from .results_folder import open_results
from .store import Store, open_store, stored_runs
from .study_plan import StudyPlan
from .sweep_options import SweepOptions
from .sweep_tasks import Backlog, Outcome, after_kill, run_shares

Progress = Callable[..., None]  # called with the runs done, and the runs to do
UNSAVED_SECONDS = 2.0  # rows go to disk once the oldest work that they hold began this long ago
_UNSAVED_ROWS = 4000  # or once there are this many, which keeps memory flat


class SweepSummary(NamedTuple):
    """What a sweep did. `runs` is `stored_before` + `ran`, of which `failed` have a cause."""

    folder: Path | None
    points: int
    runs: int
    stored_before: int = 0
    ran: int = 0
    failed: int = 0
    first_error: str | None = None
    seconds: float = 0.0
    unfinished: dict[str, int] = {}  # by result, how many of the folder's runs did not finish it


def preview_sweep(design: Design, folder: Path | None) -> SweepSummary:
    """Check every point, and the folder if there is one, without running or writing anything."""
    plan = StudyPlan(design)
    stored = int(stored_runs(folder, plan)[1].sum()) if folder else 0
    return SweepSummary(folder, design.points, design.points * design.runs, stored)


def run_sweep(
    design: Design, folder: Path, options: SweepOptions, progress: Progress | None = None
) -> SweepSummary:
    """Do the runs that the folder lacks. One that fails becomes a row with its cause."""
    began = time.perf_counter()
    ran, failed, first_error = 0, 0, None
    with open_store(folder, StudyPlan(design)) as store:
        runs, stored = store.done.size, int(store.done.sum())
        unsaved = _Unsaved(store)
        try:
            for outcome in _outcomes(design, store.done, options) if stored < runs else ():
                unsaved.add(outcome)
                errors = [row["error"] for row in outcome.rows if "error" in row]
                ran, failed = ran + len(outcome.rows), failed + len(errors)
                first_error = first_error or next(iter(errors), None)
                if progress:
                    progress(stored + ran, runs)
        finally:
            stop_child()
            unsaved.save()
    seconds, unfinished = time.perf_counter() - began, open_results(folder).unfinished()
    return SweepSummary(
        folder, design.points, runs, stored, ran, failed, first_error, seconds, unfinished
    )


class _Unsaved:
    """Rows on their way to the disk."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: list[dict[str, Any]] = []
        self._oldest = math.inf
        # Some points of a study never send a kind of message that others do.
        columns = store.manifest.columns
        self._silence = {name: 0 for name, c in columns.items() if c.role == "traffic"}
        # And some have no radio, so they list none of its inputs.
        self._unlisted = {name: c.default for name, c in columns.items() if c.role == "input"}

    def add(self, outcome: Outcome) -> None:
        rows = [self._unlisted | row for row in outcome.rows]
        self._rows += [row if "error" in row else self._silence | row for row in rows]
        self._oldest = min(self._oldest, time.perf_counter() - outcome.seconds)
        overdue = time.perf_counter() - self._oldest >= UNSAVED_SECONDS
        if overdue or len(self._rows) >= _UNSAVED_ROWS:
            self.save()

    def save(self) -> None:
        rows, self._rows, self._oldest = self._rows, [], math.inf
        self._store.add(rows)


def missing_runs(
    design: Design, done: np.ndarray, tasks: InlineTasks, run_seconds: float | None
) -> Generator[Outcome]:
    """Make the runs that are not `done`, and yield them as they finish."""
    backlog = Backlog(design, done, tasks.workers)
    while backlog.runs:
        calls = ((shares, design.simulation, run_seconds) for shares in backlog.tasks())
        for _, outcome in tasks.stream(run_shares, calls, after_kill):
            backlog.note(outcome)
            yield outcome


def _outcomes(design: Design, done: np.ndarray, options: SweepOptions) -> Iterator[Outcome]:
    tasks = open_tasks(options)
    try:
        yield from missing_runs(design, done, tasks, options.run_seconds)
    except RunError as error:
        raise RunError(
            f"{error} The finished runs are stored; repeat the command to go on from there."
        ) from None
