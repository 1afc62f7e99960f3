"""Where bodies start, and how they move on open ground. `walking.py` takes them around walls."""

import math
from typing import Any

import numpy as np

from ...coordinator.compiling import inlined
from ...coordinator.randomness import absorb, fraction, stream
from .geometry import squared
from .terrain import is_open


@inlined
def scatter_bodies(
    positions: np.ndarray, width: float, height: float, seed: Any, purpose: int, terrain: Any
) -> None:
    """Place each body uniformly on open ground."""
    for body in range(len(positions)):
        draws = stream(seed, 0, body, purpose)
        for attempt in range(2**62):
            x = positions[body, 0] = width * fraction(absorb(draws, 2 * attempt))
            y = positions[body, 1] = height * fraction(absorb(draws, 2 * attempt + 1))
            if is_open(terrain, x, y):
                break


@inlined
def move_straight(positions: np.ndarray, destinations: np.ndarray, speed: float) -> None:
    here, there = positions.flat, destinations.flat  # a known stride lets the loop vectorize
    for body in range(len(positions)):
        x, y, to_x, to_y = here[2 * body], here[2 * body + 1], there[2 * body], there[2 * body + 1]
        distance = math.sqrt(squared(to_x - x, to_y - y))
        share = speed / distance
        here[2 * body] = to_x if distance <= speed else x + (to_x - x) * share
        here[2 * body + 1] = to_y if distance <= speed else y + (to_y - y) * share
