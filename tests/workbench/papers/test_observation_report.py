import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from teamwire.workbench import reproduce
from teamwire.workbench.papers.observation.claims import judged
from teamwire.workbench.papers.observation.evidence import better
from teamwire.workbench.papers.report import Cell, Report


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    return reproduce("observation", tmp_path_factory.mktemp("luke"), quick=True, backend="inline")


def test_every_verdict_is_welchs_on_the_stored_runs(quick):
    keys = ["planner", "update_every", "sensor_range", "target_speed"]
    runs = pd.read_parquet(quick.report.parent / "quick-runs" / "tables").groupby(keys)
    for cell in quick.verdicts:
        first, second = (
            runs.mean_observed.get_group(tuple(getattr(side, key) for key in keys))
            for side in (cell.first, cell.second)
        )
        test = stats.ttest_ind(first, second, equal_var=False)
        winner = "first" if test.statistic > 0 else "second"
        assert cell.ours == (winner if test.pvalue < 0.00005 else "same")
    assert Counter(v.paper for v in quick.verdicts) == {"first": 60, "second": 112, "same": 53}
    assert quick.summary["agree"] == sum(v.ours == v.paper for v in quick.verdicts)


def test_the_report_stands_alone(quick):
    page = quick.report.read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 4
    assert len(re.findall(r"[≫≪≈] \([≫≪≈]\)", page)) == 225
    assert "quick version" in page
    assert "GMU-CS-TR-2004-1" in page
    assert all(claim.comparisons for claim in quick.claims)


def test_the_papers_test_needs_99_995_percent():
    noise = np.random.default_rng(0).normal(size=30)
    error = noise.std(ddof=1) * np.sqrt(2 / 30)
    needed = stats.t.isf(0.000025, 58) * error
    assert better(noise + 1.01 * needed, noise) == "first"
    assert better(noise - 1.01 * needed, noise) == "second"
    assert better(noise + 0.99 * needed, noise) == "same"


@pytest.mark.parametrize(
    ("outcomes", "expected", "status"),
    [
        (["first", "first"], "first", "confirmed"),
        (["first", "same"], "first", "not confirmed"),
        (["first", "second"], "first", "contradicted"),
        (["same", "first"], "same", "contradicted"),
    ],
)
def test_a_claim_is_judged_by_all_its_comparisons(outcomes, expected, status):
    assert judged("", outcomes, expected).status == status


def test_text_in_a_report_stays_text(tmp_path):
    report = Report("<script>")
    report.heading("<script>")
    report.paragraph("<script>")
    report.table(["<script>"], [["<script>"], [Cell("<script>", "bad")]], "<script>")
    page = report.save(tmp_path / "report.html").read_text("utf-8")
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 8
