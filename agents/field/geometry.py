"""The field as kernels see it, and the geometry that the world and the planners share."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ...coordinator.compiling import inlined

if TYPE_CHECKING:
    from ..observation.config import ObservationConfig

MAX_LENGTH = 1_000_000
# The purposes of random draws. The world's never depend on what the observers do.
OBSERVER_START, TARGET_START, TARGET_DESTINATION, PLANNING, SENSING = range(5)


class Field(NamedTuple):
    """Arrays of positions hold the observers first, and then the targets."""

    observers: int
    targets: int
    width: float
    height: float
    sensor_range: float
    observer_speed: float
    target_speed: float
    update_every: int


def field_of(config: "ObservationConfig") -> Field:
    return Field(*(getattr(config, name) for name in Field._fields))


@inlined
def squared(across: Any, along: Any) -> Any:
    return across * across + along * along


@inlined
def pick(centre: float, box: float, side: float, fraction: float) -> float:
    """One coordinate of a point in the part of a box that lies on the field."""
    low, high = max(0.0, centre - box / 2), min(side, centre + box / 2)
    return low + fraction * (high - low)
