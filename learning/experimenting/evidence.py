"""What the runs so far say about each output's mean, at any configuration."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..columns import Scale
from .process import Process, Sample, squared_gaps

CONFIDENCE = 0.975  # that a limit holds
RETUNE_GROWTH = 1.3  # of the runs, between two tunings of a process
_OFFSET = 0.3  # of a typical value, is added before the logarithm: far smaller values matter little
_BLUR = 0.05  # of its distance from the typical value: a far-off run need not be fitted closely
_GUIDE_ERROR = 0.05  # what is expected of a model, as a logarithm
_NEAR = 0.05  # in coordinates; runs this close count about as much as those on the spot


class Places(NamedTuple):
    """Configurations, one a row."""

    points: np.ndarray
    coordinates: np.ndarray
    guided: np.ndarray  # a model's mean of each output, or no columns without a model

    def take(self, chosen: np.ndarray) -> "Places":
        return Places(*(column[chosen] for column in self))

    def plus(self, other: "Places") -> "Places":
        return Places(*map(np.concatenate, zip(self, other, strict=True)))

    def distinct(self) -> "Places":
        """The first row of each configuration, in order."""
        firsts = {point.tobytes(): at for at, point in reversed(list(enumerate(self.points)))}
        return self.take(np.sort(list(firsts.values())))


class Trials(NamedTuple):
    """A row for each configuration and block of seeds that it ran on."""

    places: Places
    seeds: np.ndarray  # the block's first
    counts: np.ndarray
    means: np.ndarray  # by output; NaN if a run failed or did not finish
    unfinished: np.ndarray  # the share of such runs

    def plus(self, other: "Trials") -> "Trials":
        rest = map(np.concatenate, zip(self[1:], other[1:], strict=True))
        return Trials(self.places.plus(other.places), *rest)

    def risk(self, places: Places, unordered: np.ndarray) -> np.ndarray:
        """The chance that a run does not finish, from the runs nearby (Shepard's weights)."""
        if not self.unfinished.any():
            return np.zeros(len(places.points))
        squares = squared_gaps(places.coordinates, self.places.coordinates, unordered).sum(axis=0)
        weights = self.counts / (squares + _NEAR**2) ** 3
        return weights @ self.unfinished / weights.sum(axis=1)


class Belief:
    """About one output. It is held on `scale`, where effects add up and noise is even."""

    def __init__(self, column: int, unordered: np.ndarray) -> None:
        self._column, self._unordered = column, unordered
        self._process: Process | None = None
        self._tuned_on, self.scale = 0, Scale()

    def learn(self, trials: Trials, typical: float | None, retune: bool = False) -> None:
        """`typical` is the value near which precision matters, if there is one."""
        known = np.flatnonzero(~np.isnan(trials.means[:, self._column]))
        places, means = trials.places.take(known), trials.means[known, self._column]
        counts, scale = trials.counts[known], _scale_for(means, typical)
        if (scale.offset is None) != (self.scale.offset is None):
            self._process, self._tuned_on = None, 0
        self.scale, scaled = scale, scale.apply(means)
        self._centre = float(scaled.mean())
        self.spread, self.unit = float(scaled.std()) or _GUIDE_ERROR, float(means.std()) or 1.0
        if self._process is None:
            size, level = (_GUIDE_ERROR, 1.0) if places.guided.size else (self.spread, 2.0)
            self._process = Process(self._unordered, size, min(0.1, self.spread / 4), level)
        process = self._process
        blur = _BLUR * np.abs(scaled - scale.apply(typical)) if typical else np.zeros(len(means))

        def sample() -> Sample:
            # The mean of logarithms lies below the logarithm of the mean, by half their variance.
            lift = process.run_variance / (2 * counts) * (scale.offset is not None)
            values = scaled + lift - self._baseline(places)
            return Sample(places.coordinates, trials.seeds[known], counts, values, blur)

        if retune or len(known) >= RETUNE_GROWTH * self._tuned_on:
            process.tune(sample())
            self._tuned_on = len(known)
        process.learn(sample())
        freedom = max(2, len(np.unique(trials.seeds[known])) - 1)
        self.caution = float(special.stdtrit(freedom, CONFIDENCE))  # in standard deviations
        self.run_variance = process.run_variance

    def expect(self, places: Places) -> tuple[np.ndarray, np.ndarray]:
        """The mean at each place, and its standard deviation."""
        assert self._process
        mean, deviation = self._process.expect(places.coordinates)
        return mean + self._baseline(places), deviation

    def imagine(self, places: Places, count: int, random: np.random.Generator) -> np.ndarray:
        """Means that the runs so far leave possible, as (count, places)."""
        assert self._process
        return self._process.imagine(places.coordinates, count, random) + self._baseline(places)

    def _baseline(self, places: Places) -> np.ndarray | float:
        if places.guided.size:
            return self.scale.apply(places.guided[:, self._column])
        return self._centre


def _scale_for(means: np.ndarray, typical: float | None) -> Scale:
    positive = means[means > 0]
    if means.min() < 0 or not len(positive):
        return Scale(spread=max(float(means.std()), 1e-100) if np.ptp(means) else 1.0)
    least = float(positive.min())
    return Scale(offset=_OFFSET * max(least, typical or 0))
