import json
import socket

import pytest

from teamwire.console.display import print_json
from teamwire.console.main import COMMANDS, run
from teamwire.coordinator.cluster import ray_session
from teamwire.teamsim import simulate


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, capsys):
    assert run([command, "--help"]) == 0
    assert f"teamwire {command} " in capsys.readouterr().out.split("Example")[1]


def test_json_is_the_python_result(capsys):
    assert (
        run(["team", "--backend=inline", "--members", "30", "--instantiation-rule=LOCAL", "--json"])
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    result = simulate(backend="inline", members=30, instantiation_rule="local")
    assert list(printed) == ["config", "results", "digest", "traffic", "wire", "seconds"]
    assert all(printed[name] == getattr(result, name) for name in list(printed)[:5])


def test_json_spells_nan_as_null(capsys):
    print_json({"payload": [1.5, float("nan"), float("inf")]})
    assert json.loads(capsys.readouterr().out) == {"payload": [1.5, None, None]}


@pytest.mark.parametrize(("command", "shown"), [("team", "CONFLICT"), ("observe", "one broadcast")])
def test_tables_and_a_picture(command, shown, tmp_path, capsys):
    assert run([command, "--backend=inline", "--steps=1", f"--plot={tmp_path}/p.png"]) == 0
    assert shown in capsys.readouterr().out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("teem", "Did you mean `team`"),
        ("team --tll 2", "Did you mean --ttl"),
        ("--backend inline team", "Name the command first"),
        ("team 300", "'300' needs an option of its own"),
        ("team --members", "--members needs a value. Size of the team."),
        ("export runs", "--out is needed. The CSV file"),
        ("team --set members=300", "each input is an option"),
        ("predict --members 300", "--set members=VALUE"),
        ("predict --backend inline", "Drop --backend"),
        ("team --ttl 31", "--ttl must be a whole number from 0 to 30"),
        ("team --ttl 2.5", "--ttl must be a whole number"),
        ("team --density nan", "--density must be a number from 0 to 100"),
        ("team --members 100000", "the most is 0.1"),
        ("team --preconditions 2", "at least --preconditions-per-plan"),
        ("team --members 5 --actors 6", "at most 5"),
        ("team --members 90000 --density 0 --actors 90000", "the memory at hand holds"),
        ("team --backend inline --address 127.0.0.1:1", "Drop one"),
        ("team --address nowhere", "HOST:PORT"),
        ("team --plot nowhere/team.png", "not a folder"),
        ("team --trace nowhere/trace.parquet", "not a folder"),
        ("team --routing informd", "--routing must be one of random, informed"),
        ("observe --planner kmean", "--planner must be one of kmeans"),
    ],
)
def test_bad_input_is_one_message_before_ray_starts(arguments, message, capsys, monkeypatch):
    monkeypatch.setattr(ray_session, "_start_private", lambda: pytest.fail("Ray was started"))
    assert run(arguments.split()) == 2
    out, errors = capsys.readouterr()
    assert message in errors and errors.count("\n") == 1 and not out


def test_an_address_where_no_cluster_answers(capsys):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert run(["team", "--address", f"127.0.0.1:{silent.getsockname()[1]}"]) == 2
    assert "No Ray cluster answers" in capsys.readouterr().err
