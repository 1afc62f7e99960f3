"""What a simulation gives the engine: a world, hosts for its agents, and channels between them.

One step is: the world sends, the hosts step, the world advances. On perfect links the world's
messages and those addressed to it arrive within the step; messages between agents are read in
the next. A run may not depend on how agents are grouped into hosts, so draw random numbers from
`randomness.draw`, and give the world integers to add up. Nor does a simulation know which medium
carries its messages.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from .channels import Channel, Mail
from .errors import InputError, RunError
from .inputs.config import RunConfig, agent_spans
from .origins import is_built_in
from .presentation import Presentation

ConfigT = TypeVar("ConfigT", bound=RunConfig)
NEVER = 2**62  # the step of an event that will not come
DID_NOT_FINISH = math.nan  # a result, for a measure with `may_not_finish`


class Measure(NamedTuple):
    """One result of a simulation."""

    label: str
    unit: str = ""
    low: float | None = None
    high: float | None = None
    high_input: str = ""  # an input whose value it cannot exceed
    may_not_finish: bool = False  # whether its result can be DID_NOT_FINISH


class Walls(NamedTuple):
    """A grid of obstacles, whose lower left corner is at 0,0."""

    blocked: np.ndarray  # (rows, columns), the bottom row first
    cell_width: float
    cell_height: float


class LogEvent(NamedTuple):
    """What an agent or the world wants a trace to show among the messages."""

    step: int
    sender: int
    seq: int  # of its next message in the step
    event: str
    fields: str  # a JSON object
    trigger: str = ""  # these three are as in `channels.CAUSE`
    parent: str = ""
    timer_step: int = -1


class Parts(list[Any]):
    """Objects that set-up makes again, such as each subset's planner. Restored in place."""


class Stateful(Generic[ConfigT]):
    """Keeps its state in attributes that are plain data, which the engine saves without pickle.

    One whose name starts with an underscore may hold anything else that `__init__` builds.
    """

    config: ConfigT
    # For our own classes: each key of a checkpoint, which must last, and the attribute it holds.
    stored: ClassVar[dict[str, str]] = {}

    def configure(self, config: ConfigT) -> None:
        """Take changed inputs, at a step boundary."""
        self.config = config

    def may_hold_users_code(self) -> bool:
        """If not, set-up need not look through its state."""
        return True

    def state(self) -> dict[str, Any]:
        """What to save."""
        attributes = {n: value for n, value in attributes_of(self).items() if n != "config"}
        if not is_built_in(type(self)):
            return attributes
        state = {key: attributes.pop(name) for key, name in self.stored.items()}
        return state | {name: value for name, value in attributes.items() if name[0] != "_"}

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to what `state` returned."""
        if is_built_in(type(self)):
            set_attributes(self, {self.stored.get(key, key): value for key, value in state.items()})
        else:
            set_attributes(self, state, self.state())


def attributes_of(owner: Any) -> dict[str, Any]:
    """Those in its `__dict__` and those in its `__slots__`."""
    found: Any = object.__getstate__(owner) or {}
    return (found[0] or {}) | found[1] if isinstance(found, tuple) else dict(found)


def set_attributes(owner: Any, attributes: dict[str, Any], replaced: Iterable[str] = ()) -> None:
    for name in replaced:
        if name not in attributes:
            object.__delattr__(owner, name)
    for name, value in attributes.items():
        object.__setattr__(owner, name, value)  # also of a frozen dataclass


class Host(Stateful[ConfigT], ABC):
    """Owns a block of agents, in an actor or in the calling process."""

    @abstractmethod
    def step(self, step: int, inbox: Mail) -> tuple[Mail, np.ndarray | None]:
        """Return what the agents send, and their report to the world, which is not traffic.

        The inbox has each channel that hosts read, sorted by (run, dst, sent, src, seq).
        """

    def next_event(self, step: int) -> int:
        """A hint: unless mail comes, it would send and report nothing before this step or NEVER."""
        return step + 1

    def state_of(self, step: int, agent: int) -> dict[str, Any] | None:
        """What the page shows of an agent; by default, its entry in each attribute that has one."""
        return None

    def picture_of(self, step: int, agent: int) -> Any:
        """Where the agent believes things to be, as rows of (x, y), which the page draws."""
        return ()


class World(Stateful[ConfigT], ABC):
    """Stays with the caller, and reduces the hosts' reports. Its address is `Simulation.agents`."""

    # A world that talks has a method `send(step) -> Mail`: what it tells agents as a step starts.
    send: Any = None

    def next_event(self, step: int) -> int:
        """A hint: whatever it hears, it sends nothing after `step` before this step, or NEVER."""
        return NEVER if self.send is None else step + 1

    @abstractmethod
    def advance(self, step: int, stop: int, inbox: Mail, reports: list[np.ndarray]) -> None:
        """Take this step's messages and reports, and go on to `stop`.

        That is `step + 1`, unless the hints of the world and of all hosts allow a later step.
        """

    @abstractmethod
    def series(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """Each measure at the mission's steps from `start` to `stop`, as (runs, steps) arrays."""

    def results(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """Each result over those steps, one value a run; by default, the mean of its series."""
        return {name: values.mean(axis=1) for name, values in self.series(start, stop).items()}

    def is_over(self) -> bool:
        """Whether the mission ends with the step just advanced. Only for a batch of one."""
        return False

    def take_log(self) -> list[LogEvent]:
        """If the simulation `is_traced`: the events since the last call."""
        return []

    def raise_if_stopped(self) -> None:
        """Called once a step is in the trace, so that a RunError from here leaves that whole."""

    def locate(self) -> np.ndarray | None:
        """With `has_positions`: where each address is, as (runs, agents + 1, 2); NaN if nowhere."""
        return None


class Simulation(Generic[ConfigT], ABC):
    """One configuration of a model, for a batch of runs that differ only in their seeds."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raised when the same inputs would give another result
    Config: ClassVar[type[Any]]
    measures: ClassVar[dict[str, Measure]]
    given_measures: ClassVar[Sequence[str]] = ()  # follow from the inputs, so digests omit them
    warmup: ClassVar[int] = 0  # steps before step 0, which are left out of the traffic
    presentation: ClassVar[Presentation] = Presentation()

    agents: int  # hosted agents are numbered from 0
    channels: Sequence[Channel]
    has_positions: bool = False  # whether its world can `locate` the agents
    is_traced: bool = False  # set before set-up; no result may depend on it
    ack_name: str = "ACK"  # the kind under which the links' acknowledgements are billed

    def __init__(self, config: ConfigT, seeds: Sequence[int] | None = None) -> None:
        """Cheap: the work of setting up belongs in `world` and `host`."""
        self.config = config
        self.seeds = np.array([config.seed] if seeds is None else seeds, np.uint64)

    @abstractmethod
    def world(self) -> World[ConfigT]:
        """The world at its start."""

    @abstractmethod
    def host(self, agents: range) -> Host[ConfigT]:
        """A host for these agents at their start."""

    def groups(self) -> Sequence[int]:
        """The first agent of each group that must share a host."""
        return range(self.agents)

    def ties_to_keep(self) -> np.ndarray | None:
        """Pairs of agents that talk much, as (pairs, 2), to host together where possible.

        If it gives any, `host` may get an ascending array of any agents instead of a range.
        """
        return None

    def wanted_actors(self, cores: int) -> int:
        """How many actors to use when the user does not say."""
        return max(2, min(cores, self.agents // 100))

    def miniatures(self) -> "Sequence[Simulation[Any]]":
        """Tiny missions that compile this one's kernels while Ray starts, one a process."""
        return ()

    def largest_batch(self) -> int:
        """How many seeds one world and its hosts can advance together."""
        return 1

    def neighbours(self, config: ConfigT) -> tuple[np.ndarray, np.ndarray] | None:
        """Whom broadcasts on links reach; by default, all other agents.

        Given (starts, ids), those of address a reach `ids[starts[a] : starts[a + 1]]`.
        """
        return None

    def reach(self, config: ConfigT) -> float | None:
        """With `has_positions`: the greatest distance that a link spans."""
        return None

    def walls(self) -> Walls | None:
        """What weakens a radio's signal on its way."""
        return None

    def names(self) -> Sequence[str] | None:
        """What the user's own files call each agent, if that is not its number."""
        return None

    def notes(self) -> list[str]:
        """What was assumed about the user's inputs, a sentence each. Results show them."""
        return []

    def fields_in(self, body: bytes) -> str:
        """For a channel with the remarks `CAUSE`: a message's body as a JSON object, for traces."""
        return "{}"

    def explain_failure(self, error: RunError, changes: dict[int, dict[str, Any]]) -> RunError:
        """What to raise in the place of an error that has ended a mission with these changes."""
        return error

    def revisions(self, config: ConfigT) -> dict[str, str]:
        """Rules that have changed within this `version` and bear on a run under `config`.

        Each has a lasting name, and a clause that says what it is now. Stored runs list the names
        that they ran under, so that they are never continued under other rules.
        """
        return {}

    def check(self, config: ConfigT) -> None:
        """Refuse a configuration, first or changed, that this simulation cannot take."""
        for name in ("outage", "partition"):
            if any(span[-1] > self.agents for span in agent_spans(getattr(config, name))):
                raise InputError(
                    f"`{name}` names agents that do not exist: they are numbered 0 to "
                    f"{self.agents - 1}, and {self.agents} is the world.",
                    about=[name],
                )
        config.check_places(self.agents, self.has_positions)
        config.link_notes(self.agents, self.names())
