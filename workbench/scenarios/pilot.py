"""The autopilot's judgement: when to reconfigure, and what to ask of the model.

It is told the world's inputs once, as it takes over; from then on it has only its `Belief`. It
corrects the goal by the model's bias, and gives each limit headroom that grows with the scatter.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from ...coordinator.errors import InputError
from ...learning.configuring.goals import Goal, Limit
from ...learning.configuring.proposal import Proposal
from ...learning.model import Band
from .belief import EVIDENT, Belief
from .orders import Orders, beyond_model

URGENT_REST, CALM_REST = 20, 100  # steps after a search, before one for a limit or one for gain
LONGEST_REST = 800
# It acts when a limit is within ALARM times the scatter, and then leaves ROOM times it. The gap
# between the two keeps noise from calling for the next change.
ALARM, ROOM = 1.0, 2.0
ALARM_STEPS, ROOM_STEPS = 60, 70  # for which each also allows for a trend toward the limit
# Without an alarm, a measure must have moved this far since the search, and this multiple of its
# scatter.
LEAST_NEWS, NEWS_SCATTERS = 0.12, 2.0
LEAST_GAIN = 0.03  # a change must promise this share of what it is made for

Bands = dict[str, Band]


class Decision(NamedTuple):
    changes: dict[str, Any]
    reason: str


class Pilot:
    """Takes over at `step`, under `inputs`. Its belief must observe before each `decide`."""

    def __init__(
        self, orders: Orders, measures: Collection[str], step: int, inputs: Mapping[str, Any]
    ) -> None:
        self._orders, self.first_step = orders, step
        names = [name for name in orders.model.inputs if orders.declared[name].changes == "world"]
        self._worldly = set(names)
        hidden = {name: inputs[name] for name in names if name not in EVIDENT}
        self.belief = Belief(orders.model, measures, hidden)
        self.belief.recall(inputs)
        self._unkept: dict[Limit, float] = {}  # by the latest search, with the nearest mean
        self._said: set[Any] = set()
        self._beyond: tuple[Mapping[str, Any], list[str]] = {}, []  # of the latest inputs
        self._searched_at = step
        self._calm_rest, self._ventured = CALM_REST, False  # whether the last change was for gain
        self._outlook: dict[str, float] = {}  # as it was after that search

    def take_orders(self, step: int, inputs: Mapping[str, Any], held: Collection[str]) -> Proposal:
        """Answer new orders at once."""
        for name in self._orders.goal.outputs:
            if not self.belief.can_judge(name):
                raise InputError(
                    f"The autopilot cannot measure {name} step by step. State its goal in: "
                    f"{', '.join(self.belief.watched)}."
                )
        proposal = self._search(step, inputs, held)
        self._outlook = self._outlook_of(proposal.predicted)
        return proposal

    def decide(
        self, step: int, inputs: Mapping[str, Any], held: Collection[str]
    ) -> Decision | None:
        rested, goal = step - self._searched_at, self._orders.goal
        if not self.belief.informed or rested < URGENT_REST:
            return None
        bands = self._predict(inputs)
        risks = [
            limit
            for limit in goal.limits
            if not self._corrected(limit, ALARM, ALARM_STEPS).holds(bands[limit.name].mean)
        ]
        news = self._news(bands) if rested >= self._calm_rest and (goal.mix or goal.targets) else []
        if not (risks or news):
            return None
        name = risks[0].name if risks else news[0]
        measured = self.belief.latest_bias(name) * bands[name].mean
        proposal = self._search(step, inputs, held)
        before, after = self._predict(inputs), proposal.predicted
        if risks:
            old, new = before[name].mean, after[name].mean
            gain, why = risks[0].sign * (old - new) / max(abs(old), 1e-12), f"{risks[0]} at risk"
        else:
            gain, why = self._gain(goal, before, after), f"{name} has moved"
        worthwhile = gain >= LEAST_GAIN and bool(proposal.changes)
        self._outlook = self._outlook_of(after if worthwhile else before)
        if not worthwhile:
            return None
        if risks and self._ventured:  # it has to take a change back, so it waits longer next time
            self._calm_rest = min(2 * self._calm_rest, LONGEST_REST)
        self._ventured = not risks
        return Decision(proposal.changes, f"Autopilot: {why}, at {_number(measured)}")

    def warnings(self, inputs: Mapping[str, Any]) -> list[str]:
        """What its operator must know and has not been told yet."""
        if inputs != self._beyond[0]:
            before, self._beyond = (
                self._beyond[1],
                (inputs, beyond_model(self._orders.model, inputs)),
            )
            self._said -= set(before) - set(self._beyond[1])
        lines = [
            f"Autopilot: cannot keep {limit}; the nearest is {_number(mean)}"
            for limit, mean in self._unkept.items()
            if limit not in self._said
        ]
        if unknown := [name for name in self._beyond[1] if name not in self._said]:
            values = ", ".join(f"{name} = {inputs[name]}" for name in unknown)
            lines.append(f"Autopilot: its model never saw {values}, so its choices may be poor")
        self._said |= {*self._unkept, *unknown}
        return lines

    def _predict(self, inputs: Mapping[str, Any]) -> Bands:
        return self._orders.model.predict(self.belief.inputs(inputs), extrapolate=True)

    def _search(self, step: int, inputs: Mapping[str, Any], held: Collection[str]) -> Proposal:
        belief, goal, self._searched_at = self.belief, self._orders.goal, step
        belief.revise()
        corrected = goal._replace(
            mix={name: weight * belief.bias(name) for name, weight in goal.mix.items()},
            targets={name: aim / belief.bias(name) for name, aim in goal.targets.items()},
            limits=[self._corrected(limit, ROOM, ROOM_STEPS) for limit in goal.limits],
        )
        pinned = {*held, *self._worldly}
        proposal = self._orders.answer(belief.inputs(inputs), pinned, corrected, margin=0)
        means = {
            each: belief.bias(each.name) * proposal.predicted[each.name].mean
            for each in goal.limits
        }
        self._unkept = {limit: mean for limit, mean in means.items() if not limit.holds(mean)}
        if proposal.meets_limits:  # with all its headroom, so a later failure is news again
            self._said -= set(goal.limits)
        return proposal

    def _corrected(self, limit: Limit, multiple: float, lookahead: int) -> Limit:
        """The limit that the model's own mean must keep. Bad news counts at once, good slowly."""
        biases = self.belief.latest_bias(limit.name), self.belief.bias(limit.name)
        adverse = max(0, *(limit.sign * each for each in self.belief.trends(limit.name)))
        room = multiple * self.belief.scatter(limit.name) + lookahead * adverse
        headroom = math.exp(limit.sign * room)
        worst = max(biases) if limit.sign > 0 else min(biases)
        return limit._replace(value=float(limit.value) / (worst * headroom))

    def _outlook_of(self, bands: Bands) -> dict[str, float]:
        """The logarithm of the level to expect of each output that steers, with its headroom."""
        goal, belief = self._orders.goal, self.belief
        sides = dict.fromkeys(goal.targets, 0) | {limit.name: limit.sign for limit in goal.limits}
        return {
            name: math.log(max(belief.bias(name) * bands[name].mean, 1e-12))
            + side * ROOM * belief.scatter(name)
            for name, side in (sides or dict.fromkeys(goal.mix, 0)).items()
        }

    def _news(self, bands: Bands) -> list[str]:
        return [
            name
            for name, level in self._outlook_of(bands).items()
            if abs(level - self._outlook.get(name, level))
            > max(LEAST_NEWS, NEWS_SCATTERS * self.belief.scatter(name))
        ]

    def _gain(self, goal: Goal, before: Bands, after: Bands) -> float:
        """How much better `after` serves the goal, as a share of the goal's size."""
        gain = size = 0.0
        for name in (*goal.mix, *goal.targets):
            old, new = (self.belief.bias(name) * bands[name].mean for bands in (before, after))
            if name in goal.mix:
                gain, size = gain + goal.mix[name] * (new - old), size + abs(goal.mix[name] * old)
            else:
                aim = goal.targets[name]
                gain += (abs(old - aim) - abs(new - aim)) / max(abs(aim), abs(old), 1e-12)
                size = 1.0
        return gain / max(size, 1e-12)


def _number(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1}f}"
