"""What a live view adds to a mission's field: that side's own inputs, and steering."""

import functools
from collections.abc import Mapping
from typing import Any

from nicegui import ui

from ....coordinator.errors import InputError
from ..readings import words
from ..readings.overview import Overview
from ..state.workspace import STEERED, Workspace
from ..widgets.feed import Readout
from ..widgets.parts import alert, box, button, named
from .actions import Act
from .field import FieldPanel
from .form import choice

MOST_GROUP_BUTTONS = 12
GROUP_COLOURS = 8


class SideControls:
    def __init__(self, workspace: Workspace, side: int, panel: FieldPanel, act: Act) -> None:
        self._workspace, self._side, self._act = workspace, side, act
        self._selection = workspace.controls.selection
        shown = workspace.simulation.presentation
        self._steering: Any = shown.steering
        self._running: dict[str, str] = {}
        self._groups: Any = None
        with panel.heading:
            self._own = {name: self._build_input(name) for name in shown.compared}
        with panel.remarks:
            self._fault = alert()
        if self._steering:
            panel.field.on("ground", lambda event: self._send(*map(float, event.args)))
            panel.field.on("agent", self._switch_to_chosen)
            with panel.footer, box("line steering"):
                self._buttons = box("subsets")
                self._advice = Readout().classes("hint")
                self._take_one = button("Steer it", None, self._take_chosen)
                self._release = button("Hand back", None, self._hand_back)

    def show(self, overview: Overview) -> None:
        running = {name: words.setting(overview.config[name]) for name in self._own}
        if running != self._running and not self._workspace.starting:
            self._running = running
            self._show_running()
        refusal = self._workspace.sides.refusals.get(self._side)
        self._fault.text = f"{refusal.typed} was not taken. {refusal.sentence}" if refusal else ""
        if self._steering:
            self._show_steering(overview)

    def _build_input(self, name: str) -> Any:
        declared = self._workspace.simulation.Config.parameters()[name]
        take = functools.partial(self._compare, name)
        if declared.choices:
            field = choice(declared, self._workspace.launcher.offers.get(name)).classes("listed")
            field.on_value_change(take)
        else:
            field = ui.input().classes("typed").props("autocomplete=off")
            field.props["prefix"] = words.label(name).lower()
            for event in ("blur", "keydown.enter"):
                field.on(event, take, args=[])
        field.props["title"] = declared.help
        return named(field, words.label(name))

    def _show_running(self) -> None:
        for name, field in self._own.items():
            if isinstance(field, ui.select):
                field.set_options(list(dict.fromkeys([*field.options, self._running[name]])))
            field.value = self._running[name]

    async def _compare(self, name: str) -> None:
        typed = str(self._own[name].value or "").strip()
        if name not in self._running or typed == self._running[name]:
            return
        before, self._running[name] = self._running[name], typed  # Enter, and then a blur
        if not (typed and await self._workspace.compare(self._side, name, typed)):
            self._running[name] = before
            self._show_running()
        await self._act()

    def _show_steering(self, overview: Overview) -> None:
        scene, selection = overview.scene, self._selection
        held = self._held(scene)
        who = "they" if len(held) > 1 else "it"
        self._advice.show(f"Click where {who} should go." if held else "")
        self._take_one.visible = self._chosen(scene) is not None and held != [selection.agent]
        self._release.visible = bool(overview.orders)
        groups = scene["subsets"]
        count, taken = int(groups[-1]) + 1, set(groups[scene["steered"]].tolist())
        if (count, taken) == self._groups:
            return
        self._groups = count, taken
        with self._buttons.clear():
            for group in range(count if count <= MOST_GROUP_BUTTONS else 0):
                take = ui.element("button").classes(f"subset-{group % GROUP_COLOURS}")
                take.props["aria-label"] = take.props["title"] = f"Steer all of subset {group + 1}"
                take.props["aria-pressed"] = str(group in taken).lower()
                members = (groups == group).nonzero()[0].tolist()
                take.on("click", functools.partial(self._take, members), args=[])

    def _chosen(self, scene: Mapping[str, Any]) -> int | None:
        agent = self._selection.agent if self._selection.side == self._side else None
        return agent if agent is not None and agent < len(scene["steered"]) else None

    def _held(self, scene: Mapping[str, Any]) -> list[int]:
        return self._selection.held(self._side, scene)

    async def _take_chosen(self) -> None:
        if (agent := self._chosen(self._workspace.overviews[self._side].scene)) is not None:
            await self._take([agent])

    async def _switch_to_chosen(self) -> None:
        """While a person steers, a click on another agent steers that one."""
        if (overviews := self._workspace.overviews) and self._held(overviews[self._side].scene):
            await self._take_chosen()

    async def _take(self, agents: list[int]) -> None:
        steering, self._selection.steered[self._side] = self._steering, agents
        await self._steer(lambda config, scene: steering.taken_over(config, scene, agents))

    async def _send(self, x: float, y: float) -> None:
        def order(config: Any, scene: Mapping[str, Any]) -> str:
            if not (held := self._held(scene)):
                raise InputError("Choose whom to steer first.")
            return self._steering.sent(config, scene, held, x, y)

        if self._selection.steered.get(self._side):
            await self._steer(order)

    async def _hand_back(self) -> None:
        self._selection.steered.pop(self._side, None)
        await self._steer(lambda *_: "", "Handed back")

    async def _steer(self, order: Any, label: str = STEERED) -> None:
        await self._act(self._workspace.steer(self._side, order, label))
