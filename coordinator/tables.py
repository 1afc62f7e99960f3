"""The one reader of users' tables: CSV as people and spreadsheets save it, and Parquet."""

import contextlib
import functools
import io
import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .csv_layout import split_csv
from .errors import InputError, suggest
from .files import PathLike
from .spelling import DECIMAL_MARKS, looks_numeric, proven_marks, read_number
from .spelling import column_key as column_key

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
        for position in (at for at, text in enumerate(texts) if "\0" in text):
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
        for position in np.flatnonzero(~np.isfinite(values))[:1]:
            if not _as_text(cells[position]):
                raise self._empty_cell(position, name)
            raise self._not_a_number(position, name)
        return values

    def whole_numbers(self, name: str) -> np.ndarray:
        """A column of whole numbers, as int64."""
        values = self.numbers(name)
        for position in np.flatnonzero((values % 1 != 0) | (np.abs(values) > 2**53))[:1]:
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


def read_table(data: Any, expect: Collection[str] = (), unnamed: Sequence[str] = ()) -> Table:
    """Read a CSV or Parquet file, or take a mapping of columns, a DataFrame or an Arrow table.

    expect: names that the header probably holds, which tell it from the titles above it.
    unnamed: names for the columns of a file that has no header; without them it is refused.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return _read_file(data, expect, unnamed)
    if hasattr(data, "column_names"):
        return _from_arrow("the table", data)
    if not isinstance(data, Mapping) and not hasattr(data, "columns"):
        raise InputError(f"A table is a file or a mapping of columns, not {type(data).__name__}.")
    return Table("the table", [(str(name), _as_column(data[name])) for name in data])


def _as_column(values: Any) -> np.ndarray:
    column = np.atleast_1d(values)
    if column.ndim > 1:
        raise InputError("Each column of a table must be one list of values.")
    return column if column.dtype.kind in "iufb" else column.astype(object)


def _from_arrow(source: str, table: Any) -> Table:
    columns = zip(table.column_names, table.columns, strict=True)
    return Table(source, [(name, _as_column(cells.to_numpy())) for name, cells in columns])


def _read_file(path: PathLike, expect: Collection[str], unnamed: Sequence[str]) -> Table:
    file, source = Path(path), str(path)
    try:
        with file.open("rb") as stream:
            if stream.peek().startswith(_PARQUET_MARK):
                return _read_parquet(file)
            if file.stat().st_size > MAX_CSV_BYTES:
                raise InputError(f"{source} is over {MAX_CSV_BYTES:,} bytes. Save it as Parquet.")
            with io.TextIOWrapper(stream, "utf-8-sig") as decoded:
                text = decoded.read()
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(
            f"{source} is neither Parquet nor UTF-8 text. Save it as CSV UTF-8."
        ) from None
    return Table(source, *split_csv(source, text, expect, unnamed))


def _read_parquet(file: Path) -> Table:
    from .parquet_files import open_parquet

    with open_parquet(file, f"{file} is a damaged Parquet file. Write it again.") as opened:
        table = opened.read()
        table.validate(full=True)
        index = [name for name in table.column_names if name.startswith("__index_level_")]
        return _from_arrow(str(file), table.drop_columns(index))


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, float):
        return "" if cell != cell else str(float(cell)).removesuffix(".0")
    return "" if cell is None else str(cell)
