"""Sorts a folder's runs into groups of independent observations.

Runs that share a seed, or a sampled point, are not independent. Where several of them fall in one
group they are averaged first, and count as one observation.

A result that did not finish is infinite, and so is an average that includes it.
"""

import functools
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from ..errors import InputError
from ..formats.files import MANIFEST
from ..formats.toml_files import keyed, spelled
from . import statistics
from .aggregation import aggregated, arrow_table, as_numbers, rows_where
from .results_folder import FAILED, ORDER, Column, Results, Value

Key = tuple[Value, ...]
Summary = Literal["mean", "median", "percentage"]
Names = str | Sequence[str] | None


class Observations(NamedTuple):
    """The values of one group. Values of two groups with the same unit share their seeds."""

    units: np.ndarray  # ascending
    values: np.ndarray
    identical: bool = False  # the seed changed no digest, so these are one observation repeated
    summary: Summary = "mean"  # what stands for the groups of this column in a figure

    @property
    def independent(self) -> np.ndarray:
        return self.values[:1] if self.identical else self.values

    @property
    def unfinished(self) -> int:
        return int(np.isinf(self.values).sum())

    def mean(self) -> statistics.Estimate:
        return statistics.mean(self.independent)

    def interval(self, level: float) -> statistics.Interval:
        if self.summary == "median":
            return statistics.median(self.independent, level)
        if self.summary == "percentage" and not self.identical:
            return statistics.percentage(self.values, level)
        mean = self.mean()
        margin = mean.margin(level)
        return statistics.Interval(mean.value, mean.value - margin, mean.value + margin)


class Runs:
    """The runs of a folder that did not fail, and have the inputs `only`."""

    def __init__(self, results: Results, only: Mapping[str, Any] | None = None) -> None:
        self.results = results
        self._numbers: dict[str, np.ndarray] = {}
        self._groups: dict[tuple[str, ...], dict[Key, Observations]] = {}
        self._table = results.table([*ORDER, "digest", *results.varied, *results.outputs])
        stored = len(self._table)
        self.notes = _shortfall(results, stored)
        if not stored:
            raise InputError(f"{results.folder} has no finished run. Run its sweep first.")
        self.only = {
            name: self.level(name, value)
            for name, value in keyed(only or {}, results.varied, self._varied_place).items()
        }
        for name, value in self.only.items():
            wanted = np.array([v == value for v in self._table[name].to_pylist()], np.bool_)
            self._table = rows_where(self._table, wanted)
            self.notes.append(f"Only runs with {name} = {shown(value)}.")
        if not len(self._table):
            raise InputError("No finished run has all the inputs in `set`. Leave one out.")
        self.varied = [name for name in results.varied if name not in self.only]
        self.sampled = [name for name in self.varied if name in results.ranges]
        self.gridded = [name for name in self.varied if name in results.grid]
        self.columns = dict(results.columns)
        self.finishing: dict[str, str] = {}  # for a result that some did not finish: who did
        for name, column in results.measures.items():
            if column.may_not_finish and (unfinished := np.isinf(self.numbers(name))).any():
                self.finishing[name] = share = f"{name} finished"
                self.columns[share] = Column(
                    role="measure", kind="float", label="Finished", unit="%"
                )
                self._numbers[share] = 100.0 * ~unfinished

    def __len__(self) -> int:
        return len(self._table)

    @property
    def _varied_place(self) -> str:
        return f"the inputs that {self.results.folder} varies"

    def inputs(self, names: Names) -> list[str]:
        """The varied inputs that `names` spells, as a list or with commas between."""
        if listed(names) and not self.varied:
            raise InputError(f"No input varies in these runs of {self.results.folder}.")
        return _spelled_once(names, self.varied, self._varied_place)

    def outputs(self, names: Names) -> list[str]:
        """The outputs that `names` spells; by default, the simulation's own results."""
        chosen = _spelled_once(names, self.results.outputs, f"the results of {self.results.folder}")
        return chosen or list(self.results.measures)

    def numbers(self, name: str) -> np.ndarray:
        """A numeric column, with NaN for a missing value."""
        if name not in self._numbers:
            self._numbers[name] = values = as_numbers(self._table[name]).astype(np.float64)
            if self.columns[name].may_not_finish:
                values[np.isnan(values)] = np.inf
        return self._numbers[name]

    def largest(self, name: str) -> float:
        values = self.numbers(name)
        return float(values[np.isfinite(values)].max(initial=0))

    def is_numeric(self, name: str) -> bool:
        """An input that is sometimes None, for "no limit", has no place on a number line."""
        return self.columns[name].kind in ("int", "float") and not self._table[name].null_count

    def levels(self, name: str) -> list[Value]:
        """The values that an input takes: numbers ascending, and others as the study lists them."""
        present = set(self._table[name].unique().to_pylist())
        if self.results.columns[name].kind in ("int", "float"):
            return sorted(present, key=lambda level: math.inf if level is None else level)
        order = (self.results.grid | self.results.ranges)[name]
        if not present <= set(order):
            raise InputError(
                f"The runs in {self.results.folder} have values of `{name}` that its {MANIFEST} "
                "does not list. Restore that file, or run the sweep into a new folder."
            )
        return [level for level in order if level in present]

    def level(self, name: str, value: Any) -> Value:
        """The value of an input that `value` spells."""
        levels, text = self.levels(name), str(value).strip().lower()
        for level in levels:
            if value == level or text in (str(level).lower(), shown(level).lower()):
                return level
        known = ", ".join(map(shown, levels[:20])) + ", ..." * (len(levels) > 20)
        raise InputError(f"No run has `{name}` = {value}. Choose from: {known}.")

    def codes(self, name: str) -> np.ndarray:
        """Each run's position in `levels`."""
        positions = {level: position for position, level in enumerate(self.levels(name))}
        coded = self._table[name].combine_chunks().dictionary_encode(null_encoding="encode")
        distinct = np.array([positions[value] for value in coded.dictionary.to_pylist()], np.int64)
        return distinct[np.from_dlpack(coded.indices).astype(np.intp)]

    def groups(self, keys: Sequence[str], column: str) -> dict[Key, Observations]:
        """A column's observations at each combination of the inputs `keys`, pooling the others.

        An observation must cover every pooled point of the grid, so that an unfinished sweep
        cannot tilt one group against another.
        """
        if (column, *keys) not in self._groups:
            self._groups[column, *keys] = self._grouped(keys, column)
        return self._groups[column, *keys]

    def missing_values(self, columns: Iterable[str]) -> list[str]:
        """A sentence for each of `columns` that some runs gave no number for."""
        notes = []
        for name in columns:
            if missing := np.isnan(self.numbers(name)).sum():
                notes.append(f"{missing:,} runs have no {name} and are left out.")
            if unfinished := np.isinf(self.numbers(name)).sum():
                notes.append(f"In {name}, {unfinished:,} of {len(self):,} runs did not finish.")
        return notes

    def identical_groups(self) -> list[str]:
        """A sentence, if among the groups taken so far are some that the seed did not change."""
        if not any(g.identical for groups in self._groups.values() for g in groups.values()):
            return []
        return [
            "A group whose runs all have one digest gets no interval or p-value: the seed changed "
            "nothing, so they are one run repeated."
        ]

    def _grouped(self, keys: Sequence[str], column: str) -> dict[Key, Observations]:
        point, values = self.numbers("point").astype(np.int64), self.numbers(column)
        grid_points = math.prod(map(len, self.results.grid.values()))
        unit = point // grid_points if self.results.ranges else self.numbers("replication")
        codes = {str(at): self.codes(name) for at, name in enumerate(keys)}
        runs = {"unit": unit.astype(np.int64), "point": point, "value": values, "mark": self._marks}
        table = rows_where(arrow_table(codes | runs), ~np.isnan(values))
        means = {"value": ("value", "mean"), "mark": ("mark", "mean")}
        table = aggregated(table, [*codes, "unit", "point"], means)
        table = aggregated(table, [*codes, "unit"], means | {"points": ("point", "count")})
        pooled = math.prod(len(self.results.grid[n]) for n in self.gridded if n not in keys)
        whole = as_numbers(table["points"]) == pooled
        if not whole.any():
            return {}
        units, values = (as_numbers(table[name])[whole] for name in ("unit", "value"))
        counts = {"size": ("unit", "count"), "digests": ("mark", "count_distinct")}
        table = aggregated(rows_where(table, whole), list(codes), counts)
        levels, summary = list(map(self.levels, keys)), self._summary(column)
        groups, start = {}, 0
        for row in table.to_pylist():
            key = tuple(of[row[code]] for of, code in zip(levels, codes, strict=True))
            span, identical = slice(start, start + row["size"]), row["digests"] == 1 < row["size"]
            groups[key] = Observations(units[span], values[span], identical, summary)
            start = span.stop
        return groups

    def _summary(self, column: str) -> Summary:
        if column in self.finishing:
            return "median"
        return "percentage" if column in self.finishing.values() else "mean"

    @functools.cached_property
    def _marks(self) -> np.ndarray:
        """A whole number for each run's digest: equal digests then have exactly equal means."""
        digests = self._table["digest"].to_pylist()
        return np.array([zlib.crc32(str(digest).encode()) for digest in digests], np.float64)


def listed(names: Names) -> list[str]:
    """Names given as a list, with commas between, or both."""
    texts = [names] if isinstance(names, str) else names or ()
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def shown(value: Value) -> str:
    """An input's value as a study or the command line spells it."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return value if isinstance(value, str) else str(value).lower()


def _spelled_once(names: Names, known: Iterable[str], place: str) -> list[str]:
    return list(dict.fromkeys(spelled(name, list(known), place) for name in listed(names)))


def _shortfall(results: Results, stored: int) -> list[str]:
    failed = sum(len(chunk) for chunk in results.chunks(["point"], FAILED))
    notes = [f"{failed:,} runs failed and are left out."] * bool(failed)
    if stored + failed < results.planned:
        notes.append(f"The sweep is unfinished: it has {stored:,} of {results.planned:,} runs.")
    return notes
