"""The one reader of users' tables: CSV as people and spreadsheets save it, and Parquet."""

import contextlib
import functools
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, suggest
from .csv_layout import name_columns, split_csv
from .files import PathLike
from .spelling import DECIMAL_MARKS, looks_numeric, proven_marks, read_number
from .spelling import column_key as column_key
from .text_files import read_text

MAX_CSV_BYTES = 500_000_000
_PARQUET_MARK = b"PAR1"


class Table:
    """Named columns, which become numbers or text when they are asked for.

    Names are matched by `column_key`. `rows` holds each row's number in the file.
    """

    def __init__(
        self,
        source: str,
        columns: Sequence[tuple[str, np.ndarray]],
        rows: Sequence[int] | None = None,
        separator: str = "",
    ) -> None:
        self.source, self._separator = source, separator
        self.names = [name for name, _ in columns]
        self._columns = {column_key(name): cells for name, cells in columns}
        for key, count in Counter(map(column_key, self.names)).items():
            if count > 1:
                raise InputError(f"{source} has {count} columns named {key!r}. Rename one.")
        lengths = {len(cells) for _, cells in columns}
        if len(lengths) > 1:
            raise InputError(f"The columns of {source} differ in length.")
        if not any(lengths):
            raise InputError(f"{source} has no rows of data.")
        self.rows = range(1, lengths.pop() + 1) if rows is None else rows

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._columns

    def cells(self, name: str) -> np.ndarray:
        """A column as it was stored; an empty cell is "", None or NaN."""
        if name not in self:
            raise InputError(f"{self.source} has no column {name!r}. {suggest(name, self.names)}")
        return self._columns[column_key(name)]

    def fault(self, position: int, problem: str) -> InputError:
        """The error for a problem with the row at `position`, counted from 0."""
        return InputError(f"{self.source}, row {self.rows[position]}: {problem}")

    def is_numeric(self, name: str) -> bool:
        """Whether a column is meant to hold numbers, even if some of its cells do not."""
        cells = self.cells(name)
        if cells.dtype.kind in "iufb":
            return cells.dtype.kind != "b"
        filled = [text for text in map(_as_text, cells[:: len(cells) // 1000 + 1]) if text]
        return 2 * sum(map(looks_numeric, filled)) >= len(filled)

    def text(self, name: str) -> list[str]:
        """A column in which no cell is empty, as text without surrounding spaces."""
        texts = list(map(_as_text, self.cells(name).tolist()))
        if "" in texts:
            raise self._empty_cell(texts.index(""), name)
        if "\0" in "".join(texts):
            position = next(at for at, text in enumerate(texts) if "\0" in text)
            raise self.fault(position, f"{name} holds a NUL character. Remove it.")
        return texts

    def numbers(self, name: str) -> np.ndarray:
        """A column of finite numbers, as float64."""
        cells = self.cells(name)
        values = None
        if cells.dtype.kind in "iufbO" and not self._points_may_group(cells):
            with contextlib.suppress(ValueError, TypeError, OverflowError):
                values = cells.astype(np.float64)
        if values is None:
            values = self._spelled_numbers(name)
        if not (finite := np.isfinite(values)).all():
            position = int(finite.argmin())
            if not _as_text(cells[position]):
                raise self._empty_cell(position, name)
            raise self._not_a_number(position, name)
        return values

    def whole_numbers(self, name: str) -> np.ndarray:
        """A column of whole numbers, as int64."""
        values = self.numbers(name)
        if (broken := (values % 1 != 0) | (np.abs(values) > 2**53)).any():
            position = int(broken.argmax())
            raise self.fault(position, f"{name} must be a whole number, not {values[position]:g}.")
        return values.astype(np.int64)

    def _points_may_group(self, cells: np.ndarray) -> bool:
        """Whether 1.234 could mean 1234 in this column."""
        if not self._separator or "." not in "".join(cells):
            return False
        return "." not in proven_marks(cells)

    @functools.cached_property
    def _file_marks(self) -> set[str]:
        return {mark for cells in self._columns.values() for mark in proven_marks(cells)}

    def _spelled_numbers(self, name: str) -> np.ndarray:
        """Numbers with decimal commas or grouped digits. The column, then the file, says which."""
        texts = self.text(name)
        marks = proven_marks(texts) or self._file_marks
        if not marks and self._separator != ";" and "," not in "".join(texts):
            marks = {"."}
        known: dict[str, float] = {}
        for position, text in enumerate(texts):
            if text in known:
                continue
            readings = {read_number(text, mark) for mark in marks or DECIMAL_MARKS} - {None}
            if len(readings) > 1:
                raise self.fault(
                    position,
                    f"{name} is {text!r}, which could have decimals or thousands. "
                    "Save the numbers without thousands separators, and with decimal points.",
                )
            if not readings:
                raise self._not_a_number(position, name)
            known[text] = readings.pop()  # pyright: ignore[reportArgumentType]
        return np.array([known[text] for text in texts])

    def _empty_cell(self, position: int, name: str) -> InputError:
        return self.fault(position, f"{name} is empty. Fill the cell, or delete the row.")

    def _not_a_number(self, position: int, name: str) -> InputError:
        text = _as_text(self.cells(name)[position])[:40]
        return self.fault(
            position, f"{name} is {text!r}, not a plain number. Correct it, or delete the row."
        )


def read_table(
    data: Any, expect: Collection[str] = (), unnamed: Sequence[str] = (), named: Sequence[str] = ()
) -> Table:
    """Read a CSV or Parquet file, or take a mapping of columns, a DataFrame or an Arrow table.

    expect: names that the header probably holds, which tell it from the titles above it.
    unnamed: the columns of a file that has no header, in order. "-" and further columns are
        ignored. Without these names, or `named`, such a file is refused.
    named: the same for any table; they take the place of its header, if it has one.
    """
    if isinstance(data, str | os.PathLike) and not is_parquet(data):
        text = read_text(data, "table", MAX_CSV_BYTES)
        return Table(str(data), *split_csv(str(data), text, expect, unnamed, named))
    if isinstance(data, Table):
        return data
    source = "the table"
    if isinstance(data, str | os.PathLike):
        source, data = str(data), _read_parquet(Path(data))
    if hasattr(data, "column_names"):
        names, columns = data.column_names, [_as_column(cells.to_numpy()) for cells in data.columns]
    elif isinstance(data, Mapping) or hasattr(data, "columns"):
        names, columns = list(map(str, data)), [_as_column(data[name]) for name in data]
    else:
        raise InputError(f"A table is a file or a mapping of columns, not {type(data).__name__}.")
    if named:
        return Table(source, name_columns(source, columns, named))
    return Table(source, list(zip(names, columns, strict=True)))


def _as_column(values: Any) -> np.ndarray:
    column = np.atleast_1d(values)
    if column.ndim > 1:
        raise InputError("Each column of a table must be one list of values.")
    # As objects, nanoseconds would become plain integers and lose their unit.
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    if column.dtype.kind == "M" and not np.can_cast(column.dtype, "datetime64[us]"):
        column = column.astype("datetime64[us]")
    return column if column.dtype.kind in "iufb" else column.astype(object)


def is_parquet(path: PathLike) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False  # a pipe can be read only once, and `read_text` names other faults
    with open(path, "rb") as stream:
        return stream.read(len(_PARQUET_MARK)) == _PARQUET_MARK


def _read_parquet(file: Path) -> Any:
    from .parquet_files import open_parquet

    with open_parquet(file, f"{file} is a damaged Parquet file. Write it again.") as opened:
        table = opened.read()
        table.validate(full=True)
        index = [name for name in table.column_names if name.startswith("__index_level_")]
        return table.drop_columns(index)


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())  # é may be one character or two
    if isinstance(cell, float):
        return "" if cell != cell else str(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)
