"""Finds the separator, the header and the rows of CSV text, as people and spreadsheets save it.

Only empty rows, and titles above the header, are passed over. Every other oddity is an
InputError that names its row in the file.
"""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .errors import InputError
from .spelling import column_key, looks_numeric

_SEPARATORS = "\t;|, "  # on a tie the first wins, since commas and spaces also occur in numbers
_ROWS_TO_INSPECT = 200
_TOTALS = ("total", "totals", "sum", "grand total")

Row = tuple[int, list[str]]  # its line in the file, and its cells


class Layout(NamedTuple):
    columns: list[tuple[str, np.ndarray]]  # each name, and its cells as text
    lines: list[int]  # where each row is in the file
    separator: str


def split_csv(source: str, text: str, expect: Collection[str], unnamed: Sequence[str]) -> Layout:
    """`source` names the file in messages. `expect` and `unnamed` are those of `read_table`."""
    stream = io.StringIO(text)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(stream, candidate))
    if not _regularity(stream, separator):
        separator = ";"  # one column, whose commas and spaces belong to its cells
    try:
        rows = list(_filled_rows(stream, separator))
    except csv.Error as error:
        raise InputError(f"{source}, {error}") from None
    if not rows:
        raise InputError(f"{source} is empty.")
    header, rows = _split_header(source, rows, expect, unnamed)
    width = len(header)
    for line, cells in rows:
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{source}, row {line}: it has {_reach(cells)} cells, but the header names "
                    f"{width} columns. Quote cells that hold {separator!r}, or name the column."
                )
            cells[:] = (cells + [""] * width)[:width]
    if rows and rows[-1][1][0].strip(": ").lower() in _TOTALS:
        raise InputError(f"{source}, row {rows[-1][0]}: this is a total, not data. Delete it.")
    grid = np.array([cells for _, cells in rows], object).reshape(len(rows), width)
    # A column without a name is a margin, or the row numbers that pandas and R write.
    columns = [(name, grid[:, at]) for at, name in enumerate(header) if name]
    return Layout(columns, [line for line, _ in rows], separator)


def _filled_rows(stream: io.StringIO, separator: str, strict: bool = True) -> Iterator[Row]:
    stream.seek(0)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise csv.Error(f"row {line}: a quoted cell does not end where it should.") from None


def _regularity(stream: io.StringIO, separator: str) -> int:
    """How many of the first rows this separator cuts into one number of cells."""
    first = itertools.islice(_filled_rows(stream, separator, strict=False), _ROWS_TO_INSPECT)
    rows = [cells for _, cells in first]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    count = max(widths.values(), default=0)
    if separator == " ":  # titles and padding have spaces too
        clean = rows and not any(mark in "".join(rows[-1]) for mark in _SEPARATORS[:-1])
        return count if clean and len(rows[-1]) > 1 else 0
    return count if rows and (len(rows[-1]) > 1 or 2 * count > len(rows)) else 0


def _split_header(
    source: str, rows: list[Row], expect: Collection[str], unnamed: Sequence[str]
) -> tuple[list[str], list[Row]]:
    """The columns' names, and the rows below them."""
    first = [cells for _, cells in rows[:_ROWS_TO_INSPECT]]
    wanted = set(map(column_key, expect))
    matches = [
        len(wanted.intersection(column_key(c.removeprefix("# ")) for c in cells)) for cells in first
    ]
    if any(matches):
        at = matches.index(max(matches))
    else:
        filled = [sum(bool(cell.strip()) for cell in cells) for cells in first]
        usual = Counter(reversed(filled)).most_common(1)[0][0]
        # A header may lack one name: that of the row numbers.
        full = (
            at
            for at, cells in enumerate(first)
            if filled[at] + (usual > 2 and not cells[0].strip()) >= usual
            and (not cells[0].startswith("#") or (filled[at] == usual and not unnamed))
        )
        first_full = next(full, 0)
        # A row of numbers is data, even if it is shorter than the rest.
        at = next((above for above in range(first_full) if _is_data(first[above])), first_full)
        if any(map(looks_numeric, first[at])):
            if unnamed:
                return list(unnamed[: _reach(first[first_full])]), rows[at:]
            raise InputError(
                f"{source}, row {rows[at][0]}: numbers come before any header. "
                "Add a row above them that names every column."
            )
    header = [" ".join(name.split()) for name in first[at][: _reach(first[at])]]
    header[0] = header[0].removeprefix("# ")  # as NumPy writes it
    return header, rows[at + 1 :]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return len(filled) > 1 and all(map(looks_numeric, filled))


def _reach(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max(at + 1 for at, cell in enumerate(cells) if cell.strip())
