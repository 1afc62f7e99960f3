"""A result of "did not finish" is counted and ranked, and never averaged or dropped."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from teamwire.console.main import run as command
from teamwire.coordinator import InputError
from teamwire.coordinator.studies import statistics
from teamwire.workbench import compare, export, plot, replay, run, sweep, train
from tests.coordinator import beacons

BEACONS = f"{beacons.__file__}:Beacons"
RUNS, LOSSES = 24, [0, 35, 60]
STUDY = {
    "simulation": BEACONS,
    "runs": RUNS,
    "fixed": {"steps": 40, "goal": 9000},
    "grid": {"loss": LOSSES, "period": [11, 12]},
}
ONLY = {"period": 12}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    summary = sweep(STUDY, folder := tmp_path_factory.mktemp("runs"), backend="inline")
    assert summary.failed == 0
    assert summary.unfinished == {"time": pd.read_parquet(folder).time.isna().sum()}
    return folder


@pytest.fixture(scope="module")
def times(folder):
    """By loss: all finish, most do, and few do."""
    rows = pd.read_parquet(folder).query("period == 12").sort_values("replication")
    found = [rows[rows.loss == loss].time.fillna(np.inf).to_numpy() for loss in LOSSES]
    none, some, most = np.isinf(found).sum(axis=1)
    assert 0 == none < some < RUNS / 2 < most
    return found


def test_compare_counts_them_and_gives_their_groups_a_median_but_no_mean(folder, times):
    result = compare(folder, measure="time", set=ONLY)
    assert [g.unfinished for g in result.groups] == np.isinf(times).sum(axis=1).tolist()
    assert [g.n for g in result.groups] == [RUNS] * 3
    assert [g.median for g in result.groups] == np.median(times, axis=1).tolist()
    assert [g["mean"] for g in result.to_json()["groups"]] == [times[0].mean(), None, None]
    said = f"{np.isinf(times).sum()} of {3 * RUNS} runs did not finish"
    for text in (result.to_text(), result.to_markdown(), result.to_latex()):
        assert said in text and "unfinished" in text and "inf" not in text and "nan" not in text
    json.dumps(result.to_json(), allow_nan=False)


def test_their_differences_are_tested_by_rank_as_scipy_would(folder, times):
    first, second = times[1:]
    higher, lower = (first > second).sum(), (first < second).sum()
    tests = {
        "auto": stats.binomtest(higher, higher + lower),
        "welch": stats.mannwhitneyu(*times[1:]),
    }
    for test, expected in tests.items():
        found = compare(folder, measure="time", set=ONLY, test=test).differences[-1]
        assert found.rank_p == pytest.approx(3 * expected.pvalue)
        assert found.verdict == "lower" and np.isnan(found.difference)


def test_a_pooled_seed_is_finished_only_if_all_its_runs_are(folder):
    rows = pd.read_parquet(folder).query("loss == 35")
    group = compare(folder, "loss", measure="time", pool="period").groups[1]
    assert (group.n, group.unfinished) == (RUNS, rows[rows.time.isna()].seed.nunique())


@pytest.mark.parametrize("count", [5, 6, 7, 30, 101])
def test_intervals_of_medians_and_shares_agree_with_scipy(count):
    values = np.random.default_rng(count).normal(size=count)
    expected = stats.quantile_test(values).confidence_interval()
    assert statistics.median(values, 0.05)[1:] == pytest.approx(expected, nan_ok=True)
    wilson = stats.binomtest((values > 0).sum(), count).proportion_ci(method="wilson")
    found = statistics.percentage(100.0 * (values > 0), 0.05)
    assert found[1:] == pytest.approx(100 * np.array(wilson))


@pytest.mark.filterwarnings("error")
def test_plot_draws_medians_and_the_share_that_finished(folder, times, tmp_path):
    drawn = plot(folder, tmp_path / "curve.png", y="time", set=ONLY)
    medians, shares = (ax.lines[0].get_ydata() for ax in drawn.figure.axes)
    assert medians == pytest.approx([*np.median(times[:2], axis=1), np.nan], nan_ok=True)
    assert drawn.figure.axes[0].get_xlim()[1] > LOSSES[-1]
    assert shares == pytest.approx(100 * np.isfinite(times).mean(axis=1))
    for options in ({"x": "time", "y": "bytes"}, {"x": "bytes"}, {"set": ONLY | {"loss": 35}}):
        assert "did not finish" in " ".join(plot(folder, tmp_path / "other.png", **options).notes)


def test_export_flags_them(folder, tmp_path):
    rows = pd.read_csv(export(folder, tmp_path / "runs.csv").file)
    assert rows.time.isna().any() and (rows.time_finished == rows.time.notna()).all()


def test_train_learns_the_other_results_and_says_why_not_this_one(tmp_path):
    sample = {"points": 64, "ranges": {"loss": [0, 60]}}
    study = {"simulation": BEACONS, "fixed": STUDY["fixed"], "sample": sample}
    count = sweep(study, tmp_path, backend="inline").unfinished["time"]
    said = f"{count} of 64 runs did not finish"
    with pytest.raises(InputError, match=said):
        train(tmp_path, outputs="time", backend="inline")
    trained = train(tmp_path, backend="inline", generations=1, epochs=1)
    assert list(trained.model.outputs) == ["heard", "bytes"]
    assert said in " ".join(trained.notes) and said in " ".join(plot(tmp_path).notes)


@pytest.mark.parametrize("goal", [9000, 10**6])
def test_scenarios_and_recordings_take_an_early_end_and_none(goal, tmp_path, capsys):
    scenario, record = tmp_path / "lossy.toml", tmp_path / "m.rec"
    scenario.write_text(
        "[[event]]\nstep = 5\nset = {loss = 1}\n[[event]]\nstep = 39\nset = {loss = 2}"
    )
    options = [f"--scenario={scenario}", f"--record={record}", f"--plot={tmp_path / 'm.png'}"]
    assert (
        command(["run", BEACONS, f"--set=goal={goal}", "--steps=40", "--backend=inline", *options])
        == 0
    )
    (line,) = (
        text for text in capsys.readouterr().out.splitlines() if text.split()[:1] == ["time"]
    )
    assert ("did not finish" in line) == (goal > 9000)
    assert replay(record, verify=True, simulation=BEACONS, backend="inline").verification.matches
    plain = run(BEACONS, goal=goal, steps=40, changes={5: {"loss": 1}}, backend="inline")
    assert (plain.steps < 39) == (goal == 9000)


def test_verifying_a_model_counts_them_and_keeps_no_limit_on_them(tmp_path, capsys):
    fixed = {"steps": 40, "goal": 9000}
    sample = {"points": 64, "ranges": {"loss": [0, 15], "period": [11, 12]}}
    sweep(
        {"simulation": BEACONS, "fixed": fixed, "sample": sample},
        tmp_path / "runs",
        backend="inline",
    )
    model = tmp_path / "beacons.model"
    train(tmp_path / "runs", model, backend="inline", generations=1, epochs=1)
    missed = sum(
        run(BEACONS, loss=50, period=12, seed=seed, backend="inline", **fixed).results.time is None
        for seed in range(6)
    )
    assert 0 < missed < 6
    question = [
        f"--model={model}",
        "--set=loss=50",
        "--extrapolate",
        "--require=period>=12",
        "--free=period",
        "--require=time<=1000",
    ]
    question += ["--minimize=time", "--verify=6", f"--simulation={BEACONS}", "--backend=inline"]
    command(["configure", *question, "--json"])
    verified = json.loads(capsys.readouterr().out)["verified"]
    assert (verified["actual"]["time"]["mean"], verified["actual"]["time"]["unfinished"]) == (
        None,
        missed,
    )
    assert len(verified["broken"]) == 1
    command(["configure", *question])
    printed = capsys.readouterr().out
    assert printed.count(f"{missed} did not finish") == 2 and "nan" not in printed


def test_a_row_has_the_receptions_and_the_causes_of_its_run(folder):
    row = pd.read_parquet(folder).query("loss == 35 and period == 12").iloc[0]
    traffic = run(BEACONS, loss=35, seed=row.seed, backend="inline", **STUDY["fixed"]).traffic
    causes = {name[6:]: n for name, n in row.items() if name.startswith("cause_") and n}
    assert (row.receptions, causes) == (traffic.receptions, traffic.causes) and causes
