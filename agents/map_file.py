"""Reads a map: rows of # for walls and . for open ground, stretched over the whole field."""

import itertools
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..coordinator.errors import InputError
from ..coordinator.parameters import Loaded

MOST_CELLS_A_SIDE, MOST_CORNERS, MOST_BYTES = 200, 1000, 1_000_000
_WALL = "#xX1"
_CELL = re.compile(r"[#xX.]|[01](\.0+)?([eE]\+0+)?")
# Spaces are matched from the first of a run only: trying each of them takes quadratic time.
_SEPARATOR = re.compile(r"(?:(?<! ) +)?[,;\t] *| ")
_HOW = "Draw every row with # for a wall and . for open ground."


def load_map(path: Any) -> Loaded:
    """Its content says which cells are walls, as (rows, columns) with the bottom row first."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`map` must name a text file, not {path!r:.60}.")
    try:
        with Path(path).open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the `map` {path}: {error.strerror}.") from None
    except ValueError:
        raise InputError(f"The `map` {path} is not UTF-8 text. {_HOW}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"The `map` {path} is over {MOST_BYTES:,} bytes. Draw it more coarsely.")
    rows = _rows(str(path), text)
    walls = np.array([[cell in _WALL for cell in cells] for cells in rows.values()])
    _check(str(path), walls, list(rows))
    return Loaded.of(str(path), walls[::-1].copy(), f"{walls.shape}".encode() + walls.tobytes())


def corner_points(walls: np.ndarray) -> np.ndarray:
    """Whether each inner vertex is the outer corner of a wall: it touches just one wall cell."""
    return walls[:-1, :-1] * 1 + walls[:-1, 1:] + walls[1:, :-1] + walls[1:, 1:] == 1


def _rows(path: str, text: str) -> dict[int, str]:
    """The cells of each row, by its line in the file. Lines of words above the map are titles."""
    rows: dict[int, str] = {}
    margins = set()  # a spreadsheet's empty columns on the left
    for number, line in enumerate(text.splitlines(), 1):
        parts = [part.strip('"') for part in _SEPARATOR.split(line.strip(" "))]
        filled = [at for at, part in enumerate(parts) if part]
        if not filled:
            continue
        cells = parts[filled[0] : filled[-1] + 1]
        if not rows and _is_title(cells):
            continue
        margins.add(filled[0])
        if "" in cells or len(margins) > 1:
            raise InputError(f"{path}, line {number}: a cell is blank. {_HOW}")
        if len(cells) == 1 and not _CELL.fullmatch(cells[0]):  # drawn without separators
            cells = list(cells[0])
        for cell in itertools.filterfalse(_CELL.fullmatch, cells):
            raise InputError(f"{path}, line {number}: {cell[:20]!r} is not a cell. {_HOW}")
        first = next(iter(rows), number)
        if len(cells) != len(rows.get(first, cells)):
            raise InputError(
                f"{path}, line {number}: it has {len(cells)} cells, but line {first} has "
                f"{len(rows[first])}. {_HOW}"
            )
        rows[number] = "".join(cell[0] for cell in cells)
    if not rows:
        raise InputError(f"The `map` {path} has no rows. {_HOW}")
    return rows


def _is_title(parts: list[str]) -> bool:
    has_word = any(part.strip("#:").isalpha() and len(set(part)) > 2 for part in parts)
    return has_word and 2 * sum(bool(_CELL.fullmatch(part)) for part in parts) <= len(parts)


def _check(path: str, walls: np.ndarray, lines: list[int]) -> None:
    from scipy import ndimage

    if max(walls.shape) > MOST_CELLS_A_SIDE or corner_points(walls).sum() > MOST_CORNERS:
        raise InputError(
            f"The `map` {path} may have {MOST_CELLS_A_SIDE} cells a side, and walls with "
            f"{MOST_CORNERS:,} outer corners. Draw it more coarsely."
        )
    labelled: Any = ndimage.label(~walls)
    regions, count = labelled
    if count == 0:
        raise InputError(f"The `map` {path} has no open ground. {_HOW}")
    if count > 1:
        smallest = 1 + np.bincount(regions.ravel())[1:].argmin()
        row, column = np.argwhere(regions == smallest)[0]
        raise InputError(
            f"{path}, line {lines[row]}: the ground in cell {column + 1} is walled off from the "
            "rest. Fill it with #, or open a way to it."
        )
