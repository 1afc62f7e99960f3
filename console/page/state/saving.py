"""A live mission as a recording."""

import tempfile
from pathlib import Path
from typing import Any

from ....coordinator.records.recorder import Past, record_again
from ....coordinator.records.recording import Event, open_recording
from ....workbench.scenarios.segments import story_of
from ..readings.overview import Overview
from .playback import Playback


def recorded(overview: Overview) -> Playback:
    """It needs only the overview, so the steps of a mission that has failed can be saved too."""
    turns = [turn for turn in overview.turns if turn.step < overview.steps]
    expected: Any = {each.step: {**each.predicted} for each in overview.segments}
    notes = [Event(turn.step, turn.label, expected[turn.step]) for turn in turns]
    changes = {step: inputs for step, inputs in overview.changes.items() if step < overview.steps}
    sections = overview.recording.messages.sections
    focus = sections[0].start if sections else 0  # so the replay has the messages that the page had
    past = Past(overview.simulation, changes, overview.steps, focus=focus)
    result = {"digest": overview.digest} if overview.digest else None
    with tempfile.TemporaryDirectory() as scratch:
        with (file := Path(scratch, "mission.rec")).open("wb") as stream:
            record_again(past, stream, [*notes, story_of(turns, overview.segments)], result)
        recording = open_recording(file)
        name = f"{recording.simulation}-{(recording.result or {}).get('digest', '')[:6]}.rec"
        return Playback(name, recording, file.read_bytes(), playing=True)
