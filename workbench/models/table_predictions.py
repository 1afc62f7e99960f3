"""A model's predictions for a table of configurations, and the file that holds them."""

import csv
import difflib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.files import PathLike, replacing, writable
from ...coordinator.tables import Table, column_key, read_table
from ...learning.model import Band, Model
from .held_inputs import check_held_columns, learned_only

_FORMULA_MARKS = ("=", "+", "-", "@")


def predict_table(
    model: Model, table: Any, set: Mapping[str, Any], extrapolate: bool, out: PathLike | None
) -> dict[str, list[Any]]:
    path = None if out is None else writable(out, "out", (".csv", ".parquet"))
    rows = read_table(table, [*model.inputs])
    if path and path.exists() and isinstance(table, str | Path) and path.samefile(table):
        raise InputError("`out` would overwrite `table`. Name another file.")
    _check_columns(model, rows, set)
    points = model.points(rows, model.point(learned_only(model, set), extrapolate), extrapolate)
    forecast = model.forecast(points)
    columns = {
        name: [_plain(cell) for cell in rows.cells(name).tolist()]
        for name in rows.names
        if not model.has_input(name)
    }
    for declared, numbers in zip(model.card.inputs, points.T.tolist(), strict=True):
        columns[declared.name] = [declared.value(number) for number in numbers]
    for at, name in enumerate(model.outputs):
        for part in Band._fields:
            columns[f"{name}_{part}"] = getattr(forecast, part)[:, at].tolist()
    if path:
        _write_columns(columns, path)
    return columns


def _check_columns(model: Model, table: Table, pinned: Mapping[str, Any]) -> None:
    """A misspelt column must not fall back on a default in silence."""
    for name in pinned:
        if name in table:
            raise InputError(f"{name} is in `set` and is a column of {table.source}. Drop one.")
    held = check_held_columns(model, table)
    absent = {column_key(name): name for name in model.inputs if name not in table}
    if len(absent) == len(model.inputs):
        raise InputError(
            f"{table.source} has no column for any of the model's inputs: "
            f"{', '.join(model.inputs)}."
        )
    for name in table.names:
        if not (model.has_input(name) or name in model.outputs or name in held):
            for key in difflib.get_close_matches(column_key(name), absent, n=1, cutoff=0.75):
                raise InputError(
                    f"{table.source} has a column {name!r}, which is not an input of the model. "
                    f"Rename it to {absent[key]}, or to something unlike it."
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
            csv.writer(stream).writerows([map(_inert, row) for row in rows])


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_MARKS)
    return f"'{cell}" if risky and cell.strip("+-.,0123456789") else cell
