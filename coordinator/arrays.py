"""Memory for a mission's arrays."""

import numpy as np


def with_room(array: np.ndarray, rows: int) -> np.ndarray:
    """`array` if it has that many rows; or else a copy, at least twice as long, ending in 0s."""
    if len(array) >= rows:
        return array
    grown = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def keep_freed_memory() -> None:
    """Spare each step's large arrays the cost of fresh pages.

    glibc gives freed memory back to the system, unless it has seen a block of at least half that
    size freed; it counts blocks of up to 32 MiB. This one is never touched, so it costs nothing.
    """
    np.empty(31 << 20, np.uint8)
