"""Where a user says that the agents stand: a table of `x` and `y`, one row an agent."""

import os
from typing import Any

import numpy as np

from ..errors import InputError
from .graphs import MOST_NODES
from .parameters import Loaded, parameter

PLACE = 2**32 + 3  # a purpose of draws that no simulation uses
_AXES = ("x", "y")


def positions_parameter(group: str) -> Any:
    return parameter(
        "",
        "Where the agents start: a table of x and y, one row an agent. By default, uniform.",
        load=load_positions,
        group=group,
    )


def load_positions(data: Any) -> Loaded:
    """`data` is a file, a table, or pairs of numbers. The content is an array, (agents, 2)."""
    from ..formats.tables import read_table

    if isinstance(data, list | tuple | np.ndarray):
        pairs = np.array(data, object)
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise InputError("`positions` must hold one pair of x and y for each agent.")
        data = dict(zip(_AXES, pairs.T, strict=True))
    table = read_table(data, expect=_AXES, unnamed=_AXES)
    if len(table) > MOST_NODES:
        raise InputError(f"{table.source} has {len(table):,} rows; the limit is {MOST_NODES:,}.")
    points = np.column_stack([table.numbers(axis) for axis in _AXES])
    fingerprint = Loaded.of("", points, points.tobytes()).fingerprint
    name = str(data) if isinstance(data, str | os.PathLike) else f"table:{fingerprint[:8]}"
    return Loaded.of(name, points, points.tobytes())


def places_of(inputs: Any, agents: int, seed: int) -> np.ndarray:
    """(agents + 1, 2), by `positions`, `width` and `height`. The world, last, is in the middle."""
    from ..randomness import draw

    if inputs.positions:
        listed = inputs.positions.content
        return np.vstack([listed, (listed.min(axis=0) + listed.max(axis=0)) / 2])[: agents + 1]
    shares = np.vstack([draw(seed, 0, range(agents), PLACE, 2), [0.5, 0.5]])
    return shares * (inputs.width, inputs.height)
