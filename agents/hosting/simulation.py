"""A team of agents as the engine sees it."""

import functools
import re
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ...coordinator.channels import CAUSE, Channel
from ...coordinator.contract import Simulation, Walls
from ...coordinator.errors import InputError, RunError
from ...coordinator.messaging.media import medium_of
from .. import payloads
from ..config import AgentConfig, config_of
from ..field.bodies import network_of
from ..field.map_file import map_notes, walls_of
from . import culprits
from .environment_world import EnvironmentWorld
from .faults import Breach, blaming
from .host import AgentHost
from .measures import Measures
from .repeating import repeat_command
from .team import MESSAGES, PERCEPTS, Team
from .world import AgentWorld

AGENTS_AN_ACTOR = 25


class AgentSimulation(Simulation[AgentConfig]):
    """`simulation_of` makes a subclass for each class that a user names."""

    named: ClassVar[type]
    team: ClassVar[Team]

    def __init__(self, config: AgentConfig, seeds: Sequence[int] | None = None) -> None:
        super().__init__(config, seeds)
        self.agents = config.members
        # Otherwise the caller needs no positions, and actors can write straight to one another.
        self.has_positions = config.radio_range is not None or medium_of(self).shared
        if "ack" in map(str.lower, self.team.kinds):
            self.ack_name = "LINK_ACK"
        culprits.remember_classes(self.team)
        self._measures = Measures.spelled_out(self.team) or Measures.tried_out(self)
        self.measures = self._measures.all  # pyright: ignore[reportAttributeAccessIssue]

    @property
    def channels(self) -> Sequence[Channel]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return _messages(tuple(self.team.kinds), self.is_traced), PERCEPTS

    def world(self) -> AgentWorld:
        kind = EnvironmentWorld if self.team.environment else AgentWorld
        measures = list(self.measures), self._measures.reported
        return kind(self.team, self.config, *measures, self.is_traced)

    def host(self, agents: range) -> AgentHost:
        return AgentHost(self.team, self.config, agents, self.channels[0], self._measures.reported)

    def wanted_actors(self, cores: int) -> int:
        return max(2, min(cores, self.agents // AGENTS_AN_ACTOR))

    def neighbours(self, config: AgentConfig) -> tuple[np.ndarray, np.ndarray]:
        return network_of(config)

    def reach(self, config: AgentConfig) -> float | None:
        return config.radio_range

    def walls(self) -> Walls | None:
        return walls_of(self.config)

    def check(self, config: AgentConfig) -> None:
        super().check(config)
        if config.radio_range is not None and not self.has_positions:
            raise InputError(
                "`radio_range` can change only in a mission that starts with one. Give one at the "
                "start; it may be longer than the field.",
                about=["radio_range"],
            )

    def names(self) -> Sequence[str] | None:
        return self.config.member_names()

    def notes(self) -> list[str]:
        config = self.config
        walls = map_notes(config.map, config.width, config.height) if config.map else []
        return config.network_notes() + walls

    def fields_in(self, body: bytes) -> str:
        code, *values = payloads.unpack(body)
        return payloads.as_text(list(self.team.kinds.values())[code].named(values))

    def explain_failure(self, error: RunError, changes: dict[int, dict[str, Any]]) -> RunError:
        if isinstance(error, Breach):
            command = repeat_command(self.named, self.name, self.config, changes)
            return Breach(f"{error} To see how it came about, repeat it with a trace:\n{command}")
        return culprits.traced_to_its_line(error, self, changes)


@functools.lru_cache(256)
def simulation_of(named: Any) -> type[AgentSimulation]:
    """The simulation for a subclass of Agent or of Environment."""
    with blaming(f"Reading {named.__name__}"):
        team = Team.of(named)
        others = [cls for cls in team.members() if cls is not named]
        spelled = Measures.spelled_out(team)
        members = {
            "__module__": named.__module__,  # so it is the user's code, as the class is
            "name": re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", named.__name__).lower(),
            "named": named,
            "team": team,
            "Config": config_of([*others, named]),
            "measures": spelled.all if spelled else {},
        }
    made: Any = type(named.__name__, (AgentSimulation,), members)
    if travelling := getattr(named, "__local_modules__", None):
        made.__local_modules__ = travelling
    return made


@functools.lru_cache(256)
def _messages(kinds: tuple[str, ...], is_traced: bool) -> Channel:
    remarks = CAUSE if is_traced else ()
    return Channel(MESSAGES, kinds=kinds, any_length=True, optional=True, remarks=remarks)
