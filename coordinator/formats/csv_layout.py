"""Finds the header and the columns of CSV text, as people and spreadsheets save it.

Only empty rows, comments, and titles above the header are passed over. Every other oddity is an
InputError that names its row in the file.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .csv_rows import BLANKS, COMMENT_MARKS, ROWS_TO_INSPECT, Row, Rows, split_rows
from .spelling import column_key, looks_numeric

IGNORED = "-"  # among the names that a caller gives, a column that is not wanted
_TOTALS = ("total", "totals", "sum", "grand_total")


class Cells(NamedTuple):
    columns: list[tuple[str, np.ndarray]]  # each name, and its cells as text
    lines: list[int]  # where each row is in the file
    separator: str


def split_csv(
    source: str, text: str, expect: Collection[str], unnamed: Sequence[str], named: Sequence[str]
) -> Cells:
    """`source` names the file in messages. The other arguments are those of `read_table`."""
    split = split_rows(source, text)
    header, rows = _split_header(split, set(map(column_key, expect)), bool(named or unnamed))
    if header is None and not (named or unnamed):
        raise InputError(
            f"{source}, row {rows[0][0]}: numbers come before any header. "
            "Add a row above them that names every column."
        )
    reaches = Counter(reach(cells) for _, cells in rows[:ROWS_TO_INSPECT])
    width = len(header) if header else max(reaches, key=lambda cells: (reaches[cells], cells))
    # Where a run of tabs is one separator, nothing tells which cell a short row lacks.
    least = width if split.separator == BLANKS and "\t" in text else 0
    for line, cells in rows:
        if len(cells) != width:
            if len(cells) < least or any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{source}, row {line}: it has {reach(cells)} cells, but the table has {width} "
                    f"columns. Quote cells that hold {split.separator!r}, or name every column."
                )
            cells[:] = (cells + [""] * width)[:width]
    refuse_total(source, rows)
    columns = list(np.array([cells for _, cells in rows], object).reshape(len(rows), width).T)
    if header is None and split.separator == "\t":  # runs of tabs that align the columns
        columns = [cells for cells in columns if any(cells)]
    if named or header is None:
        found = name_columns(source, columns, named or unnamed[: len(columns)])
    else:  # a column without a name is a margin, or the row numbers that pandas and R write
        found = [(name, cells) for name, cells in zip(header, columns, strict=True) if name]
    return Cells(found, [line for line, _ in rows], split.separator)


def name_columns(
    source: str, columns: Sequence[np.ndarray], names: Sequence[str]
) -> list[tuple[str, np.ndarray]]:
    """The columns that `names` wants, in order."""
    if len(names) > len(columns):
        raise InputError(
            f"{source} has {len(columns)} columns, but {len(names)} are named: {', '.join(names)}."
        )
    return [(name, cells) for name, cells in zip(names, columns, strict=False) if name != IGNORED]


def refuse_total(source: str, rows: list[Row]) -> None:
    if rows and column_key(rows[-1][1][0].strip(": ")) in _TOTALS:
        raise InputError(f"{source}, row {rows[-1][0]}: this is a total, not data. Delete it.")


def reach(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max(at + 1 for at, cell in enumerate(cells) if cell.strip())


def _split_header(
    split: Rows, wanted: set[str], optional: bool
) -> tuple[list[str] | None, list[Row]]:
    """The columns' names if the file has them, and the rows of data."""
    rows = split.filled
    first = [cells for _, cells in rows[:ROWS_TO_INSPECT]]
    matches = [_matches(cells, wanted) for cells in first]
    at = matches.index(max(matches)) if any(matches) else _first_full_row(first)
    is_data = not any(matches) and any(map(looks_numeric, first[at]))
    # NumPy writes the header as a comment. Prose is rarely as wide as the table.
    comments = [cells for _, cells in reversed(split.comments) if reach(cells) == reach(first[0])]
    if comments:
        comment = max(comments, key=lambda cells: _matches(cells, wanted))
        if _matches(comment, wanted) > max(*matches, optional) or (is_data and not optional):
            return _names(comment, wanted), rows
    return (None, rows[at:]) if is_data else (_names(first[at], wanted), rows[at + 1 :])


def _first_full_row(first: list[list[str]]) -> int:
    """Where the titles end."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in first]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    return next(
        at
        for at, cells in enumerate(first)
        # A header may lack the name of the row numbers. A row of numbers is data, even if short.
        if filled[at] + (usual > 2 and not cells[0].strip()) >= usual
        or (filled[at] > 1 and all(looks_numeric(cell) for cell in cells if cell.strip()))
    )


def _matches(cells: list[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(column_key, _names(cells, wanted))))


def _names(cells: list[str], wanted: set[str]) -> list[str]:
    names = [" ".join(name.split()) for name in cells[: reach(cells)]]
    if column_key(unmarked := names[0].lstrip(COMMENT_MARKS + " ")) in wanted:
        names[0] = unmarked
    return names
