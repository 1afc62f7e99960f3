"""Find a configuration: a goal and its limits, the model's proposal, and the trade-off curve."""

import asyncio
import math
from typing import Any

from nicegui import ui

from ....learning.configuring.proposal import Option, Proposal, Unreachable
from ....workbench.configuring import configure
from ....workbench.scenarios.director import Autopilot
from ....workbench.scenarios.orders import known_inputs
from ..state import words
from ..state.forecasts import explained, output_label
from ..state.goal_form import AIMS, RELATIONS, GoalForm
from ..state.timeline import Bands
from ..widgets.feed import Cell, Table, Tradeoff
from ..widgets.parts import alert, box, button, card, hint, named
from .live import LiveView, attempt

MOST_LIMITS = 6


class Finder:
    """A proposal goes into the form as edits, so that the charts show it before it is applied."""

    def __init__(self, view: LiveView) -> None:
        self._view, self._model = view, view.workspace.launcher.model
        declared = view.draft.parameters
        self._changeable = [
            name
            for name in self._model.inputs
            if name in declared and declared[name].changes == "team"
        ]
        self._asked: GoalForm = view.workspace.memory.setdefault(
            "goal_form", GoalForm.usual(self._model, self._changeable)
        )
        self._outputs = {name: output_label(name) for name in self._model.outputs}
        self._numbers: list[ui.input] = []
        with card("Find a configuration", "finder"):
            self._build_goal()
            self._problem = alert()
            with box("proposal").set_visibility(False) as self._answer:
                self._changes = Table().classes("plain")
                self._curve = Tradeoff().on("choose", lambda event: self._choose(int(event.args)))
                self._caption = hint("Each point is a configuration. Click one to take it instead.")
                self._apply = button("Apply the proposal", "check", self._take, main=True)

    def show(self, now: Bands) -> None:
        asked, view = self._asked, self._view
        self._pilot.visible = view.workspace.scenario is None
        self._pilot.text = "Stop autopilot" if view.runner.drivers else "Autopilot"
        option = asked.options[asked.chosen] if asked.proposal else None
        free = asked.proposal.free if asked.proposal else ()
        if option and any(view.draft.values[name] != option.config[name] for name in free):
            asked.proposal = option = None  # it was discarded, or edited by hand
        self._answer.visible = option is not None
        if option and asked.proposal:
            self._show_changes(asked.proposal, option)
            self._show_curve(asked.proposal, now)
            self._apply.enabled = bool(view.draft.changes) and not view.draft.faults
            restarts = view.workspace.step and view.workspace.must_restart
            self._apply.text = "Restart with the proposal" if restarts else "Apply the proposal"

    def _build_goal(self) -> None:
        asked = self._asked
        with box("line goal"):
            named(ui.select(AIMS), "Goal").bind_value(asked, "aim")
            output = named(ui.select(self._outputs), "Measure").bind_value(asked, "output")
            output.bind_visibility_from(asked, "aim", lambda aim: aim != "keep")
            self._target = _number_field("Target", "value").bind_value(asked, "target")
            self._target.bind_visibility_from(asked, "aim", value="target")
        self._limits = box("limits")
        self._build_limits()
        with ui.expansion("What may change, and the curve").props("dense").classes("more"):
            inputs = {name: words.label(name) for name in self._changeable}
            free = ui.select(inputs, label="May change", multiple=True).bind_value(asked, "free")
            named(free, "May change").props("use-chips")
            against = ui.select(self._outputs, label="Trade off against").bind_value(
                asked, "against"
            )
            named(against, "Trade off against")
        with box("actions"):
            self._find = button("Find", "travel_explore", self._search, main=True)
            self._pilot = button("Autopilot", "auto_mode", self._toggle_pilot)
            self._pilot.props["title"] = "Hold this goal as the world drifts"
            ui.space()
            button("Limit", "add", self._add_limit).props('aria-label="Add a limit"')

    def _build_limits(self) -> None:
        ordered = (name for name in self._changeable if not self._model.inputs[name].choices)
        names = self._outputs | {name: words.label(name) for name in ordered}
        self._numbers = []
        with self._limits.clear():
            for limit in self._asked.limits:
                with box("line limit"):
                    named(ui.select(names), "Limited").bind_value(limit, "name")
                    relation = named(ui.select(RELATIONS), "Relation").bind_value(limit, "relation")
                    relation.props("hide-dropdown-icon")
                    self._numbers.append(_number_field("Limit", "any").bind_value(limit, "value"))

    def _add_limit(self) -> None:
        if len(self._asked.limits) < MOST_LIMITS:
            self._asked.add_limit()
            self._build_limits()

    def _is_stated(self) -> bool:
        """Whether the goal can be put to the model. If not, its fields say why."""
        asked = self._asked
        fields = [each for each in self._numbers if each.value.strip()]
        if not fields and asked.aim == "keep":
            self._problem.text = "Give a limit a value, or choose a goal."
            return False
        fields += [self._target] * (asked.aim == "target")
        wrong = [each for each in fields if not _is_number(each.value)]
        for each in (*self._numbers, self._target):
            each.classes("faulty" if each in wrong else "", remove="faulty")
        self._problem.text = (
            f"Give a plain number, such as 100 or 2e6, not {wrong[0].value[:40]!r}."
            if wrong
            else ""
        )
        return not wrong

    async def _search(self) -> None:
        asked, draft = self._asked, self._view.draft
        if not self._is_stated():
            return
        axes = list(dict.fromkeys([asked.output, asked.against, *self._outputs]))[:2]
        current = draft.values | {name: draft.base[name] for name in asked.free}
        question = asked.goal()
        question["tradeoff"] = axes if axes[1:] else None
        self._find.props("loading")
        try:
            question["current"] = known_inputs(self._model, current)
            answer: Any = await asyncio.to_thread(
                configure, self._model, simulate=False, **question
            )
            asked.proposal = answer
        except Unreachable as error:
            asked.proposal = error.nearest
            self._problem.text = "No configuration keeps these limits. This is the nearest."
        except words.FAILURES as error:
            asked.proposal, self._problem.text = None, explained(error).problem
        finally:
            self._find.props(remove="loading")
        asked.label = asked.in_words()
        self._choose(0)

    def _choose(self, position: int) -> None:
        asked = self._asked
        if asked.proposal and 0 <= position < len(asked.options):
            asked.chosen, config = position, asked.options[position].config
            self._view.draft.edit({name: config[name] for name in asked.proposal.free})
        self._view.redraw_panels()

    async def _take(self) -> None:
        asked = self._asked
        await self._view.apply("A point of the trade-off" if asked.chosen else asked.label)
        asked.proposal, self._problem.text = None, ""
        self._view.redraw_panels()

    async def _toggle_pilot(self) -> None:
        runner, goal = self._view.runner, self._asked.goal()
        if runner.drivers:
            await attempt(runner.drive(None))
        elif self._is_stated():
            self._view.draft.discard()
            await attempt(runner.drive(lambda flown: Autopilot(flown, model=self._model, **goal)))
        self._view.redraw_panels()

    def _show_changes(self, proposal: Proposal, option: Option) -> None:
        base = self._view.draft.base
        rows: list[list[Any]] = [
            [words.label(name), f"{words.setting(base[name])} → {words.setting(value)}"]
            for name, value in option.config.items()
            if name in proposal.free and value != base[name]
        ] or [["The mission is configured so already.", ""]]
        for limit, _, _, met in proposal.limits:
            mean = option.predicted[limit.name].mean
            kept = limit.holds(mean) if self._asked.chosen else met
            bound = f"{RELATIONS[limit.relation]} {words.measure(limit.name, float(limit.value))}"
            verdict = "✓" if kept else "✗ too near" if limit.holds(mean) else "✗"
            rows.append(
                [
                    f"{output_label(limit.name)} {bound}",
                    Cell(
                        f"{words.measure(limit.name, mean)} {verdict}",
                        "",
                        "good" if kept else "bad",
                    ),
                ]
            )
        self._changes.fill([], rows)

    def _show_curve(self, proposal: Proposal, now: Bands) -> None:
        axes = proposal.axes[::-1]  # the price along the bottom
        self._caption.visible = bool(axes)
        if not axes:
            self._curve.show(None)
            return
        self._curve.show(
            {
                "axes": [output_label(name) for name in axes],
                "options": [
                    [
                        *(predicted[name].mean for name in axes),
                        ", ".join(f"{words.label(n)} {config[n]}" for n in proposal.free),
                    ]
                    for config, predicted in self._asked.options
                ],
                "chosen": self._asked.chosen,
                "now": [now[name][0] for name in axes] if now else None,
                "limits": [
                    [check.limit.value for check in proposal.limits if check.limit.name == name]
                    for name in axes
                ],
            }
        )


def _number_field(name: str, placeholder: str) -> ui.input:
    return named(ui.input(placeholder=placeholder), name).props(
        "inputmode=decimal autocomplete=off"
    )


def _is_number(typed: str) -> bool:
    try:
        return math.isfinite(float(typed))
    except ValueError:
        return False
