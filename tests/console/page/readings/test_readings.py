"""What is read out of recordings: messages, their causes, and the field."""

import json

import pytest

from teamwire import workbench
from teamwire.console.page.readings import causes, field_picture, mail, timeline
from teamwire.console.page.readings.overview import overview_of
from teamwire.console.page.readings.selection import Condition
from teamwire.coordinator import open_recording
from tests.paths import ROOT


@pytest.fixture
def recorded(tmp_path):
    def record(name, **inputs):
        workbench.run(name, backend="inline", record=str(tmp_path / "m.rec"), **inputs)
        return open_recording(tmp_path / "m.rec")

    return record


def test_a_task_served_twice_leads_to_a_lost_confirmation_of_it(recorded):
    recording = recorded("tokens", loss=20)
    twice = mail.events(recording, recording.steps, "served_twice")
    assert len(twice) >= recording.result["results"]["served_twice"] > 0
    for event in twice:
        story = causes.story_of(recording, event)
        likeliest, task = story.missed[0], mail.fields_of(event)["task"]
        assert (likeliest["kind"], mail.fields_of(likeliest)["task"]) == ("confirm", task)
        assert sum(row["kind"] == "take" for row in story.chain) >= 2


def test_a_sample_keeps_the_chosen_agents_messages_and_says_what_it_is(recorded):
    recording = recorded("team", members=200, steps=3, loss=10)
    rows = recording.messages.ended(2, 3).to_pylist()
    drawn = mail.drawn(recording, 3, (), False, 7)
    own = {mail.spelled_key(row) for row in rows if 7 in (row["sender"], row["receiver"])}
    assert own and own <= {arrow[0] for arrow in drawn.arrows}
    assert drawn.note == f"A sample of {len(drawn.arrows)} of the {len(rows)} messages of step 2."
    assert drawn.causes["loss"][1] == sum(row["fate"] == "lost" for row in rows)

    later = next(row for row in rows if row["kind"] == "INFO" and row["ttl"] == 0)
    way = causes.story_of(recording, later).chain
    assert [row["ttl"] for row in way] == [2, 1, 0]
    assert [row["receiver"] for row in way[:-1]] == [row["sender"] for row in way[1:]]


def test_a_command_follows_from_the_snapshot_that_its_leader_pictures(recorded):
    recording = recorded("observe", steps=12)
    step, command = Condition("sent", "command", agent=4).first_met(recording, 5, 12)
    snapshot, _ = causes.story_of(recording, command).chain
    assert (step, snapshot["kind"], snapshot["receiver"]) == (11, "snapshot", 3)
    assert recording.state(4, 12).picture == pytest.approx(recording.scene(10).targets, abs=0.01)


@pytest.mark.parametrize("file", sorted(ROOT.glob("tests/format-1/*.rec")), ids=lambda f: f.name)
def test_a_released_recording_is_shown_without_messages(file):
    whole = overview_of(open_recording(file))
    assert whole.results and whole.traffic.fates and timeline.entries(whole)
    overview = whole.at(whole.steps // 2)
    assert json.dumps(field_picture.moving(overview)) and field_picture.standing(overview)
    assert "no messages" in mail.drawn(overview.recording, overview.step, (), False, None).note
