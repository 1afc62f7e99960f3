"""Tables as plain text and Markdown, in which users' text stays text."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")


class TextTable(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: list[list[Any]]
    settings: int = 0  # leading columns that say which setting a row belongs to
    label: str = ""  # by which a LaTeX document refers to it

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        columns = zip(self.headers, *self.rows, strict=True)
        return [any(isinstance(cell, int | float) for cell in cells) for cells in columns]


def as_text(cell: Any) -> str:
    """A cell on one line; a figure that does not exist is left blank."""
    if isinstance(cell, float):
        if math.isnan(cell):
            return ""
        return f"{cell:,.2f}" if abs(cell) >= 1 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else " ".join(str(cell).split())


def plain(tables: Iterable[TextTable], notes: Sequence[str]) -> str:
    """Each setting is a heading instead of columns, so that a row fits a terminal."""
    lines = []
    for table in tables:
        cells = [list(map(as_text, row)) for row in (table.headers, *table.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        numeric = table.numeric
        aligned = [_aligned(row, widths, numeric, table.settings) for row in cells]
        lines += [as_text(table.title), aligned[0], "-" * len(aligned[0])]
        settings = [row[: table.settings] for row in cells]
        for at, (before, setting) in enumerate(itertools.pairwise(settings), start=1):
            if setting != before:
                lines.append(", ".join(map("{} = {}".format, cells[0], setting)))
            lines.append(aligned[at])
        lines.append("")
    return "\n".join([*lines, *notes])


def _aligned(row: list[str], widths: list[int], numeric: list[bool], settings: int) -> str:
    padded = [
        cell.rjust(width) if is_number else cell.ljust(width)
        for cell, width, is_number in zip(row, widths, numeric, strict=True)
    ]
    return "  ".join(padded[settings:]).rstrip()


def markdown(tables: Iterable[TextTable], notes: Sequence[str]) -> str:
    def escaped(cell: Any) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", as_text(cell))

    lines = []
    for table in tables:
        rule = ["--:" if numeric else "---" for numeric in table.numeric]
        rows = [map(escaped, table.headers), rule, *(map(escaped, row) for row in table.rows)]
        lines += [f"**{escaped(table.title)}**", "", *(f"| {' | '.join(r)} |" for r in rows), ""]
    return "\n".join([*lines, *map(escaped, notes)])
