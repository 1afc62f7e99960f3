"""A Gaussian process over configurations, for runs that share their seeds.

A run's result is the mean at its configuration, plus what its seed adds everywhere, plus what its
seed adds near that configuration, plus chance (after Pearce, Poloczek and Branke, 2022). So runs on
one seed show differences sharply, and only more seeds show the level.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize

_ROOT_5 = 5**0.5
_SIZES = 4  # of the mean's own variation, and of the three parts of the noise
_REACH_PRIOR = (0.5, 0.7)  # the median for one input, and the spread of the logarithm
_SIZE_SPREADS = (1.0, 1.5, 1.5, 1.5)
_LEAST_SIZE = 1e-3  # as a share of its prior; keeps the covariance invertible
_STEPS = 12  # of the optimizer, which starts from the last fit


class Sample(NamedTuple):
    """Means of `counts` runs each. Rows with the same `seeds` ran on the same ones."""

    places: np.ndarray
    seeds: np.ndarray
    counts: np.ndarray
    values: np.ndarray
    blur: np.ndarray  # a further standard deviation of each value


def squared_gaps(first: np.ndarray, second: np.ndarray, unordered: np.ndarray) -> np.ndarray:
    """As (inputs, first, second). Any two choices of an `unordered` input are 1 apart."""
    gaps = np.square(first.T[:, :, None] - second.T[:, None, :])
    gaps[unordered] = gaps[unordered] > 0
    return gaps


class Process:
    """`size` is how far the mean is expected to stray from 0, and `noise` how far a run does."""

    def __init__(self, unordered: np.ndarray, size: float, noise: float, level: float) -> None:
        """`level` says how many times `size` the mean may be shifted as a whole."""
        self._unordered, self._level, inputs = unordered, level, len(unordered)
        reach = _REACH_PRIOR[0] * max(1, inputs) ** 0.5
        self._prior = np.log([*[reach] * inputs, size, noise, noise / 2, noise / 2])
        self._spreads = np.array([*[_REACH_PRIOR[1]] * inputs, *_SIZE_SPREADS])
        self._logs = self._prior.copy()

    @property
    def run_variance(self) -> float:
        """Of a single run about its configuration's mean."""
        return float(np.exp(2 * self._logs[1 - _SIZES :]).sum())

    def tune(self, sample: Sample) -> None:
        """Find the most probable reach of each input, and size of each part."""
        gaps = squared_gaps(sample.places, sample.places, self._unordered)
        lowest = self._prior + np.log(_LEAST_SIZE)
        self._logs = optimize.minimize(
            self._surprise,
            self._logs,
            (sample, gaps),
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(lowest, self._prior + 6),  # pyright: ignore
            options={"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4},
        ).x

    def learn(self, sample: Sample) -> None:
        self._places = sample.places
        likeness = self._likeness(sample.places, sample.places)
        factor = linalg.cholesky(self._covariance(self._logs, sample, likeness)[0], lower=True)
        self._whitener = linalg.lapack.dtrtri(factor, lower=True)[0]  # pyright: ignore
        self._whitened = self._whitener @ sample.values

    def expect(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean at each place, and the standard deviation of that estimate."""
        explained = self._explained(places)
        variance = self._shared(np.ones(1)) - np.square(explained).sum(axis=0)
        return self._whitened @ explained, np.sqrt(np.maximum(variance, 0))

    def imagine(self, places: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Means that the runs so far leave possible, as (count, places)."""
        explained = self._explained(places)
        covariance = self._shared(self._likeness(places, places))
        covariance[np.diag_indices(len(places))] *= 1 + 1e-9
        factor = linalg.cholesky(covariance - explained.T @ explained, lower=True)
        return self._whitened @ explained + random.standard_normal((count, len(places))) @ factor.T

    def _explained(self, places: np.ndarray) -> np.ndarray:
        return self._whitener @ self._shared(self._likeness(self._places, places))

    def _shared(self, likeness: np.ndarray) -> np.ndarray:
        return np.exp(2 * self._logs[-_SIZES]) * (likeness + self._level**2)

    def _likeness(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gaps = squared_gaps(first, second, self._unordered)
        return _matern(np.tensordot(np.exp(-2 * self._logs[:-_SIZES]), gaps, 1))[0]

    def _covariance(
        self, logs: np.ndarray, sample: Sample, likeness: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
        """The whole, each size's part of it, and how it grows with `likeness`."""
        own, everywhere, nearby, chance = np.exp(2 * logs[-_SIZES:])
        paired = (sample.seeds[:, None] == sample.seeds) / sample.counts
        parts = [
            own * (likeness + self._level**2),
            everywhere * paired,
            nearby * paired * likeness,
            np.diag(chance / sample.counts + 1e-8 * own),
        ]
        return sum(parts, np.diag(sample.blur**2)), parts, own + nearby * paired

    def _surprise(
        self, logs: np.ndarray, sample: Sample, gaps: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Minus the logarithm of the posterior, and its gradient."""
        weights = np.exp(-2 * logs[:-_SIZES])
        likeness, steepness = _matern(np.tensordot(weights, gaps, 1))
        covariance, parts, growth = self._covariance(logs, sample, likeness)
        factor = linalg.cholesky(covariance, lower=True, check_finite=False)
        whitener = linalg.lapack.dtrtri(factor, lower=True)[0]  # pyright: ignore
        inverse = whitener.T @ whitener
        pull = inverse @ sample.values
        slack = inverse - np.outer(pull, pull)
        by_reach = weights * np.tensordot(gaps, slack * growth * steepness, 2) / 2
        by_size = [np.vdot(slack, part) for part in parts]
        departure = (logs - self._prior) / self._spreads
        value = (pull @ sample.values + departure @ departure) / 2 + np.log(np.diag(factor)).sum()
        return value, np.concatenate([by_reach, by_size]) + departure / self._spreads


def _matern(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Matérn's 5/2 kernel at these squared distances, and minus twice its slope in them."""
    distances = _ROOT_5 * np.sqrt(squares)
    fading = np.exp(-distances)
    near = (1 + distances) * fading
    return near + 5 / 3 * squares * fading, 5 / 3 * near
