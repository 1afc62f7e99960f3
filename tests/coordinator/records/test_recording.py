import random
import subprocess
import sys
import time

import numpy as np
import pytest

from examples.gossip import Gossip
from teamwire.agents import Observation
from teamwire.coordinator import (
    Event,
    InputError,
    RunError,
    open_recording,
    run,
    save_recording,
    start,
)
from teamwire.coordinator.engine import checkpoints
from teamwire.coordinator.records import recorder
from teamwire.coordinator.records.recording import SIGNATURE, Part
from teamwire.teamsim import TeamSim
from tests.coordinator.toys import acting_at
from tests.paths import FORMAT_1

INLINE = {"backend": "inline", "steps": 60}
SIMULATIONS = [Observation, TeamSim, Gossip]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mission.rec"


@pytest.mark.parametrize("simulation", SIMULATIONS)
def test_a_recording_holds_the_run_and_does_not_disturb_it(simulation, file):
    changes = {20: {"loss": 30.0}, 35: {"outage": "0-2"}}
    plain = run(simulation, changes, seed=4, **INLINE)
    assert run(simulation, changes, seed=4, record=file, **INLINE).digest == plain.digest
    recording = open_recording(file)
    assert (recording.complete, recording.notes, recording.steps) == (True, [], 60)
    assert (recording.result.digest, recording.changes) == (plain.digest, changes)
    assert recording.given == {"steps": 60, "seed": 4}
    assert [recording.config_at(step).loss for step in (19, 20)] == [0, 30]
    assert sum(recording.traffic[-1].bytes.values()) == plain.traffic.bytes
    for name, values in recording.series.items():
        assert values.tolist() == plain.series[name].to_pylist()


@pytest.mark.parametrize("streamed", [True, False])
def test_every_scene_of_a_steered_mission_is_stored(streamed, file):
    with start(Observation, record=file if streamed else None, **INLINE) as mission:
        scenes = [mission.world.scene()]
        for step in range(40):
            if step == 12:
                mission.change(steer="3:40,75")
            mission.advance(1)
            scenes.append(mission.world.scene())
        mission.change(steer="")  # it never takes effect
        if not streamed:
            save_recording(mission, file, [Event(12, "Take over")])
            mission.advance()
    recording = open_recording(file)
    assert (recording.steps, recording.changes) == (40, {12: {"steer": "3:40,75"}})
    assert [event.label for event in recording.events] == ["Take over"] * (not streamed)
    for scene in scenes:
        for name, value in scene._asdict().items():
            np.testing.assert_allclose(recording.scene(scene.step)[name], value, rtol=1e-6)


def test_scenes_thin_out_in_a_long_mission(file, monkeypatch):
    monkeypatch.setattr(recorder, "DENSE_SCENES", 50)
    run(Observation, backend="inline", planner="kmeans", steps=5000, record=file)
    recording = open_recording(file)
    assert len(recording.scenes) < 300
    assert all(0 <= step - recording.scene(step).step <= step // 50 for step in range(5000))


def test_a_mission_that_cannot_be_repeated_is_saved_without_invented_scenes(file):
    places = random.Random(0)

    def fickle(view):
        return np.full((len(view.members), 2), places.uniform(0, 150))

    with start(Observation, planner=fickle, **INLINE) as mission:
        mission.advance()
        recording = open_recording(save_recording(mission, file))
        assert recording.series["mean_observed"].tolist() == [*mission.series()["mean_observed"]]
    assert [scene.step for scene in recording.scenes] == [60]
    assert "did not repeat" in recording.notes[0]


def test_a_cut_or_damaged_recording_is_a_true_beginning_and_says_so(file):
    run(Observation, {20: {"loss": 5}}, record=file, **INLINE)
    data, whole, generator = file.read_bytes(), open_recording(file), random.Random(1)
    lengths = set()
    for trial in range(300):
        at = generator.randrange(len(data))
        flipped = bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1 :]
        file.write_bytes(data[:at] + flipped * (trial % 2))
        try:
            recording = open_recording(file)
        except InputError:
            assert at < 2000
            continue
        assert not recording.complete and "cut off" in recording.notes[0]
        observed = recording.series["mean_observed"]
        assert observed.tolist() == whole.series["mean_observed"][: recording.steps].tolist()
        lengths.add(recording.steps)
    assert len(lengths) > 5


@pytest.mark.parametrize(
    "part",
    [
        {"stop": 10**12, "series": {"mean_observed": np.zeros(1)}},
        {"stop": 1, "series": {"other": np.zeros(1)}},
        {"stop": 1, "series": {"mean_observed": np.array(["text"])}},
        {"stop": 1, "series": {"mean_observed": np.zeros(1)}, "changes": {-5: {}}},
        {"stop": 1, "series": {"mean_observed": np.zeros(1)}, "result": {}},
    ],
)
def test_a_part_that_makes_no_sense_ends_the_recording(part, file):
    run(Observation, record=file, **INLINE)
    header = open_recording(file).header
    file.write_bytes(SIGNATURE + b"1\n" + header.encoded() + Part(**part).encoded())
    assert (open_recording(file).steps, open_recording(file).complete) == (0, False)


def test_a_killed_process_leaves_a_recording(file):
    code = (
        "import os, sys; from teamwire.teamsim import start\n"
        "mission = start(backend='inline', members=30, record=sys.argv[1])\n"
        "mission.advance(20); mission.change(ttl=1); mission.advance(17); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code, file]).returncode in (9, -9)
    recording = open_recording(file)
    assert (recording.steps, recording.complete, recording.changes) == (37, False, {20: {"ttl": 1}})


def test_a_failed_mission_leaves_a_recording_that_is_cut_off(file):
    with pytest.raises(RunError):
        run(acting_at(35, lambda: 1 / 0), record=file, **INLINE)
    assert (open_recording(file).steps, open_recording(file).complete) == (30, False)


def test_a_paced_run_stores_its_arrival_steps(file):
    slow = acting_at(10, lambda: time.sleep(0.05))
    with start(slow, backend="inline", steps=20, step_seconds=0.005, record=file) as mission:
        mission.advance()
    stored = open_recording(file).lateness
    assert stored[10][0][2] >= 9
    assert stored == {step: [*map(tuple, late)] for step, late in mission.lateness.items()}


def test_a_resumed_mission_keeps_its_earlier_scenes(file, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints.SaveTimer, "is_due", lambda _: True)
    options = INLINE | {"record": file, "checkpoint": tmp_path / "saves"}
    with start(Observation, **options) as mission:
        mission.advance(25)
    assert "Resumed" in run(Observation, **options).notes[0]
    recording = open_recording(file)
    assert [scene.step for scene in recording.scenes] == list(range(61))
    assert recording.result.digest == run(Observation, **INLINE).digest


def test_nothing_is_lost_to_a_bad_request(file, tmp_path):
    file.write_text("my notes")
    with pytest.raises(InputError, match="would overwrite"):
        run(TeamSim, record=file, **INLINE)
    assert file.read_text() == "my notes"
    file.unlink()
    with start(TeamSim, record=file, **INLINE) as mission, pytest.raises(InputError):
        save_recording(mission, file)
    before = file.read_bytes()
    for bad in ({"ttl": -1}, {"actors": 999}, {"trace": file}):
        with pytest.raises(InputError):
            run(TeamSim, record=file, **INLINE | bad)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not a Teamwire recording"),
        (b"step,reward\n", "not a Teamwire recording"),
        (SIGNATURE + b"2\n", "newer format 2"),
        (SIGNATURE + b"1\n\xff\xff\xff\xff1234", "damaged at its start"),
    ],
)
def test_other_files_are_named_for_what_they_are(data, words, file):
    file.write_bytes(data)
    with pytest.raises(InputError, match=words):
        open_recording(file)


def test_the_first_format_still_plays():
    """Never make this file again: it stands for the recordings that users have."""
    recording = open_recording(FORMAT_1 / "mission.rec")
    assert (recording.simulation, recording.steps, recording.complete) == ("observe", 20, True)
    assert recording.changes == {5: {"steer": "1:40,75"}}
    assert recording.scene(20).steered.tolist() == [False, True, False]
    assert recording.scene(20).destinations[1].tolist() == [40, 75]
    assert len(recording.series["mean_observed"]) == 20
