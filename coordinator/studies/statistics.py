"""Means with Student's intervals and tests; and medians and ranks, for runs that did not finish.

Such a run's value is infinite here: all that is known is that it lies beyond the finished ones.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special


class Estimate(NamedTuple):
    """A mean, or a difference of means. Its error is NaN where there are too few values."""

    value: float
    error: float
    freedom: float  # degrees of it

    def margin(self, level: float) -> float:
        """Half the width of the interval that misses the truth with the chance `level`."""
        return self.error and -self.error * float(special.stdtrit(self.freedom, level / 2))

    @property
    def p(self) -> float:
        """The two-sided p-value for a true value of 0."""
        if self.error == 0:  # every run gave the same, as a count of bytes may
            return float(self.value == 0)
        return 2 * float(special.stdtr(self.freedom, -abs(self.value) / self.error))


class Interval(NamedTuple):
    middle: float
    low: float
    high: float


def mean(values: np.ndarray) -> Estimate:
    """The mean of independent values. There is none if one of them did not finish."""
    count = len(values)
    if np.isinf(values).any():
        return Estimate(math.nan, math.nan, math.nan)
    if count < 2:
        return Estimate(float(values[0]) if count else math.nan, math.nan, math.nan)
    if values.min() == values.max():  # rounding in the sums must not pass for spread
        return Estimate(float(values[0]), 0.0, count - 1)
    return Estimate(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(count), count - 1)


def welch(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two independent means, whose variances may differ."""
    error = math.hypot(first.error, second.error)
    if error == 0:
        return Estimate(first.value - second.value, 0.0, first.freedom + second.freedom)
    freedom = 1 / sum((each.error / error) ** 4 / each.freedom for each in (first, second))
    return Estimate(first.value - second.value, error, freedom)


def paired(first: np.ndarray, second: np.ndarray) -> Estimate:
    """The mean difference between values that share a seed, position by position."""
    return mean(first - second)


def hedges_g(first: Estimate, second: Estimate) -> float:
    """The difference of two means in pooled standard deviations, less its small-sample bias."""
    freedom = first.freedom + second.freedom
    squares = sum(each.error**2 * (each.freedom + 1) * each.freedom for each in (first, second))
    if not squares > 0:
        return math.nan
    unbiasing = 1 - 3 / (4 * freedom - 1)
    return unbiasing * (first.value - second.value) / math.sqrt(squares / freedom)


def median(values: np.ndarray, level: float) -> Interval:
    """With the interval between two of the values that holds for any distribution.

    Its ends are NaN where there are too few values for the `level`.
    """
    ordered, count = np.sort(values), len(values)
    middle = float(ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    outside = int((special.bdtr(np.arange(count), count, 0.5) <= level / 2).sum())
    if not outside:
        return Interval(middle, math.nan, math.nan)
    return Interval(middle, float(ordered[outside - 1]), float(ordered[count - outside]))


def percentage(values: np.ndarray, level: float) -> Interval:
    """The mean of values that are 0 or 100, with Wilson's interval."""
    share, count, z = float(values.mean()) / 100, len(values), float(special.ndtri(level / 2))
    spread = abs(z) * math.sqrt(share * (1 - share) * count + z**2 / 4)
    low, high = ((share * count + z**2 / 2 + way * spread) / (count + z**2) for way in (-1, 1))
    return Interval(100 * share, 100 * low, 100 * high)


def sign_test(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """For pairs: how often the first is higher less how often it is lower, and the p-value."""
    higher, lower = int((first > second).sum()), int((first < second).sum())
    if higher == lower:
        return 0, 1.0
    return higher - lower, 2 * float(special.bdtr(min(higher, lower), higher + lower, 0.5))


def rank_test(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The same for independent groups, over all pairs of their values, by Mann and Whitney."""
    from scipy.stats import mannwhitneyu

    wins, p = mannwhitneyu(first, second)
    lead = 2 * float(wins) - len(first) * len(second)
    return lead, float(p) if lead else 1.0


def bonferroni(p: float, tests: int) -> float:
    """A p-value that allows for being one of `tests`."""
    return float(np.minimum(1.0, p * tests))
