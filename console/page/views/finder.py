"""Find a configuration: a goal and its limits, the proposal, and the trade-off curve."""

import time
from typing import Any

from nicegui import background_tasks, ui

from ..readings import words
from ..readings.timeline import Bands
from ..state.goal_form import AIMS, RELATIONS, is_number
from ..state.inquiry import Answer
from ..state.workspace import Workspace
from ..widgets.feed import Cell, Progress, Readout, Table, Tradeoff
from ..widgets.parts import alert, box, button, card, hint, named
from .actions import Act

TYPING_SECONDS = 0.8  # of quiet, after which the autopilot is given an edited goal


class Finder:
    def __init__(self, workspace: Workspace, measures: list[str], act: Act) -> None:
        self._workspace, self._inquiry, self._act = workspace, workspace.inquiry, act
        self._form = self._inquiry.form_for(workspace.model, measures)
        self._outputs = {name: words.output(name) for name in self._form.outputs}
        self._numbers: list[ui.input] = []
        self._typed, self._typed_at = repr(self._form), None
        self._shown: Any = None
        with card("Find a configuration", "finder") as section:
            section.visible = bool(self._form.changeable)
            self._build_goal()
            self._build_actions()
            self._holding, self._problem = Readout().classes("hint holding"), alert()
            with box("proposal").set_visibility(False) as self._proposal:
                self._changes = Table().classes("plain")
                self._curve = Tradeoff().on("choose", lambda event: self._choose(int(event.args)))
                self._caption = hint()
                self._apply = button("Apply the proposal", "check", self._take, main=True)

    def show(self, now: Bands, asked: Bands) -> None:
        """`asked` is what the model predicts for the form; it is empty if the model cannot say."""
        workspace, inquiry, draft = self._workspace, self._inquiry, self._workspace.draft
        self._notice_typing()
        self._progress.show(inquiry.progress)
        restarts = workspace.steps > 0 and workspace.must_restart
        shown = inquiry.answer, inquiry.chosen, inquiry.problem, bool(inquiry.progress), bool(asked)
        shown = *shown, draft.revision, restarts, workspace.goal, workspace.scenario
        if shown == self._shown:
            return
        self._shown, goal, simulates = shown, workspace.goal, bool(inquiry.progress)
        self._find.visible = bool(asked) and not simulates
        self._simulate.visible = not asked and not simulates
        self._cancel.visible = simulates
        may_fly = bool(asked) and not workspace.scenario and len(workspace.sides.letters) == 1
        self._pilot.visible = bool(goal) or (may_fly and not simulates)
        self._pilot.text = "Stop autopilot" if goal else "Autopilot"
        self._holding.show(f"The autopilot holds: {goal.label}." if goal else "")
        self._problem.text = inquiry.problem
        self._proposal.visible = inquiry.answer is not None
        if inquiry.answer:
            self._show_changes(inquiry.answer)
            self._show_curve(inquiry.answer, now)
            self._apply.enabled = bool(draft.changes) and not draft.faults
            self._apply.text = "Restart with the proposal" if restarts else "Apply the proposal"

    async def pass_goal_on(self) -> None:
        """Give the autopilot, if it is on, the goal that the form shows."""
        self._notice_typing()
        edited, self._typed_at = self._typed_at is not None, None
        if edited and self._workspace.goal:
            await self._hold()

    def _notice_typing(self) -> None:
        if (typed := repr(self._form)) != self._typed:
            self._typed, self._typed_at = typed, time.monotonic()
        elif self._typed_at and time.monotonic() - self._typed_at > TYPING_SECONDS:
            self._typed_at = None
            if self._workspace.goal:
                background_tasks.create(self._hold(), name="autopilot")

    def _build_goal(self) -> None:
        form = self._form
        with box("line goal"):
            named(ui.select(AIMS), "Goal").bind_value(form, "aim")
            output = named(ui.select(self._outputs), "Measure").bind_value(form, "output")
            output.bind_visibility_from(form, "aim", lambda aim: aim != "keep")
            self._target = self._number_field("Target", "value").bind_value(form, "target")
            self._target.bind_visibility_from(form, "aim", value="target")
        self._limits = box("limits")
        self._build_limits()
        with ui.expansion("What may change, and the curve").props("dense").classes("more"):
            inputs = {name: words.label(name) for name in form.changeable}
            free = ui.select(inputs, label="May change", multiple=True).bind_value(form, "free")
            named(free, "May change").props("use-chips")
            against = ui.select(self._outputs, label="Trade off against")
            named(against.bind_value(form, "against"), "Trade off against")
            runs = ui.input(label="Runs, to find by simulation").bind_value(form, "runs")
            named(runs, "Runs").props("inputmode=numeric autocomplete=off")

    def _build_actions(self) -> None:
        with box("actions"):
            self._find = button("Find", "travel_explore", self._ask_model, main=True)
            self._simulate = button("Find by simulation", "science", self._search, main=True)
            self._simulate.props["title"] = "No model answers here, so this runs missions"
            self._cancel = button("Cancel", "close", self._inquiry.cancel)
            self._pilot = button("Autopilot", "auto_mode", self._toggle_pilot)
            self._pilot.props["title"] = "Hold this goal as the world drifts"
            ui.space()
            button("Limit", "add", self._add_limit).props('aria-label="Add a limit"')
        self._progress = Progress()

    def _build_limits(self) -> None:
        declared = self._workspace.draft.parameters
        ordered = (name for name in self._form.changeable if declared[name].kind in (int, float))
        names = self._outputs | {name: words.label(name) for name in ordered}
        self._numbers = []
        with self._limits.clear():
            for limit in self._form.limits:
                with box("line limit"):
                    named(ui.select(names), "Limited").bind_value(limit, "name")
                    relation = named(ui.select(RELATIONS), "Relation").bind_value(limit, "relation")
                    relation.props("hide-dropdown-icon")
                    value = self._number_field("Limit", "any").bind_value(limit, "value")
                    self._numbers.append(value)

    def _number_field(self, name: str, placeholder: str) -> ui.input:
        field = named(ui.input(placeholder=placeholder), name)
        field.on("keydown.enter", self.pass_goal_on, args=[])
        return field.props("inputmode=decimal autocomplete=off")

    def _add_limit(self) -> None:
        self._form.add_limit()
        self._build_limits()

    def _mark_faults(self) -> None:
        asked = [each for each in self._numbers if each.value.strip()]
        asked += [self._target] * (self._form.aim == "target")
        for each in (*self._numbers, self._target):
            is_wrong = each in asked and not is_number(each.value)
            each.classes("faulty" if is_wrong else "", remove="faulty")

    async def _ask_model(self) -> None:
        self._mark_faults()
        if model := self._workspace.model:
            self._find.props("loading")
            await self._act(self._inquiry.ask_model(self._form, model))
            self._find.props(remove="loading")

    async def _search(self) -> None:
        self._mark_faults()
        await self._act(self._workspace.find_by_simulation(self._form))

    async def _choose(self, position: int) -> None:
        self._inquiry.choose(position)
        await self._act()

    async def _take(self) -> None:
        self._inquiry.review()
        await self._act(
            self._workspace.apply(self._inquiry.label) if self._inquiry.answer else None
        )

    async def _toggle_pilot(self) -> None:
        self._typed, self._typed_at = repr(self._form), None
        await self._act(self._workspace.hold(None) if self._workspace.goal else self._hold())

    async def _hold(self) -> None:
        self._mark_faults()
        try:
            if (goal := self._form.goal()) != self._workspace.goal:
                await self._workspace.hold(goal)
            self._inquiry.problem = ""
        except words.FAILURES as error:
            self._inquiry.problem = f"The autopilot did not take this goal. {words.cause(error)}"

    def _show_changes(self, answer: Answer) -> None:
        base, chosen = self._workspace.draft.base, self._inquiry.chosen
        config, expected = answer.options[chosen]
        rows: list[list[Any]] = [
            [words.label(name), f"{words.setting(base[name])} → {words.setting(config[name])}"]
            for name in answer.free
            if config[name] != base[name]
        ] or [["The mission is configured so already.", ""]]
        if answer.source and self._form.output in expected:
            name, (mean, low, high, *_) = self._form.output, expected[self._form.output]
            interval = "" if low is None else words.band(name, low, high)
            rows.append([words.output(name), Cell(words.measure(name, mean), interval)])
        for limit, met in answer.limits:
            mean = expected[limit.name].mean
            holds = mean is not None and limit.holds(mean)
            kept = holds if chosen else met
            bound = f"{RELATIONS[limit.relation]} {words.measure(limit.name, float(limit.value))}"
            verdict = "✓" if kept else "✗ too near" if holds else "✗"
            judged = f"{words.measure(limit.name, mean)} {verdict}"
            tone = "good" if kept else "bad"
            rows.append([f"{words.output(limit.name)} {bound}", Cell(judged, tone=tone)])
        self._changes.fill([], rows)

    def _show_curve(self, answer: Answer, now: Bands) -> None:
        axes = answer.axes[::-1]  # the price along the bottom
        choosing = "Each point is a configuration. Click one to take it instead." * bool(axes)
        self._caption.text = f"{answer.source} {choosing}".strip()
        if not axes:
            self._curve.show(None)
            return
        options = [
            [
                *(expected[name].mean for name in axes),
                ", ".join(f"{words.label(name)} {config[name]}" for name in answer.free),
            ]
            for config, expected in answer.options
        ]
        self._curve.show(
            {
                "axes": [words.output(name) for name in axes],
                "options": options,
                "chosen": self._inquiry.chosen,
                "now": [now[name][0] for name in axes] if now else None,
                "limits": [
                    [limit.value for limit, _ in answer.limits if limit.name == name]
                    for name in axes
                ],
            }
        )
