"""What a figure or a table calls each column and value of a sweep, and the units it uses."""

import copy
from collections.abc import Mapping
from typing import Any, Self

from ...coordinator.errors import InputError, suggest
from ...coordinator.formats.spelling import column_key
from ...coordinator.formats.toml_files import keyed
from ...coordinator.studies.grouping import Runs, shown
from ...coordinator.studies.results_folder import Column, Value
from ..figures.labels import axis_label, with_unit

Texts = Mapping[str, Any] | None
_DECIMAL_BYTES = {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9}
_CONVERTIBLE: tuple[dict[str, float], ...] = (
    _DECIMAL_BYTES
    | {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
    | {"bit": 1 / 8, "kbit": 1e3 / 8, "Mbit": 1e6 / 8},
    {"µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600},
    {"µJ": 1e-6, "mJ": 1e-3, "J": 1, "kJ": 1e3},
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3},
)
# Traffic columns have their unit in their name. Each such word: the unit, and what it measures.
_UNIT_WORDS = {
    "bytes": ("B", "traffic"),
    "joules": ("J", "energy"),
    "s": ("s", ""),
    "ms": ("ms", ""),
}
_COUNTED = {"thousands": 1e3, "millions": 1e6}


class Terms:
    """`label` renames columns, and values that are not numbers. `unit` converts columns."""

    def __init__(self, runs: Runs, label: Texts = None, unit: Texts = None) -> None:
        names = [name for name in runs.columns if name in (*runs.varied, *runs.results.outputs)]
        self._columns, self._for_print = runs.columns, True
        words = [shown(v) for name in runs.varied for v in _listed(runs, name) if _is_word(v)]
        self._labels = _by_key(label or {}, [*names, *runs.finishing.values(), *words])
        asked = keyed(unit or {}, names, "the varied inputs and the results")
        self._units = {n: _converted(n, runs.columns[n], str(u).strip()) for n, u in asked.items()}
        self._largest = runs.largest

    def as_stored(self) -> Self:
        """For a terminal: each column keeps its name and unit, unless the user gave another."""
        terms = copy.copy(self)
        terms._for_print = False
        return terms

    def heading(self, name: str) -> str:
        """A column's words and unit. A long one has a line break between them."""
        column, (unit, _) = self._columns[name], self._unit(name)
        if (own := self._labels.get(column_key(name))) is not None:
            return own and with_unit(own, unit)
        if not self._for_print:
            return with_unit(name, unit) if name in self._units else name
        return axis_label(_described(column)[0], unit)

    def size(self, name: str) -> float:
        """How many of a column's stored unit make the one that is shown."""
        return self._unit(name)[1]

    def value(self, name: str, level: Any) -> str:
        """One value of an input."""
        if _is_word(level):
            return self._labels.get(column_key(shown(level)), shown(level))
        return shown(level / self.size(name) if name in self._units else level)

    def _unit(self, name: str) -> tuple[str, float]:
        column = self._columns[name]
        if name in self._units:
            return self._units[name]
        if (stored := _described(column)[1]) != "B":
            return stored, 1
        largest = self._largest(name) if self._for_print else 0
        fitting = [unit for unit, size in _DECIMAL_BYTES.items() if 10 * size <= largest] or ["B"]
        return fitting[-1], _DECIMAL_BYTES[fitting[-1]]


def _listed(runs: Runs, name: str) -> list[Value]:
    return (runs.results.grid | runs.results.ranges)[name]


def _is_word(level: Value) -> bool:
    return isinstance(level, str | bool | None)


def _described(column: Column) -> tuple[str, str]:
    """Its words, and the unit in which it is stored."""
    words = column.label.split("_")
    if column.role != "traffic" or words[0] in ("messages", "cause"):  # the rest is a user's word
        return column.label, column.unit
    if not (named := next((word for word in words if word in _UNIT_WORDS), None)):
        return column.label, column.unit
    words.remove(named)
    unit, quantity = _UNIT_WORDS[named]
    return " ".join([*words, quantity]).strip(), unit


def _by_key(labels: Mapping[str, Any], known: list[str]) -> dict[str, str]:
    keys = set(map(column_key, known))
    if unknown := [name for name in labels if column_key(str(name)) not in keys]:
        raise InputError(
            f"`label` names {unknown[0]!r}, which is no varied input, value of one or result. "
            + suggest(str(unknown[0]), known)
        )
    return {column_key(str(name)): str(words) for name, words in labels.items()}


def _converted(name: str, column: Column, wanted: str) -> tuple[str, float]:
    """The unit as it is shown, and its size. What follows a slash, as in bytes/step, stays."""
    if column.kind not in ("int", "float"):
        raise InputError(f"{name} is not a number, so it takes no `unit`.")
    stored, slash, per = _described(column)[1].partition("/")
    family = next((units for units in _CONVERTIBLE if stored in units), None)
    wanted = wanted.removesuffix(slash + per)
    if family and wanted in family:
        return wanted + slash + per, family[wanted] / family[stored]
    if wanted in _COUNTED:
        return wanted + (f" of {stored}{slash}{per}" if stored else ""), _COUNTED[wanted]
    raise InputError(
        f"{name} cannot be converted to {wanted!r}. Choose its `unit` from: "
        f"{', '.join([*(family or ()), *_COUNTED])}. To change only its words, use `label`."
    )
