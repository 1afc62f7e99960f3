"""A person's clicks on the field, as values of the input `steer`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....agents.observation.config import ObservationConfig

SPREAD = 0.9  # of the sensor's range: half the distance between neighbours in a formation


def members(scene: Any, subset: int) -> list[int]:
    return np.flatnonzero(scene.subsets == subset).tolist()


def taken_over(config: ObservationConfig, scene: Any, subset: int) -> str:
    """The subset's observers stop where they are, unless they have orders already."""
    halted = {observer: scene.observers[observer] for observer in members(scene, subset)}
    return _spelled(config, halted | config.steering())


def sent(config: ObservationConfig, scene: Any, chosen: Sequence[int], x: float, y: float) -> str:
    """One observer goes to the point. Several stand around it, each at the nearest free place."""
    count = len(chosen)
    radius = SPREAD * config.sensor_range / math.sin(math.pi / count) if count > 1 else 0
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    places = radius * np.column_stack([np.sin(angles), np.cos(angles)]) + (x, y)
    orders: dict[int, Any] = config.steering()
    for observer in chosen:
        nearest = np.hypot(*(places - scene.observers[observer]).T).argmin()
        orders[observer], places = places[nearest], np.delete(places, nearest, axis=0)
    return _spelled(config, orders)


def _spelled(config: ObservationConfig, orders: dict[int, Any]) -> str:
    def on_field(place: Any) -> str:
        x, y = np.clip(np.round(place, 2), 0, (config.width, config.height)).tolist()
        return f"{x},{y}"

    return "; ".join(f"{observer}:{on_field(orders[observer])}" for observer in sorted(orders))
