"""Tables as plain text, Markdown and LaTeX, in which users' text stays text."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)


class TextTable(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: list[list[Any]]
    settings: int = 0  # leading columns that say which setting a row belongs to

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds numbers."""
        return [isinstance(cell, int | float) for cell in (self.rows or [self.headers])[0]]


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
        aligned = [_aligned(row, widths, table) for row in cells]
        lines += [table.title, aligned[0], "-" * len(aligned[0])]
        settings = [row[: table.settings] for row in cells]
        for at, (before, setting) in enumerate(itertools.pairwise(settings), start=1):
            if setting != before:
                lines.append(", ".join(map("{} = {}".format, table.headers, setting)))
            lines.append(aligned[at])
        lines.append("")
    return "\n".join([*lines, *notes])


def _aligned(row: list[str], widths: list[int], table: TextTable) -> str:
    padded = [
        cell.rjust(width) if numeric else cell.ljust(width)
        for cell, width, numeric in zip(row, widths, table.numeric, strict=True)
    ]
    return "  ".join(padded[table.settings :]).rstrip()


def markdown(tables: Iterable[TextTable], notes: Sequence[str]) -> str:
    def escaped(cell: Any) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", as_text(cell))

    lines = []
    for table in tables:
        rule = ["--:" if numeric else "---" for numeric in table.numeric]
        rows = [map(escaped, table.headers), rule, *(map(escaped, row) for row in table.rows)]
        lines += [f"**{escaped(table.title)}**", "", *(f"| {' | '.join(r)} |" for r in rows), ""]
    return "\n".join([*lines, *map(escaped, notes)])


def latex(tables: Iterable[TextTable], notes: Sequence[str]) -> str:
    """Each table's caption carries the notes, since a table may float far from the others."""

    def line(cells: Sequence[Any]) -> str:
        return " & ".join(map(_latex_cell, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
        caption = _latex_cell(" ".join([table.title + ".", *notes]))
        lines += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(table.headers)]
        lines += [r"\midrule", *map(line, table.rows), r"\bottomrule"]
        lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)


def _latex_cell(cell: Any) -> str:
    text = as_text(cell)
    if not (text and isinstance(cell, int | float)):
        return text.translate(_LATEX)
    digits, _, exponent = text.replace(",", "{,}").partition("e")
    return rf"${digits}\times10^{{{int(exponent)}}}$" if exponent else f"${digits}$"
