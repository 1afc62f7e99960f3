"""A mission's standing orders (goal, limits, free inputs), and the model's answer to them."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.inputs.parameters import Parameter
from ...learning.configuring.goals import NO_GOAL, Goal, Limit, known_name, parse_goal
from ...learning.configuring.proposal import Proposal, Unreachable, propose
from ...learning.model import Band, Model
from ..models.held_inputs import is_unlike_held, learned_only
from .reading import Cue


class Orders:
    """Each part stands until an event replaces it."""

    def __init__(self, model: Model, declared: Mapping[str, Parameter]) -> None:
        if unknown := [name for name in model.inputs if name not in declared]:
            raise InputError(
                f"The model has the input `{unknown[0]}`, which this simulation lacks. Give a "
                "`model` that was trained on a sweep of this simulation."
            )
        self.model, self.declared = model, declared
        self.subject: str | None = None  # the output that the latest order is about
        self.margin = 1.0
        self._aim = Goal({}, {}, [], [])
        self._limits: list[tuple[int, Limit]] = []  # with the events that imposed them
        self._free = [
            name
            for name, each in model.inputs.items()
            if each.free and declared[name].changes == "team"
        ]

    @property
    def goal(self) -> Goal:
        """A later limit hides an earlier one on the same side of the same name."""
        limits = {(limit.name, limit.relation[0]): limit for _, limit in self._limits}.values()
        return self._aim.under(limits, self.model)

    def take(self, cue: Cue) -> None:
        model = self.model
        stated = parse_goal(model, cue.maximize, cue.minimize, cue.target, cue.require)
        for text in cue.lift:
            name = known_name(text, [*model.outputs, *model.inputs], "input or output")
            if all(limit.name != name for _, limit in self._limits):
                raise InputError(f"`lift` names {name}, but no limit on it stands.")
            self._limits = [entry for entry in self._limits if entry[1].name != name]
        self._limits += [(cue.number, limit) for limit in (*stated.limits, *stated.bounds)]
        if cue.states_goal:
            self._aim = stated
        if cue.margin is not None:
            self.margin = cue.margin
        if cue.free is not None:
            self._free = [known_name(name, model.inputs, "input") for name in cue.free]
        if fixed := [name for name in self._free if self.declared[name].changes == "fixed"]:
            raise InputError(f"`free` lists {fixed[0]}, which is fixed for a whole mission.")
        if not (self._aimed_at() or self._limits or cue.lift):
            raise InputError(NO_GOAL)
        self.subject = next(iter(stated.outputs), self._aimed_at())

    def expire(self, cue: Cue) -> None:
        self._limits = [entry for entry in self._limits if entry[0] != cue.number]
        self.subject = self._aimed_at()

    def broken_bounds(self, inputs: Mapping[str, Any]) -> list[Limit]:
        """The limits on inputs that these values break."""
        return [bound for bound in self.goal.bounds if not bound.holds(inputs[bound.name])]

    def answer(
        self, inputs: Mapping[str, Any], pinned: Collection[str], goal: Goal, margin: float
    ) -> Proposal:
        """The best change to `inputs`, or the nearest. One that breaks a limit may move too."""
        broken = [bound.name for bound in self.broken_bounds(inputs)]
        free = tuple(
            name
            for name in dict.fromkeys([*self._free, *broken])
            if name not in pinned and self.declared[name].changes != "fixed"
        )
        parts = (goal.mix.items(), goal.targets.items(), goal.limits, goal.bounds)
        current = tuple(known_inputs(self.model, inputs).items())
        return _search(self.model, tuple(map(tuple, parts)), current, free, margin)

    def _aimed_at(self) -> str | None:
        return next(iter([*self._aim.mix, *self._aim.targets]), None)


def known_inputs(model: Model, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The model's share of a mission's inputs. Raises if the rest are not as it learned them."""
    if model.card.origin is None:
        return {name: value for name, value in inputs.items() if name in model.inputs}
    unbounded = {name: v for name, v in inputs.items() if name != "steps" or name in model.inputs}
    return learned_only(model, unbounded)


def beyond_model(model: Model, inputs: Mapping[str, Any]) -> list[str]:
    """The inputs whose values the model never saw."""
    names = []
    for name, value in inputs.items():
        if name in model.inputs:
            try:
                model.point({name: "none" if value in (None, "") else value})
            except InputError:
                names.append(name)
        elif name != "steps" and is_unlike_held(model, name, value):
            names.append(name)
    return names


def expected(model: Model | None, inputs: Mapping[str, Any]) -> dict[str, Band]:
    """The model's prediction, or nothing where it knows no such mission."""
    try:
        return model.predict(known_inputs(model, inputs)) if model else {}
    except InputError:
        return {}


# A scenario is rehearsed before it is run, and often run on many seeds.
@functools.lru_cache(256)
def _search(model: Model, parts: Any, current: Any, free: Any, margin: float) -> Proposal:
    mix, targets, limits, bounds = parts
    goal = Goal(dict(mix), dict(targets), list(limits), list(bounds))
    try:
        return propose(model, goal, current=dict(current), free=free, margin=margin)
    except Unreachable as error:
        return error.nearest
