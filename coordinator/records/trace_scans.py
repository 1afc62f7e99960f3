"""Goes through a trace's rows a few at a time, and picks them by their columns and fields."""

import json
import operator
import re
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError, suggest

Row = dict[str, Any]
Sieve = Callable[[pa.Table], pa.Table]  # keeps the rows that are wanted
_BATCH_ROWS = 16_384
_CONDITION = re.compile(r"\s*([^\s<>=!]+)\s*(<=|>=|!=|==|=|<|>)\s*(.*?)\s*")
_COMPARISONS = {
    **dict.fromkeys(("=", "=="), operator.eq),
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def scan(
    file: pq.ParquetFile,
    groups: Iterable[int],
    sieve: Sieve | None,
    columns: list[str] | None = None,
) -> Iterator[pa.Table]:
    """The rows that match. Arrow's dataset scanner would read far ahead."""
    for group in groups:
        for batch in file.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False):
            table = pa.table(batch)
            if len(matching := table if sieve is None else sieve(table)):
                yield matching


def groups_with(file: pq.ParquetFile, sieve: Sieve | None, by: list[str]) -> Iterator[int]:
    """The row groups that hold a match, found by reading only the columns that it depends on.

    The footer's statistics would be quicker, but no checksum covers them.
    """
    groups = range(file.num_row_groups)
    return (at for at in groups if sieve is None or any(scan(file, [at], sieve, by)))


def rows_in(file: pq.ParquetFile, groups: Iterable[int], sieve: Sieve | None) -> Iterator[Row]:
    for table in scan(file, groups, sieve):
        for few in table.to_batches(256):  # as dicts they are large, and few are asked for
            yield from few.to_pylist()


def keeping(expression: pc.Expression) -> Sieve:
    return lambda table: table.filter(expression)


def equal(values: Row) -> pc.Expression:
    return reduce(operator.and_, [pc.field(name) == value for name, value in values.items()])


class Condition(NamedTuple):
    name: str
    compare: Callable[[Any, Any], bool]
    text: str
    value: Any  # the text as a number, true, false or null, if it is one

    def holds(self, found: Any) -> bool:
        """For a list, `=` asks whether it has the value."""
        wanted = self.text if isinstance(found, str) else self.value
        if isinstance(found, list | dict) and self.compare in (operator.eq, operator.ne):
            return (wanted in found or self.text in found) == (self.compare is operator.eq)
        try:
            return self.compare(found, wanted)
        except TypeError:
            return False


class FieldSieve:
    """Keeps the rows whose fields meet conditions such as `round=3,time<50`."""

    def __init__(self, text: str, columns: list[str], first: Sieve | None) -> None:
        """`first` is a quicker sieve, which the rows must pass as well."""
        self._first = first
        self._conditions = [_condition(part) for part in text.split(",")]
        self._known, self._all_known = set(columns), "fields" not in columns
        named = {"fields", *(condition.name for condition in self._conditions)}
        self.columns = [name for name in columns if name in named]
        if self._all_known:
            self.check_names()

    def __call__(self, table: pa.Table) -> pa.Table:
        table, kept, parsed = self._first(table) if self._first else table, [], {}
        for row in table.select(self.columns).to_pylist():
            if text := row.pop("fields", None):
                if text not in parsed:
                    parsed[text] = self._named_in(json.loads(text))
                row |= parsed[text]
            kept.append(all(c.name in row and c.holds(row[c.name]) for c in self._conditions))
        return table.filter(pa.array(kept, pa.bool_()))

    def check_names(self) -> None:
        """Refuse a field that none of the rows so far has had."""
        for name in (c.name for c in self._conditions if c.name not in self._known):
            hint = suggest(name, sorted(self._known))
            raise InputError(f"`where` names {name}, but these rows have no such field. {hint}")

    def _named_in(self, fields: Row) -> Row:
        self._known |= fields.keys()
        return {c.name: fields[c.name] for c in self._conditions if c.name in fields}


def _condition(text: str) -> Condition:
    if not (match := _CONDITION.fullmatch(text)):
        raise InputError(f"`where` takes conditions such as round=3,time<50, not {text[:60]!r}.")
    name, sign, written = match.groups()
    spelling = {"True": "true", "False": "false", "None": "null"}.get(written, written)
    try:
        value = json.loads(spelling)
    except (ValueError, RecursionError):
        value = written
    return Condition(name, _COMPARISONS[sign], written, value)
