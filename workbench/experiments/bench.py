"""Makes the runs that a search asks for, within its budget, and none of them twice."""

import functools
import json
import math
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ...coordinator.cluster.tasks import InlineTasks, open_tasks
from ...coordinator.errors import RunError
from ...coordinator.inputs.parameters import Loaded
from ...coordinator.studies.store import open_store
from ...coordinator.studies.study_plan import StudyPlan
from ...coordinator.studies.sweeping import missing_runs
from ...learning.experimenting.outlook import Question
from .journal import Journal, Row
from .options import DEFAULT_RUNS, FEWEST_RUNS, MOST_RUNS, ExperimentOptions
from .subject import Subject

Progress = Callable[[int, int, str], None]  # the runs done, the runs in all, and the phase
_FIRST_SEEDS = 9 * 10**14  # every seed has at most 15 digits, which a spreadsheet keeps
_TIME_USED = 0.95  # of the seconds that are left; the rest is for the last thoughts


class Cancelled(RunError):
    """The caller stopped a search. The same question goes on from the runs that were made."""


class Bench:
    """Seeds are counted from the search's first, which follows from its own `seed`."""

    def __init__(
        self,
        subject: Subject,
        question: Question,
        options: ExperimentOptions,
        journal: Journal,
        progress: Progress | None,
        cancelled: Callable[[], bool] | None,
    ) -> None:
        self._subject, self._question, self._options = subject, question, options
        self._journal, self._progress, self._cancelled = journal, progress, cancelled
        state = np.random.SeedSequence(options.seed).generate_state(1, np.uint64)
        self._first_seed = int(state[0]) % _FIRST_SEEDS
        self._accepted: dict[bytes, bool] = {}
        self._made: list[tuple[dict[str, Any], int, Row]] = []
        self._budget = FEWEST_RUNS if options.seconds else options.runs or DEFAULT_RUNS
        self._rounds: list[tuple[int, float]] = []  # the runs and the seconds spent after each
        self._began = time.monotonic() - journal.entries.get("seconds", 0)
        self.resumed = 0  # runs that the journal had
        self.errors: list[str] = []

    @property
    def spent(self) -> int:
        return len(self._made)

    def budget(self) -> int:
        return self._budget

    def setting(self, point: np.ndarray) -> dict[str, Any]:
        space, given = self._question.space, self._subject.given
        values = {
            each.name: each.value(point[at])
            for at, each in zip(space.positions, space.inputs, strict=True)
        }
        own = {name: given[name] for name in values if isinstance(given.get(name), Loaded)}
        return values | {name: own[name] for name in own if own[name] == values[name]}

    def accepts(self, point: np.ndarray) -> bool:
        if (key := point.tobytes()) not in self._accepted:
            self._accepted[key] = self._subject.accepts(self.setting(point))
        return self._accepted[key]

    def run(self, points: np.ndarray, seeds: list[range], phase: str) -> np.ndarray:
        names = self._question.outputs
        return np.array([results(rows, names) for rows in self.rows(points, seeds, phase)])

    def rows(self, points: np.ndarray, seeds: list[range], phase: str) -> list[list[Row]]:
        """The results of each point on each of its seeds. A run that failed has an `error`."""
        settings = [self.setting(point) for point in points]
        whole = [range(self._first_seed + s.start, self._first_seed + s.stop) for s in seeds]
        keys = [
            [json.dumps([setting, seed]) for seed in own]
            for setting, own in zip(settings, whole, strict=True)
        ]
        found = {
            k: self._journal.entries[k] for own in keys for k in own if k in self._journal.entries
        }
        self.resumed += len(found)
        self._report(len(found), phase)
        if len(found) < sum(map(len, keys)):
            self._make(settings, whole, keys, found, phase)
        for setting, own, own_keys in zip(settings, whole, keys, strict=True):
            self._made += [(setting, s, found[key]) for s, key in zip(own, own_keys, strict=True)]
        self.errors += [found[k]["error"] for own in keys for k in own if "error" in found[k]]
        if len(self.errors) == self.spent:
            raise RunError(f"All of the first {self.spent} runs failed. {self.errors[0]}")
        if self._options.seconds:
            self._reckon(self._options.seconds)
        return [[found[key] for key in own] for own in keys]

    def keep(self, folder: Path) -> None:
        """Write a results folder, in which each run is a point."""
        settings, seeds, rows = zip(*self._made, strict=True)
        if free := self._question.space.inputs:
            design = self._subject.design(settings, [[s] for s in seeds], free, self._options.seed)
        else:
            design = self._subject.design([{}], [seeds], free, self._options.seed)
        with open_store(folder, StudyPlan(design)) as store:
            columns = store.manifest.columns
            silence = {name: 0 for name, column in columns.items() if column.role == "traffic"}
            labelled = []
            for number in np.flatnonzero(~store.done.ravel()).tolist():
                row = design.config(settings[number]).values() | {"seed": seeds[number]}
                row["point"], row["replication"] = divmod(number, design.runs)
                labelled.append(row | ({} if "error" in rows[number] else silence) | rows[number])
            store.add(labelled)

    @functools.cached_property
    def _tasks(self) -> InlineTasks:
        return open_tasks(self._options)

    def _make(
        self,
        settings: list[dict[str, Any]],
        seeds: list[range],
        keys: list[list[str]],
        found: dict[str, Row],
        phase: str,
    ) -> None:
        space, options = self._question.space, self._options
        design = self._subject.design(settings, seeds, space.inputs, options.seed)
        done = np.array([[key in found for key in own] for own in keys])
        with closing(missing_runs(design, done, self._tasks, options.run_seconds)) as outcomes:
            for outcome in outcomes:
                rows = {
                    keys[row.pop("point")][row.pop("replication")]: {
                        name: value for name, value in row.items() if name not in design.inputs
                    }
                    for row in outcome.rows
                }
                found |= rows
                finished = {key: row for key, row in rows.items() if "error" not in row}
                self._journal.add(finished | {"seconds": time.monotonic() - self._began})
                self._report(len(found), phase)

    def _report(self, done: int, phase: str) -> None:
        if self._cancelled and self._cancelled():
            raise Cancelled("The search was cancelled. The same question goes on from there.")
        if self._progress:
            self._progress(self.spent + done, max(self._budget, self.spent + done), phase)

    def _reckon(self, seconds: float) -> None:
        """Turn the time that is left into runs. A resumed search reckons as it did before."""
        if (key := f"after {self.spent}") not in self._journal.entries:
            self._journal.add({key: time.monotonic() - self._began})
        self._rounds.append((self.spent, elapsed := self._journal.entries[key]))
        # The first round also paid for starting the workers.
        runs, before = self._rounds[0] if self._rounds[1:] else (0, 0.0)
        rate = (self.spent - runs) / max(elapsed - before, 1e-3)
        left = _TIME_USED * max(0, seconds - elapsed)
        self._budget = min(max(self.spent + int(rate * left), FEWEST_RUNS), MOST_RUNS)


def results(rows: list[Row], names: list[str]) -> np.ndarray:
    """As (runs, outputs), with NaN where a run failed or did not finish."""
    # A run has no column for a kind of message that its configuration cannot send.
    values = [[math.nan if "error" in row else row.get(name, 0) for name in names] for row in rows]
    found = np.array(values, float).reshape(len(rows), len(names))
    return np.where(np.isfinite(found), found, math.nan)
