"""What a class that the user names stands for: its team's classes, kinds and channels."""

from typing import Any, NamedTuple

import numpy as np

from ...coordinator.channels import Channel
from ..agent import Agent
from ..declarations import fault_in
from ..environment import Environment
from ..kinds import Kinds
from .faults import blaming

MESSAGES = "message"
# What the environment does to an agent. It is no traffic.
PERCEPTS = Channel(
    "percept", kinds=("told", "sensed", "fails", "returns"), any_length=True, billed=False
)
TOLD, SENSED, FAILS, RETURNS = range(4)


class Team(NamedTuple):
    classes: tuple[type[Agent], ...]
    environment: type[Environment] | None
    kinds: Kinds  # that agents handle
    actions: Kinds  # that the environment handles

    @classmethod
    def of(cls, named: Any) -> "Team":
        environment = named if issubclass(named, Environment) else named.environment
        if environment is not None and not _is_a(environment, Environment):
            raise fault_in(named, "`environment` must be a subclass of Environment")
        classes: Any = environment.team if environment else ()
        if not isinstance(classes, list | tuple) or not all(_is_a(c, Agent) for c in classes):
            raise fault_in(environment, "`team` must be a tuple of subclasses of Agent")
        if named is not environment and named not in classes:
            if classes:
                raise fault_in(named, "its environment's `team` leaves it out. Add it there")
            classes = [named]
        if not classes:
            raise fault_in(named, "it has no agents. Run one of those, or add team = (YourAgent,)")
        shared = [environment] if environment else []
        everyone = [*classes, *shared]
        return cls(
            tuple(classes), environment, Kinds.of(classes, everyone), Kinds.of(shared, everyone)
        )

    def members(self) -> list[type]:
        """All its classes, the environment's last."""
        return [*self.classes, *filter(None, [self.environment])]

    def cast(self, config: Any) -> np.ndarray:
        """The number of each agent's class."""
        if len(self.classes) == 1 or not self.environment:
            return np.zeros(config.members, np.int16)
        caster = self.environment.__supply__(config=config)
        with blaming("Choosing the agents' classes"):
            chosen = [caster.class_of(agent) for agent in range(config.members)]
        for agent, each in enumerate(chosen):
            if each not in self.classes:
                raise fault_in(
                    caster.class_of, f"it gives {each!r} for agent {agent}, not in `team`"
                )
        return np.array([self.classes.index(each) for each in chosen], np.int16)


def _is_a(value: Any, base: type) -> bool:
    return isinstance(value, type) and issubclass(value, base)
