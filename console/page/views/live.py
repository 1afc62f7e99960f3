"""The live view of any simulation: its controls, its form, its board, and the repeating command."""

import asyncio
import functools
from collections.abc import Sequence
from typing import Any

from nicegui import ui

from ..readings.overview import Overview
from ..readings.timeline import Span
from ..state.playback import Playback
from ..state.repeat import command
from ..state.saving import recorded
from ..state.tabs import Tabs
from ..state.workspace import Workspace
from ..widgets.feed import Command, Readout
from ..widgets.parts import alert, box, button, card, keep_fresh, notice, speed_chooser, text
from .actions import attempt
from .advice import Advice
from .board import FRAME_SECONDS, Board, shape_of
from .inputs import InputsPanel, drawer_button
from .pausing import PauseMenu
from .side_controls import SideControls

LEAST_STEPS = 250  # that the charts span


class LiveView:
    def __init__(self, tabs: Tabs, workspace: Workspace, status: ui.element) -> None:
        self._tabs, self._workspace = tabs, workspace
        self._selection = workspace.controls.selection
        self._letters = workspace.sides.letters
        self._board: Board | None = None
        self._shape = self._state = self._repeated = None
        with status:
            self._status = Readout()
        self._build_controls()
        with box("workspace"):
            self._inputs = InputsPanel(workspace, self._act)
            with box("content", "main") as self._content:
                self._failure, self._notice = alert().classes("banner"), notice().classes("banner")
                self._panels = box("panels")
                self._build_commands()
        self._redraw = keep_fresh(self._refresh, FRAME_SECONDS)
        self._redraw()

    async def _act(self, action: Any = None) -> bool:
        """Wait for an action on the workspace, and show what came of it."""
        done = action is None or await attempt(action)
        self._redraw()
        return done

    def _build_controls(self) -> None:
        workspace, act = self._workspace, self._act
        with box("controls"):
            self._play = button("Start", "play_arrow", self._toggle, main=True).classes("play")
            self._back = button("Back", "skip_previous", lambda: act(workspace.step_back()))
            self._step = button("Step", "skip_next", self._step_once)
            restart = button("Restart", "replay", lambda: act(workspace.restart()))
            self._stop = button("Stop", "stop", lambda: workspace.stop()).classes("stop")
            self._stop.props["title"] = "It has not answered for a while. Give it up."
            drawer_button()
            self._clock = Readout().classes("clock")
            speed_chooser(workspace.controls)
            ui.toggle({True: "Recent", False: "All"}).bind_value(workspace.controls, "shows_recent")
            ui.space()
            self._pausing = PauseMenu(self._selection)
            self._recorder = button("Recording", "radio_button_checked", None)
            with self._recorder, ui.menu():
                for side, letter in enumerate(self._letters):
                    name = f" {letter}".rstrip()
                    ui.menu_item(f"Save{name} to a file", functools.partial(self._save, side))
                    ui.menu_item(f"Replay{name} now", functools.partial(self._replay, side))
        for each in (self._back, self._step, restart, self._recorder):
            each.classes("terse")

    def _build_commands(self) -> None:
        self._commands = []
        with card("Repeat this from a terminal", "repeat"):
            for side, letter in enumerate(self._letters):
                with box(f"line side-{side}"):
                    text(letter, "h3", "letter").set_visibility(bool(letter))
                    shown = Command()
                self._commands.append((shown, Readout().classes("hint")))

    def _refresh(self) -> None:
        workspace = self._workspace
        if workspace.closed:  # to make room, while this tab was out of reach
            ui.navigate.reload()
            return
        workspace.controls.watch()
        workspace.keep_up()
        starting, overviews = (
            workspace.starting,
            workspace.overviews,
        )  # the thread sets the last first
        if overviews:
            self._show_board(overviews)
        self._inputs.show(self._advice.effect() if self._board else "")
        self._show_state(overviews, starting)

    def _show_board(self, overviews: Sequence[Overview]) -> None:
        workspace = self._workspace
        shape = shape_of(overviews[0]), workspace.model, workspace.draft.declarations
        if self._board is None or shape != self._shape:  # as after a restart with other code
            self._shape = shape
            with self._panels.clear():
                self._board = Board(overviews[0], self._letters, self._selection, self._on_choice)
                with self._board.rail:
                    self._advice = Advice(workspace, [*overviews[0].recording.measures], self._act)
                self._sides = [
                    SideControls(workspace, side, field, self._act)
                    for side, field in enumerate(self._board.fields)
                ]
            self._pausing.offer(overviews[0].recording)
        step = workspace.steps if self._selection.step is None else self._selection.step
        recent = workspace.simulation.presentation.recent_steps
        least = min(LEAST_STEPS, overviews[0].config["steps"])
        span = Span.following(step, least, recent if workspace.controls.shows_recent else None)
        now, edited = self._advice.show()
        self._board.show(overviews, step, span, workspace.runner.running, now, edited)
        for each, overview in zip(self._sides, overviews, strict=True):
            each.show(overview)
        if overviews is not self._repeated and not workspace.runner.starting:
            self._repeated = overviews
            for side, (shown, note) in enumerate(self._commands):
                shown.show(command(workspace, overviews[side]))
                digest = overviews[side].digest
                note.show(digest and f"It prints the digest {digest}.")

    def _show_state(self, overviews: Sequence[Overview], starting: bool) -> None:
        workspace, selection, runner = self._workspace, self._selection, self._workspace.runner
        steps, past = workspace.steps, selection.step
        self._status.show(self._placement(overviews))
        clock = f"Step {steps:,}" if past is None else f"Step {past:,} of {steps:,}"
        self._clock.show("Starting…" if starting else clock)
        self._pausing.show()
        news = [workspace.notice, selection.paused_for, self._ending()]
        is_over = (bool(runner.failure) or runner.finished) and not starting
        state = runner.running, starting, runner.failure, is_over, workspace.is_stuck, news
        if (state := (*state, steps > 0, past is None, past == 0)) == self._state:
            return
        self._state = state
        self._play.text = "Pause" if runner.running else "Resume" if steps else "Start"
        self._play.icon = "pause" if runner.running else "play_arrow"
        self._play.enabled, self._step.enabled = not is_over, not is_over or past is not None
        self._back.enabled = steps > 0 and past != 0
        self._stop.visible = workspace.is_stuck
        failure = "" if starting else runner.failure
        self._failure.text = failure and f"The mission stopped. {failure}"
        self._content.classes(
            "stale" if failure and not workspace.overviews else "", remove="stale"
        )
        self._notice.text = " ".join(filter(None, news))
        self._content.classes("starting" if starting else "", remove="starting")

    def _ending(self) -> str:
        workspace = self._workspace
        if not workspace.runner.finished or workspace.starting:
            return ""
        ended = f"The {'scenario' if workspace.scenario else 'mission'} ended after "
        is_cut_short = workspace.steps < workspace.overviews[0].config["steps"]
        advice = "." if is_cut_short else ". For a longer one, raise Steps, under Run."
        return f"{ended}{workspace.steps:,} steps{advice}"

    def _placement(self, overviews: Sequence[Overview]) -> str:
        workspace, runner = self._workspace, self._workspace.runner
        on_ray = workspace.launcher.options.backend == "ray"
        if workspace.starting:
            return "Starting Ray actors…" if on_ray else "Starting…"
        if runner.failure:
            return "Stopped"
        actors = sum(overview.actors for overview in overviews)
        parts = [f"{actors} Ray actor{'s' * (actors != 1)}" if on_ray else "In one process"]
        parts += [f"{runner.rate:,.0f} steps/s"] if runner.running and runner.rate else []
        return " · ".join(parts + ["Finished"] * runner.finished)

    def _on_choice(self) -> None:
        self._redraw()
        if self._selection.agent is not None:
            self._workspace.runner.look()

    async def _toggle(self) -> None:
        running = self._workspace.runner.running
        if self._board and not running:
            await self._advice.finder.pass_goal_on()
        await self._act(self._workspace.run(not running))

    async def _step_once(self) -> None:
        if self._board:
            await self._advice.finder.pass_goal_on()
        await self._act(self._workspace.step())

    async def _record(self, side: int) -> Playback | None:
        """The mission so far, ready to play."""
        if not self._workspace.steps:
            ui.notify("There is nothing to record yet. Start the mission first.")
            return None
        making = asyncio.ensure_future(asyncio.to_thread(recorded, self._workspace.overviews[side]))
        self._recorder.props("loading")
        try:
            return making.result() if await attempt(making) else None
        finally:
            self._recorder.props(remove="loading")

    async def _save(self, side: int) -> None:
        if made := await self._record(side):
            ui.download.content(made.contents, made.name, "application/octet-stream")

    async def _replay(self, side: int) -> None:
        tab = ui.context.client.tab_id or ""
        if made := await self._record(side):
            self._tabs.keep_playback(tab, made)
            ui.navigate.to("/replay")
