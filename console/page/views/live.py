"""What the live views share: the controls, the form, and the command that repeats the screen."""

import asyncio
import functools
import tempfile
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from nicegui import ui

from ....coordinator.engine.mission import Mission
from ....coordinator.records.recorder import save_recording
from ....coordinator.records.recording import Event, open_recording
from ....workbench.scenarios.reading import scenario_names
from ..state import words
from ..state.launcher import simulation_of
from ..state.overview import Overview
from ..state.repeat import command
from ..state.tabs import Playback, Tabs
from ..state.timeline import Span
from ..state.workspace import Workspace
from ..widgets.feed import Command, Readout
from ..widgets.parts import alert, box, button, card, hint, keep_fresh, named, speed_chooser, text
from .form import Form

BY_HAND = "Changed by hand"
_NO_SCENARIO = "No scenario"
_MARK = rb"(?i)\[\s*(event|start)"  # tells a scenario from the other TOML files
_TOGGLE_INPUTS = "() => document.body.classList.toggle('inputs-open')"


class LiveView:
    """A subclass builds its panels in `build`, and fills them in `draw`."""

    FRAME_SECONDS = 0.1
    LEAST_STEPS, RECENT_STEPS = 250, 500  # that the charts span
    SIDES: Sequence[str] = ("",)  # a name for each mission

    def __init__(self, tabs: Tabs, workspace: Workspace, status: ui.element) -> None:
        self.workspace, self._tabs = workspace, tabs
        self.runner, self.draft = workspace.runner, workspace.draft
        self._drawn: Sequence[Overview] = ()
        self._drawn_settings: tuple[Any, ...] = ()
        self._state: tuple[Any, ...] = ()
        with status:
            self._status = Readout()
        self._build_controls()
        with box("workspace"):
            with box("inputs", "aside") as self._aside:
                self._build_inputs()
            with box(f"content {workspace.simulation.name}", "main") as self._content:
                self._failure = alert().classes("banner")
                self.build()
                self._build_commands()
        self.redraw = keep_fresh(self._refresh, self.FRAME_SECONDS)
        self.redraw()

    def build(self) -> None:
        raise NotImplementedError

    def draw(self, overviews: Sequence[Overview], span: Span) -> None:
        raise NotImplementedError

    def effect(self) -> str:
        """What the edits are expected to do, in a few words."""
        return ""

    def events(self, overview: Overview) -> list[Event]:
        """Those that a recording stores."""
        return list(overview.events)

    async def apply(self, label: str = BY_HAND) -> None:
        if self.draft.faults or not self.draft.changes:
            return
        applied = dict(self.draft.edits)
        if await attempt(self.workspace.apply(label)):
            self.draft.discard(applied)
        self.redraw()

    def redraw_panels(self) -> None:
        """For a panel that has news although the missions and the form have none."""
        self._drawn = ()
        self.redraw()

    def restart(self) -> None:
        self.workspace.restart()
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
            ui.toggle({True: "Recent", False: "All"}).bind_value(self.workspace, "shows_recent")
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
        workspace, name = self.workspace, self.workspace.simulation.name
        launcher = workspace.launcher
        offered = [launcher.scenario] if launcher.scenario else []
        offered += map(launcher.scenario_at, scenario_names())
        names = [_NO_SCENARIO, *(each.source for each in offered if simulation_of(each) == name)]
        current = workspace.scenario.source if workspace.scenario else _NO_SCENARIO
        names = list(dict.fromkeys([*names, *launcher.folder.files(".toml", _MARK), current]))
        with box("scenario").set_visibility(len(names) > 1):
            chooser = named(ui.select(names, value=current), "Scenario")
            title = hint(workspace.scenario.title if workspace.scenario else "")
            fault = alert()

        async def choose() -> None:
            scenario, inputs, fault.text = None, {}, ""
            try:
                if chooser.value != _NO_SCENARIO:
                    scenario = await asyncio.to_thread(launcher.scenario_at, chooser.value)
                    inputs = await asyncio.to_thread(launcher.starting_inputs, scenario)
            except words.FAILURES as error:
                fault.text = words.sentence(error)
                return
            if scenario and simulation_of(scenario) != name:
                fault.text = f"{scenario.source} is for the other view."
                return
            title.text = scenario.title if scenario else ""
            workspace.follow(scenario, inputs)

        chooser.on_value_change(choose)

    def _build_commands(self) -> None:
        with card("Repeat this from a terminal", "repeat"):
            self._commands = [(Command(), Readout().classes("hint")) for _ in self.SIDES]

    def _refresh(self) -> None:
        runner, draft, shows_recent = self.runner, self.draft, self.workspace.shows_recent
        if runner.closed:  # to make room, while this tab was out of reach
            ui.navigate.reload()
            return
        runner.watch()
        starting, overviews = runner.starting, runner.overviews
        if overviews and not starting:
            draft.follow(overviews[0].config)
        self._form.sync()
        self._show_state(overviews)
        settings = draft.revision, shows_recent
        if overviews and (overviews is not self._drawn or settings != self._drawn_settings):
            self._drawn, self._drawn_settings = overviews, settings
            recent = self.RECENT_STEPS if shows_recent else None
            self.draw(overviews, Span.following(overviews[0].step, self.LEAST_STEPS, recent))
            self._show_commands(overviews)
        fault = next(iter(draft.faults.values()), "")
        self._summary.show(fault or words.changes(draft.base, draft.changes))
        self._effect.show("" if fault else self.effect())

    def _show_state(self, overviews: Sequence[Overview]) -> None:
        runner, draft, workspace = self.runner, self.draft, self.workspace
        self._status.show(self._placement(overviews))
        self._clock.show("Starting…" if runner.starting else f"Step {workspace.step:,}")
        stuck, begun = bool(runner.failure) or runner.finished, workspace.step > 0
        pending = bool(draft.changes), bool(draft.faults), workspace.must_restart
        state = (runner.running, runner.starting, runner.failure, stuck, begun, pending)
        if state == self._state:
            return
        self._state = state
        self._play.text = "Pause" if runner.running else "Resume" if workspace.step else "Start"
        self._play.icon = "pause" if runner.running else "play_arrow"
        self._play.enabled = self._step.enabled = not stuck
        self._failure.text = runner.failure and f"The mission stopped. {runner.failure}"
        self._content.classes("starting" if runner.starting else "", remove="starting")
        self._pending.visible = bool(draft.changes or draft.faults)
        self._apply.text = "Restart with these" if workspace.must_restart and begun else "Apply"
        self._apply.enabled = not draft.faults

    def _placement(self, overviews: Sequence[Overview]) -> str:
        runner, on_ray = self.runner, self.workspace.launcher.options.backend == "ray"
        if runner.starting:
            return "Starting Ray actors…" if on_ray else "Starting…"
        actors = sum(overview.actors for overview in overviews)
        parts = [f"{actors} Ray actor{'s' * (actors != 1)}" if on_ray else "In one process"]
        parts += [f"{runner.rate:,.0f} steps/s"] if runner.running and runner.rate else []
        return " · ".join(parts + ["Finished"] * runner.finished)

    def _show_commands(self, overviews: Sequence[Overview]) -> None:
        options = self.workspace.launcher.options
        declared = options.parameters()
        where = {name: v for name, v in options.values().items() if v != declared[name].default}
        where.pop("actors", None)  # the page lowers it to fit the team, and a command would not
        for overview, (shown, note) in zip(overviews, self._commands, strict=True):
            shown.show(command(overview, where))
            note.show(f"It prints the digest {overview.digest}." if overview.digest else "")

    def _toggle(self) -> None:
        self._take_first_edits()
        self.runner.run(not self.runner.running)
        self.redraw()

    async def _step_once(self) -> None:
        self._take_first_edits()
        await attempt(self.runner.step())
        self.redraw()

    def _take_first_edits(self) -> None:
        if self.workspace.step == 0 and self.draft.changes and not self.draft.faults:
            self.workspace.restart()

    def _discard(self) -> None:
        self.draft.discard()
        self.redraw()

    async def _record(self, index: int) -> Playback | None:
        """The mission so far, ready to play."""

        def record(mission: Mission) -> Playback:
            name = f"{mission.simulation.name}-{mission.result().digest[:6]}.rec"
            events = self.events(self.runner.overviews[index])
            with tempfile.TemporaryDirectory() as scratch:
                file = save_recording(mission, Path(scratch, name), events)
                return Playback(name, open_recording(file), file.read_bytes(), playing=True)

        if not self.workspace.step:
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
            self._tabs.keep_playback(tab, made)
            ui.navigate.to("/replay")


async def attempt(order: Future[Any]) -> bool:
    """Wait for an order to the missions, and say so if it was refused."""
    try:
        await asyncio.wrap_future(order)
    except words.FAILURES as error:
        ui.notify(words.sentence(error), type="negative", multi_line=True)
        return False
    return True
