"""Reads lists of edges, between nodes of any names."""

import contextlib
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .csv_layout import reach, refuse_total
from .csv_rows import BLANKS, Row, split_rows
from .edge_headers import ENDS, find_header, named_ends
from .spelling import column_key, looks_numeric
from .tables import Table

_ROW_NUMBERS = ("id", "index", "row", "no", "#", "edge", "edge_id", "link_id")
# How networkx writes an edge's attributes, and the nodes of a grid.
_ATTRIBUTES = re.compile(r"[ \t,;]\{[}'].*")
_TUPLES = re.compile(r"^(\([^()\n]*\))[ ,;](\([^()\n]*\))", re.MULTILINE)
_NO_VALUE = ("na", "n/a", "#n/a", "nan", "inf", "null", "none", "-", "?")
_RUN_TOGETHER = re.compile(r"\d[;|\t]\d|\d[ ,]+(?!\d{3}\b|0+\b)\d")  # but 1,000 is a number
_GROUPED = re.compile(r"\d{1,18}|\d{1,3}([.,'\s]\d{3}){1,5}")
_MOST_TYPED = 1000  # names; in a larger network, two may be alike by chance
_ZERO = (["0"], ["0.0"], ["0.000000000000000000e+00"])
_HOW = "Give each edge a row, below a header that names the columns source and target."


class Listed(NamedTuple):
    """A network as its file gives it."""

    ids: list[str]
    names: list[str]  # what to call each
    pairs: np.ndarray  # (edges, 2): places in `ids`
    notes: list[str]


def edges_of_table(table: Table) -> Listed:
    """From a table that is known to have a header."""
    ends, notes = _ends(table.source, table.names)
    return _listed(table, [table.names[end] for end in ends], notes)


def edges_of_text(source: str, text: str) -> Listed:
    notes = ["The attributes of its edges are not used."] * ("{'" in text)
    split = split_rows(source, _TUPLES.sub(r"\1\t\2", _ATTRIBUTES.sub("", text)))
    header, start = find_header(source, split, notes)
    rows = [row for row in split.filled[start:] if row[1] != header]  # files may have been joined
    if not rows:
        raise InputError(f"{source} has no edges. {_HOW}")
    refuse_total(source, rows)
    _check_shape(source, header, rows)
    width = len(header) or max(len(cells) for _, cells in rows)
    grid = np.array(
        [cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in rows],
        object,
    )
    if header:
        ends, assumed = _ends(source, header)
    else:  # margins and runs of tabs leave empty columns
        used = [at for at in range(width) if any(grid[:, at])]
        # With blanks between the cells, a third word may as well be part of a name.
        third_word = split.separator == BLANKS and width > 2 and grid[0, 2][:1].isalpha()
        if len(used) < 2 or (third_word and not all(map(looks_numeric, grid[0, :2]))):
            raise _not_an_edge(source, rows[0])
        ends, assumed = used[:2], ["Only its first two columns are used."] * (len(used) > 2)
    columns = [(name, grid[:, end]) for name, end in zip(ENDS, ends, strict=True)]
    table = Table(source, columns, [line for line, _ in rows], split.separator)
    listed = _listed(table, table.names, notes + assumed)
    if not header and _opens_with_counts(listed):
        raise table.fault(0, "this may count the nodes and edges. Delete it, or add a header.")
    return listed


def _opens_with_counts(listed: Listed) -> bool:
    """Whether the first row counts the nodes and edges below it, and would add an odd node."""
    (one, other), below = listed.pairs[0], np.unique(listed.pairs[1:])
    counts = [listed.ids[one], listed.ids[other]] == [str(len(below)), str(len(listed.pairs) - 1)]
    numbered = {*listed.ids} == {*map(str, range(len(listed.ids)))}
    return counts and len(below) > 2 and other not in below and not numbered


def _ends(source: str, header: list[str]) -> tuple[tuple[int, int], list[str]]:
    """Which two columns hold the edges, and a note on the others."""
    named = [at for at, name in enumerate(header) if name.strip()]
    ends = named_ends(header)
    if not ends and (len(named) < 2 or (len(named) > 2 and column_key(header[0]) in _ROW_NUMBERS)):
        raise InputError(f"{source} has no columns source and target. {_HOW}")
    ends = ends or (named[0], named[1])
    if others := [header[at] for at in named if at not in ends]:
        used = " and ".join(repr(header[end][:30]) for end in ends)
        return ends, [f"The columns {used} are its edges. Not used: {', '.join(others):.200}."]
    return ends, []


def _check_shape(source: str, header: list[str], rows: list[Row]) -> None:
    """A matrix, lists of neighbours, or names cut at their spaces must not pass for edges."""
    first = rows[0][1]
    if len(first) > 2 and (
        [name.strip() for name in header[1:]] == [cells[0].strip() for _, cells in rows]
        or (
            len(first) == len(rows)
            and all(row[1][at : at + 1] in _ZERO for at, row in enumerate(rows))
        )
    ):
        raise InputError(f"{source} is a matrix, not a list of edges. {_HOW}")
    widths = [len(cells) if cells[-1].strip() else reach(cells) for _, cells in rows]
    usual = len(header) or Counter(widths).most_common(1)[0][0]
    for row, width in zip(rows, widths, strict=True):
        if width == usual > 1 or (header and width < usual):
            continue
        has_weight = width == 3 and looks_numeric(row[1][2])
        if header or not ((usual == 2 and has_weight) or (width, usual) == (2, 3)):
            raise _not_an_edge(source, row)


def _not_an_edge(source: str, row: Row) -> InputError:
    return InputError(
        f"{source}, row {row[0]}: {' '.join(row[1])[:60]!r} is not clearly one edge. {_HOW} "
        "Quote names that hold a separator."
    )


def _listed(table: Table, ends: list[str], notes: list[str]) -> Listed:
    """One id for each node, however its number is spelled."""
    texts = [text for end in ends for text in table.text(end)]
    spellings = dict.fromkeys(texts)
    words = [text for text in spellings if not looks_numeric(text) or _RUN_TOGETHER.search(text)]
    if 2 * len(words) <= len(spellings):
        _check_words(table, texts, words)
        notes += [f"Among numbers, {word[:30]!r} is taken as a node's name." for word in words[:3]]
    notes += _check_twins(table, texts, words)
    ids = texts if words else _numbers(table, ends, texts)
    places: dict[Any, int] = {}
    pairs = np.array([places.setdefault(node, len(places)) for node in ids]).reshape(2, -1).T
    names = list(map(str, places))
    return Listed(names, names, pairs, notes)


def _numbers(table: Table, ends: list[str], texts: list[str]) -> list[Any]:
    spellings = set(texts)
    if all(text.isdecimal() for text in spellings):
        return list(map(int, texts))  # exact at any length
    with contextlib.suppress(InputError):
        return np.concatenate([table.whole_numbers(end) for end in ends]).tolist()
    if all(map(_GROUPED.fullmatch, spellings)) and any(map(str.isdecimal, spellings)):
        return [int(re.sub(r"\D", "", text)) for text in texts]  # as an id, 1,500 is not 1.5
    return texts  # such as 10.0.0.1 and 2.5, which are names


def _check_twins(table: Table, texts: list[str], words: list[str]) -> list[str]:
    """Names that differ only in case, spacing or a last full stop may be one node, mistyped."""
    firsts: dict[str, str] = {}
    for word in words:
        twin = firsts.setdefault(column_key(word).removesuffix("."), word)
        if twin != word and len(word) > 2:
            both = f"{twin[:40]!r} and {word[:40]!r}"
            if len(words) > _MOST_TYPED:
                return [f"Names as alike as {both} are taken as different nodes."]
            raise table.fault(
                texts.index(word) % len(table),
                f"{both} may be one node. Spell them alike, or make them more different.",
            )
    return []


def _check_words(table: Table, texts: list[str], words: list[str]) -> None:
    """Among numbers, some words are no names: gaps, comments, and numbers run together."""
    for word in words:
        if word.casefold() in _NO_VALUE or "#" in word or _RUN_TOGETHER.search(word):
            position = texts.index(word) % len(table)
            raise table.fault(position, f"{word[:40]!r} is no node. Correct it, or delete the row.")
