"""The inputs that describe a field: `width`, `height` and `map`."""

from typing import Any

from ...coordinator.inputs.config import link_parameter
from ...coordinator.inputs.parameters import parameter
from .geometry import MAX_LENGTH
from .map_file import load_map


def side_parameter(side: str, **facts: Any) -> Any:
    return parameter(150.0, f"{side} of the field.", unit="units", low=1, high=MAX_LENGTH, **facts)


def range_parameter(help: str) -> Any:
    return link_parameter(None, help, unit="units", low=0, high=10 * MAX_LENGTH)


def map_parameter(group: str) -> Any:
    return parameter(
        "",
        "Obstacles that block motion and sight: a text file of # and . that spans the field, or a "
        "MovingAI map, which also gives the field its shape.",
        load=load_map,
        group=group,
    )


def shape_from_map(config: Any) -> dict[str, float]:
    """The side that was not given, if the map has a shape of its own."""
    if not (config.map and config.map.square_cells):
        return {}
    rows, columns = config.map.content.shape
    side, length = "height", config.width * rows / columns
    if "height" in config.model_fields_set:
        side, length = "width", config.height * columns / rows
    return {side: min(max(length, 1.0), MAX_LENGTH)}
