"""The folders in format-1 were written by the first release, with `runs` = 3."""

import shutil

import pandas as pd
import pytest

from teamwire.agents.observation.simulation import Observation
from teamwire.coordinator import InputError, open_results, parameter
from teamwire.coordinator.studies import batch
from teamwire.teamsim import TeamSim
from teamwire.workbench import sweep, train
from tests.paths import ROOT


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Gives a copy of a released folder, and its study with one more run."""
    monkeypatch.chdir(ROOT)

    def copy(name):
        folder = shutil.copytree(f"tests/format-1/{name}-sweep", tmp_path / name)
        study = open_results(folder).manifest.study.model_dump(exclude_none=True)
        return study | {"runs": 4}, folder

    return copy


def test_a_folder_of_an_older_teamsim_opens_but_is_not_extended(released):
    study, folder = released("team")
    with pytest.raises(InputError, match="another version of the simulation"):
        sweep(study, folder, backend="inline")
    assert len(open_results(folder).table()) == 3


def test_a_released_folder_extends_to_the_rows_of_a_new_one(released, tmp_path):
    study, folder = released("observe")
    summary = sweep(study, folder, backend="inline")
    assert (summary.ran, summary.failed) == (summary.points, 0)
    sweep(study, tmp_path / "new", backend="inline")
    extended = pd.read_parquet(folder)
    pd.testing.assert_frame_equal(extended, pd.read_parquet(tmp_path / "new")[extended.columns])


def test_it_extends_when_inputs_and_columns_have_been_added(released, monkeypatch):
    class Later(TeamSim.Config):
        antennas: int = parameter(1, "Came with a later release.")

    monkeypatch.setattr(TeamSim, "Config", Later)
    monkeypatch.setattr(TeamSim, "version", 1)
    monkeypatch.setattr(batch, "FATES", (*batch.FATES, "jammed"))
    study, folder = released("team")
    columns = open_results(folder).columns
    for runs in (4, 5):
        assert sweep(study | {"runs": runs}, folder, backend="inline").ran == 1
    assert open_results(folder).columns == columns
    for other in ({"antennas": 2}, {"members": 11}):
        with pytest.raises(InputError, match=r"its \[fixed\]"):
            sweep(study | {"runs": 5, "fixed": study["fixed"] | other}, folder, backend="inline")


def test_a_folder_of_a_users_simulation_with_one_seed_opens_but_is_not_extended(released):
    study, folder = released("gossip")
    with pytest.raises(InputError, match=r"older rules.*each run's seed"):
        sweep(study, folder, backend="inline")
    assert len(open_results(folder).table()) == 6


def test_a_model_is_not_scored_on_runs_of_older_rules(released, tmp_path):
    study, folder = released("gossip")
    sweep(study, tmp_path / "new", backend="inline")
    with pytest.raises(InputError, match="different rules"):
        train(tmp_path / "new", test=folder)


def test_a_rule_that_bears_on_one_point_keeps_old_and_new_runs_apart(
    released, tmp_path, monkeypatch
):
    def revisions(self, config):
        return {"steeper": "hills are steeper"} if config.planner == "hill" else {}

    study, folder = released("observe")
    with monkeypatch.context() as later:
        later.setattr(Observation, "revisions", revisions)
        with pytest.raises(InputError, match="now hills are steeper"):
            sweep(study, folder, dry_run=True)
        sweep(study, tmp_path / "new", backend="inline")
        assert sweep(study | {"runs": 5}, tmp_path / "new", backend="inline").ran == 2
    with pytest.raises(InputError, match="would not follow: steeper"):
        sweep(study | {"runs": 6}, tmp_path / "new", backend="inline")
