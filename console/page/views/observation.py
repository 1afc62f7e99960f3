"""The observation view: two planners on the same targets, and subsets that a person steers."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from typing import Any

from nicegui import ui

from ....agents.observation.config import ObservationConfig
from ....coordinator.engine.mission import Mission
from ....coordinator.errors import InputError
from ..state import steering, words
from ..state.overview import Overview, scene_of
from ..state.timeline import Span
from ..state.workspace import ObservationWorkspace
from ..widgets.feed import Field, Readout
from ..widgets.parts import alert, box, button, named, text
from .form import choice
from .live import LiveView, attempt
from .observation_panels import CoverageCharts, field_legend, field_picture, score
from .panels import fates

MOST_SUBSET_BUTTONS = 12
SUBSET_COLOURS = 8


class ObservationView(LiveView):
    FRAME_SECONDS = 0.05
    LEAST_STEPS, RECENT_STEPS = 300, 1500
    SIDES = (" A", " B")
    CHART_EVERY = 4  # frames, while the fields move

    def build(self) -> None:
        assert isinstance(self.workspace, ObservationWorkspace)
        with box("sides"):
            self._sides = [Side(self, self.workspace, index) for index in range(len(self.SIDES))]
        field_legend()
        self._charts, self._frames = CoverageCharts(), 0

    def draw(self, overviews: Sequence[Overview], span: Span) -> None:
        for side, overview in zip(self._sides, overviews, strict=True):
            side.show(overview)
        if self._frames % self.CHART_EVERY == 0 or overviews[0].digest or not overviews[0].step:
            self._charts.show(overviews, span)
        self._frames += 1


class Side:
    """One mission's field, with its own planner and subsets."""

    def __init__(self, view: LiveView, workspace: ObservationWorkspace, index: int) -> None:
        self._view, self._workspace, self._index = view, workspace, index
        # The observers that go where the next click is.
        self._chosen: list[int] = workspace.memory.setdefault(f"chosen {index}", [])
        self._declared = ObservationConfig.parameters()
        self._shown_subsets: tuple[object, ...] = ()
        self._shown_own: tuple[str, ...] = ()
        with box(f"card side side-{index}", "section"):
            with box("line"):
                text(view.SIDES[index].strip(), "h2", "letter")
                self._build_planner()
                self._score = Readout().classes("score")
            self._fault = alert()
            self._field = Field(steerable=True)
            self._field.on("observer", lambda event: self._take(observer=int(event.args)))
            self._field.on("ground", lambda event: self._send(*map(float, event.args)))
            with box("line steering"):
                self._buttons = box("subsets")
                self._advice = Readout().classes("hint")
                self._release = button("Hand back", None, self._hand_back).set_visibility(False)
            self._fates = Readout().classes("hint")

    def show(self, overview: Overview) -> None:
        chosen = self._held(overview.scene)
        self._field.show(field_picture(overview, chosen))
        self._score.show(score(overview))
        self._fates.show(fates(overview.traffic))
        self._release.visible = bool(overview.config["steer"])
        who = "the subset" if len(chosen) > 1 else "this observer"
        self._advice.show(
            f"Click where {who} should go." if chosen else "Click an observer to take over."
        )
        self._show_own_inputs(overview)
        self._show_subsets(overview)

    def _build_planner(self) -> None:
        own = self._workspace.sides[self._index]
        offered = [*self._workspace.launcher.planners, str(own["planner"])]
        self._planner = named(choice(self._declared["planner"], offered), "Planner")
        self._planner.classes("planner").value = str(own["planner"])
        self._planner.props["title"] = self._declared["planner"].help
        self._planner.on_value_change(self._replan)
        self._size = named(ui.input(value=str(own["subset_size"])), "Subset size")
        self._size.classes("size").props('prefix="subsets of" inputmode=numeric autocomplete=off')
        self._size.props["title"] = self._declared["subset_size"].help
        for event in ("blur", "keydown.enter"):
            self._size.on(event, self._replan, args=[])

    async def _replan(self) -> None:
        """Both missions start over, so that they stay on the same targets."""
        workspace, own = self._workspace, self._workspace.sides[self._index]
        declared, typed = self._declared["planner"], str(self._planner.value or own["planner"])
        for each in (self._planner, self._size):
            each.classes(remove="faulty")
        try:
            planner = await asyncio.to_thread(workspace.launcher.load, declared, typed)
            if workspace.replan(self._index, {"planner": planner, "subset_size": self._size.value}):
                self._view.restart()
            self._fault.text = ""
        except words.FAILURES as error:
            self._fault.text = words.sentence(error)
            of_size = "subset_size" in getattr(error, "about", ())
            (self._size if of_size else self._planner).classes("faulty")

    def _show_own_inputs(self, overview: Overview) -> None:
        """A scenario may choose them, and a smaller team shrinks a subset."""
        planner, size = own = str(overview.config["planner"]), str(overview.config["subset_size"])
        if own != self._shown_own:
            self._shown_own, self._size.value = own, size
            options = list(dict.fromkeys([*self._planner.options, planner]))
            self._planner.set_options(options, value=planner)

    def _show_subsets(self, overview: Overview) -> None:
        scene = overview.scene
        count, held = int(scene.subsets[-1]) + 1, set(scene.subsets[scene.steered].tolist())
        if (count, held) == self._shown_subsets:
            return
        self._shown_subsets = count, held
        with self._buttons.clear():
            for subset in range(count if count <= MOST_SUBSET_BUTTONS else 0):
                take = ui.element("button").classes(f"subset-{subset % SUBSET_COLOURS}")
                take.props["aria-label"] = take.props["title"] = f"Steer all of subset {subset + 1}"
                take.props["aria-pressed"] = str(subset in held).lower()
                take.on("click", functools.partial(self._take, subset, 0), args=[])

    def _held(self, scene: Any) -> list[int]:
        """The chosen observers, unless a restart or a scenario has taken them back."""
        return [each for each in self._chosen if each < len(scene.steered) and scene.steered[each]]

    async def _take(self, subset: int | None = None, observer: int = 0) -> None:
        """Take over a subset and choose all of it, or take an observer's and choose that one."""

        def order(config: ObservationConfig, scene: Any) -> str:
            if subset is None:
                self._chosen[:] = [observer]
                return steering.taken_over(config, scene, observer // config.subset_size)
            self._chosen[:] = steering.members(scene, subset)
            return steering.taken_over(config, scene, subset)

        await self._steer(order)

    async def _send(self, x: float, y: float) -> None:
        def order(config: ObservationConfig, scene: Any) -> str:
            if not (chosen := self._held(scene)):
                raise InputError("Click an observer first, or a subset's button below the field.")
            return steering.sent(config, scene, chosen, x, y)

        await self._steer(order)

    async def _hand_back(self) -> None:
        await self._steer(lambda *_: "", "Handed back")

    async def _steer(
        self, order: Callable[[ObservationConfig, Any], str], label: str = "Steered by hand"
    ) -> None:
        """The order is worked out between two steps, so that quick clicks build on each other."""

        def inputs(mission: Mission) -> dict[str, str]:
            return {"steer": order(mission.config, scene_of(mission))}

        await attempt(self._workspace.runner.change(inputs, label, self._index))
        self._view.redraw()
