"""What the live views share: the controls, the form, and the command that repeats the screen."""

import asyncio
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nicegui import ui

from ...coordinator.engine.mission import Mission
from ...coordinator.records.recorder import save_recording
from ...coordinator.records.recording import Event, open_recording
from ...workbench.scenarios.reading import scenario_names
from . import words
from .desk import Desk
from .feed import Command, Readout
from .form import Form
from .moment import Moment
from .repeat import command
from .room import Bookmark, simulation_of
from .shell import (
    FAILURES,
    alert,
    attempt,
    box,
    button,
    card,
    hint,
    keep_fresh,
    named,
    speed_chooser,
    text,
    toggle,
)
from .timeline import Span

BY_HAND = "Changed by hand"
_NO_SCENARIO = "No scenario"
_SCENARIO_MARK = rb"(?i)\[\s*(event|start)"  # tells a scenario from the other TOML files
_TOGGLE_INPUTS = "() => document.body.classList.toggle('inputs-open')"


class LiveView:
    """A subclass builds its panels in `build`, and fills them in `draw`."""

    FRAME_SECONDS = 0.1
    LEAST_STEPS, RECENT_STEPS = 250, 500  # that the charts span
    SIDES: Sequence[str] = ("",)  # a name for each mission

    def __init__(self, desk: Desk, status: ui.element) -> None:
        self.desk, self.runner, self.draft = desk, desk.runner, desk.draft
        self._drawn_moments: Sequence[Moment] = ()
        self._drawn_settings: tuple[Any, ...] = ()
        self._state: tuple[Any, ...] = ()
        with status:
            self._status = Readout()
        self._build_controls()
        with box("workspace"):
            with box("inputs", "aside") as self._aside:
                self._build_inputs()
            with box(f"content {desk.simulation.name}", "main") as self._content:
                self._failure = alert().classes("banner")
                self.build()
                self._build_commands()
        self.redraw = keep_fresh(self._refresh, self.FRAME_SECONDS)
        self.redraw()

    def build(self) -> None:
        raise NotImplementedError

    def draw(self, moments: Sequence[Moment], span: Span) -> None:
        raise NotImplementedError

    def effect(self) -> str:
        """What the edits are expected to do, in a few words."""
        return ""

    def events(self, moment: Moment) -> list[Event]:
        """Those that a recording stores."""
        return list(moment.events)

    async def apply(self, label: str = BY_HAND) -> None:
        if self.draft.faults or not self.draft.changes:
            return
        applied = dict(self.draft.edits)
        if await attempt(self.desk.apply(label)):
            self.draft.discard(applied)
        self.redraw()

    def redraw_panels(self) -> None:
        """For a panel that has news although the missions and the form have none."""
        self._drawn_moments = ()
        self.redraw()

    def restart(self) -> None:
        self.desk.restart()
        self.redraw()

    def _build_controls(self) -> None:
        with box("controls"):
            self._play = button("Start", "play_arrow", self._toggle, main=True).classes("play")
            self._step = button("Step", "skip_next", self._step_once).classes("terse")
            button("Restart", "replay", self.restart).classes("terse")
            opener = button("Inputs", "tune", None).classes("narrow-only")
            opener.on("click", js_handler=_TOGGLE_INPUTS)
            self._clock = Readout().classes("clock")
            speed_chooser(self.runner)
            toggle({True: "Recent", False: "All"}).bind_value(self.desk, "shows_recent")
            ui.space()
            self._recorder = button("Recording", "radio_button_checked", None).classes("terse")
            with self._recorder, ui.menu():
                for index, side in enumerate(self.SIDES):
                    ui.menu_item(f"Save{side} to a file", functools.partial(self._save, index))
                    ui.menu_item(f"Replay{side} now", functools.partial(self._replay, index))

    def _build_inputs(self) -> None:
        with box("heading"):
            text("Inputs", "h2")
            ui.switch("Help", on_change=lambda: self._aside.classes(toggle="helpful")).props(
                "dense size=sm left-label"
            )
            closer = ui.button(icon="expand_more", color=None).classes("narrow-only")
            closer.props('flat dense aria-label="Hide the inputs"')
            closer.on("click", js_handler=_TOGGLE_INPUTS)
        with box("fields"):
            self._build_scenarios()
            self._form = Form(self.draft, lambda: self.redraw())
        with box("pending") as self._pending:
            self._summary = Readout().classes("summary")
            self._effect = Readout().classes("effect")
            with box("actions"):
                self._apply = button("Apply", None, lambda: self.apply(), main=True)
                button("Discard", None, self._discard)

    def _build_scenarios(self) -> None:
        desk, name = self.desk, self.desk.simulation.name
        room = desk.room
        offered = [room.scenario] if room.scenario else []
        offered += map(room.scenario_at, scenario_names())
        names = [_NO_SCENARIO, *(each.source for each in offered if simulation_of(each) == name)]
        current = desk.scenario.source if desk.scenario else _NO_SCENARIO
        names = list(dict.fromkeys([*names, *room.folder.files(".toml", _SCENARIO_MARK), current]))
        with box("scenario").set_visibility(len(names) > 1):
            chooser = named(ui.select(names, value=current), "Scenario")
            title = hint(desk.scenario.title if desk.scenario else "")
            fault = alert()

        async def choose() -> None:
            scenario, inputs, fault.text = None, {}, ""
            try:
                if chooser.value != _NO_SCENARIO:
                    scenario = await asyncio.to_thread(room.scenario_at, chooser.value)
                    inputs = await asyncio.to_thread(room.starting_inputs, scenario)
            except FAILURES as error:
                fault.text = words.sentence(error)
                return
            if scenario and simulation_of(scenario) != name:
                fault.text = f"{scenario.source} is for the other view."
                return
            title.text = scenario.title if scenario else ""
            desk.follow(scenario, inputs)

        chooser.on_value_change(choose)

    def _build_commands(self) -> None:
        with card("Repeat this from a terminal", "repeat"):
            self._commands = [(Command(), Readout().classes("hint")) for _ in self.SIDES]

    def _refresh(self) -> None:
        runner, draft, shows_recent = self.runner, self.draft, self.desk.shows_recent
        if runner.closed:  # to make room, while this tab was out of reach
            ui.navigate.reload()
            return
        runner.watch()
        starting, moments = runner.starting, runner.moments
        if moments and not starting:
            draft.follow(moments[0].config)
        self._form.sync()
        self._show_state(moments)
        settings = draft.revision, shows_recent
        if moments and (moments is not self._drawn_moments or settings != self._drawn_settings):
            self._drawn_moments, self._drawn_settings = moments, settings
            recent = self.RECENT_STEPS if shows_recent else None
            self.draw(moments, Span.following(moments[0].step, self.LEAST_STEPS, recent))
            self._show_commands(moments)
        fault = next(iter(draft.faults.values()), "")
        self._summary.show(fault or words.changes(draft.base, draft.changes))
        self._effect.show("" if fault else self.effect())

    def _show_state(self, moments: Sequence[Moment]) -> None:
        runner, draft, desk = self.runner, self.draft, self.desk
        self._status.show(self._placement(moments))
        self._clock.show("Starting…" if runner.starting else f"Step {desk.step:,}")
        stuck = bool(runner.failure) or runner.finished
        pending = bool(draft.changes), bool(draft.faults), desk.must_restart
        state = (runner.running, runner.starting, runner.failure, stuck, desk.step > 0, pending)
        if state == self._state:
            return
        self._state = state
        self._play.text = "Pause" if runner.running else "Resume" if desk.step else "Start"
        self._play.icon = "pause" if runner.running else "play_arrow"
        self._play.enabled = self._step.enabled = not stuck
        self._failure.text = runner.failure and f"The mission stopped. {runner.failure}"
        self._content.classes("starting" if runner.starting else "", remove="starting")
        self._pending.visible = bool(draft.changes or draft.faults)
        self._apply.text = "Restart with these" if desk.must_restart and desk.step else "Apply"
        self._apply.enabled = not draft.faults

    def _placement(self, moments: Sequence[Moment]) -> str:
        runner, on_ray = self.runner, self.desk.room.options.backend == "ray"
        if runner.starting:
            return "Starting Ray actors…" if on_ray else "Starting…"
        actors = sum(moment.actors for moment in moments)
        parts = [f"{actors} Ray actor{'s' * (actors != 1)}" if on_ray else "In one process"]
        parts += [f"{runner.rate:,.0f} steps/s"] if runner.running and runner.rate else []
        return " · ".join(parts + ["Finished"] * runner.finished)

    def _show_commands(self, moments: Sequence[Moment]) -> None:
        options = self.desk.room.options
        declared = options.parameters()
        where = {name: v for name, v in options.values().items() if v != declared[name].default}
        where.pop("actors", None)  # the page lowers it to fit the team, and a command would not
        for moment, (shown, note) in zip(moments, self._commands, strict=True):
            shown.show(command(moment, where))
            note.show(f"It prints the digest {moment.digest}." if moment.digest else "")

    def _toggle(self) -> None:
        self._take_first_edits()
        self.runner.run(not self.runner.running)
        self.redraw()

    async def _step_once(self) -> None:
        self._take_first_edits()
        await attempt(self.runner.step())
        self.redraw()

    def _take_first_edits(self) -> None:
        if self.desk.step == 0 and self.draft.changes and not self.draft.faults:
            self.desk.restart()

    def _discard(self) -> None:
        self.draft.discard()
        self.redraw()

    async def _record(self, index: int) -> Bookmark | None:
        """The mission so far, ready to play."""

        def record(mission: Mission) -> Bookmark:
            name = f"{mission.simulation.name}-{mission.result().digest[:6]}.rec"
            events = self.events(self.runner.moments[index])
            with tempfile.TemporaryDirectory() as scratch:
                file = save_recording(mission, Path(scratch, name), events)
                return Bookmark(name, open_recording(file), file.read_bytes(), playing=True)

        if not self.desk.step:
            ui.notify("There is nothing to record yet. Start the mission first.")
            return None
        order = self.runner.use(index, record)
        self._recorder.props("loading")
        recorded = await attempt(order)
        self._recorder.props(remove="loading")
        return order.result() if recorded else None

    async def _save(self, index: int) -> None:
        if made := await self._record(index):
            ui.download.content(made.contents, made.name, "application/octet-stream")

    async def _replay(self, index: int) -> None:
        tab = ui.context.client.tab_id or ""
        if made := await self._record(index):
            self.desk.room.keep_bookmark(tab, made)
            ui.navigate.to("/replay")
