"""Tables for LaTeX with booktabs, whose digits follow from their intervals."""

import math
import re
import statistics
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .text_tables import TextTable, as_text

MOST_ROWS = 36  # a float cannot break across pages
_MOST_DECIMALS = 5
_HEADING_WIDTH = 16
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"±": r"$\pm$"}
)


class PlusMinus(NamedTuple):
    """A cell that reads "value ± margin"; or the value alone, if the margin is 0 or NaN."""

    value: float
    margin: float


class PValue(NamedTuple):
    p: float


def latex(tables: Iterable[TextTable], notes: Sequence[str]) -> str:
    """Each table's caption carries the notes, since a table may float far from the others."""
    lines = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        columns = list(zip(*table.rows, strict=True))
        rows = list(zip(*map(_column, columns), strict=True))
        alignment = "".join("l" if {*map(type, cells)} == {str} else "r" for cells in columns)
        caption = _escaped(" ".join([table.title + ".", *notes]))
        label = "\\label{tab:" + re.sub(r"[^A-Za-z0-9]+", "-", table.label) + "}"
        for first in range(0, len(rows), MOST_ROWS):
            lines += [r"\begin{table}", r"\centering\small\setlength{\tabcolsep}{5pt}"]
            lines += [r"\caption{Continued.}"] if first else [rf"\caption{{{caption}}}", label]
            lines += [r"\smallskip", rf"\begin{{tabular}}{{{alignment}}}"]
            lines += [r"\toprule", *_header(table.headers)]
            lines += [r"\midrule", *map(_line, rows[first : first + MOST_ROWS]), r"\bottomrule"]
            lines += [r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines)


def _escaped(text: str) -> str:
    return as_text(text).translate(_ESCAPES)


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _header(headers: Sequence[str]) -> list[str]:
    """Long headings are wrapped, since they would make a table wider than the page."""
    wrapped = [textwrap.wrap(header, _HEADING_WIDTH, break_long_words=False) for header in headers]
    depth = max(map(len, wrapped))
    padded = [[""] * (depth - len(parts)) + parts for parts in wrapped]
    return [_line(map(_escaped, row)) for row in zip(*padded, strict=True)]


def _column(cells: Sequence[Any]) -> list[str]:
    """Numbers have the decimals that give the column's typical margin two digits."""
    measured = [cell for cell in cells if isinstance(cell, PlusMinus)]
    margins = [cell.margin for cell in measured if cell.margin > 0]
    sizes = [abs(cell.value) for cell in measured if abs(cell.value) > 0]
    if margins:
        decimals = _decimals(statistics.median(margins), 2)
    elif all(size.is_integer() for size in sizes):
        decimals = 0
    else:
        decimals = _decimals(statistics.median(sizes), 3)
    return [_cell(cell, decimals) for cell in cells]


def _decimals(number: float, digits: int) -> int:
    """So many show that many significant digits of the number."""
    return max(0, digits - 1 - math.floor(math.log10(number)))


def _cell(cell: Any, decimals: int) -> str:
    match cell:
        case PValue(p):
            return "" if math.isnan(p) else "$<0.001$" if p < 0.001 else f"${p:.3f}$"
        case PlusMinus(value, _) if math.isnan(value):
            return ""
        case PlusMinus(value, margin):
            return f"${_plus_minus(value, margin, decimals)}$"
        case float():
            return "" if math.isnan(cell) else f"${_digits(cell, 2)}$"
        case int():
            return f"${_digits(cell, 0)}$"
    return _escaped(cell)


def _plus_minus(value: float, margin: float, decimals: int) -> str:
    figures = [value, margin] if margin > 0 else [value]
    if smallest := abs(figures[-1]):  # it must not be rounded to nothing
        decimals = max(decimals, _decimals(smallest, 1))
    largest = max(map(abs, figures))
    if decimals <= _MOST_DECIMALS or not 0 < largest < 0.01:
        return r" \pm ".join(_digits(figure, decimals) for figure in figures)
    power = math.floor(math.log10(largest))
    scaled = r" \pm ".join(_digits(f / 10**power, max(0, decimals + power)) for f in figures)
    return rf"({scaled}) \times 10^{{{power}}}"


def _digits(number: float, decimals: int) -> str:
    return f"{number:z,.{decimals}f}".replace(",", "{,}")
