"""The replay view: a recording under a time slider. It runs nothing, and draws what is stored."""

import asyncio
import shlex
import tempfile
import time
from pathlib import Path
from typing import Any

from nicegui import events, ui

from ...coordinator.records.recording import open_recording
from . import words
from .feed import Command, Field, Readout, Scrubber, Table
from .forecasts import forecast
from .moment import Moment, Tape
from .panels import Events, Measures, Segments, TrafficPanel
from .room import Bookmark, Room
from .scenes import CoverageCharts, field_legend, field_picture, score
from .shell import FAILURES, alert, box, button, card, hint, keep_fresh, named, speed_chooser, text
from .timeline import SETTLING_STEPS, Bands, Span, segments

FRAME_SECONDS = 0.05
MOST_UPLOAD_BYTES = 256 * 2**20
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)


class ReplayView:
    def __init__(self, room: Room, tab: str, status: ui.element) -> None:
        self._room, self._tab = room, tab
        self._player: Player | None = None
        with status:
            self._name = ui.label()
        self._controls = box("controls")
        with box("workspace"), box("content replay", "main"):
            self._stage = box("stage")
            self._build_library()
        self._redraw = keep_fresh(lambda: self._player and self._player.tick(), FRAME_SECONDS)
        self._present(room.bookmark(tab))

    def _build_library(self) -> None:
        with card("Open a recording", "library"):
            hint(
                "A recording holds a mission with every intervention. Make one with the Recording "
                "button of a live view, or with --record FILE.rec."
            )
            with box("line"):
                if names := self._room.folder.files(".rec"):
                    chooser = ui.select(names, label="In this folder", on_change=self._open)
                    named(chooser, "In this folder")
                upload = ui.upload(
                    auto_upload=True,
                    max_file_size=MOST_UPLOAD_BYTES,
                    on_upload=self._receive,
                    on_rejected=self._reject,
                )
                upload.on_upload(upload.reset)
                pick = f"() => getElement({upload.id}).$refs.qRef.pickFiles()"
                button("Choose a file", "folder_open", None, main=True).on("click", js_handler=pick)
            self._fault = alert()

    def _reject(self) -> None:
        self._fault.text = (
            f"The page takes files of up to {MOST_UPLOAD_BYTES >> 20} MiB. "
            "Open a larger one with teamwire replay FILE."
        )

    async def _open(self, event: events.ValueChangeEventArguments[Any]) -> None:
        if self._room.folder.holds(event.value):
            await self._load(self._room.folder.path / event.value, event.value)

    async def _receive(self, event: events.UploadEventArguments) -> None:
        if event.file.size() > MOST_UPLOAD_BYTES:  # NiceGUI leaves the limit to the browser
            self._reject()
            return
        with tempfile.TemporaryDirectory() as scratch:
            await event.file.save(file := Path(scratch, "upload"))
            await self._load(file, event.file.name)

    async def _load(self, file: Path, name: str) -> None:
        try:
            recording = await asyncio.to_thread(open_recording, file)
        except FAILURES as error:
            self._fault.text = words.sentence(error).replace(str(file), name)
            return
        self._present(self._room.keep_bookmark(self._tab, Bookmark(name, recording)))

    def _present(self, bookmark: Bookmark | None) -> None:
        self._player, self._fault.text = None, ""
        self._controls.clear()
        self._stage.clear()
        if bookmark:
            self._name.text = bookmark.name
            self._player = Player(self._room, bookmark, self._controls, self._stage)
        self._redraw()


class Player:
    def __init__(
        self, room: Room, bookmark: Bookmark, controls: ui.element, stage: ui.element
    ) -> None:
        self._room, self._bookmark, self._recording = room, bookmark, bookmark.recording
        self._tape, self._steps = Tape(self._recording), self._recording.steps
        self._is_team = self._recording.header.built_in and self._recording.simulation == "team"
        self._has_field = self._shows_a_field()
        self._ticked_at, self._drawn = time.monotonic(), None
        if bookmark.step is None:
            bookmark.step = 0 if bookmark.playing or self._has_field else self._steps
        whole = segments(self._tape.look(self._steps), None)
        self._marks = [each.start for each in whole if each.start]
        with controls:
            self._build_controls()
        with stage:
            self._build_panels()

    def tick(self) -> None:
        bookmark, now = self._bookmark, time.monotonic()
        step = bookmark.step or 0
        if bookmark.playing:
            step = bookmark.step = min(self._steps, step + (now - self._ticked_at) * bookmark.speed)
            bookmark.playing = step < self._steps
        self._ticked_at = now
        self._play.text = "Pause" if bookmark.playing else "Play"
        self._play.icon = "pause" if bookmark.playing else "play_arrow"
        if self._drawn != int(step):
            self._drawn = int(step)
            self._draw(self._tape.look(self._drawn))

    def _shows_a_field(self) -> bool:
        """A file may say that it is of target observation, and hold something else."""
        if self._recording.simulation != "observe":
            return False
        try:
            moments = map(self._tape.look, (0, self._steps))
            return all(field_picture(moment) and score(moment) for moment in moments)
        except _MISSHAPEN:
            return False

    def _build_controls(self) -> None:
        self._play = button("Play", "play_arrow", self._toggle, main=True).classes("play")
        self._clock = Readout().classes("clock")
        self._scrubber = Scrubber().on("seek", self._seek, throttle=FRAME_SECONDS)
        speed_chooser(self._bookmark)

    def _build_panels(self) -> None:
        recording, bookmark = self._recording, self._bookmark
        for note in recording.notes:
            ui.label(note).classes("notice banner").props("role=status")
        if self._has_field:
            with box("film"):
                with box("card side", "section"):
                    with box("line"):
                        text(f"Planner {recording.config.get('planner')}", "h2")
                        self._score = Readout().classes("score")
                    self._field = Field()
                    field_legend()
                self._coverage = CoverageCharts()
        else:
            self._measures = Measures(
                recording.measures, ["whatif"] + ["predicted"] * (not self._is_team)
            )
            self._segments = Segments(SETTLING_STEPS) if self._is_team else None
        with box("details"):
            self._traffic = TrafficPanel(live=False)
            if self._has_field:
                with card("Events", "events"):
                    self._events = Events()
            with card("Inputs that differ from the defaults"):
                self._inputs = Table().classes("plain wrapping")
        with card("Repeat this from a terminal", "repeat"):
            name = f"./{bookmark.name}" if bookmark.name.startswith("-") else bookmark.name
            named_files = [
                f"{each}={recording.config.get(each)}" for each in recording.header.fingerprints
            ]
            again = [word for each in named_files for word in ("--set", each)]
            Command().show(shlex.join(["teamwire", "replay", name, "--verify", *again]))
            with box("needs"):
                if contents := bookmark.contents:
                    button(name, "download", lambda: ui.download.content(contents, name))
                caution = " It loads the files after --set, so use it only if you trust them."
                hint("It runs the mission again, and compares the digests." + caution * bool(again))

    def _draw(self, moment: Moment) -> None:
        span = Span(0, max(1, self._steps))
        self._clock.show(f"Step {moment.step:,} of {self._steps:,}")
        self._scrubber.show({"step": moment.step, "steps": self._steps, "marks": self._marks})
        if self._has_field:
            self._field.show(field_picture(moment))
            self._score.show(score(moment))
            self._coverage.show([moment], span)
            self._events.show(segments(moment, None))
        else:
            shown = segments(moment, self._predict, SETTLING_STEPS if self._is_team else 0)
            self._measures.show(moment, shown, span)
            if self._segments:
                self._segments.show(moment, shown)
        self._traffic.show(moment.traffic)
        changed = {name for inputs in moment.changes.values() for name in inputs}
        rows = [
            [words.label(name), words.setting(value) or "none"]
            for name, value in moment.config.items()
            if name != "steps" and (name in changed or name in moment.given)
        ]
        self._inputs.fill([], rows, "None, up to this step.")

    def _predict(self, config: Any) -> Bands:
        return forecast(self._room.model, config).bands if self._is_team else {}

    def _toggle(self) -> None:
        self._bookmark.playing = not self._bookmark.playing
        if self._bookmark.step == self._steps:
            self._bookmark.step = 0

    def _seek(self, event: events.GenericEventArguments) -> None:
        self._bookmark.step = min(max(0, int(event.args)), self._steps)
