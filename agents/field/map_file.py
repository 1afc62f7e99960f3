"""Reads a map: rows of # for walls and . for open ground, or a file in MovingAI's format."""

import math
import os
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...coordinator.contract import Walls
from ...coordinator.errors import InputError
from ...coordinator.formats.text_files import read_text
from ...coordinator.inputs.parameters import Loaded

MOST_CELLS_A_SIDE = 1024
MOST_BYTES = 30_000_000  # NumPy's `savetxt` writes 25 a cell
_LONGEST_LINE = 1_000_000
_WALL = "#xX1@OTW"
_CELL = re.compile(r"[#xX.]|[01](\.0+)?([eE]\+0+)?")
# Spaces are matched from the first of a run only: trying each of them takes quadratic time.
_SEPARATOR = re.compile(r"(?:(?<! ) +)?[,;\t] *| ")
_HOW = "Draw every row with # for a wall and . for open ground."
_MOVINGAI_HEADER = re.compile(
    r"^[ \t]*type\W+octile\W+(height|width)\W+(\d{1,9})\W+(?!\1)(height|width)\W+(\d{1,9})\W+map\b",
    re.MULTILINE | re.IGNORECASE,
)
_MOVINGAI_STRANGER = re.compile(r"[^.GS@OTW#]")


class Map(Loaded):
    """Its content says which cells are walls, as (rows, columns) with the bottom row first."""

    square_cells: bool  # whether its format says so; a drawn map takes the field's shape


def load_map(path: Any) -> Map:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`map` must name a text file, not {path!r:.60}.")
    name, text = str(path), read_text(path, "map", MOST_BYTES)
    header = _MOVINGAI_HEADER.search(text, 0, 2000)
    rows = _movingai_rows(name, text, header) if header else _drawn_rows(name, text)
    walls = np.isin(np.array([list(row.encode()) for row in rows], np.uint8), list(_WALL.encode()))
    if walls.all():
        raise InputError(f"The `map` {path} has no open ground. {_HOW}")
    shapes_field = bool(header) and len(rows) != len(rows[0])
    source = f"{walls.shape}".encode() + walls.tobytes() + b"square cells" * shapes_field
    loaded: Any = Map.of(name, walls[::-1].copy(), source)
    loaded.square_cells = bool(header)
    return loaded


def map_notes(file: Map, width: float, height: float) -> list[str]:
    """What laying a map on a field of this size assumed."""
    walls, notes = file.content, []
    if file.square_cells:
        across, along = width / walls.shape[1], height / walls.shape[0]
        cell = f"{across:.3g}" if math.isclose(across, along) else f"{across:.3g} by {along:.3g}"
        notes.append(f"The field is {width:g} by {height:g}, so a cell of the map is {cell}.")
    if closed := np.count_nonzero(~walls & ~walkable_ground(walls)):
        cells = "1 cell of the map is" if closed == 1 else f"{closed:,} cells of the map are"
        notes.append(f"{cells} walled off from the largest open ground, and nobody goes there.")
    return notes


def walkable_ground(walls: np.ndarray) -> np.ndarray:
    """The largest connected piece of open ground. The other pieces are closed pockets."""
    from scipy import ndimage

    labelled: Any = ndimage.label(~walls)
    pieces = labelled[0]
    return pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()


def _movingai_rows(path: str, text: str, header: re.Match[str]) -> list[str]:
    sizes = {header[1].lower(): int(header[2]), header[3].lower(): int(header[4])}
    height, width = sizes["height"], sizes["width"]
    _check_size(path, height, width)
    rows = []
    for number, line in _lines(path, text, header.end()):
        row = line.strip(' \t",;')
        if stranger := _MOVINGAI_STRANGER.search(row):
            raise InputError(
                f"{path}, line {number}: {stranger[0]!r} is not a cell. In MovingAI's format, "
                ". G and S are open ground, and @ O T and W are walls."
            )
        if len(row) != width:
            raise InputError(
                f"{path}, line {number}: it has {len(row):,} cells, but the header gives the width "
                f"as {width:,}. Correct the one or the other."
            )
        rows.append(row)
        _check_size(path, len(rows), width)
    if len(rows) != height or not rows:
        raise InputError(
            f"{path} has {len(rows):,} rows, and its header gives the height as {height:,}. "
            "Copy the whole file again, or correct the header."
        )
    return rows


def _drawn_rows(path: str, text: str) -> list[str]:
    """Lines of words above the map are titles."""
    rows: dict[int, str] = {}  # by line
    margins = set()  # a spreadsheet's empty columns on the left
    titles = 0
    for number, line in _lines(path, text):
        parts = [part.strip('"') for part in _SEPARATOR.split(line.strip(" "))]
        filled = [at for at, part in enumerate(parts) if part]
        cells = parts[filled[0] : filled[-1] + 1]
        if not rows and [cell.lower() for cell in cells[:2]] == ["type", "octile"]:
            raise InputError(
                f"{path}, line {number}: MovingAI's header is the four lines `type octile`, "
                "`height ROWS`, `width COLUMNS` and `map`. Complete it."
            )
        if not rows and titles < MOST_CELLS_A_SIDE and _is_title(cells):
            titles += 1
            continue
        margins.add(filled[0])
        if "" in cells or len(margins) > 1:
            raise InputError(f"{path}, line {number}: a cell is blank. {_HOW}")
        if len(cells) == 1 and not _CELL.fullmatch(cells[0]):  # drawn without separators
            cells = list(cells[0])
        if strangers := [cell for cell in dict.fromkeys(cells) if not _CELL.fullmatch(cell)]:
            raise InputError(f"{path}, line {number}: {strangers[0][:20]!r} is not a cell. {_HOW}")
        first = next(iter(rows), number)
        if len(cells) != len(rows.get(first, cells)):
            raise InputError(
                f"{path}, line {number}: it has {len(cells)} cells, but line {first} has "
                f"{len(rows[first])}. {_HOW}"
            )
        rows[number] = "".join(cell[0] for cell in cells)
        _check_size(path, len(rows), len(cells))
    if not rows:
        raise InputError(f"The `map` {path} has no rows. {_HOW}")
    return list(rows.values())


def _lines(path: str, text: str, start: int = 0) -> Iterator[tuple[int, str]]:
    """The lines from `start` on, with their numbers, but for those of nothing but separators."""
    number = text.count("\n", 0, start)
    for line in text[start:].splitlines():
        number += 1
        if len(line) > _LONGEST_LINE:
            _check_size(path, 1, len(line))
        if line.strip(' \t",;'):
            yield number, line


def _is_title(parts: list[str]) -> bool:
    if parts[0].startswith("sep="):  # a hint to Excel
        return True
    has_word = any(part.strip("#:").isalpha() and len(set(part)) > 2 for part in parts)
    return has_word and 2 * sum(bool(_CELL.fullmatch(part)) for part in parts) <= len(parts)


def _check_size(path: str, rows: int, columns: int) -> None:
    if max(rows, columns) > MOST_CELLS_A_SIDE:
        raise InputError(
            f"The `map` {path} may have {MOST_CELLS_A_SIDE:,} cells a side. Draw it more coarsely."
        )


def walls_of(config: Any) -> Walls | None:
    """The `map` of these inputs, stretched over their field, as a radio's signal meets it."""
    if not config.map:
        return None
    rows, columns = config.map.content.shape
    return Walls(config.map.content, config.width / columns, config.height / rows)
