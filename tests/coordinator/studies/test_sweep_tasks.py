import os
import shutil
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.coordinator import RunError, open_results
from teamwire.coordinator.cluster.tasks import RETRIES, InlineTasks, WorkerDied, open_tasks
from teamwire.coordinator.inputs.where import Where
from teamwire.coordinator.studies import sweep_tasks
from teamwire.coordinator.studies.design import Design
from teamwire.coordinator.studies.guarded_runs import RunStopped
from teamwire.coordinator.studies.sweep_tasks import Backlog, Outcome, after_kill, run_shares
from teamwire.workbench import sweep
from tests import dice
from tests.dice import Dice, study

RUNS = st.sets(st.tuples(st.integers(0, 2), st.integers(0, 19)), max_size=4)


def rows_of(design, run):
    """What a sweep would store, if `run` stood in for `run_shares`."""
    backlog, rows = Backlog(design, np.zeros((design.points, design.runs), bool), workers=2), []
    while backlog.runs:
        calls = ((shares,) for shares in backlog.tasks())
        for _, outcome in InlineTasks().stream(run, calls, after_kill):
            backlog.note(outcome)
            rows += outcome.rows
    places = sorted((row["point"], row["replication"]) for row in rows)
    assert places == list(np.ndindex(design.points, design.runs))
    return rows


@given(deadly=RUNS)
def test_only_runs_that_kill_a_worker_fail(deadly):
    def run(shares):
        if deadly & {(s.point, each) for s in shares for each in s.replications}:
            raise WorkerDied("it crashed")
        return Outcome([row for s in shares for row in s.labelled([{} for _ in s.seeds])], [], 0.1)

    rows = rows_of(Design(Dice, {"runs": 20, "grid": {"shift": [0, 1, 2]}}), run)
    assert {(row["point"], row["replication"]) for row in rows if "error" in row} == deadly


@pytest.mark.parametrize(
    ("sections", "waits", "successes"),
    [
        ({"runs": 500, "grid": {"shift": [1, 0, 2]}}, 2 * 5 + 1, 500),  # and one batch
        ({"sample": {"points": 500, "method": "random", "ranges": {"shift": [1, 2]}}}, 25, 0),
    ],
)
def test_a_sweep_waits_for_few_of_many_runs_that_hang(monkeypatch, sections, waits, successes):
    waited = []

    def hangs_unless_unshifted(simulation, config, seeds, run_seconds):
        if config.shift:
            waited.append(len(seeds))
            raise RunStopped("It hung.")
        return [{} for _ in seeds]

    monkeypatch.setattr(sweep_tasks, "run_guarded", hangs_unless_unshifted)
    rows = rows_of(Design(Dice, sections), lambda shares: run_shares(shares, Dice, None))
    assert len(waited) == waits
    assert sum("error" not in row for row in rows) == successes
    assert all(row["error"].endswith("It hung.") for row in rows if "error" in row)


@pytest.mark.ray
def test_the_last_try_of_a_task_has_the_machine_to_itself(tmp_path):
    def work(greedy):
        if not greedy:
            (mark := tmp_path / f"busy-{os.getpid()}").touch()
            time.sleep(0.3)
            return mark.unlink()
        time.sleep(0.1)
        (tmp_path / f"try-{time.time_ns()}").touch()
        if len(list(tmp_path.glob("try-*"))) <= RETRIES:
            raise WorkerDied("no memory")
        return list(tmp_path.glob("busy-*"))

    assert open_tasks(Where.parse({})).map(work, [(True,), *[(False,)] * 14])[0] == []


@pytest.mark.ray
def test_a_run_that_always_kills_its_worker_is_a_failed_row(tmp_path):
    sweep(study(runs=8), tmp_path / "healthy", backend="inline")
    expected = open_results(tmp_path / "healthy").table(["seed", "score"]).to_pylist()
    deadly = expected.pop(6)["seed"]
    summary = sweep(study(runs=8, fixed={"deadly_seed": deadly}), tmp_path / "out")
    assert (summary.ran, summary.failed) == (8, 1)
    results = open_results(tmp_path / "out")
    assert results.table(["seed", "score"]).to_pylist() == expected
    (failure,) = results.failures().to_pylist()
    assert (failure["seed"], failure["replication"]) == (deadly, 6)
    assert "worker died" in failure["error"]


@pytest.mark.ray
def test_a_module_beside_a_simulation_reaches_the_workers(tmp_path):
    shutil.copy(dice.__file__, tmp_path / "neighbour.py")
    (tmp_path / "mine.py").write_text("from neighbour import Dice\nclass Mine(Dice): pass")
    summary = sweep({"simulation": f"{tmp_path}/mine.py:Mine", "runs": 2}, tmp_path / "out")
    assert (summary.ran, summary.failed) == (2, 0)


@pytest.mark.ray
def test_a_module_that_workers_lack_is_named(tmp_path, monkeypatch):
    (library := tmp_path / "site-packages").mkdir()
    shutil.copy(dice.__file__, library / "only_here.py")
    monkeypatch.syspath_prepend(library)
    (tmp_path / "mine.py").write_text("from only_here import Dice\nclass Mine(Dice): pass")
    with pytest.raises(RunError, match="cannot import your code: No module named 'only_here'"):
        sweep({"simulation": f"{tmp_path}/mine.py:Mine", "runs": 1}, tmp_path / "out")
