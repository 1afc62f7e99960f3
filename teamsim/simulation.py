"""TeamSim as the engine sees it, and the calls that run it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..coordinator import running
from ..coordinator.contract import Simulation
from ..coordinator.engine.changes import Changes
from ..coordinator.engine.mission import Mission
from ..coordinator.inputs.parameters import Loaded
from ..coordinator.messaging.networks import build_network
from ..coordinator.presentation import Presentation
from .config import TeamConfig
from .host import TeamHost, ThoughtlessHost
from .outputs import MEASURES, TeamWorld
from .protocol import ADVERTS, TOKENS, WARMUP

MINIATURE_MEMBERS = 24


class TeamSim(Simulation[TeamConfig]):
    """TeamSim: an abstract team that coordinates by passing tokens."""

    name = "team"
    version = 2
    Config = TeamConfig
    measures = MEASURES
    warmup = WARMUP
    channels = (TOKENS, ADVERTS)
    presentation = Presentation("Team", is_endless=lambda _: True)

    def __init__(self, config: TeamConfig, seeds: Sequence[int] | None = None) -> None:
        super().__init__(config, seeds)
        self.agents = config.members

    def world(self) -> TeamWorld:
        return TeamWorld(self.config, self.seeds[0])

    def host(self, agents: range) -> TeamHost:
        return TeamHost(self.config, self.seeds[0], agents)

    def ties_to_keep(self) -> np.ndarray | None:
        """Our own networks have no communities, or number them in order."""
        network = self.config.network
        return network.content.edges if isinstance(network, Loaded) else None

    def neighbours(self, config: TeamConfig) -> tuple[np.ndarray, np.ndarray]:
        return build_network(config, self.seeds[0])

    def miniatures(self) -> "Sequence[TeamSim]":
        small = {"members": min(self.agents, MINIATURE_MEMBERS), "steps": 3}
        config = TeamConfig.parse(vars(self.config) | small)
        return TeamSim(config), _Thoughtless(config)

    def names(self) -> Sequence[str] | None:
        return self.config.member_names()

    def notes(self) -> list[str]:
        return self.config.network_notes()


class _Thoughtless(TeamSim):
    def host(self, agents: range) -> TeamHost:
        return ThoughtlessHost(self.config, self.seeds[0], agents)


def start(*, changes: Changes | None = None, **options: Any) -> Mission:
    """A live mission, warmed up and standing before step 0."""
    return running.start(TeamSim, changes, **options)
