import itertools
import json
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

from examples.gossip import Gossip
from teamwire import agents, teamsim
from teamwire.console.main import run as command
from teamwire.coordinator import InputError, open_recording, save_recording
from teamwire.coordinator.cluster.ray_session import connect
from teamwire.coordinator.inputs.where import Where
from teamwire.coordinator.records.recording import SIGNATURE, Part
from teamwire.workbench import replay, run
from tests.coordinator.toys import acting_at, once
from tests.paths import FORMAT_1
from tests.signals import KILL

INLINE = {"backend": "inline", "steps": 60}
PLANNER = """
import pathlib
import numpy as np
pathlib.Path("imported").touch()
def plan(view):
    return np.full((len(view.members), 2), 70.0)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, request):
    if request.node.get_closest_marker("ray"):
        connect(Where())  # from the checkout, where the shared workers find the tests' toys
    monkeypatch.chdir(tmp_path)


def verified(file="m.rec", **options):
    return replay(file, verify=True, **{"backend": "inline"} | options).verification


def rewrite(header=None, **part):
    """Write m.rec again, as one part, with some of it changed."""
    old = open_recording("m.rec")
    whole = {"stop": old.steps, "series": old.series, "changes": old.changes}
    whole |= {"traffic": old.traffic, "result": dict(old.result)}
    records = old.header.model_copy(update=header), Part(**whole | part)
    Path("m.rec").write_bytes(SIGNATURE + b"1\n" + b"".join(each.encoded() for each in records))


def intervene(start, changes, **options):
    with start(steps=1000, **options) as mission:
        for change in changes:
            mission.advance(23)
            mission.change(**change)
        mission.advance(30)
        save_recording(mission, "m.rec")
        return mission.result().digest


INTERVENTIONS = [
    (teamsim.start, [{"ttl": 6}, {"partition": "0-49", "density": 5}, {"partition": ""}]),
    (agents.start, [{"steer": "3:40,75"}, {"steer": "3:9,9; 4:100,20", "loss": 20}, {"steer": ""}]),
]


@pytest.mark.parametrize(("start", "changes"), INTERVENTIONS)
def test_a_persons_interventions_verify(start, changes):
    digest = intervene(start, changes, backend="inline")
    assert verified(actors=3)[:4] == (True, 99, digest, digest)
    rewrite(changes={})
    assert not verified().matches


@pytest.mark.ray
@pytest.mark.parametrize(("start", "changes"), INTERVENTIONS)
def test_a_recording_made_on_actors_verifies_anywhere(start, changes):
    digest = intervene(start, changes, actors=2, record="streamed.rec")
    assert verified().repeated == verified("streamed.rec", backend="ray").repeated == digest


@pytest.mark.ray
def test_a_recording_is_whole_after_an_actor_dies(tmp_path):
    dying = acting_at(25, once(tmp_path / "died", KILL))
    result = run(dying, changes={10: {"loss": 20}}, record="m.rec", steps=60, actors=2)
    assert result.wire.restarts == 1
    assert verified(simulation=Gossip)[:4] == (True, 60, result.digest, result.digest)


def test_a_paced_run_repeats_from_its_recording_and_not_from_its_seed():
    slow = acting_at(10, lambda: time.sleep(0.05))
    paced = run(slow, record="m.rec", step_seconds=0.005, actors=2, **INLINE)
    assert paced.digest != run(Gossip, **INLINE).digest
    assert verified(simulation=Gossip).repeated == paced.digest


def test_a_cut_recording_is_verified_as_far_as_it_goes():
    run("team", record="m.rec", **INLINE)
    whole = Path("m.rec").read_bytes()
    Path("m.rec").write_bytes(whole[: len(whole) // 2])
    assert verified().matches and 0 < verified().steps < 60 and verified().recorded is None


@pytest.mark.parametrize("edited", ["seed", "series", "digest"])
def test_a_mismatch_exits_1(edited, capsys):
    run("observe", record="m.rec", **INLINE)
    assert command(["replay", "m.rec", "--verify", "--backend", "inline"]) == 0
    old = open_recording("m.rec")
    edits = {
        "seed": {"header": {"config": old.config | {"seed": 1}}},
        "series": {"series": {"mean_observed": old.series["mean_observed"] + 1}},
        "digest": {"result": {"digest": "0" * 32}},
    }
    rewrite(**edits[edited])
    capsys.readouterr()
    assert command(["replay", "m.rec", "--verify", "--backend", "inline", "--json"]) == 1
    out, message = capsys.readouterr()
    assert json.loads(out)["verification"]["matches"] is False
    assert "differs from its recording" in message


def test_a_recording_of_an_earlier_release_verifies_or_says_why_not():
    run("team", record="m.rec", seed=3, **INLINE)
    rewrite({"config": {"steps": 60, "seed": 3, "dropped_since": 1}})
    assert verified().matches
    rewrite({"config": {"steps": 60, "seed": 4}, "version": 0})
    assert "version 0 of the simulation" in verified().explanation
    assert replay("m.rec").recording.steps == 60


def test_a_recording_never_runs_the_code_that_it_names():
    Path("mine.py").write_text(PLANNER)
    digest = run("observe", planner="mine.py:plan", record="m.rec", **INLINE).digest
    Path("imported").unlink()
    Path("mine.py").write_text(PLANNER + "# edited\n")
    assert replay("m.rec", out="m.gif", frames=3).recording.scene(60).step == 60
    with pytest.raises(InputError, match="give it yourself"):
        verified()
    assert not Path("imported").exists()
    with pytest.raises(InputError, match="differs from the recorded one"):
        verified(set={"planner": "mine.py:plan"})
    Path("moved.py").write_text(PLANNER)
    assert verified(set={"planner": "moved.py:plan"}).repeated == digest


@pytest.mark.parametrize("place", ["config", "changes", "simulation"])
def test_an_edited_recording_runs_no_code_either(place):
    Path("mine.py").write_text(PLANNER)
    run("observe", record="m.rec", **INLINE)
    named = {"planner": "mine.py:plan"}
    edits = {
        "config": {"header": {"config": open_recording("m.rec").config | named}},
        "changes": {"changes": {5: named}},
        "simulation": {"header": {"simulation": "mine.py:plan"}},
    }
    rewrite(**edits[place])
    with pytest.raises(InputError):
        verified()
    assert not Path("imported").exists()


def test_a_map_is_played_from_the_recording_and_verified_from_its_file():
    Path("yard.txt").write_text("....\n.##.\n....\n")
    run("observe", map="yard.txt", record="m.rec", **INLINE)
    assert verified(set={"map": "yard.txt"}).matches
    Path("yard.txt").unlink()
    assert len(open_recording("m.rec").scene(30).obstacles) > 0


@pytest.mark.parametrize("simulation", ["team", "observe", Gossip])
def test_an_animation_moves(simulation):
    run(simulation, changes={20: {"loss": 50}}, record="m.rec", **INLINE)
    with Image.open(replay("m.rec", out="m.gif", frames=5).animation) as gif:
        frames = [np.asarray(frame.convert("L")) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == 5 and frames[0][0, 0] == 255
    below_caption = [frame[40:] for frame in frames]
    assert all((a != b).any() for a, b in itertools.pairwise(below_caption))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("missing.rec", "No such file"),
        ("m.rec --out m.png", "--out must end in .gif"),
        ("m.rec --out m.gif --frames 0", "--frames must be"),
        ("m.rec --set planner=a.py:b", "serve only --verify"),
        ("m.rec --verify --set seed=3", "'seed' is none"),
        ("m.rec --verify --simulation team", "'observe' was recorded"),
    ],
)
def test_bad_requests_exit_2(arguments, words, capsys):
    run("observe", record="m.rec", **INLINE)
    assert command(["replay", *arguments.split(), "--backend", "inline"]) == 2
    assert words in capsys.readouterr().err


def test_an_older_recording_names_the_rule_that_has_changed():
    old = verified(FORMAT_1 / "outage.rec")
    assert not old.matches and "now loses messages in flight too" in old.explanation
    with agents.start(latency=5, record="m.rec", **INLINE) as mission:
        mission.advance(12)
        mission.change(outage="0")
        mission.advance()
    assert open_recording("m.rec").revisions == {"cut-in-flight"}
    rewrite(revisions=["cut-in-flight"], result={"digest": "another"})
    assert "file was edited" in verified().explanation
