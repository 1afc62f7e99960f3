"""A model's predictions for a table of configurations, and the file that holds them."""

import csv
import difflib
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike, replacing, writable
from ...coordinator.formats.spelling import inert
from ...coordinator.formats.tables import Table, column_key, read_table
from ...learning.columns import Input
from ...learning.model import Band, Model
from .held_inputs import held_columns, learned_only

OUTSIDE = "outside_range"  # the column that says where a row leaves what the model knows


def predict_table(
    model: Model, table: Any, set: Mapping[str, Any], extrapolate: bool, out: PathLike | None
) -> dict[str, list[Any]]:
    path = None if out is None else writable(out, "out", (".csv", ".parquet"))
    rows = read_table(table, [*model.inputs])
    if path and path.exists() and isinstance(table, str | Path) and path.samefile(table):
        raise InputError("`out` would overwrite `table`. Name another file.")
    held = held_columns(model, rows)
    _check_columns(model, rows, set, held)
    points = np.tile(model.point(learned_only(model, set), extrapolate), (len(rows), 1))
    columns = {
        name: [_plain(cell) for cell in rows.cells(name).tolist()]
        for name in rows.names
        if not model.has_input(name)
    }
    marks = list(held.values())
    answered = np.array([not any(each[row] for each in marks) for row in range(len(rows))])
    for at, declared in enumerate(model.card.inputs):
        values = _values(rows, declared, points[0, at])
        readings = {value: _reading(declared, value, extrapolate) for value in {*values}}
        shown, points[:, at], outside = zip(*map(readings.__getitem__, values), strict=True)
        columns[declared.name] = list(shown)
        marks.append(list(outside))
    answered &= ~np.isnan(points).any(axis=1)
    bands = np.full((len(Band._fields), len(rows), len(model.outputs)), None)
    if answered.any():
        bands[:, answered] = model.forecast(points[answered])
    for at, name in enumerate(model.outputs):
        for part, band in zip(Band._fields, bands, strict=True):
            columns[f"{name}_{part}"] = band[:, at].tolist()
    columns[OUTSIDE] = ["; ".join(filter(None, row)) for row in zip(*marks, strict=True)]
    if path:
        _write_columns(columns, path)
    return columns


def _values(table: Table, declared: Input, otherwise: float) -> list[Any]:
    if declared.name not in table:
        return [declared.value(float(otherwise))] * len(table)
    if declared.choices:
        return table.text(declared.name)
    return (table.whole_numbers if declared.whole else table.numbers)(declared.name).tolist()


def _reading(declared: Input, value: Any, extrapolate: bool) -> tuple[Any, float, str]:
    """A value as it is shown, its number in a point (NaN for no prediction), and its mark."""
    known = " or ".join(declared.choices) or f"{declared.low:g} to {declared.high:g}"
    mark = f"{declared.name} is {value if declared.choices else format(value, 'g')}, not {known}"
    try:
        number = declared.number(value)
        declared.check(number, extrapolate)
    except InputError:
        return value, math.nan, mark
    return declared.value(number), number, "" if declared.low <= number <= declared.high else mark


def _check_columns(
    model: Model, table: Table, pinned: Mapping[str, Any], held: Collection[str]
) -> None:
    """A misspelt column must not fall back on a default in silence."""
    for name in pinned:
        if name in table:
            raise InputError(f"{name} is in `set` and is a column of {table.source}. Drop one.")
    absent = {column_key(name): name for name in model.inputs if name not in table}
    if len(absent) == len(model.inputs):
        raise InputError(
            f"{table.source} has no column for any of the model's inputs: "
            f"{', '.join(model.inputs)}."
        )
    for name in table.names:
        if model.has_input(name) or name in model.outputs or name in held:
            continue
        if alike := difflib.get_close_matches(column_key(name), absent, n=1, cutoff=0.75):
            raise InputError(
                f"{table.source} has a column {name!r}, which is not an input of the model. "
                f"Rename it to {absent[alike[0]]}, or to something unlike it."
            )


def _plain(cell: Any) -> Any:
    """A cell as JSON can hold it."""
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    return cell if isinstance(cell, str | int | None) else str(cell)


def _write_columns(columns: dict[str, list[Any]], path: Path) -> None:
    with replacing(path) as partial:
        if path.suffix.lower() == ".parquet":
            import pyarrow
            import pyarrow.parquet

            pyarrow.parquet.write_table(pyarrow.table(columns), partial)
            return
        with partial.open("w", newline="", encoding="utf-8") as stream:
            rows = [list(columns), *zip(*columns.values(), strict=True)]
            csv.writer(stream).writerows(
                [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
            )
