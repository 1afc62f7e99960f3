"""What agents share: things on the field, what each agent senses, and the team's measures."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .declarations import Member, Reading

if TYPE_CHECKING:
    from .agent import Agent
    from .hosting.environment_world import EnvironmentWorld


class Environment(Member):
    """Subclass it, and name it in an agent's `environment`, or name the agents in its `team`.

    There is one, and it sees everything. In a step it lets the agents sense, then they take their
    turns, then it gets their actions in `on_ACTION(agent, ...)`, and then `step` runs. Nothing
    that passes between it and an agent is a message: that costs no bytes, and is never lost.
    """

    team: ClassVar[Sequence["type[Agent]"]] = ()
    __supplied__ = frozenset({"config", "random", "_Environment__world"})

    things: dict[Any, Any]  # by any name, the (x, y) of each thing that can be seen and is drawn

    if TYPE_CHECKING:
        __world: EnvironmentWorld

    def class_of(self, agent: int) -> "type[Agent]":
        """Which of `team` an agent is; by default each in turn. It may use only `config`."""
        return self.team[agent % len(self.team)]

    def start(self) -> None:
        """Called once, before step 0."""

    def sense(self, agent: int) -> Any:
        """What becomes the agent's `sensed` in this step."""
        return self.things_in_sight(agent)

    def step(self) -> None:
        """Called at the end of every step."""

    def report(self) -> dict[str, Any]:
        """Measures of the whole team, by name, after every step."""
        return {}

    def is_over(self) -> bool:
        """Whether the mission ends with this step. Defining it adds the measure `mission_time`."""
        return False

    @Reading
    def now(self) -> int:
        """The step."""
        return self.__world.now

    @Reading
    def positions(self) -> np.ndarray:
        """Where the agents are, as (agents, 2)."""
        return _locked(self.__world.positions)

    @Reading
    def walked(self) -> np.ndarray:
        """How far each agent has walked."""
        return _locked(self.__world.walked)

    @Reading
    def reports(self) -> dict[str, np.ndarray]:
        """What the agents reported last: by name, a value for each agent, or NaN."""
        return self.__world.reports()

    @Reading
    def failed(self) -> list[int]:
        """The agents that have failed."""
        return np.flatnonzero(self.__world.failed()).tolist()

    def random_place(self) -> tuple[float, float]:
        """A point drawn uniformly from the open ground."""
        return self.__world.random_place()

    def things_in_sight(self, agent: int, reach: float | None = None) -> dict[Any, Any]:
        """Those of `things` that are within `sensor_range`, or `reach`, and not behind a wall."""
        return self.__world.things_in_sight(agent, reach)

    def agents_in_sight(self, agent: int, reach: float | None = None) -> dict[int, Any]:
        """Likewise the other agents, each with its place."""
        return self.__world.agents_in_sight(agent, reach)

    def tell(self, agent: int, kind: str, /, **fields: Any) -> None:
        """Have the agent's `on_KIND` called before its next mail, with None for the sender."""
        self.__world.tell(agent, kind, fields)

    def fail(self, agent: int) -> None:
        """From the next step on the agent stands still, does nothing and loses its mail."""
        self.__world.set_failed(agent, True)

    def revive(self, agent: int) -> None:
        """Let a failed agent return."""
        self.__world.set_failed(agent, False)

    def log(self, event: str, /, **fields: Any) -> None:
        """Write an event into the trace, if there is one."""
        self.__world.log(event, fields)

    def never(self, happened: Any, what: str, agents: Iterable[int] = ()) -> None:
        """If `happened` is true, stop the run at the end of this step, and name `agents`."""
        if happened:
            self.__world.breach(str(what), list(map(int, agents)))


def _locked(array: np.ndarray) -> np.ndarray:
    """A copy would do for one reading, but `sense` may read it for every agent."""
    view = array.view()
    view.flags.writeable = False
    return view
