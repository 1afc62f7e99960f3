import pandas as pd
import pytest

from examples.gossip import Gossip
from teamwire.agents import ObservationConfig, observe
from teamwire.coordinator import InputError, RunError, run
from teamwire.teamsim import simulate, start
from teamwire.workbench import sweep

SMALL = {"backend": "inline", "members": 30, "steps": 60}


def test_a_closed_mission_refuses_to_go_on():
    with start(**SMALL) as mission:
        mission.advance(5)
    for call in (mission.advance, mission.result):
        with pytest.raises(InputError, match="closed"):
            call()


def test_a_refused_change_loses_nothing_of_the_trace(tmp_path):
    with start(latency=3, trace=tmp_path / "t.parquet", **SMALL) as mission:
        mission.advance(50)
        messages = mission.result().traffic.messages
        with pytest.raises(InputError):
            mission.change(ttl=99)
    assert len(pd.read_parquet(tmp_path / "t.parquet")) == messages


def test_a_trace_replaces_nothing_but_a_trace(tmp_path):
    for _ in range(2):
        simulate(trace=tmp_path / "t.parquet", **SMALL)
    (tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(InputError, match="would overwrite"):
        simulate(trace=tmp_path / "notes.csv", **SMALL)
    assert (tmp_path / "notes.csv").read_text() == "mine"


def test_the_python_call_takes_the_commands_options(tmp_path):
    result = simulate(change=["10:ttl=1"], plot=tmp_path / "team.png", **SMALL)
    assert result.digest == simulate(changes={10: {"ttl": 1}}, **SMALL).digest
    assert (tmp_path / "team.png").exists()
    assert simulate(scenario="figure-4", backend="inline").segments


def test_a_row_read_by_pandas_runs_again_and_its_folder_takes_no_other_file(tmp_path):
    sweep({"simulation": "observe", "runs": 2, "fixed": {"steps": 30}}, tmp_path, backend="inline")
    row = pd.read_parquet(tmp_path).iloc[1]
    assert (
        observe(backend="inline", **row.filter(ObservationConfig.parameters())).digest == row.digest
    )
    with pytest.raises(InputError, match="inside"):
        simulate(trace=tmp_path / "t.parquet", **SMALL)


def test_a_world_is_asked_in_every_step_however_it_got_its_send():
    asked = []

    class Talking(Gossip):
        def world(self):
            world = super().world()
            world.send = lambda step: asked.append(step) or {}
            return world

    run(Talking, backend="inline", steps=9)
    assert asked == list(range(9))


@pytest.mark.parametrize("firsts", [[3, 5], [0, 0], [0, 10**6]])
def test_groups_that_do_not_cover_the_agents_are_refused(firsts):
    class Grouped(Gossip):
        def groups(self):
            return firsts

    with pytest.raises(RunError, match="ascending order, from 0"):
        run(Grouped, backend="inline", actors=2)
