"""The messages and states that recordings and live missions keep."""

import pyarrow.parquet as pq
import pytest

from teamwire import teamsim, workbench
from teamwire.coordinator import open_recording
from teamwire.coordinator.engine.run_options import RunOptions
from teamwire.coordinator.records import live_recording, recorder
from teamwire.coordinator.records.live_recording import LiveRecording
from teamwire.coordinator.running import open_mission
from teamwire.teamsim.simulation import TeamSim

TEAM = {"members": 30, "steps": 60, "loss": 10}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(recording, start=0, stop=10**6):
    return recording.messages.ended(start, stop).drop_columns("place").to_pylist()


@pytest.mark.parametrize(
    ("name", "inputs"), [("team", TEAM), ("tokens", {"steps": 40, "loss": 20})]
)
def test_a_recording_has_the_rows_of_a_trace_and_changes_no_result(name, inputs):
    plain = workbench.run(name, backend="inline", trace="t.parquet", **inputs)
    assert workbench.run(name, backend="inline", record="m.rec", **inputs).digest == plain.digest
    recording = open_recording("m.rec")
    assert rows(recording) == pq.read_table("t.parquet").to_pylist()
    assert recording.outcomes[recording.steps][:2] == (plain.traffic.fates, plain.traffic.causes)
    assert recording.state(3, 25).step == 25


def test_too_many_are_sampled_alike_on_any_placement(monkeypatch):
    monkeypatch.setattr(recorder, "WHOLE_ROWS", 1000)
    monkeypatch.setattr(recorder, "SAMPLE_ROWS", 10)
    for actors in (1, 3):
        teamsim.simulate(backend="inline", actors=actors, record=f"{actors}.rec", **TEAM)
    one, three = map(open_recording, ("1.rec", "3.rec"))
    assert (rows(one), one.states) == (rows(three), three.states)
    assert 100 < len(rows(one, 40, 60)) < 300
    assert not any(section.is_whole for section in one.messages.between(40, 60))


def test_a_recording_can_leave_them_out():
    teamsim.simulate(backend="inline", record="m.rec", record_messages=False, **TEAM)
    recording = open_recording("m.rec")
    assert (recording.messages.sections, recording.states, recording.steps) == ([], [], 60)


def test_a_live_mission_keeps_only_its_latest_messages_and_those_whole(monkeypatch):
    monkeypatch.setattr(live_recording, "WHOLE_ROWS", 1000)
    teamsim.simulate(backend="inline", record="m.rec", **TEAM)
    simulation = TeamSim(TeamSim.Config.parse(TEAM))
    kept, options = LiveRecording(simulation), RunOptions.parse({"backend": "inline"})
    with open_mission(simulation, options, watchers=[kept]) as mission:
        while not mission.finished:
            mission.advance(1)
            recording = kept.up_to_date()
    start = recording.messages.sections[0].start
    assert 0 < start < 59 and len(rows(recording)) <= 1100
    assert rows(recording) == rows(open_recording("m.rec"), start)
