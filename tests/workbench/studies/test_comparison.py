import json

import pandas as pd
import pyarrow.parquet as pq
import pytest
from scipy import stats

from teamwire.coordinator import open_results
from teamwire.coordinator.errors import InputError
from teamwire.coordinator.studies.grouping import Observations, Runs
from teamwire.workbench import compare, plot, sweep
from teamwire.workbench.studies import comparison
from tests.dice import study
from tests.paths import FORMAT_1

NASTY = r"a|b_$1 & \x <i>"


def swept(folder, **sections):
    sweep(study(**sections), folder, backend="inline")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    grid = {"shift": [0, 0.1, 3], "name": ["plain", NASTY]}
    return swept(tmp_path_factory.mktemp("runs"), runs=20, grid=grid)


def test_each_setting_is_tested_apart_as_scipy_would(folder):
    result, rows = compare(folder, "shift"), pd.read_parquet(folder)
    assert len(result.differences) == 6
    assert result.pooled == []
    for found in result.differences:
        here = rows[rows.name == found.at["name"]]
        first, second = (here[here["shift"] == v].score for v in (found.first, found.second))
        paired, welch = (
            stats.ttest_rel(first, second),
            stats.ttest_ind(first, second, equal_var=False),
        )
        assert found.paired_p == pytest.approx(min(1, 6 * paired.pvalue))
        assert found.welch_p == pytest.approx(min(1, 6 * welch.pvalue))
        assert (found.low, found.high) == pytest.approx(paired.confidence_interval(1 - 0.05 / 6))
        assert found.verdict == ("lower" if found.second == 3 else "unclear")


def test_pooling_is_stated_and_counts_a_seed_once(folder):
    result = compare(folder, "shift", pool="name")
    by_seed = pd.read_parquet(folder).query("shift == 0").groupby("seed").score.mean()
    assert "Pooled over name" in " ".join(result.notes)
    assert result.groups[0].n == 20
    assert (result.groups[0].low, result.groups[0].high) == pytest.approx(
        stats.ttest_1samp(by_seed, 0).confidence_interval()
    )


def test_a_filter_a_baseline_and_traffic(folder):
    result = compare(folder, set={"Name": "plain"}, baseline="0", measure="score,bytes")
    assert [(d.measure, d.first, d.second) for d in result.differences] == [
        (measure, first, 0) for measure in ("score", "bytes") for first in (0.1, 3)
    ]
    assert json.loads(json.dumps(result.to_json(), allow_nan=False))["by"] == "shift"


def test_sampled_points_are_paired_only_across_the_grid(tmp_path):
    swept(tmp_path, runs=2, grid={"own": [0, 1]}, sample={"points": 40, "method": "random"})
    (across_grid,) = compare(tmp_path, "own").differences
    assert (across_grid.test, across_grid.pairs) == ("paired", 40)
    by_colour = compare(tmp_path, "colour")
    assert {(d.test, d.pairs) for d in by_colour.differences} == {("welch", 0)}
    assert by_colour.pooled == ["shift", "sides"]
    with pytest.raises(InputError, match="too many values"):
        compare(tmp_path, "shift")


def test_an_unfinished_sweep_says_so_and_pools_only_whole_seeds(tmp_path):
    swept(tmp_path, runs=10, grid={"colour": ["red", "blue"], "shift": [0, 50]})
    (part,) = open_results(tmp_path).parts()
    pq.write_table(pq.read_table(part).slice(0, 34), part)
    result = compare(tmp_path, "colour", pool="shift")
    assert "unfinished: it has 34 of 40 runs" in result.notes[0]
    assert [group.n for group in result.groups] == [10, 4]
    assert result.differences[0].verdict == "unclear"


@pytest.mark.parametrize("test", ["auto", "welch"])
def test_a_planner_differs_from_itself_no_more_often_than_the_level(tmp_path, test):
    trials, runs = 300, 5
    fixed = {"planner": "kmeans", "subset_size": 12, "steps": 30}
    scores = []
    for seed in (1, 2):
        itself = {"simulation": "observe", "runs": trials * runs, "seed": seed, "fixed": fixed}
        sweep(itself, tmp_path / str(seed), backend="inline")
        stored = Runs(open_results(tmp_path / str(seed)))
        scores.append(stored.numbers("mean_observed").reshape(trials, runs))
    rules = comparison._Testing.parse({"test": test})
    alarms = sum(
        comparison._test(*(Observations(range(runs), of) for of in pair), rules, 1)["verdict"]
        != "unclear"
        for pair in zip(*scores, strict=True)
    )
    assert 0 < alarms <= stats.binom.ppf(0.99, trials, 0.05)


def test_the_level_holds_over_all_the_tests_of_a_comparison(tmp_path):
    families = [str(family) for family in range(100)]
    swept(tmp_path, runs=8, grid={"sides": [2, 3, 4, 5], "name": families})
    results = [compare(tmp_path, set={"name": family}) for family in families]
    alarms = sum(any(d.verdict != "unclear" for d in result.differences) for result in results)
    assert alarms <= 5


def test_the_plain_table_fits_a_terminal(folder):
    lines = compare(folder, "shift").to_text().splitlines()
    assert max(map(len, lines)) <= 80
    assert lines.count("name = plain") == 2


def test_users_text_stays_text(folder):
    result = compare(folder, "name")
    assert r"| a\|b\_\$1 \& \\x \<i\> |" in result.to_markdown()
    assert r"a\textbar{}b\_\$1 \& \textbackslash{}x" in result.to_latex()
    assert r"95\% intervals" in result.to_latex()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`by` must name one input to compare: shift, name"),
        ({"by": "shfit"}, "Did you mean `shift`"),
        ({"by": "shift", "measure": "scor"}, "Did you mean `score`"),
        ({"by": "shift", "baseline": 7}, "Choose from: 0, 0.1, 3"),
        ({"by": "shift", "pool": "shift"}, "both `by` and `pool`"),
        ({"by": "shift", "confidence": 0.95}, "`confidence` must be a number from 50"),
    ],
)
def test_a_bad_request_names_the_fix(folder, options, message):
    with pytest.raises(InputError, match=message):
        compare(folder, **options)


@pytest.mark.filterwarnings("error")
def test_runs_with_one_digest_get_no_interval_or_p_value():
    """The first release wrote this folder, in which every run had the same seed."""
    folder = FORMAT_1 / "gossip-sweep"
    result = compare(folder)
    found = result.to_json()
    assert [(g["n"], g["low"], g["high"]) for g in found["groups"]] == [(3, None, None)] * 2
    (difference,) = found["differences"]
    assert difference["difference"] > 0
    assert difference["verdict"] == "unclear"
    assert {difference[name] for name in ("low", "high", "welch_p", "paired_p")} == {None}
    drawn = plot(folder)
    assert not drawn.figure.axes[0].collections[0].get_paths()
    for text in (found["notes"], drawn.notes, result.to_text(), result.to_latex()):
        assert "one digest" in str(text)
