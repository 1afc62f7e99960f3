"""Answers "how should I configure it?" for any model."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError, RunError
from ..columns import Value
from ..domain import Domain
from ..model import Band, Model
from .goals import Goal, Limit, Texts, known_name, split_names, with_axes
from .search import Search
from .space import Space

MAX_MARGIN = 10


class Option(NamedTuple):
    """A configuration, and what the model expects of it."""

    config: dict[str, Value]
    predicted: dict[str, Band]


class LimitCheck(NamedTuple):
    """How a proposal stands to one limit on an output."""

    limit: Limit
    predicted: float  # the mean
    assured: float  # the mean, moved toward the limit by the margin for the model's error
    met: bool


@dataclasses.dataclass(frozen=True)
class Proposal:
    """The answer to a goal."""

    config: dict[str, Value]  # every input of the model
    predicted: dict[str, Band]
    free: list[str]
    changes: dict[str, Value]  # the free inputs that differ from where the search started
    limits: list[LimitCheck]
    targets: dict[str, float]
    axes: list[str]  # the two outputs of the trade-off curve, if one was asked for
    tradeoff: list[Option]
    verified: Any = None  # what the simulator made of it, if it was asked

    @property
    def meets_limits(self) -> bool:
        return all(check.met for check in self.limits)

    def shortfall(self) -> str:
        """Which limits it does not meet, and what to do about that."""
        unmet = [check for check in self.limits if not check.met]
        message = " ".join(
            f"The limit {check.limit} cannot be met"
            f"{' together with the others' if len(self.limits) > 1 else ''}: the nearest is a "
            f"mean of {check.predicted:,.4g}, or {check.assured:,.4g} with the margin for the "
            "model's error."
            for check in unmet
        )
        remedy = "Loosen it, or list more inputs in `free`"
        if all(check.limit.holds(check.predicted) for check in unmet):
            remedy += "; a smaller `margin` accepts the risk"
        return f"{message} {remedy}."

    def to_json(self) -> dict[str, Any]:
        answer: dict[str, Any] = _option_json(Option(self.config, self.predicted))
        answer["free"] = self.free
        answer["limits"] = [check._asdict() | {"limit": str(check.limit)} for check in self.limits]
        if self.axes:
            answer["tradeoff"] = [_option_json(option) for option in self.tradeoff]
        if self.verified:
            answer["verified"] = self.verified.to_json()
        return answer


class Unreachable(RunError):
    """No configuration meets the limits. `nearest` is the answer that comes closest."""

    def __init__(self, nearest: Any) -> None:
        super().__init__(nearest.shortfall())
        self.nearest = nearest


def bands_json(bands: Mapping[str, Band]) -> dict[str, dict[str, float]]:
    return {name: band._asdict() for name, band in bands.items()}


def _option_json(option: Option) -> dict[str, Any]:
    return {"config": option.config, "predicted": bands_json(option.predicted)}


def propose(
    model: Model,
    goal: Goal,
    *,
    set: Mapping[str, Any] = {},
    current: Mapping[str, Any] = {},
    free: Texts = None,
    tradeoff: Texts = None,
    margin: float = 1.0,
    extrapolate: bool = False,
) -> Proposal:
    """The best configuration for `goal`; with limits alone, the least change that meets them.

    set: inputs that are pinned.
    current: where the search starts, instead of the model's defaults; free inputs may change.
    tradeoff: two outputs, for the curve between them.
    margin: scales the room that limits leave for the model's error.
    """
    check_margin(margin)
    goal, axes = with_axes(model, goal, tradeoff)
    pinned = [known_name(name, model.inputs, "input") for name in set]
    changeable = free_inputs(model, free, pinned)
    start = _start(model, current, set, changeable, extrapolate)
    space = Space(model, start, changeable, goal.bounds)

    search = Search(model, space, {*goal.outputs, *axes}, margin)
    best = search.best(goal)
    config, predicted = model.config(best.points[0]), model.bands(best.points[0])
    before = model.config(start)
    checks = []
    for limit in goal.limits:
        assured = float(search.assured(limit, best)[0])
        checks.append(LimitCheck(limit, predicted[limit.name].mean, assured, limit.holds(assured)))
    others = [limit for limit in goal.limits if limit.name not in axes]
    curve = search.curve(axes, others).points if axes else ()
    proposal = Proposal(
        config=config,
        predicted=predicted,
        free=changeable,
        changes={name: config[name] for name in changeable if config[name] != before[name]},
        limits=checks,
        targets=goal.targets,
        axes=list(axes),
        tradeoff=[Option(model.config(point), model.bands(point)) for point in curve],
    )
    if not proposal.meets_limits:
        raise Unreachable(proposal)
    return proposal


def check_margin(margin: Any) -> None:
    if not (isinstance(margin, int | float) and 0 <= margin <= MAX_MARGIN):
        raise InputError(f"`margin` must be a number from 0 to {MAX_MARGIN}, not {margin!r}.")


def _start(
    model: Model,
    current: Mapping[str, Any],
    pinned: Mapping[str, Any],
    free: list[str],
    extrapolate: bool,
) -> np.ndarray:
    """A free input may start outside the training range, since the search will leave it."""
    values = {
        model.card.inputs[model.position(name)].name: value
        for name, value in (*current.items(), *pinned.items())
    }
    model.point({name: values[name] for name in values if name not in free}, extrapolate)
    return model.point(values, extrapolate=True)


def free_inputs(domain: Domain, free: Texts, pinned: list[str]) -> list[str]:
    if free is None:
        return [name for name, each in domain.inputs.items() if each.free and name not in pinned]
    named = (known_name(name, domain.inputs, "input", domain.noun) for name in split_names(free))
    chosen = list(dict.fromkeys(named))
    for name in chosen:
        if name in pinned:
            raise InputError(f"{name} is in both `set` and `free`. Drop it from one.")
    return chosen
