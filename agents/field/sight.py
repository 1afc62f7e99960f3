"""What can be seen from a point: all that is within reach and not behind a wall."""

from typing import Any

from ...coordinator.compiling import inlined
from .geometry import squared
from .terrain import is_clear


@inlined
def sees(x: Any, y: Any, place: Any, reach: float, terrain: Any) -> bool:
    near = squared(x - place[0], y - place[1]) <= reach * reach
    return near and is_clear(terrain, x, y, place[0], place[1])
