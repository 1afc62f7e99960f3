"""Lays a comparison out as tables: in full for a terminal, and compactly for a paper."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .latex_tables import PlusMinus, PValue
from .terms import Terms
from .text_tables import TextTable

if TYPE_CHECKING:
    from .comparison import Comparison, Difference, Group

_UNFINISHED = "unfinished"
_MEASURES_A_TABLE = 3


def in_full(comparison: "Comparison") -> Iterator[TextTable]:
    """For each measure, its groups and its differences."""
    terms = comparison.terms.as_stored()
    *held, by = map(terms.heading, _inputs(comparison))
    intervals = f"{comparison.confidence:.10g}% intervals"
    for measure, groups, differences in _by_measure(comparison):
        name, size = terms.heading(measure), terms.size(measure)
        by_rank = any(group.unfinished for group in groups)
        rows = []
        for g in groups:
            row = [*_values(comparison, terms, g.at, g.value), g.n]
            if by_rank:
                medians = (g.median, g.median_low, g.median_high)
                row += [
                    g.unfinished,
                    *(_UNFINISHED if math.isinf(v) else v / size for v in medians),
                ]
            rows.append(
                row + [v / size for v in ([g.mean] if by_rank else [g.mean, g.low, g.high])]
            )
        figures = (
            [_UNFINISHED, "median", "low", "high", "mean"] if by_rank else ["mean", "low", "high"]
        )
        yield TextTable(
            f"{name} by {by}, with {intervals}", [*held, by, "n", *figures], rows, len(held)
        )
        tests = ["Welch p", "paired p", *["rank p"] * by_rank]
        rows = [
            [
                *_values(comparison, terms, d.at, d.first, d.second),
                *(value / size for value in (d.difference, d.low, d.high)),
                *(d.hedges_g, d.welch_p, d.paired_p, *[d.rank_p] * by_rank, d.verdict),
            ]
            for d in differences
        ]
        yield TextTable(
            f"Differences in {name}, with {intervals} and Hedges' g",
            [*held, "first", "second", "diff", "low", "high", "g", *tests, "first is"],
            rows,
            len(held),
        )


def for_print(comparison: "Comparison") -> Iterator[TextTable]:
    """The measures side by side, and then each one's differences."""
    terms, measures = comparison.terms, list(_by_measure(comparison))
    for first in range(0, len(measures), _MEASURES_A_TABLE):
        chosen = measures[first : first + _MEASURES_A_TABLE]
        yield _side_by_side(comparison, {measure: groups for measure, groups, _ in chosen})
    *held, by = map(terms.heading, _inputs(comparison))
    for measure, _, differences in measures:
        size = terms.size(measure)
        rows = [
            [
                *_values(comparison, terms, d.at, d.first, d.second),
                PlusMinus(d.difference / size, (d.high - d.low) / 2 / size),
                d.hedges_g,
                PValue({"paired": d.paired_p, "welch": d.welch_p}.get(d.test, d.rank_p)),
                d.verdict,
            ]
            for d in differences
        ]
        tests = {"paired": "paired t", "welch": "Welch's t", "sign": "sign", "rank": "Mann-Whitney"}
        used = " or ".join(dict.fromkeys(tests[d.test] for d in differences))
        yield TextTable(
            f"{terms.heading(measure)} by {by}: first less second, ± half the "
            f"{comparison.confidence:.10g}% interval, with p from the {used} test",
            [*held, "First", "Second", "Difference", "Hedges' g", "p", "First is"],
            rows,
            label=f"{measure} differences by {comparison.by}",
        )


def _side_by_side(comparison: "Comparison", measures: dict[str, list["Group"]]) -> TextTable:
    terms, inputs = comparison.terms, _inputs(comparison)
    columns: list[tuple[str, dict[Any, Any]]] = []
    sizes: dict[Any, set[int]] = {}
    for measure, groups in measures.items():
        keyed = {(*group.at.values(), group.value): group for group in groups}
        for key, group in keyed.items():
            sizes.setdefault(key, set()).add(group.n)
        name, size = terms.heading(measure), terms.size(measure)
        if any(group.unfinished for group in groups):
            columns.append((f"{name}, median", {k: _median(g, size) for k, g in keyed.items()}))
            columns.append(("Did not finish", {k: g.unfinished for k, g in keyed.items()}))
        else:
            means = {
                k: PlusMinus(g.mean / size, (g.high - g.mean) / size) for k, g in keyed.items()
            }
            columns.append((name, means))
    rows = [
        [
            *map(terms.value, inputs, key),
            min(counts) if len(counts) == 1 else f"{min(counts):,} to {max(counts):,}",
            *(cells.get(key, "") for _, cells in columns),
        ]
        for key, counts in sizes.items()
    ]
    return TextTable(
        f"Means ± half their {comparison.confidence:.10g}% intervals",
        [*map(terms.heading, inputs), "n", *(name for name, _ in columns)],
        rows,
        label=f"{next(iter(measures))} by {comparison.by}",
    )


def _median(group: "Group", size: float) -> PlusMinus | str:
    return _UNFINISHED if math.isinf(group.median) else PlusMinus(group.median / size, math.nan)


def _inputs(comparison: "Comparison") -> list[str]:
    """Those that are held equal, and then the one that is compared."""
    return [*comparison.groups[0].at, comparison.by]


def _values(
    comparison: "Comparison", terms: Terms, at: dict[str, Any], *compared: Any
) -> list[str]:
    held = [terms.value(name, value) for name, value in at.items()]
    return held + [terms.value(comparison.by, value) for value in compared]


def _by_measure(
    comparison: "Comparison",
) -> Iterator[tuple[str, list["Group"], list["Difference"]]]:
    for measure in dict.fromkeys(group.measure for group in comparison.groups):
        groups = [group for group in comparison.groups if group.measure == measure]
        yield measure, groups, [d for d in comparison.differences if d.measure == measure]
