import contextlib
import errno
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

from teamwire.agents import observe
from teamwire.coordinator import open_results
from teamwire.coordinator.cluster.machine import local_cores
from teamwire.coordinator.errors import InputError
from teamwire.coordinator.formats.toml_files import read_toml
from teamwire.coordinator.studies import store, sweep_tasks, sweeping
from teamwire.teamsim import simulate
from teamwire.workbench import compare, export, plot, sweep
from tests import dice
from tests.dice import DICE, study
from tests.paths import ROOT

EXAMPLES = sorted((ROOT / "examples").glob("*.toml"))
GRID = {"shift": [0, 1], "colour": ["red", "blue"]}


def inline(study, folder, **options):
    return sweep(study, folder, backend="inline", **options)


def rows(folder):
    return pd.read_parquet(folder).sort_values(["point", "replication"], ignore_index=True)


def start(file, folder, backend, **options):
    script = "from teamwire.console.main import main; main()"
    arguments = ["sweep", file, "--out", folder, "--backend", backend, "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes, **options)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(store, "PART_ROWS", 10)
    monkeypatch.setattr(sweep_tasks, "_MOST_RUNS", 7)
    monkeypatch.setattr(sweeping, "UNSAVED_SECONDS", 0)


@pytest.mark.parametrize(
    ("name", "single_run", "inputs"),
    [
        ("observe", observe, {"grid": {"planner": ["kmeans", "hill"], "loss": [0, 20]}}),
        ("team", simulate, {"grid": {"members": [20]}, "sample": {"points": 2}}),
    ],
)
def test_a_rows_inputs_and_seed_give_its_results(tmp_path, name, single_run, inputs):
    inline({"simulation": name, "runs": 2, "fixed": {"steps": 40}} | inputs, tmp_path)
    results = open_results(tmp_path)
    for row in results.table().to_pylist():
        run = single_run(backend="inline", **{key: row[key] for key in [*results.inputs, "seed"]})
        assert run.results == {key: row[key] for key in results.measures}
        assert (run.digest, run.traffic["bytes"]) == (row["digest"], row["bytes"])
        kinds = [key for key in row if key.startswith("messages_") and key not in results.measures]
        assert sum(row[key] for key in kinds) == row["messages"] > 0
        assert 0 < row["peak_sender_bytes"] <= row["bytes"]


def test_more_runs_extend_a_folder_and_the_same_runs_add_nothing(tmp_path, small_parts):
    inline(study(runs=9, grid=GRID), tmp_path / "grown")
    grown = inline(study(runs=20, grid=dict(reversed(GRID.items()))), tmp_path / "grown")
    assert (grown.stored_before, grown.ran) == (36, 44)
    assert inline(study(runs=20, grid=GRID), tmp_path / "grown").ran == 0
    inline(study(runs=20, grid=GRID), tmp_path / "whole")
    pd.testing.assert_frame_equal(rows(tmp_path / "grown"), rows(tmp_path / "whole"))
    assert len(open_results(tmp_path / "whole").parts()) > 3
    with pytest.raises(InputError, match="started with `runs` = 20"):
        inline(study(runs=9, grid=GRID), tmp_path / "grown")


def test_runs_that_overrun_their_task_are_done_once(tmp_path, monkeypatch):
    monkeypatch.setattr(sweep_tasks, "TASK_SECONDS", 0.02)
    inline(study(runs=40, grid={"pause": [0, 0.003]}), tmp_path)
    found = rows(tmp_path)[["point", "replication"]].to_numpy().tolist()
    assert found == [[point, replication] for point in range(2) for replication in range(40)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 1}, "its seed is 0"),
        ({"grid": {"shift": [0, 2]}}, r"its \[grid\]"),
        ({"fixed": {"own": 2}}, r"its \[fixed\]"),
    ],
)
def test_a_different_study_is_refused(tmp_path, change, reason):
    inline(study(runs=2, grid=GRID), tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.glob("[!.]*")}
    with pytest.raises(InputError, match=f"different study: .*{reason}"):
        inline(study(runs=2, grid=GRID) | change, tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.glob("[!.]*")} == before


def test_edited_code_is_a_different_study_and_reading_never_needs_it(tmp_path):
    code = Path(shutil.copy(dice.__file__, tmp_path))
    mine = {"simulation": f"{code}:Dice", "runs": 3, "grid": GRID}
    inline(mine, tmp_path / "out")
    code.write_text(code.read_text() + "\n# edited\n")
    with pytest.raises(InputError, match="a file that the study names has changed"):
        inline(mine, tmp_path / "out")
    code.write_text("raise SystemExit")
    assert len(compare(tmp_path / "out", "colour").differences) == 2


def test_a_pattern_that_matches_hidden_files_finds_no_partial_one(tmp_path, monkeypatch):
    """DuckDB's 'runs/*.parquet' is one, and so is pathlib's."""
    write_table, seen = store.pq.write_table, []

    def watched(*arguments, **options):
        write_table(*arguments, **options)
        seen.append({file.name for file in tmp_path.glob("*.parquet")})

    monkeypatch.setattr(store.pq, "write_table", watched)
    inline(study(runs=2), tmp_path)
    assert set().union(*seen) == {"runs-00000.parquet"}


def test_a_second_writer_is_refused(tmp_path):
    refusals = []

    def intrude(done, total):
        with pytest.raises(InputError, match="Another sweep") as refusal:
            inline(study(runs=2), tmp_path)
        refusals.append(refusal)

    assert inline(study(runs=2), tmp_path, progress=intrude).ran == 2
    assert refusals


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        inline(study(), tmp_path)
    assert os.listdir(tmp_path) == ["thesis.tex"]


def test_every_point_is_checked_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="at most ten times"):
        inline(study(grid={"shift": [0, 50], "sides": [9, 2]}), tmp_path / "out")
    assert sweep(study(runs=5, grid=GRID), tmp_path / "out", dry_run=True).runs == 20
    assert not (tmp_path / "out").exists()


def test_a_failed_run_is_a_row_with_its_cause_until_it_succeeds(tmp_path):
    (fault := tmp_path / "fault").touch()
    flaky = study(runs=20, fixed={"fail_while": str(fault)})
    assert inline(flaky, tmp_path / "out").failed == 4
    found = rows(tmp_path / "out")
    assert (found.error.notna() == (found.seed % 5 == 0)).all()
    assert (found.error.notna() == found.score.isna()).all()
    assert "ZeroDivisionError: a bad throw" in found.error.dropna().iloc[0]
    assert export(tmp_path / "out", tmp_path / "out.csv").rows == 20
    fault.unlink()
    assert inline(flaky, tmp_path / "out").ran == 4
    assert rows(tmp_path / "out").score.notna().tolist() == [True] * 20


def test_ctrl_c_stores_what_had_finished(tmp_path):
    def interrupt(done, total):
        if done > 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        inline(study(runs=500, fixed={"pause": 0.002}), tmp_path, progress=interrupt)
    assert len(rows(tmp_path)) > 1


@pytest.mark.parametrize("backend", ["inline", pytest.param("ray", marks=pytest.mark.own_ray)])
def test_a_killed_sweep_is_readable_and_finishes_to_the_same_rows(tmp_path, backend):
    file, folder = tmp_path / "study.toml", tmp_path / "out"
    pause = 0.01 * (1 if backend == "inline" else local_cores())
    file.write_text(f"simulation = '{DICE}'\nruns = 450\n[fixed]\npause = {pause}")
    with start(file, folder, backend) as command:
        while not (any(folder.glob("runs-*")) and len(open_results(folder).table())):
            assert command.poll() is None, command.stderr.read()
            time.sleep(0.05)
        children = psutil.Process(command.pid).children(recursive=True)
        command.kill()
    for child in children:  # so that the next test does not share the machine with them
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()
    kept = len(pd.read_parquet(folder))
    assert 0 < kept < 450
    (folder / ".1-runs-00000.parquet.partial").write_bytes(b"PAR1")  # as a kill may leave it
    assert len(pd.read_parquet(folder)) == kept
    assert inline(file, folder).ran == 450 - kept
    assert not any(folder.glob(".*.parquet*"))
    inline(study(runs=450), tmp_path / "whole")
    pd.testing.assert_frame_equal(
        pd.read_parquet(folder).assign(pause=0.0), pd.read_parquet(tmp_path / "whole")
    )


@pytest.mark.ray
def test_a_killed_worker_changes_no_row(tmp_path):
    doomed = study(runs=30, grid={"kill_once": ["", str(tmp_path / "fuse")], "shift": [0, 1]})
    inline(doomed, tmp_path / "inline")
    (tmp_path / "fuse").touch()
    assert sweep(doomed, tmp_path / "ray").failed == 0
    assert not (tmp_path / "fuse").exists()
    pd.testing.assert_frame_equal(rows(tmp_path / "ray"), rows(tmp_path / "inline"))


def test_a_full_disk_ends_the_sweep_and_keeps_what_was_stored(tmp_path):
    resource = pytest.importorskip("resource", reason="Windows limits no file's size")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    file, folder = tmp_path / "study.toml", tmp_path / "out"
    inline(study(runs=10), folder)
    file.write_text(f"simulation = '{DICE}'\nruns = 2000")
    with start(file, folder, "inline", preexec_fn=limit_file_size) as command:
        _, message = command.communicate()
    assert command.returncode == 1
    assert "stored so far are intact" in message
    assert "Traceback" not in message
    assert 10 <= len(pd.read_parquet(folder)) < 2000


def test_a_reader_with_an_open_file_does_not_stop_a_sweep(tmp_path, monkeypatch):
    inline(study(runs=3), tmp_path)
    held, replace = tmp_path / "runs-00000.parquet", Path.replace

    def as_on_windows(partial, target):
        if target == held:
            raise PermissionError(errno.EACCES, "Access is denied", str(partial))
        return replace(partial, target)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", as_on_windows)
    with held.open("rb"):
        assert inline(study(runs=8), tmp_path).ran == 5
    assert rows(tmp_path)["replication"].tolist() == list(range(8))


def test_damage_and_a_newer_format_are_named(tmp_path):
    inline(study(runs=3), tmp_path)
    (part,) = open_results(tmp_path).parts()
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(InputError, match=f"{part.name} is damaged"):
        inline(study(runs=3), tmp_path)
    part.unlink()
    assert inline(study(runs=3), tmp_path).ran == 3
    manifest = json.loads((tmp_path / "_study.json").read_text())
    for key in manifest:
        (tmp_path / "_study.json").write_text(json.dumps(manifest | {key: [[]]}))
        with pytest.raises(InputError, match="is damaged"):
            open_results(tmp_path)
    (tmp_path / "_study.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="results format 2"):
        open_results(tmp_path)


def test_csv_holds_the_same_numbers_and_no_formula(tmp_path):
    inline(study(runs=3, grid={"name": ["=1+1", 'a,"b"\nc'], "shift": [-1]}), tmp_path / "out")
    export(tmp_path / "out", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert found.name.unique().tolist() == ["'=1+1", 'a,"b"\nc']
    assert found[["seed", "score"]].equals(rows(tmp_path / "out")[["seed", "score"]])
    with pytest.raises(InputError, match="no longer read"):
        export(tmp_path / "out", tmp_path / "out" / "runs.csv")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda file: file.stem)
def test_an_example_runs_and_draws(tmp_path, example):
    whole = read_toml(example, "study")
    brief = whole | {"runs": 2, "fixed": whole.get("fixed", {}) | {"steps": 20}}
    if "sample" in whole:
        brief["sample"] = whole["sample"] | {"points": 8}
    assert sweep(example, dry_run=True).runs > 0
    summary = inline(brief, tmp_path)
    assert (summary.ran, summary.failed) == (summary.runs, 0)
    assert plot(tmp_path).x
