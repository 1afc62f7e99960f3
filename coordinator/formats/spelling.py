"""Names and numbers as people and spreadsheets spell them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

DECIMAL_MARKS = (".", ",")
# Wider than what can be read, so that a column of "10%" is a fault and not a list of categories.
_LOOKS_NUMERIC = re.compile(r"[-+−($€£'\s]{0,3}[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?[-%$€£)\s]{0,3}")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{grouping}'’\s]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, grouping in ((".", ","), (",", "."))
}


def column_key(name: str) -> str:
    """A name without its letter case, and with its words joined by underscores."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def looks_numeric(text: str) -> bool:
    return len(text) < 100 and _LOOKS_NUMERIC.fullmatch(text.strip()) is not None


def read_number(text: str, mark: str) -> float | None:
    """The number that `text` spells with this decimal mark, if any."""
    text = text.strip().replace("−", "-")
    if len(text) > 400 or not _SPELLINGS[mark].fullmatch(text):
        return None
    try:
        return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
    except ValueError:
        return None


def inert(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    is_number = risky and any(read_number(text, mark) is not None for mark in DECIMAL_MARKS)
    return f"'{text}" if risky and not is_number else text


def proven_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal mark of the first cell that can be read in only one way, if there is one."""
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            marks = {mark for mark in DECIMAL_MARKS if read_number(cell, mark) is not None}
            if len(marks) == 1:
                return marks
    return set()
