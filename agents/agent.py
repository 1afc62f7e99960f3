"""The class that users write: one agent, which reads its mail, keeps timers and walks."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

from ..coordinator.channels import EVERYONE
from .declarations import Member, Reading, Supplied

if TYPE_CHECKING:
    from .environment import Environment
    from .hosting.host import AgentHost
    from .hosting.timers import Timer


class Agent(Member):
    """Subclass it, and define any of `start`, `on_KIND(sender, ...)`, `step` and `report`.

    In a step an agent reads its mail, then its timers fire, then `step` runs, and then it walks.
    Its attributes are its state, which must be plain data.
    """

    environment: ClassVar["type[Environment] | None"] = None  # what the agents share
    __supplied__ = frozenset({"id", "config", "neighbours", "random", "_Agent__host"})

    if TYPE_CHECKING:
        id: int
        neighbours: tuple[int, ...]
        __host: AgentHost
    else:
        id, neighbours = Supplied(), Supplied()

    def start(self) -> None:
        """Called once, before step 0."""

    def step(self) -> None:
        """Called in every step."""

    def resume(self) -> None:
        """Called when it returns from a failure, with the state that it had."""

    def report(self) -> dict[str, Any]:
        """Numbers by name, after every step. Each name is a measure: its mean over the agents."""
        return {}

    def picture(self) -> Iterable[Any]:
        """Where it believes things to be, each as (x, y), for the page to draw."""
        return ()

    @Reading
    def now(self) -> int:
        """The step."""
        return self.__host.now

    @Reading
    def position(self) -> tuple[float, float]:
        """Where it is. `move_to` changes that."""
        return self.__host.bodies.position_of(self.id)

    @Reading
    def sensed(self) -> Any:
        """What the environment's `sense` gives it: by default, the places of things in sight."""
        return self.__host.sensed_by(self.id)

    def send(self, to: int, kind: str, /, **fields: Any) -> None:
        """Have `on_KIND` of agent `to` called with a copy of `fields`, in the next step."""
        dispatch = self.__host.dispatch
        dispatch.add(self.id, dispatch.receiver(to, kind), kind, fields)

    def broadcast(self, kind: str, /, **fields: Any) -> None:
        """One transmission: to the neighbours or, on a radio, to whoever hears it."""
        self.__host.dispatch.add(self.id, EVERYONE, kind, fields)

    def after(
        self, steps: float, method: Callable[..., Any], /, *values: Any, **named: Any
    ) -> "Timer":
        """Call `method` once, so many steps from now. The timer has a method `cancel`."""
        return self.__host.timers.add(self.id, steps, False, method, values, named)

    def every(
        self, steps: float, method: Callable[..., Any], /, *values: Any, **named: Any
    ) -> "Timer":
        """Call `method` so many steps from now, and then again and again."""
        return self.__host.timers.add(self.id, steps, True, method, values, named)

    def move_to(self, x: float, y: float, speed: float | None = None) -> bool:
        """Walk there from now on, around any walls. Say whether it is there already."""
        return self.__host.bodies.aim(self.id, x, y, speed)

    def act(self, action: str, /, **fields: Any) -> None:
        """Have the environment's `on_ACTION` called at the end of this step. It is no message."""
        self.__host.act(self.id, action, fields)

    def log(self, event: str, /, **fields: Any) -> None:
        """Write an event into the trace, if there is one."""
        self.__host.log(self.id, event, fields)

    def never(self, happened: Any, what: str) -> None:
        """If `happened` is true, stop the run at the end of this step."""
        if happened:
            self.__host.breaches.append((self.id, str(what)))


def host_of(agent: Agent) -> "AgentHost":
    return vars(agent)["_Agent__host"]
