import json
import subprocess
import sys

import numpy as np
import pytest

from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.coordinator.studies import sweeping
from teamwire.coordinator.studies.batch import run_batch
from teamwire.learning import Model
from teamwire.learning.fitting.dataset import read_runs
from teamwire.learning.fitting.scoring import score
from teamwire.teamsim import TeamSim
from teamwire.workbench import configure, load_model, predict, shipped_model
from teamwire.workbench.models import team_runs
from teamwire.workbench.models.team_runs import DECLARED, RANGES

REBUILD = "Rebuild it: python -m teamwire.workbench.shipped_model FOLDER"


def test_the_simulator_has_not_drifted_from_the_shipped_model():
    origin = load_model().card.origin
    witnesses = json.loads(shipped_model.WITNESSES.read_text())
    for name in ("loss", "latency", "retries", "routing"):
        assert {each["config"][name] == DECLARED[name].default for each in witnesses} == {
            True,
            False,
        }
    assert origin.version == TeamSim.version, REBUILD
    for witness in witnesses:
        config = TeamSim.Config.parse(witness["config"])
        (row,) = run_batch(TeamSim, config, [config.seed])
        assert {name: row[name] for name in witness["results"]} == pytest.approx(
            witness["results"], rel=1e-9
        ), REBUILD


def test_it_covers_the_sampled_ranges_and_has_the_simulators_defaults():
    model = load_model()
    for name, span in RANGES.items():
        known = model.inputs[name]
        assert set(known.choices or (known.low, known.high)) == set(span)
        assert known.default == DECLARED[name].default
    free = [name for name, known in model.inputs.items() if known.free]
    assert free == ["role_threshold", "instantiation_rule", "instantiate_rate", "ttl"]


def test_its_scores_on_fresh_runs_of_small_teams_meet_the_promise():
    settings = team_runs.wide_settings(50, np.random.default_rng(1), small=True)
    runs, model = team_runs.simulate_settings(settings, 3, 0, InlineTasks()), load_model()
    scores = score(model, read_runs(runs, model))
    assert scores.error <= 0.08  # small teams are the noisiest
    coverages = [each.coverage for each in scores.outputs.values()]
    assert 86 <= np.mean(coverages) <= 94
    assert min(coverages) >= 81  # over three standard errors of 150 runs below 90%


def test_a_team_of_400_at_10_percent_loss_keeps_a_budget_of_bytes():
    question = {"maximize": "reward", "set": {"members": 400, "loss": 10}}
    budget = 1e7
    assert configure(**question).predicted["bytes"].mean > budget  # so the budget binds
    proposal = configure(**question, require=f"bytes<={budget}", verify=12, backend="inline")
    actual = proposal.verified.actual
    assert proposal.verified.broken == []
    assert actual["bytes"].mean <= budget
    for name in ("reward", "bytes"):
        assert actual[name].mean == pytest.approx(proposal.predicted[name].mean, rel=0.1)
    perfect = predict(set=proposal.config | {"loss": 0})
    assert actual["reward"].mean < perfect["reward"].low


def test_predict_and_configure_import_nothing_heavy():
    script = """
import sys
from teamwire.console.main import run
assert run(["predict", "--set", "ttl=4", "--set", "latency=0"]) == 0
assert run(["configure", "--maximize", "reward"]) == 0
heavy = {"numba", "scipy", "pyarrow", "matplotlib", "ray"} & set(sys.modules)
assert not heavy, heavy
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_the_rebuild_keeps_its_runs_and_writes_model_and_witnesses(tmp_path, monkeypatch):
    small = {"PART_RUNS": 20, "TRAINING_PARTS": 2, "TEST_PARTS": 1, "TEST_REPEATS": 2}
    small |= {"CALIBRATION_PARTS": 1, "NEAR_DEFAULTS": 2}
    small |= {"_SMALL_TEAM_BIAS": 8, "TRAINING_OPTIONS": {"generations": 1, "hidden": "8"}}
    small |= {"SHIPPED_MODEL": tmp_path / "team.model", "WITNESSES": tmp_path / "witnesses.json"}
    for name, value in small.items():
        monkeypatch.setattr(shipped_model, name, value)
    shipped_model.rebuild(tmp_path / "runs", backend="inline")
    first = (tmp_path / "team.model").read_bytes()
    assert list(Model.load(tmp_path / "team.model").inputs) == list(load_model().inputs)
    assert len(json.loads((tmp_path / "witnesses.json").read_text())) == 12

    monkeypatch.setattr(InlineTasks, "workers", 2)
    monkeypatch.setattr(sweeping, "run_shares", None)
    shipped_model.rebuild(tmp_path / "runs", backend="inline")
    assert (tmp_path / "team.model").read_bytes() == first
