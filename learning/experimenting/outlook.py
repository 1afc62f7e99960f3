"""How candidates stand to a question, by what is believed of their outputs."""

import dataclasses
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..configuring.goals import Goal
from ..configuring.search import along_front
from ..configuring.space import Space
from .evidence import Belief, Places

HOPE = 2.0  # standard deviations by which a candidate may yet turn out better
WARINESS = 0.5  # standard deviations that the choice of a winner takes off what it earns
# Chances that a run does not finish: one that a winner may have, and one that is worth a try.
TOLERATED_RISK, BOLDEST_RISK = 0.005, 0.3

Means = dict[str, np.ndarray]  # of each output, at each candidate


class Question(NamedTuple):
    space: Space
    goal: Goal
    axes: dict[str, int]  # of a trade-off curve, with 1 where more is better
    margin: float

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys([*self.goal.outputs, *self.axes]))

    def cost(self, means: Means, units: dict[str, float]) -> np.ndarray:
        """What the aims would have least of. Targets are missed by so many `units`."""
        cost = np.zeros(len(next(iter(means.values()))))
        for name, weight in self.goal.mix.items():
            cost -= weight * means[name]
        for name, aim in self.goal.targets.items():
            miss = np.clip(aim, means[name].min(), means[name].max()) - means[name]
            cost += np.square(miss / units[name])
        return cost


@dataclasses.dataclass(frozen=True)
class Outlook:
    """Means and their deviations are on the beliefs' scales. A ranking starts with the best."""

    question: Question
    beliefs: dict[str, Belief]
    places: Places
    means: Means
    deviations: Means
    risks: np.ndarray
    changes: np.ndarray  # how far each is from where the search started

    def take(self, chosen: np.ndarray) -> "Outlook":
        means, deviations = (
            {name: values[chosen] for name, values in each.items()}
            for each in (self.means, self.deviations)
        )
        rest = (means, deviations, self.risks[chosen], self.changes[chosen])
        return Outlook(self.question, self.beliefs, self.places.take(chosen), *rest)

    def imagined(self, count: int, random: np.random.Generator) -> list[Means]:
        """Worlds that the runs so far leave possible."""
        drawn = {n: each.imagine(self.places, count, random) for n, each in self.beliefs.items()}
        return [{name: drawn[name][at] for name in drawn} for at in range(count)]

    def sound(self, margin: float | None = None) -> np.ndarray:
        """By what each can be relied on for."""
        return self.ranking(self.shifted(-WARINESS), self.assured(margin), TOLERATED_RISK)

    def hopeful(self) -> np.ndarray:
        """By what each may yet turn out to do."""
        return self.ranking(self.shifted(HOPE), self._toward_limits(-HOPE), BOLDEST_RISK)

    def ranking(self, means: Means, limited: list[np.ndarray], risk: float) -> np.ndarray:
        """By finishing, then the limits on `limited`, then the aims, then the least change."""
        risks = np.maximum(self.risks, risk)
        return np.lexsort((self.changes, self.cost(means), self.violations(limited), risks))

    def front(self, means: Means, count: int) -> np.ndarray:
        """Candidates along the trade-off curve, where the limits on other outputs hold."""
        axes, natural = self.question.axes, self.natural(means)
        allowed = np.flatnonzero(self.risks <= max(self.risks.min(), TOLERATED_RISK))
        violations = self.violations(self.assured(), spared=axes)[allowed]
        allowed = allowed[violations == violations.min()]
        gains = np.column_stack([sign * natural[name][allowed] for name, sign in axes.items()])
        return allowed[along_front(gains, count)]

    def natural(self, means: Means) -> Means:
        return {name: self.beliefs[name].scale.undo(values) for name, values in means.items()}

    def cost(self, means: Means) -> np.ndarray:
        units = {name: belief.unit for name, belief in self.beliefs.items()}
        return self.question.cost(self.natural(means), units)

    def shifted(self, deviations: float) -> Means:
        """The means, each moved that many standard deviations the way that the question wants."""
        goal, shifted = self.question.goal, {}
        for name, means in self.means.items():
            shift = deviations * self.deviations[name]
            if name in goal.targets:
                gap = self.beliefs[name].scale.apply(goal.targets[name]) - means
                shift = np.copysign(1, gap) * np.minimum(shift, np.abs(gap))
            else:
                shift *= np.sign(goal.mix.get(name) or self.question.axes.get(name, 0))
            shifted[name] = means + shift
        return shifted

    def assured(self, margin: float | None = None) -> list[np.ndarray]:
        """For each limit, the means moved toward it by the margin for their error."""
        caution = max(belief.caution for belief in self.beliefs.values())
        return self._toward_limits(caution * (self.question.margin if margin is None else margin))

    def violations(self, limited: list[np.ndarray], spared: Collection[str] = ()) -> np.ndarray:
        """How far each candidate is past the limits, in the spreads of their outputs."""
        total = np.zeros(len(self.risks))
        for limit, means in zip(self.question.goal.limits, limited, strict=True):
            if limit.name not in spared:
                belief = self.beliefs[limit.name]
                bound = belief.scale.apply(float(limit.value))
                # From a bound that is out of all reach, rounding would tie the candidates.
                bound = np.clip(bound, means.min() - belief.spread, means.max() + belief.spread)
                total += np.maximum(limit.sign * (means - bound) / belief.spread, 0)
        return total

    def _toward_limits(self, deviations: float) -> list[np.ndarray]:
        return [
            self.means[limit.name] + limit.sign * deviations * self.deviations[limit.name]
            for limit in self.question.goal.limits
        ]
