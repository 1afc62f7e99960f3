"""Ratios over a wide range: in decibels, and as the rows of a table."""

from typing import Any

import numpy as np

from ...arithmetic import exp2, log2
from ...compiling import inlined

DB_PER_OCTAVE = 3.010299956639812


def ratio_of(decibels: Any) -> Any:
    return exp2(decibels / DB_PER_OCTAVE)


def decibels_of(ratio: Any) -> Any:
    return DB_PER_OCTAVE * log2(ratio)


# A table over a wide range has 64 rows an octave, which a float's leading bits number.
ROWS_PER_OCTAVE = 64
_FIRST_ROW_OF_ONE = 1023 * ROWS_PER_OCTAVE


@inlined
def octave_row(positive: Any) -> Any:
    """The row of a number in such a table. That of 1 is 0."""
    return (np.float64(positive).view(np.int64) >> 46) - _FIRST_ROW_OF_ONE


@inlined
def share_of_row(positive: Any) -> Any:
    """How far the number is from the start of its row to that of the next."""
    return np.float64(positive).view(np.int64) % 2**46 / 2**46


def row_starts(rows: np.ndarray) -> np.ndarray:
    """The least number in each of these rows."""
    return ((rows.astype(np.int64) + _FIRST_ROW_OF_ONE) << 46).view(np.float64)
