import numpy as np
import pytest

from teamwire.workbench import reproduce
from teamwire.workbench.papers.teamwork import figures, rivals, sections
from teamwire.workbench.papers.teamwork.lab import QUICK
from teamwire.workbench.papers.teamwork.methods import _verdict

TINY = QUICK._replace(
    grid_members=(10, 20),
    grid_runs=2,
    scenario_members=(*range(10, 28), 50, 51),
    scenario_runs=2,
    ttl_runs=2,
    default_generations=1,
    paper_generations=2,
    comparison_rows=40,
)


def test_the_report_has_every_section(tmp_path, monkeypatch):
    monkeypatch.setattr(sections, "QUICK", TINY)
    steps = []
    report, summary = reproduce(
        "teamwork",
        tmp_path / "out",
        quick=True,
        progress=lambda *step: steps.append(step),
        backend="inline",
    )
    page = report.read_text("utf-8")
    for words in ("Figure 2", "Figure 3", "TTL alone", rivals.BOOSTED, rivals.GRADIENT, "quick"):
        assert words in page
    assert page.count("<img") >= 4
    assert np.isfinite(list(summary.values())).all()
    assert {"error_default", "error_paper", "error_tree", "error_mlp"} < set(summary)
    assert steps[-1][0] < steps[-1][1]


def test_a_ttl_pays_until_it_earns_nearly_the_best():
    worlds = np.random.default_rng(0).normal(0, 5, 30)
    wobble = np.resize([0.5, -0.5], 30)
    reward = np.array([worlds + 10, worlds + 20, worlds + 25, worlds + 25.5 + wobble])
    assert figures._last_paying_step(reward) == 2
    assert figures._last_paying_step(reward[::-1]) == 0


@pytest.mark.parametrize(
    ("alone", "words"), [(0.03, "alone beat"), (0.051, "adds nothing"), (0.08, "improves on")]
)
def test_the_verdict_follows_the_errors(alone, words):
    errors = {rivals.DEFAULT: 0.05, rivals.GRADIENT: alone, rivals.PAPER: 0.5}
    assert words in _verdict(rivals.Entry(rivals.DEFAULT, 1, 0.05), errors)
