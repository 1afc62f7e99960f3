"""The replay view: a recording under a time slider. It runs nothing, and draws what is stored."""

import asyncio
import shlex
import tempfile
import time
from pathlib import Path
from typing import Any

from nicegui import events, ui

from ....coordinator.records.recording import open_recording
from ..state import words
from ..state.forecasts import forecast
from ..state.overview import Overview, RecordingReader
from ..state.tabs import Playback, Tabs
from ..state.timeline import SETTLING_STEPS, Bands, Span, segments
from ..widgets.feed import Command, Field, Readout, Scrubber, Table
from ..widgets.parts import alert, box, button, card, hint, keep_fresh, named, speed_chooser, text
from .observation_panels import CoverageCharts, field_legend, field_picture, score
from .panels import Events, Measures, Segments, TrafficPanel

FRAME_SECONDS = 0.05
MOST_UPLOAD_BYTES = 256 * 2**20
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)


class ReplayView:
    def __init__(self, tabs: Tabs, tab: str, status: ui.element) -> None:
        self._tabs, self._tab = tabs, tab
        self._player: Player | None = None
        with status:
            self._name = ui.label()
        self._controls = box("controls")
        with box("workspace"), box("content replay", "main"):
            self._stage = box("stage")
            self._build_library()
        self._redraw = keep_fresh(lambda: self._player and self._player.tick(), FRAME_SECONDS)
        self._present(tabs.playback(tab))

    def _build_library(self) -> None:
        with card("Open a recording", "library"):
            hint(
                "A recording holds a mission with every intervention. Make one with the Recording "
                "button of a live view, or with --record FILE.rec."
            )
            with box("line"):
                if names := self._tabs.launcher.folder.files(".rec"):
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
        if self._tabs.launcher.folder.holds(event.value):
            await self._load(self._tabs.launcher.folder.path / event.value, event.value)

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
        except words.FAILURES as error:
            self._fault.text = words.sentence(error).replace(str(file), name)
            return
        self._present(self._tabs.keep_playback(self._tab, Playback(name, recording)))

    def _present(self, playback: Playback | None) -> None:
        self._player, self._fault.text = None, ""
        self._controls.clear()
        self._stage.clear()
        if playback:
            self._name.text = playback.name
            self._player = Player(self._tabs, playback, self._controls, self._stage)
        self._redraw()


class Player:
    def __init__(
        self, tabs: Tabs, playback: Playback, controls: ui.element, stage: ui.element
    ) -> None:
        self._tabs, self._playback, self._recording = tabs, playback, playback.recording
        self._reader, self._steps = RecordingReader(self._recording), self._recording.steps
        self._is_team = self._recording.header.built_in and self._recording.simulation == "team"
        self._has_field = self._shows_a_field()
        self._ticked_at, self._drawn = time.monotonic(), None
        if playback.step is None:
            playback.step = 0 if playback.playing or self._has_field else self._steps
        whole = segments(self._reader.look(self._steps), None)
        self._marks = [each.start for each in whole if each.start]
        with controls:
            self._build_controls()
        with stage:
            self._build_panels()

    def tick(self) -> None:
        playback, now = self._playback, time.monotonic()
        step = playback.step or 0
        if playback.playing:
            step = playback.step = min(self._steps, step + (now - self._ticked_at) * playback.speed)
            playback.playing = step < self._steps
        self._ticked_at = now
        self._play.text = "Pause" if playback.playing else "Play"
        self._play.icon = "pause" if playback.playing else "play_arrow"
        if self._drawn != int(step):
            self._drawn = int(step)
            self._draw(self._reader.look(self._drawn))

    def _shows_a_field(self) -> bool:
        """A file may say that it is of target observation, and hold something else."""
        if self._recording.simulation != "observe":
            return False
        try:
            overviews = map(self._reader.look, (0, self._steps))
            return all(field_picture(overview) and score(overview) for overview in overviews)
        except _MISSHAPEN:
            return False

    def _build_controls(self) -> None:
        self._play = button("Play", "play_arrow", self._toggle, main=True).classes("play")
        self._clock = Readout().classes("clock")
        self._scrubber = Scrubber().on("seek", self._seek, throttle=FRAME_SECONDS)
        speed_chooser(self._playback)

    def _build_panels(self) -> None:
        recording, playback = self._recording, self._playback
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
            name = f"./{playback.name}" if playback.name.startswith("-") else playback.name
            named_files = [
                f"{each}={recording.config.get(each)}" for each in recording.header.fingerprints
            ]
            again = [word for each in named_files for word in ("--set", each)]
            Command().show(shlex.join(["teamwire", "replay", name, "--verify", *again]))
            with box("needs"):
                if contents := playback.contents:
                    button(name, "download", lambda: ui.download.content(contents, name))
                caution = " It loads the files after --set, so use it only if you trust them."
                hint("It runs the mission again, and compares the digests." + caution * bool(again))

    def _draw(self, overview: Overview) -> None:
        span = Span(0, max(1, self._steps))
        self._clock.show(f"Step {overview.step:,} of {self._steps:,}")
        self._scrubber.show({"step": overview.step, "steps": self._steps, "marks": self._marks})
        if self._has_field:
            self._field.show(field_picture(overview))
            self._score.show(score(overview))
            self._coverage.show([overview], span)
            self._events.show(segments(overview, None))
        else:
            shown = segments(overview, self._predict, SETTLING_STEPS if self._is_team else 0)
            self._measures.show(overview, shown, span)
            if self._segments:
                self._segments.show(overview, shown)
        self._traffic.show(overview.traffic)
        changed = {name for inputs in overview.changes.values() for name in inputs}
        rows = [
            [words.label(name), words.setting(value) or "none"]
            for name, value in overview.config.items()
            if name != "steps" and (name in changed or name in overview.given)
        ]
        self._inputs.fill([], rows, "None, up to this step.")

    def _predict(self, config: Any) -> Bands:
        return forecast(self._tabs.launcher.model, config).bands if self._is_team else {}

    def _toggle(self) -> None:
        self._playback.playing = not self._playback.playing
        if self._playback.step == self._steps:
            self._playback.step = 0

    def _seek(self, event: events.GenericEventArguments) -> None:
        self._playback.step = min(max(0, int(event.args)), self._steps)
