"""What the autopilot believes about a world that it sees only through the team's measures.

It looks for the world's inputs under which the model best explains the latest measures. What the
model still gets wrong is the *bias*, and how much that jumps between windows is the *scatter*.

A change has a *tail*: tokens that were sent before it live on. A window may lie anywhere between a
short tail and a long one without being news.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ...learning.columns import Input
from ...learning.model import Model

Meter = Callable[[int, int], Mapping[str, float]]  # each measure, over the steps of a span

EVIDENT = ("latency", "retries")  # of the world's inputs, those that a team knows of its links
CHECK_STEPS, WINDOW_STEPS, MEMORY_STEPS = 10, 50, 300
LEAST_SCATTER, FIRST_SCATTER, MOST_SCATTER = 0.04, 0.08, 0.15
MOST_BIAS = 20.0
# The world is searched in rounds of ever smaller moves, as shares of each input's range.
MOVES, GUESSES, USUAL_MOVE = (0.3, 0.15, 0.07, 0.03), 32, 0.3
# In each check after a change, the most that the team still acts as before it; and the least, as a
# share of that. TeamSim's role tokens live for up to 40 steps.
LONG_TAIL, SHORT_TAIL = (0.7, 0.5, 0.3, 0.15), 0.3
TREND_STEPS, USUAL_TREND = 120, 0.003  # a trend is the change of the log bias in a step
SURGE_STEPS, CHANCE_SURGE = 20, 0.002  # a drift that has just set in shows over these steps
_LEAST_NOISE = 0.05  # on an output's standardized scale
_BAND_WIDTH = 3.29  # of a 90% band, in standard deviations
_STAND_INS = {"bytes": "messages_per_agent"}  # TeamSim's messages all have one size
_WINDOW = WINDOW_STEPS // CHECK_STEPS
_SPAN = _WINDOW + len(LONG_TAIL)  # the checks whose inputs bear on a window


def _weights(tail: float) -> np.ndarray:
    """How much the inputs of each check in a span count in its window, with that share of tail."""
    lasting = np.array([1, *(tail * np.array(LONG_TAIL)), 0])
    return np.convolve(np.full(_WINDOW, 1 / _WINDOW), -np.diff(lasting)[::-1])


class Belief:
    """Starts from the true `world`. Call `observe` every CHECK_STEPS."""

    def __init__(self, model: Model, measures: Collection[str], world: Mapping[str, Any]) -> None:
        self._model = model
        self.world = {name: _nearest_known(model.inputs[name], world[name]) for name in world}
        self.watched = [name for name in model.outputs if name in measures]
        checks = MEMORY_STEPS // CHECK_STEPS
        self._ran: deque[np.ndarray] = deque(maxlen=checks + _SPAN - 1)  # a point a check
        self._measured: deque[list[float]] = deque(maxlen=checks)  # a window a check
        self._log_biases = np.zeros((1, len(self.watched)))
        self._random = np.random.default_rng(0)

    @property
    def informed(self) -> bool:
        return bool(self._measured)

    def can_judge(self, output: str) -> bool:
        return _STAND_INS.get(output, output) in self.watched

    def inputs(self, actual: Mapping[str, Any]) -> dict[str, Any]:
        """The team's actual inputs, in the believed world."""
        inputs = {name: actual[name] for name in self._model.inputs}
        for name, each in self._model.inputs.items():
            if each.choices or name in EVIDENT:
                inputs[name] = _nearest_known(each, inputs[name])
        return inputs | self.world

    def recall(self, inputs: Mapping[str, Any]) -> None:
        """The inputs under which the team ran before it was watched."""
        point = self._model.point(self.inputs(inputs), extrapolate=True)
        self._ran.extend(point.copy() for _ in LONG_TAIL)

    def observe(self, step: int, inputs: Mapping[str, Any], meter: Meter) -> None:
        if not self._ran:
            self.recall(inputs)
        self._ran.append(self._model.point(self.inputs(inputs), extrapolate=True))
        if len(self._ran) >= _SPAN:
            measured = meter(step - WINDOW_STEPS, step)
            self._measured.append([measured[name] for name in self.watched])
            self._compare()

    def revise(self) -> None:
        """Move the believed world to where it explains the latest window."""
        inputs = [self._model.inputs[name] for name in self.world]
        inputs = [each for each in inputs if not each.choices and each.high > each.low]
        if not (inputs and self.informed):
            return
        columns = [self._model.position(each.name) for each in inputs]
        lows, highs = np.array([(each.low, each.high) for each in inputs]).T
        whole = np.array([each.whole for each in inputs])
        best = before = self._ran[-1][columns].copy()
        for move in MOVES:
            moves = move * (highs - lows) * self._random.standard_normal((GUESSES, len(inputs)))
            worlds = np.vstack([best, (best + moves).clip(lows, highs)])
            worlds = np.where(whole, worlds.round(), worlds)
            distances = (((worlds - before) / (USUAL_MOVE * (highs - lows))) ** 2).sum(axis=1)
            best = worlds[np.argmin(self._misfits(columns, worlds) + distances)]
        self.world |= {each.name: each.value(v) for each, v in zip(inputs, best, strict=True)}
        for point in self._ran:
            point[columns] = best
        self._compare()

    def latest_bias(self, output: str) -> float:
        """Measured over predicted, in the latest window."""
        return math.exp(self._history(output)[-1])

    def bias(self, output: str) -> float:
        """The same, over the last two windows."""
        return math.exp(self._history(output)[-1 - _WINDOW :].mean())

    def scatter(self, output: str) -> float:
        """The standard deviation of a window's log bias, about its steady drift."""
        history = self._history(output)
        moves = history[_WINDOW:] - history[:-_WINDOW]
        moves -= moves.sum() / (len(moves) + _WINDOW)
        # The first guess weighs as much as one window.
        variance = (np.sum(moves**2) / 2 + _WINDOW * FIRST_SCATTER**2) / (len(moves) + _WINDOW)
        return min(max(math.sqrt(variance), LEAST_SCATTER), MOST_SCATTER)

    def trends(self, output: str) -> tuple[float, float]:
        """How fast the log bias grows, per step: steadily, and of late beyond what chance does."""
        history = self._history(output)[-TREND_STEPS // CHECK_STEPS :]
        steps = CHECK_STEPS * (np.arange(len(history)) - (len(history) - 1) / 2)
        # Windows overlap, so each tells only as much as a part of one.
        doubt = _WINDOW * (FIRST_SCATTER / USUAL_TREND) ** 2
        late = history[-1 - SURGE_STEPS // CHECK_STEPS :]
        surge = (late[-1] - late[0]) / SURGE_STEPS
        chance = min(max(surge, -CHANCE_SURGE), CHANCE_SURGE)
        return float(steps @ history / (steps @ steps + doubt)), float(surge - chance)

    def _history(self, output: str) -> np.ndarray:
        return self._log_biases[:, self.watched.index(_STAND_INS.get(output, output))]

    def _forecast(self, points: np.ndarray) -> np.ndarray:
        """The mean, low and high of what is watched; the team seldom changes, so points repeat."""
        distinct, places = np.unique(points, axis=0, return_inverse=True)
        columns = [list(self._model.outputs).index(name) for name in self.watched]
        return np.array(self._model.forecast(distinct))[:, places][..., columns]

    def _compare(self) -> None:
        means = self._forecast(np.array(self._ran))[0]
        spans = np.lib.stride_tricks.sliding_window_view(means, _SPAN, axis=0)
        windows = np.array([spans @ _weights(tail) for tail in (SHORT_TAIL, 1)])
        ratios = np.array(self._measured) / np.maximum(windows, 1e-12)
        lows, highs = np.sort(np.log(ratios.clip(1 / MOST_BIAS, MOST_BIAS)), axis=0)
        self._log_biases, bias = np.empty_like(lows), np.zeros(len(self.watched))
        for at, ends in enumerate(zip(lows, highs, strict=True)):
            self._log_biases[at] = bias = bias.clip(*ends)

    def _misfits(self, columns: list[int], worlds: np.ndarray) -> np.ndarray:
        """How badly each world explains the latest window, in units of the runs' own spread."""
        points = np.tile(np.array(self._ran)[-_SPAN:], (len(worlds), 1, 1))
        points[:, :, columns] = worlds[:, None]
        forecast = self._forecast(points.reshape(-1, points.shape[-1]))
        bands = _weights((1 + SHORT_TAIL) / 2) @ forecast.reshape(3, len(worlds), _SPAN, -1)
        total = np.zeros(len(worlds))
        for at, name in enumerate(self.watched):
            scale = self._model.outputs[name].scale
            mean, low, high = scale.apply(bands[..., at])
            noise = (high - low)[0] / _BAND_WIDTH + _LEAST_NOISE
            total += ((scale.apply(self._measured[-1][at]) - mean) / noise) ** 2
        return total


def _nearest_known(known: Input, value: Any) -> Any:
    """A value that the model was trained on."""
    if known.choices:
        word = str("none" if value in (None, "") else value).casefold()
        return next((each for each in known.choices if each.casefold() == word), known.default)
    return known.value(min(max(value, known.low), known.high))
