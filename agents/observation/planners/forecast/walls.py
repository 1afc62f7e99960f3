"""What the map hides, in a form that is quick enough to ask for every trial of a search.

The field is cut into small *spots*. A spot's *vista* says which spots around it are in sight. It is
worked out when first needed, and what is remembered changes no result.
"""

from typing import Any, NamedTuple

import numpy as np

from .....coordinator.compiling import inlined
from ....field.terrain import is_clear, open_place, terrain_of
from ...config import ObservationConfig
from .habits import F

SPOTS_A_RANGE, RADIUS, MOST_VISTAS = 4, 6, 4096
SIDE = 2 * RADIUS + 1


class Walls(NamedTuple):
    """It begins like a `Terrain`. An open field has one too, so that one kernel serves both."""

    walls: np.ndarray
    cell_width: float
    cell_height: float
    nearest_open: np.ndarray
    exist: bool
    width: float  # of the field
    height: float
    spots_a_unit: float
    spots: np.ndarray  # by vista: the spot that it is from, or -1
    vistas: np.ndarray  # (vistas, SIDE * SIDE): 1 for a spot in sight, and otherwise 0


def walls_of(config: ObservationConfig) -> Walls:
    width, height = config.width, config.height
    exist = bool(config.map and config.map.content.any())
    ground = np.zeros((1, 1), np.bool_), width, height, np.zeros((2, 1, 1), np.int32)
    if exist:
        terrain = terrain_of(config.map.content, width, height)
        ground = terrain.walls, terrain.cell_width, terrain.cell_height, terrain.nearest_open
    vistas = MOST_VISTAS * exist
    remembered = np.full(vistas, -1, np.int64), np.zeros((vistas, SIDE * SIDE), F)
    return Walls(*ground, exist, width, height, SPOTS_A_RANGE / config.sensor_range, *remembered)


@inlined
def on_field(walls: Walls, x: Any, y: Any) -> tuple[float, float]:
    return min(max(float(x), 0.0), walls.width), min(max(float(y), 0.0), walls.height)


@inlined
def in_the_open(walls: Any, x: Any, y: Any) -> tuple[float, float]:
    x, y = on_field(walls, x, y)
    return open_place(walls, x, y)


@inlined
def in_sight(walls: Walls, x: Any, y: Any, to_x: Any, to_y: Any) -> bool:
    (x, y), (to_x, to_y) = on_field(walls, x, y), on_field(walls, to_x, to_y)
    return is_clear(walls, x, y, to_x, to_y)


@inlined
def vista_from(walls: Walls, x: Any, y: Any) -> tuple[np.ndarray, Any, Any]:
    """The vista of a point, and its first column and row, for `shown`."""
    x, y = on_field(walls, x, y)
    column, row = int(x * walls.spots_a_unit), int(y * walls.spots_a_unit)
    spot = row * (int(walls.width * walls.spots_a_unit) + 1) + column
    vista, side = walls.vistas[spot % MOST_VISTAS], 1 / walls.spots_a_unit
    if walls.spots[spot % MOST_VISTAS] != spot:
        walls.spots[spot % MOST_VISTAS] = spot
        from_x, from_y = in_the_open(walls, (column + 0.5) * side, (row + 0.5) * side)
        for at in range(SIDE * SIDE):
            to_x, to_y = column + at % SIDE - RADIUS + 0.5, row + at // SIDE - RADIUS + 0.5
            vista[at] = in_sight(walls, from_x, from_y, to_x * side, to_y * side)
    return vista, F(column - RADIUS), F(row - RADIUS)


@inlined
def shown(vista: np.ndarray, column: Any, row: Any) -> Any:
    """Whether a place, in spots from the vista's corner, is in sight. Beyond it, its rim counts."""
    column, row = min(max(column, F(0)), F(SIDE - 1)), min(max(row, F(0)), F(SIDE - 1))
    return vista[np.uint32(np.int32(row) * np.int32(SIDE) + np.int32(column))]
