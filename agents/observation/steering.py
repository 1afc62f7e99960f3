"""A person's clicks on the field, as values of the input `steer`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...coordinator.presentation import Scene
from .config import ObservationConfig

SPREAD = 0.9  # of the sensor's range: half the distance between neighbours in a formation


class ObserverSteering:
    input = "steer"

    def taken_over(self, config: ObservationConfig, scene: Scene, agents: Sequence[int]) -> str:
        """All of their subsets stop where they are, unless they have orders already."""
        members = np.flatnonzero(np.isin(scene["subsets"], scene["subsets"][list(agents)]))
        halted = {observer: scene["observers"][observer] for observer in members.tolist()}
        return _spelled(config, halted | config.steering())

    def sent(
        self, config: ObservationConfig, scene: Scene, agents: Sequence[int], x: float, y: float
    ) -> str:
        """One goes to the point. Several stand around it, each at the nearest free place."""
        count = len(agents)
        radius = SPREAD * config.sensor_range / math.sin(math.pi / count) if count > 1 else 0
        angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
        places = radius * np.column_stack([np.sin(angles), np.cos(angles)]) + (x, y)
        orders: dict[int, Any] = config.steering()
        for observer in agents:
            nearest = np.hypot(*(places - scene["observers"][observer]).T).argmin()
            orders[observer], places = places[nearest], np.delete(places, nearest, axis=0)
        return _spelled(config, orders)

    def shown(self, config: ObservationConfig, scene: Scene) -> Scene:
        orders, destinations = config.steering(), scene["destinations"].copy()
        for observer, place in orders.items():
            destinations[observer] = place
        steered = np.isin(np.arange(len(destinations)), list(orders))
        return {**scene, "destinations": destinations, "steered": steered}


def _spelled(config: ObservationConfig, orders: dict[int, Any]) -> str:
    def on_field(place: Any) -> str:
        rounded = np.round(np.asarray(place, float), 2)
        x, y = np.clip(rounded, 0, (config.width, config.height)).tolist()
        return f"{x},{y}"

    return "; ".join(f"{observer}:{on_field(orders[observer])}" for observer in sorted(orders))
