"""What the autopilot believes about a world that it sees only through the team's measures.

It looks for the world's inputs under which the model best explains the latest measures. What the
model still gets wrong is the *bias*, and how much that jumps between windows is the *scatter*.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ...learning.model import Model

Meter = Callable[[int, int], Mapping[str, float]]  # each measure, over the steps of a span

CHECK_STEPS, WINDOW_STEPS, MEMORY_STEPS = 10, 50, 300
LEAST_SCATTER, FIRST_SCATTER, MOST_SCATTER = 0.04, 0.06, 0.15
MOST_BIAS = 20.0
# The world is searched in rounds of ever smaller moves, as shares of each input's range.
MOVES, GUESSES, USUAL_MOVE = (0.3, 0.15, 0.07, 0.03), 32, 0.3
_LEAST_NOISE = 0.05  # on an output's standardized scale
_BAND_WIDTH = 3.29  # of a 90% band, in standard deviations
_STAND_INS = {"bytes": "messages_per_agent"}  # TeamSim's messages all have one size
_WINDOW = WINDOW_STEPS // CHECK_STEPS


class Belief:
    """Starts from the true `world`. Call `observe` every CHECK_STEPS."""

    def __init__(self, model: Model, measures: Collection[str], world: Mapping[str, Any]) -> None:
        self.world, self._model = dict(world), model
        self.watched = [name for name in model.outputs if name in measures]
        checks = MEMORY_STEPS // CHECK_STEPS
        self._ran: deque[np.ndarray] = deque(maxlen=checks + _WINDOW - 1)  # a point a check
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
        return {name: actual[name] for name in self._model.inputs} | self.world

    def observe(self, step: int, inputs: Mapping[str, Any], meter: Meter) -> None:
        self._ran.append(self._model.point(self.inputs(inputs), extrapolate=True))
        if len(self._ran) >= _WINDOW:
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
        """The standard deviation of a window's log bias. A drift adds to it."""
        history = self._history(output)
        moves = history[_WINDOW:] - history[:-_WINDOW]
        # The first guess weighs as much as one window.
        variance = (np.sum(moves**2) / 2 + _WINDOW * FIRST_SCATTER**2) / (len(moves) + _WINDOW)
        return min(max(math.sqrt(variance), LEAST_SCATTER), MOST_SCATTER)

    def _history(self, output: str) -> np.ndarray:
        return self._log_biases[:, self.watched.index(_STAND_INS.get(output, output))]

    def _forecast(self, points: np.ndarray) -> np.ndarray:
        """The mean, low and high of what is watched; the team seldom changes, so points repeat."""
        distinct, places = np.unique(points, axis=0, return_inverse=True)
        columns = [list(self._model.outputs).index(name) for name in self.watched]
        return np.array(self._model.forecast(distinct))[:, places][..., columns]

    def _compare(self) -> None:
        means = self._forecast(np.array(self._ran))[0]
        windows = np.lib.stride_tricks.sliding_window_view(means, _WINDOW, axis=0).mean(axis=-1)
        ratios = np.array(self._measured) / np.maximum(windows, 1e-12)
        self._log_biases = np.log(ratios.clip(1 / MOST_BIAS, MOST_BIAS))

    def _misfits(self, columns: list[int], worlds: np.ndarray) -> np.ndarray:
        """How badly each world explains the latest window, in units of the runs' own spread."""
        points = np.tile(np.array(self._ran)[-_WINDOW:], (len(worlds), 1, 1))
        points[:, :, columns] = worlds[:, None]
        forecast = self._forecast(points.reshape(-1, points.shape[-1]))
        bands = forecast.reshape(3, len(worlds), _WINDOW, -1).mean(axis=2)
        total = np.zeros(len(worlds))
        for at, name in enumerate(self.watched):
            scale = self._model.outputs[name].scale
            mean, low, high = scale.apply(bands[..., at])
            noise = (high - low)[0] / _BAND_WIDTH + _LEAST_NOISE
            total += ((scale.apply(self._measured[-1][at]) - mean) / noise) ** 2
        return total
