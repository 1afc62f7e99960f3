import math

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import stats

from teamwire.coordinator.studies import statistics


@hypothesis.given(st.integers(0, 999), st.integers(2, 60), st.integers(2, 60), st.floats(1e-6, 0.5))
def test_intervals_and_tests_match_scipy(seed, first_size, second_size, level):
    generator = np.random.default_rng(seed)
    first, second = generator.normal(1, 3, first_size), generator.normal(0, 1, second_size)
    partner = first + generator.normal(0.2, 1, first_size)
    welch = statistics.welch(statistics.mean(first), statistics.mean(second))
    for ours, theirs in [
        (statistics.mean(first), stats.ttest_1samp(first, 0)),
        (welch, stats.ttest_ind(first, second, equal_var=False)),
        (statistics.paired(first, partner), stats.ttest_rel(first, partner)),
    ]:
        margin = ours.margin(level)
        assert (ours.p, ours.freedom) == pytest.approx((theirs.pvalue, theirs.df), rel=1e-9)
        assert (ours.value - margin, ours.value + margin) == pytest.approx(
            tuple(theirs.confidence_interval(1 - level)), rel=1e-6
        )


def test_hedges_g_is_students_t_rescaled():
    first, second = np.random.default_rng(0).normal([[1], [0]], [[1], [2]], (2, 20))
    cohens_d = stats.ttest_ind(first, second[:12]).statistic * math.sqrt(1 / 20 + 1 / 12)
    exact_unbiasing = math.gamma(15) / (math.sqrt(15) * math.gamma(14.5))
    g = statistics.hedges_g(statistics.mean(first), statistics.mean(second[:12]))
    assert g == pytest.approx(cohens_d * exact_unbiasing, rel=1e-4)


def test_constants_differ_for_certain_or_not_at_all():
    tenth, again, other = (statistics.mean(np.full(n, v)) for n, v in [(3, 0.1), (30, 0.1), (3, 2)])
    assert statistics.welch(tenth, again).p == 1
    assert statistics.welch(tenth, other).p == 0
    assert statistics.welch(tenth, other).margin(0.05) == 0
    assert math.isnan(statistics.hedges_g(tenth, other))


def test_one_value_supports_no_test():
    lone = statistics.welch(statistics.mean(np.ones(1)), statistics.mean(np.arange(5.0)))
    assert math.isnan(lone.margin(0.05))
    assert math.isnan(statistics.bonferroni(lone.p, 3))
