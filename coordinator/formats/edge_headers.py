"""Tells the header of a list of edges from its first edge, though both may be two words."""

import itertools
import re

from ..errors import InputError
from .csv_layout import reach
from .csv_rows import COMMENT_MARKS, Row, Rows
from .spelling import column_key, looks_numeric

ENDS = ("source", "target")
_USUAL_ENDS = (ENDS, ("from", "to"), ("src", "dst"))
_KNOWN_ENDS = (
    *_USUAL_ENDS,
    *itertools.product(("source", "src", "origin"), ("target", "destination", "dest")),
    *(("sender", "receiver"), ("sender", "recipient"), ("parent", "child"), ("tail", "head")),
    *(("u", "v"), ("i", "j"), ("a", "b"), ("1", "2"), ("start", "end")),
)
_FILLER = re.compile(r"node|vertex|agent|name|id|_")  # FromNodeId, node_1, source_id
_MOST_TITLES = 20


def named_ends(
    cells: list[str], known: tuple[tuple[str, str], ...] = _KNOWN_ENDS
) -> tuple[int, int] | None:
    """The two columns whose names say that they hold an edge's ends."""
    keys = ["" if looks_numeric(cell) else column_key(cell.lstrip(COMMENT_MARKS)) for cell in cells]
    for words in (keys, [_FILLER.sub("", key) for key in keys]):
        for one, other in known:
            if one in words and other in words:
                return words.index(one), words.index(other)
    return None


def find_header(source: str, split: Rows, notes: list[str]) -> tuple[list[str], int]:
    """The header, which may be empty, and the place of the first edge among the filled rows.

    Any row but a plain header that is passed over is named in `notes`.
    """
    rows = split.filled
    for at, (_, cells) in enumerate(rows[:_MOST_TITLES]):
        if ends := named_ends(cells, _USUAL_ENDS):
            are_nodes = _recur({cells[end].strip() for end in ends}, cells, rows)
            if at or are_nodes:
                if are_nodes and any(len(_ends(above)) == 2 for _, above in rows[:at]):
                    break
                notes.append(_skipped(rows[at]))
            return cells[: reach(cells)], at + 1
    header, start = _unusual_header(source, rows)
    if start:
        notes.append(_skipped(rows[start - 1]))
    if not header:  # NumPy and SNAP write it as a comment
        comments = (cells for _, cells in split.comments if reach(cells) == reach(rows[start][1]))
        header = next((cells for cells in comments if named_ends(cells, _USUAL_ENDS)), [])
    return header and header[: reach(header)], start


def _unusual_header(source: str, rows: list[Row]) -> tuple[list[str], int]:
    unclear = []
    for at, (line, cells) in enumerate(rows[:_MOST_TITLES]):
        ends, below = _ends(cells), rows[min(at + 1, len(rows) - 1)][1]
        if len(ends) < 2:
            if looks_numeric(ends[0]) and not unclear:
                return [], at
            continue  # a title
        over_numbers = [
            not looks_numeric(cell) and looks_numeric(other)
            for cell, other in zip(cells, below, strict=False)
        ]
        is_words = not any(map(looks_numeric, cells))
        lacks_index = not cells[0].strip() and below[0].strip() and len(cells) > 2  # as in pandas
        if lacks_index or (is_words and any(over_numbers[2:])):
            return cells, at + 1
        if _is_edge(cells, below, rows):
            if not unclear:
                return [], at
            break
        if all(map(looks_numeric, _ends(below))) and reach(cells) != reach(below):
            continue  # a title
        if (is_words and all(map(looks_numeric, _ends(below)))) or (
            named_ends(cells) and len("".join(ends + _ends(below))) > 4  # letters may be nodes
        ):
            return cells, at + 1
        unclear.append((line, cells))
    line, cells = (unclear or rows)[0]
    raise InputError(
        f"{source}, row {line}: {_shown(cells)} could be a header or an edge. Name the columns "
        "source and target, in this row or in a new one above it."
    )


def _is_edge(cells: list[str], below: list[str], rows: list[Row]) -> bool:
    """Whether it has a weight as the next row has, or its ends are like those of other rows."""
    ends = _ends(cells)
    if reach(cells) == reach(below) and any(map(looks_numeric, _filled(cells)[2:])):
        return True
    shapes = set(map(_shape, ends))
    for _, others in rows:
        if others != cells:
            shapes.difference_update(map(_shape, _ends(others)))
            if not shapes:
                return True
    return _recur({end for end in ends if not looks_numeric(end)}, cells, rows)


def _recur(words: set[str], cells: list[str], rows: list[Row]) -> bool:
    """Whether a row other than `cells` has any of these words."""
    return any(not words.isdisjoint(map(str.strip, row)) and row != cells for _, row in rows)


def _shape(name: str) -> str:
    """The same for n1 and n23, and for all numbers."""
    return "0" if looks_numeric(name) else re.sub(r"\d+", "0", name)


def _filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _ends(cells: list[str]) -> list[str]:
    return _filled(cells)[:2]


def _shown(cells: list[str]) -> str:
    return repr(", ".join(_filled(cells))[:60])


def _skipped(row: Row) -> str:
    return f"Its edges are taken to start below row {row[0]}, {_shown(row[1])}."
