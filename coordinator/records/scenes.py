"""What can be drawn of a mission at one step: arrays by name."""

from typing import Any

import numpy as np

from ..engine.mission import Mission
from ..guards.conformance import checked_positions

MOST_EDGES = 50_000


class SceneReader:
    """A world shows itself through a method `scene`, which returns a named tuple of arrays.

    One without that has its agents' `places`, if it knows them, or else the `edges` between them.
    A medium adds its `reach`, and for how many steps each address has found it busy.
    """

    def __init__(self, mission: Mission) -> None:
        self._mission, simulation = mission, mission.simulation
        self._has_own = callable(getattr(mission.world, "scene", None))
        has_places = simulation.has_positions or "places" in mission.medium.picture(mission.step)
        self.moves = self._has_own or has_places
        self._changed: dict[str, Any] | None = None
        self._standing: dict[str, Any] = {}

    def read(self) -> dict[str, Any]:
        mission, simulation = self._mission, self._mission.simulation
        if (changed := mission.history.before(mission.step)) != self._changed:
            self._changed = changed
            self._standing = self._follows_from(simulation.config.changed(changed))
        scene = self._standing | mission.medium.picture(mission.step)
        if self._has_own:
            return scene | mission.world.scene()._asdict()  # pyright: ignore
        if simulation.has_positions:
            places: Any = checked_positions(simulation, mission.world, mission.step)
            scene["places"] = places[0].copy()
        return scene

    def _follows_from(self, config: Any) -> dict[str, Any]:
        simulation = self._mission.simulation
        if self.moves:
            return {} if (reach := simulation.reach(config)) is None else {"reach": reach}
        network = simulation.agents <= MOST_EDGES and simulation.neighbours(config)
        if not network or len(network[1]) > 2 * MOST_EDGES:
            return {}
        starts, ids = network
        edges = np.column_stack([np.repeat(np.arange(len(starts) - 1), np.diff(starts)), ids])
        return {"edges": np.unique(np.sort(edges, axis=1), axis=0).astype(np.int32)}
