"""Finds a team's measures, which the engine must know before the first step."""

import contextlib
import functools
import io
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...coordinator.contract import Measure
from ..declarations import fault_in
from ..environment import Environment
from ..source_code import reported_names
from . import culprits
from .environment_world import EnvironmentWorld
from .faults import blaming
from .host import AgentHost
from .team import MESSAGES, PERCEPTS, Team
from .world import MISSION_TIME, AgentWorld

_names_in_source = functools.lru_cache(256)(reported_names)


class Measures(NamedTuple):
    all: dict[str, Measure]
    reported: list[str]  # by the agents; these come first

    @classmethod
    def spelled_out(cls, team: Team) -> "Measures | None":
        """If every `report` names them in its source."""
        lists: list[Any] = [_names_in_source(each) for each in team.classes]
        shared = _names_in_source(team.environment) if team.environment else []
        if None in lists or shared is None:
            return None
        return cls._named(team, [name for names in lists for name in names], shared)

    @classmethod
    def tried_out(cls, simulation: Any) -> "Measures":
        """Otherwise a trial of step 0 shows them."""
        team = simulation.team
        try:
            with contextlib.redirect_stdout(io.StringIO()), blaming("Step 0"):
                _, host, inbox = _before_step_0(simulation, [])
                reported, shared = host.reported_names(inbox), []
                if team.environment:
                    known = cls._named(team, reported, []).reported
                    world, host, inbox = _before_step_0(simulation, known)
                    shared = world.reported_names(host.step(0, inbox)[1])
                return cls._named(team, reported, shared)
        finally:
            culprits.reset_classes(team)

    @classmethod
    def _named(cls, team: Team, reported: Iterable[str], shared: Iterable[str]) -> "Measures":
        by_agents, by_environment = _described(reported, team.classes), {}
        if environment := team.environment:
            by_environment = _described(shared, [environment])
            timed = {MISSION_TIME} if environment.is_over is not Environment.is_over else set()
            for name in (
                by_agents.keys() | timed
            ) & by_environment.keys() | timed & by_agents.keys():
                raise fault_in(environment, f"there are two measures {name!r}. Rename one")
            if timed:
                duration = Measure("Mission time", "steps", 0, may_not_finish=True)
                by_environment[MISSION_TIME] = duration
        return cls(by_agents | by_environment, list(by_agents))


def _described(names: Iterable[str], classes: Iterable[Any]) -> dict[str, Measure]:
    measures = {name: Measure(name.replace("_", " ").capitalize()) for name in dict.fromkeys(names)}
    for each in classes:
        declared = each.measures
        if not isinstance(declared, dict) or {*map(type, declared.values())} - {Measure}:
            raise fault_in(each, "`measures` must be a dict that gives a Measure by name")
        measures |= declared
    # A measure has no result if nobody reports a value for it at the end.
    return {name: measure._replace(may_not_finish=True) for name, measure in measures.items()}


def _before_step_0(simulation: Any, reported: list[str]) -> tuple[Any, AgentHost, Any]:
    team, config, channel = simulation.team, simulation.config, simulation.channels[0]
    kind = EnvironmentWorld if team.environment else AgentWorld
    world = kind(team, config, reported, reported, False)
    host = AgentHost(team, config, range(config.members), channel, reported)
    inbox = {MESSAGES: channel.messages((), ()), PERCEPTS.name: PERCEPTS.messages((), ())}
    return world, host, inbox | (world.send(0) if world.send else {})
