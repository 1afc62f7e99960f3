"""Bodies that each walk where they are told, at a speed of their own."""

import math
from typing import Any

import numpy as np

from ...coordinator.compiling import in_place_kernel, kernel
from ...coordinator.contract import Stateful
from ...coordinator.errors import InputError
from ...coordinator.messaging.networks import Network, build_network
from .map_file import walls_of
from .motion import move_straight, scatter_bodies
from .terrain import Terrain, is_open, open_place, terrain_of
from .walking import no_ways, search_in, walk

START = 1  # the purpose of the random draws; 0 is for the network's edges


def terrain_in(config: Any) -> Terrain | None:
    return terrain_of(config.map.content, config.width, config.height) if config.map else None


def starting_places(config: Any) -> np.ndarray:
    """Where the members stand at first, as (members, 2)."""
    terrain = terrain_in(config)
    if not config.positions:
        return scattered(config.members, config.width, config.height, config.seed, terrain)
    places = config.positions.content.copy()
    if terrain and (agent := _first_in_a_wall(places, terrain)) >= 0:
        raise InputError(
            f"{config.positions} puts agent {agent} where {config.map} has no open ground. Move it."
        )
    return places


def network_of(config: Any) -> Network:
    """Who is whose neighbour; with `network` nearby, by where they stand at first."""
    places = starting_places(config) if config.network == "nearby" else None
    return build_network(config, np.uint64(config.seed), places, walls_of(config))


@kernel
def scattered(count: int, width: float, height: float, seed: int, terrain: Any) -> np.ndarray:
    places = np.empty((count, 2))
    scatter_bodies(places, width, height, seed, START, terrain)
    return places


class Bodies(Stateful[Any]):
    """Those of the agents in `agents`."""

    stored = {name: name for name in ("positions", "destinations", "speeds", "ways", "walking")}

    def __init__(self, config: Any, agents: range) -> None:
        self.config, self._first = config, agents.start
        self.positions = starting_places(config)[agents.start : agents.stop].copy()
        self.destinations = self.positions.copy()
        self.speeds = np.full(len(agents), np.nan)  # NaN for the input `speed`
        self.walking = False  # whether any may be on its way
        self._terrain = terrain_in(config)
        self._search = self._terrain and search_in(self._terrain)
        self.ways = self._terrain and no_ways(len(agents))

    def position_of(self, agent: int) -> tuple[float, float]:
        x, y = self.positions[agent - self._first].tolist()
        return x, y

    def aim(self, agent: int, x: Any, y: Any, speed: Any) -> bool:
        """Send a body to the nearest open point of the field, and say whether it is there."""
        if math.isnan(x) or math.isnan(y) or not (speed is None or 0 <= speed < math.inf):
            raise ValueError(f"cannot walk to {x},{y}{f' at the speed {speed}' * bool(speed)}.")
        goal = (
            min(max(float(x), 0.0), self.config.width),
            min(max(float(y), 0.0), self.config.height),
        )
        row, position = agent - self._first, self.position_of(agent)
        if self._terrain and goal != position:
            goal = _open_place(self._terrain, *goal)
        self.destinations[row], self.speeds[row] = goal, np.nan if speed is None else speed
        self.walking |= goal != position
        return goal == position

    def move(self, frozen: np.ndarray) -> bool:
        """Take a step, and say whether anyone may have moved."""
        if not self.walking:
            return False
        strides = np.where(np.isnan(self.speeds), self.config.speed, self.speeds) * ~frozen
        walls = self._terrain, self._search, self.ways
        _stride(self.positions, self.destinations, strides, *walls)
        self.walking = not np.array_equal(self.positions, self.destinations)
        return True


@in_place_kernel
def _stride(
    positions: Any, destinations: Any, strides: Any, terrain: Any, search: Any, ways: Any
) -> None:
    for body in range(len(positions)):
        goal = destinations[body, 0], destinations[body, 1]
        if strides[body] > 0 and goal != (positions[body, 0], positions[body, 1]):
            if terrain is None:
                one = slice(body, body + 1)
                move_straight(positions[one], destinations[one], strides[body])
            else:
                walk(terrain, search, ways, body, positions[body], goal, strides[body])


@kernel
def _open_place(terrain: Terrain, x: float, y: float) -> tuple[float, float]:
    return open_place(terrain, x, y)


@kernel
def _first_in_a_wall(places: np.ndarray, terrain: Terrain) -> int:
    for body in range(len(places)):
        if not is_open(terrain, places[body, 0], places[body, 1]):
            return body
    return -1
