"""Cuts text into rows of cells: finds the separator, and sets comments aside."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import InputError

ROWS_TO_INSPECT = 200
COMMENT_MARKS = "#%"
BLANKS = " "  # as a separator: any run of spaces and tabs
_SEPARATORS = "\t;|," + BLANKS  # on a tie the first wins; commas and spaces also occur in numbers

Row = tuple[int, list[str]]  # its line in the file, and its cells


class Rows(NamedTuple):
    filled: list[Row]
    comments: list[Row]  # those above the first filled row, without their marks
    separator: str


def split_rows(source: str, text: str) -> Rows:
    """Pass over empty rows and comments. `source` names the file in messages."""
    stream = io.StringIO(text)
    separator = max(_SEPARATORS, key=lambda candidate: _regularity(stream, candidate))
    if not _regularity(stream, separator):
        separator = ";"  # one column, whose commas and spaces belong to its cells
    try:
        filled = list(_filled_rows(stream, separator))
    except csv.Error as error:
        raise InputError(f"{source}, {error}") from None
    if not filled:
        raise InputError(f"{source} is empty.")
    stream.seek(0)
    above = "".join(
        line.lstrip().lstrip(COMMENT_MARKS) or "\n"
        for line in itertools.islice(stream, filled[0][0] - 1)
    )
    comments = list(_filled_rows(io.StringIO(above), separator, strict=False))
    return Rows(filled, comments, separator)


def _is_comment(line: str, separator: str) -> bool:
    """In a spreadsheet's row, #N/A and #7 are cells. Some loggers begin with a line of JSON."""
    line = line.strip()
    if line.startswith('{"'):
        return line.endswith("}")
    if not line or line[0] not in COMMENT_MARKS:
        return False
    return separator == BLANKS or line[1:2] in " #%" or (separator not in line and line != "#N/A")


def _filled_rows(stream: io.StringIO, separator: str, strict: bool = True) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        for number, line in enumerate(stream, 1):
            if number == start and _is_comment(line, separator):  # not within a quoted cell
                yield ""
            elif separator == BLANKS:
                yield line.replace("\t", " ").partition(" # ")[0].strip()
            else:
                yield line

    stream.seek(0)
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
    start = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error:
        if strict:
            raise csv.Error(f"row {start}: a quoted cell does not end where it should.") from None


def _first_rows(stream: io.StringIO, separator: str) -> list[list[str]]:
    rows = _filled_rows(stream, separator, strict=False)
    return [cells for _, cells in itertools.islice(rows, ROWS_TO_INSPECT)]


def _regularity(stream: io.StringIO, separator: str) -> int:
    """How many of the first rows this separator cuts into one number of cells."""
    rows = _first_rows(stream, separator)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    count = max(widths.values(), default=0)
    if not count:
        return 0
    if separator != BLANKS:
        return count if len(rows[-1]) > 1 or 2 * count > len(rows) else 0
    # Titles and padding have blanks too, and between single tabs a cell may be empty.
    tabbed = {len(cells) for cells in _first_rows(stream, "\t")[-len(rows) // 2 - 1 :]}
    by_tabs = len(tabbed) == 1 and tabbed != {1}
    marked = any(mark in "".join(rows[-1]) for mark in _SEPARATORS[:-1])
    return 0 if by_tabs or marked or len(rows[-1]) == 1 else count
