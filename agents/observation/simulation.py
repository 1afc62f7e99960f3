"""Cooperative target observation, after Luke et al., as the engine runs it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...coordinator.contract import Host, Measure, Simulation, Walls
from ...coordinator.engine.changes import Changes
from ...coordinator.presentation import Presentation
from ..field.map_file import map_notes, walls_of
from .config import ObservationConfig
from .messages import channels_of, peer_channels
from .steering import ObserverSteering
from .track_fit import Fit

if TYPE_CHECKING:
    from ...coordinator.engine.mission import Mission
    from .world import ObservationWorld

MOST_RUNS, BATCH_BYTES = 64, 2**23
_PRESENT = Measure("Targets on the field", "targets", 0, high_input="targets")


class Observation(Simulation[ObservationConfig]):
    """Target observation: observers keep moving targets within their sensor range."""

    name = "observe"
    Config = ObservationConfig
    measures = {"mean_observed": Measure("Targets observed", "targets", 0, high_input="targets")}
    given_measures = ("mean_present",)
    presentation = Presentation(
        "Observation",
        is_endless=lambda config: not config.tracks,
        compared={"planner": "forecast", "subset_size": None},
        steering=ObserverSteering(),
        recent_steps=1500,
    )
    has_positions = True

    def __init__(self, config: ObservationConfig, seeds: Sequence[int] | None = None) -> None:
        super().__init__(config, seeds)
        self.agents = config.agents
        self._among_peers = config.sharing == "peers"
        self._channels: Any = (peer_channels if self._among_peers else channels_of)(config)
        self.channels = self._channels
        if config.tracks:
            self.measures = self.measures | {"mean_present": _PRESENT}  # pyright: ignore

    def notes(self) -> list[str]:
        config = self.config
        notes = Fit(config).notes() if config.tracks else []
        return notes + (map_notes(config.map, config.width, config.height) if config.map else [])

    def revisions(self, config: ObservationConfig) -> dict[str, str]:
        found = {}
        if config.map and config.map.content.any():
            found["walking"] = "bodies keep their speed around the corners of walls"
        if config.planner == "forecast":
            found["learning-forecast"] = "the planner `forecast` now learns how the targets move"
        return found

    def world(self) -> "ObservationWorld":
        if self._among_peers:
            from .peers.world import PeerWorld

            return PeerWorld(self.config, self.seeds, self._channels)
        from .world import ObservationWorld

        return ObservationWorld(self.config, self.seeds, self._channels)

    def host(self, agents: range) -> Host[ObservationConfig]:
        if self._among_peers:
            from .peers.host import Peers

            return Peers(self.config, self.seeds, self._channels, agents)
        from .hierarchy import Mixed, Supervisors
        from .subsets import Subsets

        shared, first_supervisor = (self.config, self.seeds, self._channels), self.config.observers
        if agents.stop <= first_supervisor:
            return Subsets(*shared, agents, self.is_traced)
        if agents.start >= first_supervisor:
            return Supervisors(*shared, agents)
        return Mixed(
            Subsets(*shared, range(agents.start, first_supervisor), self.is_traced),
            Supervisors(*shared, range(first_supervisor, agents.stop)),
        )

    def neighbours(self, config: ObservationConfig) -> tuple[np.ndarray, np.ndarray] | None:
        """Peers broadcast to all; the base to the supervisors, if any, or else to the leaders."""
        if self._among_peers:
            return None
        ids = np.array(range(config.observers, config.agents) or config.leaders)
        return np.append(np.zeros(config.agents + 1, int), len(ids)), ids

    def reach(self, config: ObservationConfig) -> float | None:
        return config.radio_range

    def walls(self) -> Walls | None:
        return walls_of(self.config)

    def groups(self) -> Sequence[int]:
        return [*self.config.leaders, *range(self.config.observers, self.agents)]

    def wanted_actors(self, cores: int) -> int:
        return len(self.groups())

    def miniatures(self) -> "Sequence[Observation]":
        most = {"observers": 12, "subset_size": 12, "targets": 24, "steps": 12}
        small = {name: min(getattr(self.config, name), limit) for name, limit in most.items()}
        return [Observation(ObservationConfig.parse(vars(self.config) | small))]

    def largest_batch(self) -> int:
        bytes_a_run = self.config.update_bytes + 4 * self.config.steps
        return max(1, min(MOST_RUNS, BATCH_BYTES // bytes_a_run))


def start(changes: Changes | None = None, **options: Any) -> "Mission":
    """A live mission, standing before step 0; `mission.world.scene()` shows its field."""
    from ...coordinator import running

    return running.start(Observation, changes, **options)
