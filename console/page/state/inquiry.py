"""The search for a configuration, by the model or by simulation, and its answer."""

import asyncio
import functools
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ....coordinator.inputs.where import Where
from ....learning.configuring.goals import Limit
from ....learning.configuring.proposal import Option, Unreachable
from ....learning.model import Model
from ....workbench.configuring import configure
from ....workbench.experiments.bench import Cancelled
from ....workbench.scenarios.orders import known_inputs
from ..readings import words
from .draft import Draft
from .goal_form import GoalForm

NEAREST = "No configuration keeps these limits. This is the nearest."
NEAREST_APPLIED = "No configuration keeps these limits. The mission was given the nearest."
WITHDRAWN = "The proposal was for other inputs, so it was withdrawn. Find again."


class Answer(NamedTuple):
    options: list[Option]  # the proposal, and then the points of its curve
    free: Sequence[str]
    limits: Sequence[tuple[Limit, bool]]  # each with whether the proposal keeps it
    axes: Sequence[str]
    label: str
    premises: Mapping[str, Any]  # the other inputs, for which it holds
    source: str = ""  # how it was measured, if it was


class Inquiry:
    """A proposal goes into the form as edits, so that the charts show it before it is applied."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self.form: GoalForm | None = None
        self.answer: Answer | None = None
        self.chosen = 0  # among the answer's options
        self.problem = ""
        self.progress: tuple[int, int] | None = None  # of a search by simulation: runs, of all
        self._cancelled = threading.Event()

    @property
    def option(self) -> Option | None:
        return self.answer.options[self.chosen] if self.answer else None

    @property
    def label(self) -> str:
        """Of the event, once the proposal is applied."""
        if self.chosen or not self.answer:
            return "A point of the trade-off"
        kept = all(met for _, met in self.answer.limits)
        return self.answer.label + ("" if kept else " (the nearest: the limits cannot be met)")

    def form_for(self, model: Model | None, measures: Sequence[str]) -> GoalForm:
        """The form as it was left, unless the simulation has other inputs or outputs now."""
        ordered = {
            n: p for n, p in self._draft.parameters.items() if p.kind is not str or p.choices
        }
        team = [name for name, each in ordered.items() if each.changes == "team"]
        # Runs can also try what is fixed for a mission.
        searchable = [n for n, p in ordered.items() if p.changes == "fixed" and p.group == "Model"]
        changeable = [name for name in model.inputs if name in team] if model else [*team]
        changeable += [name for name in searchable if name not in changeable and not model]
        outputs = list(model.outputs) if model else [*measures, "bytes"]
        if not self.form or (self.form.outputs, self.form.changeable) != (outputs, changeable):
            free = [name for name in changeable if model and model.inputs[name].free]
            own = [name for name in team if ordered[name].group == "Model"]
            free = free or own or team or changeable[:1]
            self.form = GoalForm.usual(outputs, changeable, free)
        return self.form

    async def ask_model(self, form: GoalForm, model: Model) -> None:
        draft = self._draft
        self.withdraw()
        try:
            goal, premises = form.goal(), self._premises(form.free)
            question: Any = goal.options | {"tradeoff": form.axes}
            current = draft.values | {name: draft.base[name] for name in form.free}
            question["current"] = known_inputs(model, current)
            try:
                found: Any = await asyncio.to_thread(configure, model, simulate=False, **question)
            except Unreachable as error:
                found, self.problem = error.nearest, NEAREST
        except words.FAILURES as error:
            self.problem = words.cause(error)
            return
        options = [Option(found.config, found.predicted), *found.tradeoff]
        limits = [(check.limit, check.met) for check in found.limits]
        self._take(Answer(options, found.free, limits, found.axes, goal.label, premises))

    async def simulate(
        self, form: GoalForm, source: Any, given: Mapping[str, Any], where: Where
    ) -> None:
        """`given` are the inputs of the runs, but for the free ones."""
        if self.progress:
            return
        self.withdraw()
        self.progress, self._cancelled = (0, 0), threading.Event()

        def advanced(done: int, total: int, _: str) -> None:
            self.progress = done, total

        try:
            goal, premises = form.goal(), self._premises(form.free)
            question: Any = goal.options | {"tradeoff": form.axes, "runs": form.runs}
            question |= {"set": {n: value for n, value in given.items() if n not in form.free}}
            question |= {"current": {name: self._draft.base[name] for name in form.free}}
            question |= {"backend": where.backend, "address": where.address, "progress": advanced}
            search = functools.partial(configure, simulation=source, simulate=True, **question)
            try:
                found: Any = await asyncio.to_thread(search, cancelled=self._cancelled.is_set)
            except Unreachable as error:
                found, self.problem = error.nearest, NEAREST
        except Cancelled:
            return
        except words.FAILURES as error:
            self.problem = words.cause(error)
            return
        finally:
            self.progress = None
        drawable = [
            Option(config, measured)
            for config, measured in found.tradeoff
            if all(measured[name].mean is not None for name in found.axes)
        ]
        options = [Option(found.config, found.measured), *drawable]
        limits = [(check.limit, check.met) for check in found.limits]
        axes = found.axes * all(found.measured[name].mean is not None for name in found.axes)
        source = (
            f"Means and 95% intervals of {found.measured_runs} fresh runs of "
            f"{found.config['steps']:,} steps, after a search of {found.runs:,} runs."
        )
        self._take(Answer(options, found.free, limits, axes, goal.label, premises, source))

    def cancel(self) -> None:
        self._cancelled.set()

    def choose(self, position: int) -> None:
        if self.answer and 0 <= position < len(self.answer.options):
            self.chosen = position
            self._draft.edit(self._edits())

    def review(self) -> None:
        """Drop an answer that the form has left behind."""
        if not self.answer:
            return
        premises, values = self.answer.premises, self._draft.values
        if any(values.get(name) != value for name, value in premises.items()):
            self.withdraw(WITHDRAWN)
        elif any(self._draft.values[name] != value for name, value in self._edits().items()):
            self.answer, self.problem = None, ""  # it was discarded, or edited by hand

    def withdraw(self, problem: str = "") -> None:
        self._draft.discard(self._edits())
        self.answer, self.problem = None, problem

    def applied(self) -> None:
        """The form's edits, and the proposal among them, are going to the mission."""
        self.review()
        if self.answer:
            self.answer, self.problem = None, NEAREST_APPLIED * (self.problem == NEAREST)

    def _take(self, answer: Answer) -> None:
        self.answer = answer
        self.choose(0)
        self.review()  # the form may have changed during the search

    def _edits(self) -> dict[str, Any]:
        option, free = self.option, self.answer.free if self.answer else ()
        return {name: option.config[name] for name in free} if option else {}

    def _premises(self, free: Sequence[str]) -> dict[str, Any]:
        return {n: value for n, value in self._draft.values.items() if n not in (*free, "seed")}
