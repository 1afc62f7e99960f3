"""The replay view: a recording under a time slider. It runs nothing, and draws what is stored."""

import asyncio
import shlex
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from nicegui import events, ui

from ....coordinator.records.recording import open_recording
from ..readings import field_picture, words
from ..readings.overview import Overview, overview_of
from ..readings.timeline import Span
from ..state.playback import Playback
from ..state.tabs import Tabs
from ..widgets.feed import Command, Readout, Scrubber, Table
from ..widgets.parts import alert, box, button, card, hint, keep_fresh, named, notice, speed_chooser
from .board import FRAME_SECONDS, Board
from .pausing import PauseMenu

MOST_UPLOAD_BYTES = 256 * 2**20


class ReplayView:
    def __init__(self, tabs: Tabs, tab: str, status: ui.element) -> None:
        self._tabs, self._tab, self._folder = tabs, tab, tabs.launcher.folder
        self._player: Player | None = None
        with status:
            self._name = ui.label()
        self._controls = box("controls")
        with box("workspace"), box("content replay", "main"):
            self._panels = box("panels")
            self._build_library()
        self._redraw = keep_fresh(lambda: self._player and self._player.tick(), FRAME_SECONDS)
        self._present(tabs.playback(tab))

    def _build_library(self) -> None:
        with card("Open a recording", "library"):
            hint(
                "A recording holds a mission with its messages and every intervention. Make one "
                "with the Recording button of a live view."
            )
            with box("line"):
                if names := self._folder.files(".rec"):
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
            f"The page takes files of up to {MOST_UPLOAD_BYTES >> 20} MiB. Put a larger one in "
            "the folder that the page was started in, and reload."
        )

    async def _open(self, event: events.ValueChangeEventArguments[str | None]) -> None:
        """The list goes blank again, so that any file can be picked next, this one too."""
        if name := event.value:
            event.sender.value = None  # pyright: ignore[reportAttributeAccessIssue]
            if self._folder.holds(name):
                await self._load(self._folder.path / name, name)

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
            self._fault.text = words.cause(error).replace(str(file), name)
            return
        self._present(self._tabs.keep_playback(self._tab, Playback(name, recording)))
        ui.run_javascript("window.scrollTo(0, 0)")

    def _present(self, playback: Playback | None) -> None:
        self._player, self._fault.text = None, ""
        self._controls.clear()
        self._panels.clear()
        if playback:
            self._name.text = playback.name
            ui.page_title(f"{playback.recording.simulation}, replayed · Teamwire")
            self._player = Player(playback, self._controls, self._panels, self._redraw)
        self._redraw()


class Player:
    def __init__(
        self,
        playback: Playback,
        controls: ui.element,
        panels: ui.element,
        redraw: Callable[[], None],
    ) -> None:
        self._playback, self._recording, self._redraw = playback, playback.recording, redraw
        self._whole, self._ticked_at = overview_of(self._recording), time.monotonic()
        self._listed_step = None
        if playback.position is None:
            moves = field_picture.has_field(self._whole)
            playback.position = 0 if playback.playing or moves else self._recording.steps
        self._marks = sorted({turn.step for turn in self._whole.turns} - {0})
        with controls:
            self._build_controls()
        with panels:
            for note in self._recording.notes:
                notice(note).classes("banner")
            self._paused = notice().classes("banner")
            self._board = Board(self._whole, [""], playback.selection, redraw)
            with self._board.rail, card("Inputs that differ from the defaults", "given"):
                self._inputs = Table().classes("plain wrapping")
            self._build_command()

    def tick(self) -> None:
        playback, now, steps = self._playback, time.monotonic(), self._recording.steps
        playback.play(now - self._ticked_at)
        self._ticked_at, step = now, playback.step
        self._play.text = "Pause" if playback.playing else "Play"
        self._play.icon = "pause" if playback.playing else "play_arrow"
        self._paused.text = playback.selection.paused_for
        self._pausing.show()
        self._clock.show(f"Step {step:,} of {steps:,}")
        self._scrubber.show({"step": step, "steps": steps, "marks": self._marks})
        self._board.show([self._whole], step, Span(0, max(1, steps)), playback.playing)
        if step != self._listed_step:
            self._listed_step = step
            self._show_inputs(self._whole.at(step))

    def _build_controls(self) -> None:
        playback = self._playback
        self._play = button("Play", "play_arrow", playback.toggle, main=True).classes("play")
        button("Back", "skip_previous", lambda: playback.step_by(-1)).classes("terse")
        button("Step", "skip_next", lambda: playback.step_by(1)).classes("terse")
        self._clock = Readout().classes("clock")
        self._scrubber = Scrubber()
        self._scrubber.on("seek", lambda event: playback.seek(int(event.args)), throttle=0.05)
        speed_chooser(playback)
        self._pausing = PauseMenu(playback.selection)
        self._pausing.offer(self._recording)

    def _build_command(self) -> None:
        recording, playback = self._recording, self._playback
        with card("Repeat this from a terminal", "repeat"):
            name = f"./{playback.name}" if playback.name.startswith("-") else playback.name
            named_files = [
                f"{each}={recording.config.get(each)}" for each in recording.header.fingerprints
            ]
            again = [word for each in named_files for word in ("--set", each)]
            caution = " It loads the files that it names, so use it only if you trust them."
            advice = "It runs the mission again, and compares the digests." + caution * bool(again)
            if not recording.header.built_in:
                again += ["--simulation", "FILE.py:NAME"]
                advice += " Put your simulation in the place of FILE.py:NAME."
            Command().show(shlex.join(["teamwire", "replay", name, "--verify", *again]))
            with box("needs"):
                if contents := playback.contents:
                    button(name, "download", lambda: ui.download.content(contents, name))
                hint(advice)

    def _show_inputs(self, overview: Overview) -> None:
        past = (inputs for step, inputs in overview.changes.items() if step <= overview.step)
        named = {*self._recording.given, *(name for inputs in past for name in inputs)} - {"steps"}
        rows = [
            [words.label(name), words.setting(value) or "none"]
            for name, value in overview.config.items()
            if name in named
        ]
        self._inputs.fill([], rows, "None, up to this step.")
