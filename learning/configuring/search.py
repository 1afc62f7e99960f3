"""The model in reverse: finds the configuration that best meets a goal, and trade-off curves.

A wide random sample is followed by rounds of ever smaller mutations. The random numbers are
fixed, so one question always gets one answer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..columns import Output
from ..model import Model
from .goals import Goal, Limit
from .space import Space, mutated

FIRST_SAMPLE = 768
ROUNDS = 12  # and one more for each free input
CHILDREN = 96
NICHES = 8
CURVE_POINTS = 12
_STEP_SIZES = (0.25, 0.004)  # of the first and the last round, in the unit cube
_FARTHEST_AIM = 1e6  # standard deviations; from further off, rounding would tie all candidates


class Candidates(NamedTuple):
    """Configurations that have been tried, one a row."""

    cube: np.ndarray
    points: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    def take(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(*(column[chosen] for column in self))


class Search:
    """Keeps every candidate, so that the best one and a curve can share their work."""

    def __init__(self, model: Model, space: Space, outputs: set[str], margin: float) -> None:
        """Only `outputs` are predicted. `margin` scales the room that limits leave."""
        self._model, self._space, self._margin = model, space, margin
        self._columns = {name: at for at, name in enumerate(sorted(outputs))}
        self._random = np.random.default_rng(0)
        self._seen: set[bytes] = set()
        cube = self._random.random((FIRST_SAMPLE, len(space.positions)))
        points = space.points(cube)
        points[0] = space.nearest_to_start()  # first, so that it wins a tie
        self._tried = self._evaluate(cube, points)

    def best(self, goal: Goal) -> Candidates:
        """The best candidate within the limits, or else the one that is nearest to them."""
        self._improve(lambda progress: self._niche_leaders(goal, progress))
        return self._tried.take(self._ranking(goal)[:1])

    def curve(self, axes: dict[str, int], limits: list[Limit]) -> Candidates:
        """Candidates that no other beats in both outputs; 1 in `axes` says that more is better."""
        self._improve(lambda _: self._front(axes, limits, 2 * CURVE_POINTS))
        return self._tried.take(self._front(axes, limits, CURVE_POINTS))

    def assured(self, limit: Limit, candidates: Candidates) -> np.ndarray:
        """The limited output's mean, moved by its margin toward the limit."""
        output, at = self._model.outputs[limit.name], self._columns[limit.name]
        margin = output.margin * (candidates.spread[:, at] + output.usual_spread)
        margin *= limit.sign * self._margin
        return output.natural(output.scale.apply(candidates.mean[:, at]) + margin)

    def _evaluate(self, cube: np.ndarray, points: np.ndarray) -> Candidates:
        new = []
        for at, point in enumerate(points):
            if (key := point.tobytes()) not in self._seen:
                self._seen.add(key)
                new.append(at)
        expected = self._model.means_and_spreads(points[new], list(self._columns))
        return Candidates(cube[new], points[new], *expected)

    def _improve(self, choose_parents: Callable[[float], np.ndarray]) -> None:
        axes = len(self._space.positions)
        sizes = np.geomspace(*_STEP_SIZES, ROUNDS + axes) if axes else ()
        for number, size in enumerate(sizes):
            parents = choose_parents(number / len(sizes))
            cube = mutated(self._tried.cube[np.resize(parents, CHILDREN)], size, self._random)
            children = self._evaluate(cube, self._space.points(cube))
            self._tried = Candidates(*map(np.concatenate, zip(self._tried, children, strict=True)))

    def _violations(self, limits: list[Limit]) -> np.ndarray:
        """How far each candidate is past the limits, in standard deviations of the outputs."""
        total = np.zeros(len(self._tried.points))
        for limit in limits:
            output, assured = self._model.outputs[limit.name], self.assured(limit, self._tried)
            past = np.abs(output.scale.apply(assured) - _aim(output, float(limit.value))) + 1e-12
            total += np.where(limit.holds(assured), 0, past)
        return total

    def _ranking(self, goal: Goal) -> np.ndarray:
        mean, cost = self._tried.mean, np.zeros(len(self._tried.mean))
        for name, weight in goal.mix.items():
            cost -= weight * mean[:, self._columns[name]]
        for name, value in goal.targets.items():
            output = self._model.outputs[name]
            cost += (output.scale.apply(mean[:, self._columns[name]]) - _aim(output, value)) ** 2
        changes = self._space.distances(self._tried.points)
        return np.lexsort((changes, cost, self._violations(goal.limits)))

    def _niche_leaders(self, goal: Goal, progress: float) -> np.ndarray:
        """The best candidate of each of the best niches, so that one early lead does not decide."""
        ranking = self._ranking(goal)
        wanted = max(2, round(NICHES * (1 - progress)))
        leaders: dict[bytes, int] = {}
        for at, niche in zip(ranking, self._tried.points[ranking][:, self._space.discrete]):  # noqa: B905
            leaders.setdefault(niche.tobytes(), at)
            if len(leaders) == wanted:
                break
        return np.array([*leaders.values(), *ranking[: wanted // 2]])

    def _front(self, axes: dict[str, int], limits: list[Limit], count: int) -> np.ndarray:
        """Up to `count` candidates that are evenly spaced along the front."""
        violations = self._violations(limits)
        allowed = np.flatnonzero(violations == violations.min())
        gains = self._tried.mean[allowed][:, [self._columns[name] for name in axes]]
        return allowed[along_front(gains * list(axes.values()), count)]


def along_front(gains: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows that no other beats in both of two columns, evenly spaced."""
    order = np.lexsort(-gains.T)  # best in the second output first
    records = np.maximum.accumulate(gains[order, 0])
    front = order[np.diff(records, prepend=-np.inf) > 0]
    strides = np.diff(gains[front], axis=0) / np.maximum(np.ptp(gains[front], axis=0), 1e-300)
    along = np.concatenate([[0], np.hypot(*strides.T).cumsum()])
    stops = np.linspace(0, along[-1], count)
    return front[np.unique(np.abs(along - stops[:, None]).argmin(axis=1))]


def _aim(output: Output, value: float) -> float:
    """The possible value that is nearest to `value`, on the output's scale."""
    with np.errstate(over="ignore"):
        scaled = output.scale.apply(np.clip(value, *output.bounds))
    return np.clip(scaled, -_FARTHEST_AIM, _FARTHEST_AIM)
