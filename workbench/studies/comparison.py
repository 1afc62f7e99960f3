"""Tests the differences between groups of a sweep's runs."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.inputs.parameters import Options, parameter
from ...coordinator.studies import statistics
from ...coordinator.studies.grouping import Key, Names, Observations, Runs
from ...coordinator.studies.results_folder import Value, open_results
from . import comparison_tables
from .latex_tables import latex
from .terms import Terms, Texts
from .text_tables import TextTable, markdown, plain

MAX_TESTS = 50_000
_MOST_SAMPLED_LEVELS = 30
_NEED_MEANS = ("difference", "low", "high", "hedges_g", "welch_p", "paired_p")


class _Testing(Options):
    """How a difference is judged."""

    confidence: float = parameter(
        95.0, "Held over all the tests.", unit="%", low=50, high=99.999999
    )
    test: Literal["auto", "welch"] = parameter("auto", "Auto is paired where seeds are shared.")


class Group(NamedTuple):
    """One group's mean, with a confidence interval of its own.

    A group in which some runs did not finish has no mean. All groups of that measure then have a
    median, which is infinite if it is such a run.
    """

    measure: str
    at: dict[str, Value]  # the other inputs, which are held equal
    value: Value
    n: int
    mean: float
    low: float
    high: float
    unfinished: int = 0  # of the n
    median: float = math.nan
    median_low: float = math.nan
    median_high: float = math.nan


class Difference(NamedTuple):
    """First less second. The interval and both p-values carry Bonferroni's correction."""

    measure: str
    at: dict[str, Value]
    first: Value
    second: Value
    difference: float
    low: float
    high: float
    hedges_g: float
    welch_p: float
    paired_p: float  # NaN where the groups share no seeds
    pairs: int
    test: str  # the one that gave the interval and the verdict
    verdict: str  # the first is "higher" or "lower", or it is "unclear"
    rank_p: float = math.nan  # where some runs did not finish: of the "sign" or the "rank" test


class Comparison(NamedTuple):
    by: str
    confidence: float
    pooled: list[str]
    groups: list[Group]
    differences: list[Difference]
    notes: list[str]
    terms: Terms

    def to_json(self) -> dict[str, Any]:
        """Plain values, with None for a figure that does not exist."""
        return {name: v for name, v in self._asdict().items() if name != "terms"} | {
            "groups": list(map(_without_nan, self.groups)),
            "differences": list(map(_without_nan, self.differences)),
        }

    def to_text(self) -> str:
        return plain(self.tables(), self.notes)

    def to_markdown(self) -> str:
        return markdown(self.tables(), self.notes)

    def to_latex(self) -> str:
        """Tables for the booktabs package."""
        return latex(comparison_tables.for_print(self), self.notes)

    def tables(self) -> Iterator[TextTable]:
        """For each measure, its means and its differences."""
        return comparison_tables.in_full(self)


def compare(
    folder: PathLike,
    by: str | None = None,
    *,
    measure: Names = None,
    baseline: Any = None,
    pool: Names = None,
    set: Mapping[str, Any] | None = None,
    label: Texts = None,
    unit: Texts = None,
    **testing: Any,
) -> Comparison:
    """Compare the values of the input `by`, separately at each setting of the grid's other inputs.

    `baseline` compares each value with that one alone, `pool` averages over other inputs, and
    `set` keeps only the runs with those inputs. `testing` is `confidence` and `test`.
    `label` and `unit` are for the tables, such as {"bytes": "Sent"} and {"bytes": "kB"}.
    """
    rules = _Testing.parse(testing)
    runs = Runs(open_results(folder), set)
    by, measures, asked = _compared_input(runs, by), runs.outputs(measure), runs.inputs(pool)
    if by in asked:
        raise InputError(f"{by} is in both `by` and `pool`. Keep it in one.")
    pooled = [name for name in runs.varied if name != by and name in (*asked, *runs.sampled)]
    held = [name for name in runs.varied if name != by and name not in pooled]
    terms = Terms(runs, label, unit)
    baselines = [] if baseline is None else [runs.level(by, baseline)]
    settings = {name: _by_setting(runs.groups([*held, by], name)) for name in measures}
    tests = sum(
        (len(groups) - 1) * (baselines[0] in groups) if baselines else math.comb(len(groups), 2)
        for by_setting in settings.values()
        for groups in by_setting.values()
    )
    _check_tests(tests, by)
    level = 1 - rules.confidence / 100
    means, differences = [], []
    for name, by_setting in settings.items():
        for setting, groups in by_setting.items():
            at = dict(zip(held, setting, strict=True))
            means += [_group(name, at, value, group, level) for value, group in groups.items()]
            for first, second in _pairs(list(groups), baselines):
                figures = _test(groups[first], groups[second], rules, tests)
                differences.append(Difference(name, at, first, second, **figures))
    notes = [*runs.notes, *runs.missing_values(measures), *_method(runs, pooled, means, tests)]
    return Comparison(by, rules.confidence, pooled, means, differences, notes, terms)


def _compared_input(runs: Runs, by: str | None) -> str:
    if not runs.varied:
        raise InputError("No input varies in these runs. To compare some, give the study a [grid].")
    chosen = runs.inputs(by) or runs.gridded
    if len(chosen) != 1:
        raise InputError(f"`by` must name one input to compare: {', '.join(runs.varied)}.")
    if chosen[0] in runs.sampled and len(runs.levels(chosen[0])) > _MOST_SAMPLED_LEVELS:
        raise InputError(
            f"{chosen[0]} was sampled, and has too many values for `by`. Put a few of them in "
            f"[grid], or see its effect with: teamwire plot FOLDER --x {chosen[0]}"
        )
    return chosen[0]


def _check_tests(tests: int, by: str) -> None:
    if not tests:
        raise InputError(f"No two values of {by} have runs to compare yet. Finish the sweep.")
    if tests > MAX_TESTS:
        raise InputError(
            f"That would be {tests:,} tests, and the limit is {MAX_TESTS:,}. Narrow it with "
            "`baseline`, `measure`, `set` or `pool`."
        )


def _by_setting(groups: dict[Key, Observations]) -> dict[Key, dict[Value, Observations]]:
    settings: dict[Key, dict[Value, Observations]] = {}
    for key, group in groups.items():
        settings.setdefault(key[:-1], {})[key[-1]] = group
    return settings


def _pairs(values: list[Value], baselines: list[Value]) -> list[tuple[Value, Value]]:
    if not baselines:
        return list(itertools.combinations(values, 2))
    return [(value, b) for b in baselines if b in values for value in values if value != b]


def _group(
    measure: str, at: dict[str, Value], value: Value, group: Observations, level: float
) -> Group:
    mean = group._replace(summary="mean").interval(level)
    median = group.interval(level) if group.summary == "median" else ()
    return Group(measure, at, value, len(group.values), *mean, group.unfinished, *median)


def _test(first: Observations, second: Observations, rules: _Testing, tests: int) -> dict[str, Any]:
    means = first.mean(), second.mean()
    _, in_first, in_second = np.intersect1d(first.units, second.units, True, return_indices=True)
    use_pairs = rules.test == "auto" and len(in_first) > 1
    level = 1 - rules.confidence / 100
    if first.unfinished or second.unfinished:
        if use_pairs:
            lead, p = statistics.sign_test(first.values[in_first], second.values[in_second])
        else:
            lead, p = statistics.rank_test(first.values, second.values)
        p = math.nan if first.identical or second.identical else statistics.bonferroni(p, tests)
        return dict.fromkeys(_NEED_MEANS, math.nan) | {
            "rank_p": p,
            "pairs": len(in_first),
            "test": "sign" if use_pairs else "rank",
            "verdict": ("higher" if lead > 0 else "lower") if p < level else "unclear",
        }
    welch = statistics.welch(*means)
    paired = statistics.paired(first.values[in_first], second.values[in_second])
    if first.identical or second.identical:
        paired = paired._replace(error=math.nan)
    deciding = paired if use_pairs else welch
    margin = deciding.margin(level / tests)
    low, high = deciding.value - margin, deciding.value + margin
    return {
        "difference": deciding.value,
        "low": low,
        "high": high,
        "hedges_g": statistics.hedges_g(*means),
        "welch_p": statistics.bonferroni(welch.p, tests),
        "paired_p": statistics.bonferroni(paired.p, tests),
        "pairs": len(in_first),
        "test": "paired" if use_pairs else "welch",
        "verdict": "higher" if low > 0 else "lower" if high < 0 else "unclear",
    }


def _method(runs: Runs, pooled: list[str], means: list[Group], tests: int) -> list[str]:
    notes = []
    if pooled:
        unit = "sampled points" if runs.results.ranges else "seeds"
        notes.append(
            f"Pooled over {', '.join(pooled)}: n counts {unit}, each the mean of its runs."
        )
    if any(group.unfinished for group in means):
        notes.append(
            "A group with such a run has no mean. Its median and its tests count that run as "
            "higher than any that finished: a sign test on shared seeds, or else Mann-Whitney's."
            + " A mean of pooled runs is finished only if all are."
            * bool(pooled)
        )
    if any(group.n < 2 for group in means):
        notes.append("A group of one run cannot be tested. Raise `runs` in the study.")
    notes += runs.identical_groups()
    if tests > 1:
        notes.append(
            f"Differences' intervals and p-values are Bonferroni-corrected for {tests:,} tests."
        )
    return notes


def _without_nan(row: Group | Difference) -> dict[str, Any]:
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row._asdict().items()
    }
