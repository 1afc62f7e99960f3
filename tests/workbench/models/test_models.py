"""Training on sweeps, and the questions that users put to a model, in Python and as commands."""

import json
import shlex
import textwrap
import tomllib

import numpy as np
import pandas as pd
import pytest

from teamwire.console.main import run
from teamwire.coordinator.errors import InputError
from teamwire.teamsim import TeamSim, simulate
from teamwire.workbench import NotLearned, configure, load_model, predict, sweep, train
from teamwire.workbench.studies.sweeping import read_design
from tests.learning.factory import QUICK, as_csv, factory_runs

FAST = "--backend inline --generations 2 --hidden 8,8,8"


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        assert run(shlex.split(line)) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in line else out + err

    return call


@pytest.fixture(scope="module")
def slow_links(tmp_path_factory):
    """A small sweep of short missions, on which the shipped model cannot speak."""
    folder = tmp_path_factory.mktemp("sweep") / "runs"
    study = {
        "simulation": "team",
        "runs": 2,
        "fixed": {"latency": 1, "steps": 50, "preconditions": 20},
        "grid": {"bandwidth": ["none", 400]},
        "sample": {"points": 20, "ranges": {"members": [20, 40], "ttl": [1, 5]}},
    }
    sweep(study, folder, backend="inline")
    return folder


def test_a_model_of_a_sweep_knows_its_simulation(slow_links):
    model = train(slow_links, **QUICK).model
    assert set(model.inputs) == {"members", "ttl", "bandwidth"}
    assert model.inputs["bandwidth"].choices == ("400", "none")
    assert [name for name, known in model.inputs.items() if known.free] == ["ttl"]
    assert list(model.outputs) == [*TeamSim.measures, "bytes"]
    assert model.outputs["percent_possible"].bounds == (0, 100)

    proposal = configure(model, maximize="reward", verify=3, backend="inline")
    config = TeamSim.Config.parse(
        proposal.config | {"latency": 1, "steps": 50, "preconditions": 20}
    )

    rewards = [
        simulate(**config.values() | {"seed": seed, "backend": "inline"}).results["reward"]
        for seed in range(3)
    ]
    assert proposal.verified.actual["reward"].mean == pytest.approx(sum(rewards) / 3)
    with pytest.raises(NotLearned, match="only seen runs with latency = 1"):
        predict(model, set={"latency": 0})


def test_an_observation_sweep_is_learned_and_verified(tmp_path):
    study = {"simulation": "observe", "runs": 1, "fixed": {"steps": 100}}
    study["grid"] = {"planner": ["kmeans", "stationary"], "sensor_range": list(range(5, 45, 2))}
    sweep(study, tmp_path / "runs", backend="inline")
    model = train(tmp_path / "runs", **QUICK | {"generations": 8}).model
    proposal = configure(
        model, maximize="mean_observed", set={"sensor_range": 21}, verify=2, backend="inline"
    )
    assert proposal.config["planner"] == "kmeans"
    assert proposal.verified.actual["mean_observed"].mean > 0
    assert max(predict(model, set={"sensor_range": 999}, extrapolate=True)["mean_observed"]) <= 24


def test_no_more_targets_are_observed_than_there_are(tmp_path):
    study = {"simulation": "observe", "fixed": {"steps": 20, "planner": "stationary"}}
    study["sample"] = {"points": 40, "ranges": {"targets": [2, 30], "sensor_range": [20, 200]}}
    sweep(study, tmp_path / "runs", backend="inline")
    model = train(tmp_path / "runs", **QUICK).model
    table = {"targets": list(range(3, 30)), "sensor_range": [180] * 27}
    assert (
        max(np.subtract(predict(model, table=table)["mean_observed_high"], table["targets"])) == 0
    )


def suggested_design(model=None, **values):
    with pytest.raises(NotLearned) as refusal:
        predict(model, set=values)
    design = read_design(tomllib.loads(textwrap.dedent(str(refusal.value).split("\n\n")[1])))
    assert len(list(design.configs())) == design.points  # the simulation accepts every point
    return design


def test_a_suggested_study_is_valid_where_inputs_depend_on_each_other(slow_links, tmp_path):
    assert suggested_design(outage="0-99", members=150).fixed["members"] == 150
    (tmp_path / "edges.csv").write_text("source,target\n0,1\n1,2\n")
    assert suggested_design(network=str(tmp_path / "edges.csv")).fixed["members"] == 3
    design = suggested_design(train(slow_links, **QUICK).model, latency=5)
    assert design.grid == {"bandwidth": [400, None]}


def test_a_simulation_that_the_caller_names_verifies_a_model():
    model = load_model()
    own = model.revised(origin=model.card.origin.model_copy(update={"simulation": "my.py:Team"}))
    question = {"maximize": "reward", "set": {"members": 20}, "verify": 2, "backend": "inline"}
    assert configure(own, simulation=TeamSim, **question) == configure(**question)


def test_a_model_cannot_make_verify_run_code(tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code, model = f"{tmp_path / 'mine.py'}:Thing", load_model()
    origin = model.card.origin
    for change in ({"simulation": code}, {"fixed": origin.fixed | {"network": code}}):
        hostile = model.revised(origin=origin.model_copy(update=change))
        with pytest.raises(InputError):
            configure(hostile, maximize="reward", verify=1, backend="inline")
        with pytest.raises(InputError):
            predict(hostile, set={"jitter": 3})
    assert not (tmp_path / "ran").exists()


def test_a_missions_whole_configuration_is_understood():
    mission = TeamSim.Config.parse({"members": 300, "seed": 7}).values()
    assert predict(set=mission) == predict(set={"members": 300})
    proposal = configure(
        maximize="reward", require="ttl<=2", current=mission | {"ttl": 0, "steps": 9000}
    )
    assert proposal.config["members"] == 300
    assert proposal.changes["ttl"] == 2
    TeamSim.Config.parse(mission).changed(proposal.changes)


@pytest.mark.parametrize("change", [{"jitter": 2}, {"bandwidth": "500"}, {"steps": 100}])
def test_other_links_are_refused_with_a_study_that_covers_them(change):
    for ask in (predict, lambda set: configure(maximize="reward", set=set, simulate=False)):
        with pytest.raises(NotLearned) as refusal:
            ask(set=change | {"ttl": 2})
        _, study, _, commands = str(refusal.value).split("\n\n")
        assert "teamwire sweep study.toml" in commands
        assert "teamwire train" in commands
        design = read_design(tomllib.loads(textwrap.dedent(study)))
        assert design.fixed == {name: int(value) for name, value in change.items()}
        assert {*design.ranges, *design.grid} == set(load_model().inputs)


def test_an_input_newer_than_the_model_is_held_at_its_default():
    model = load_model()
    origin = model.card.origin
    fixed = {name: value for name, value in origin.fixed.items() if name != "jitter"}
    older = model.revised(origin=origin.model_copy(update={"fixed": fixed}))
    assert predict(older, set={"jitter": 0}) == predict()
    with pytest.raises(NotLearned):
        predict(older, set={"jitter": 1})


def test_a_table_is_predicted_row_by_row(tmp_path):
    (tmp_path / "teams.csv").write_text("Name;Members;Density\n=cmd();50;2,5\nlarge;400;3\n")
    predict(table=tmp_path / "teams.csv", set={"ttl": 2}, out=tmp_path / "out.csv")
    answers = pd.read_csv(tmp_path / "out.csv")
    assert answers["Name"].tolist() == ["'=cmd()", "large"]
    single = predict(set={"members": 50, "density": 2.5, "ttl": 2})["reward"]
    row = answers.loc[0, ["reward_mean", "reward_low", "reward_high"]].tolist()
    assert row == pytest.approx(single, rel=1e-4)


@pytest.mark.parametrize("extrapolate", [False, True])
def test_rows_outside_the_models_range_are_marked_and_the_others_answered(extrapolate):
    table = {"members": [50, 900, 1, 50, 50], "jitter": [0, 0, 0, 2, 0]}
    table["instantiation_rule"] = ["always"] * 4 + ["never"]
    answers = predict(table=table, extrapolate=extrapolate)
    assert answers["outside_range"] == [
        "",
        "members is 900, not 10 to 500",
        "members is 1, not 10 to 500",
        "jitter is 2, not 0",
        "instantiation_rule is never, not always or local",
    ]
    inside, beyond = (
        pytest.approx(predict(set={"members": n}, extrapolate=True)["reward"].mean, rel=1e-4)
        for n in (50, 900)
    )
    assert answers["reward_mean"] == [inside, beyond if extrapolate else None, None, None, None]
    assert predict(table={"members": [900]})["reward_high"] == [None]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_labels_from_excel_stay_text(encoding, tmp_path):
    (tmp_path / "teams.txt").write_text("name\tmembers\nÑandú\t40\n-1+2\t50\n-3\t60\n", encoding)
    predict(table=tmp_path / "teams.txt", out=tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["name"].tolist() == ["Ñandú", "'-1+2", "-3"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"members": [50.5]}, "row 1: members must be a whole number"),
        ({"members": [50], "densty": [2]}, "Rename it to density"),
        ({"size": [50]}, "no column for any of the model's inputs"),
    ],
)
def test_a_table_that_would_mislead_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        predict(table=table)


def test_the_four_commands_on_a_users_own_table(command, tmp_path):
    (tmp_path / "runs.csv").write_text(as_csv(factory_runs(200)))
    trained = command(
        f"train runs.csv --out my.model --outputs Made,cost --categorical workers {FAST} "
        "--weights 'pace<0.2:3' --bounds made=0:99 --json"
    )
    assert trained["inputs"] == ["workers", "pace", "shift", "paint"]
    assert (tmp_path / trained["figure"]).read_bytes().startswith(b"\x89PNG")
    assert load_model("my.model").outputs["Made"].bounds == (0, 99)
    assert "90% band" in command(f"train runs.csv --out other.model --outputs cost {FAST}")

    band = command("predict --model my.model --set workers=3 --json")["predicted"]["cost"]
    assert band["low"] < band["mean"] < band["high"]
    assert "200 predictions" in command("predict --model my.model --table runs.csv --out p.parquet")
    assert len(pd.read_parquet("p.parquet")) == 200
    assert "Predicted means" in command("predict --model my.model --table runs.csv")
    shown = command("configure --model my.model --maximize made --tradeoff made,cost --plot t.svg")
    assert "Trade-off" in shown
    assert "shares of its variance" in command("explain --model my.model --plot e.svg")
    assert all((tmp_path / name).stat().st_size for name in ("t.svg", "e.svg"))
    assert "--verify needs" in command("configure --model my.model --maximize made --verify 3", 2)


def test_configure_says_when_a_limit_cannot_be_met(command):
    line = "configure --maximize reward --require messages_per_agent<=1"
    assert "messages_per_agent<=1 cannot be met" in command(line, 1)
    answer = command(f"{line} --json", 1)
    assert answer["config"]["ttl"] == 1
    assert answer["limits"][0]["met"] is False


def test_configure_fails_when_the_simulator_breaks_a_limit(command):
    model = load_model()
    outputs = list(model.card.outputs)
    scale = outputs[2].scale.model_copy(update={"centre": outputs[2].scale.centre - 2})
    outputs[2] = outputs[2].model_copy(update={"scale": scale})
    model.revised(outputs=tuple(outputs)).save("wrong.model")
    line = "configure --model wrong.model --maximize reward --require messages_per_agent<=20"
    assert "broke messages_per_agent<=20" in command(f"{line} --verify 2 --backend inline", 1)


def test_verify_says_when_the_model_was_wrong_beyond_the_runs_noise(command):
    model = load_model()
    outputs = list(model.card.outputs)
    scale = outputs[2].scale.model_copy(update={"centre": outputs[2].scale.centre + 0.4})
    outputs[2] = outputs[2].model_copy(update={"scale": scale})
    model.revised(outputs=tuple(outputs)).save("wrong.model")
    line = "configure --maximize reward --require ttl<=2 --verify 8 --backend inline"
    assert "messages_per_agent" not in command(f"{line} --json")["verified"]["wrong"]
    said = command(f"{line} --model wrong.model").partition("The model was wrong")[2]
    assert "messages_per_agent" in said and "--simulate" in said


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict --set members=600", "--extrapolate"),
        ("predict --set ttl=-1 --extrapolate", "must be at least 0"),
        ("predict --set jitter=-1", "must be a whole number"),
        ("predict --model missing.model", "Cannot read the model"),
        ("predict --model runs.csv", "not a Teamwire model"),
        ("predict --table runs.csv --out runs.csv", "would overwrite"),
        ("configure --maximize reward --plot t.png", "--tradeoff"),
        ("configure --maximize reward --verify 0", "--verify takes"),
        ("train runs.csv --out m", "--outputs"),
        ("train runs.csv --out runs.csv --outputs cost", "would overwrite"),
        ("train . --out runs.csv", "a file of another kind"),
        ("train runs.csv --out m --outputs cost --bounds cost=5", "OUTPUT=LOW:HIGH"),
        ("train runs.csv --out m --outputs cost --bounds cost=0:1", "beyond its bound"),
        ("train runs.csv --out m --outputs cost --weights pace<1", "members<50:4"),
    ],
)
def test_bad_commands_get_one_message(command, tmp_path, line, message):
    (tmp_path / "runs.csv").write_text(as_csv(factory_runs(40)))
    assert message in command(line, 2)
    assert [file.name for file in tmp_path.iterdir()] == ["runs.csv"]
