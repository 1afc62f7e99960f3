"""Means and differences of means, with Student's intervals and tests."""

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


def mean(values: np.ndarray) -> Estimate:
    """The mean of independent values."""
    count = len(values)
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


def bonferroni(p: float, tests: int) -> float:
    """A p-value that allows for being one of `tests`."""
    return float(np.minimum(1.0, p * tests))
