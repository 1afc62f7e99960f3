import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.coordinator import RunError, open_results
from teamwire.coordinator.design import Design
from teamwire.coordinator.sweep_tasks import Backlog, Outcome, after_kill
from teamwire.workbench import sweep
from tests import dice
from tests.dice import Dice, study

RUNS = st.sets(st.tuples(st.integers(0, 2), st.integers(0, 19)), max_size=8)


@given(deadly=RUNS, greedy=RUNS)
def test_only_runs_that_kill_a_worker_by_themselves_fail(deadly, greedy):
    """A greedy run's worker dies whenever another task is under way."""
    design = Design(Dice, {"runs": 20, "grid": {"shift": [0, 1, 2]}})
    backlog, rows = Backlog(design, np.zeros((3, 20), bool), workers=2), []
    while backlog.runs:
        tasks = backlog.tasks()
        while under_way := [task for _, task in zip(range(4), tasks, strict=False)]:
            lethal = deadly | greedy if len(under_way) > 1 else deadly
            for simulation, shares in under_way:
                if lethal & {(s.point, each) for s in shares for each in s.replications}:
                    outcome = after_kill("it crashed", simulation, shares)
                else:
                    done = [row for s in shares for row in s.labelled([{} for _ in s.seeds])]
                    outcome = Outcome(done, [], 0.1)
                backlog.note(outcome)
                rows += outcome.rows
    assert sorted((row["point"], row["replication"]) for row in rows) == list(np.ndindex(3, 20))
    assert {(row["point"], row["replication"]) for row in rows if "error" in row} == deadly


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
    (library := tmp_path / "library").mkdir()
    shutil.copy(dice.__file__, library / "only_here.py")
    monkeypatch.syspath_prepend(library)
    (tmp_path / "mine.py").write_text("from only_here import Dice\nclass Mine(Dice): pass")
    with pytest.raises(RunError, match="cannot import your code: No module named 'only_here'"):
        sweep({"simulation": f"{tmp_path}/mine.py:Mine", "runs": 1}, tmp_path / "out")
