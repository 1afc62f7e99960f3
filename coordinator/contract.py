"""What a simulation gives the engine: a world, hosts for its agents, and channels between them.

One step is: the world sends, the hosts step, the world advances. On perfect links the world's
messages and those addressed to it arrive within the step; messages between agents are read in
the next. A run may not depend on how agents are grouped into hosts, so draw random numbers from
`randomness.draw`, and give the world integers to add up.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from .errors import InputError
from .inputs.config import RunConfig, agent_spans
from .origins import is_built_in

Mail = dict[str, np.ndarray]  # a channel's name, and its messages
ConfigT = TypeVar("ConfigT", bound=RunConfig)

# Heads every message. A sender fills in `dst`, `src`, `kind` and, in a batch, `run`; the engine
# stamps `sent` and `seq`.
ENVELOPE = ("run", "sent", "dst", "src", "seq", "kind")


class Measure(NamedTuple):
    """One result of a simulation."""

    label: str
    unit: str = ""
    low: float | None = None
    high: float | None = None
    high_input: str = ""  # an input whose value it cannot exceed


class Channel:
    """Messages that share a payload layout.

    `payload` is a NumPy record type, and its size is what a message costs. `kinds` names the
    values of `kind` on the ledger. If the payload has a field `seq`, `sent`, `run` or `kind`, the
    envelope's is called `envelope_seq` and so on. `src` and `dst` are always the envelope's.

    to_world: the world reads these, not a host.
    billed: False for what an agent tells itself, which bypasses the links and the ledger.
    broadcast: one radio transmission could carry all that a sender sends here in a step.
    newest_wins: a message replaces an older one that is still queued for the same receiver.
    optional: its kinds are listed on the ledger only once they are used.
    hops: the field that counts a token's hops down, so that a trace can follow it.
    claims: fields of the envelope that the payload lists only to pay for them.
    """

    def __init__(
        self,
        name: str,
        payload: Any,
        kinds: Sequence[str] = (),
        *,
        to_world: bool = False,
        billed: bool = True,
        broadcast: bool = False,
        newest_wins: bool = False,
        optional: bool = False,
        hops: str | None = None,
        claims: Sequence[str] = (),
    ) -> None:
        self.name, self.kinds = name, tuple(kinds) or (name,)
        self.to_world, self.billed, self.hops = to_world, billed, hops
        self.broadcast, self.newest_wins, self.optional = broadcast, newest_wins, optional
        self.payload = np.dtype(payload)
        claimed = {"src", "dst", *claims, *(["kind"] if kinds else [])}
        self.fields = [field for field in self.payload.names or () if field not in claimed]
        layout: list[Any] = [(self._unused(field), "<i4") for field in ENVELOPE]
        layout += [(field, self.payload[field]) for field in self.fields]
        # The engine's kernels see a message as a row of 32-bit words.
        if padding := -np.dtype(layout).itemsize % 4:
            layout.append((self._unused("padding"), "u1", (padding,)))
        self.record = np.dtype(layout)
        self.words = np.dtype(("<i4", (self.record.itemsize // 4,)))

    def messages(self, /, src: Any, dst: Any, **fields: Any) -> np.ndarray:
        """One message for each of the receivers `dst`; other fields broadcast over them."""
        messages = np.zeros(len(dst), self.record)
        messages["src"], messages["dst"] = src, dst
        for field, values in fields.items():
            messages[field] = values
        return messages

    def _unused(self, name: str) -> str:
        return self._unused(f"envelope_{name}") if name in self.fields else name


class Parts(list[Any]):
    """Objects that set-up makes again, such as each subset's planner. Restored in place."""


class Stateful(Generic[ConfigT]):
    """Keeps its state in attributes that are plain data, which the engine saves without pickle.

    One whose name starts with an underscore may hold anything else that `__init__` builds.
    """

    config: ConfigT

    def configure(self, config: ConfigT) -> None:
        """Take changed inputs, at a step boundary."""
        self.config = config

    def state(self) -> dict[str, Any]:
        """The attributes to save."""
        derived = is_built_in(type(self))  # our own underscore attributes follow from the inputs
        return {
            name: value
            for name, value in attributes_of(self).items()
            if name != "config" and not (derived and name.startswith("_"))
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to what `state` returned."""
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


class World(Stateful[ConfigT], ABC):
    """Stays with the caller, and reduces the hosts' reports. Its address is `Simulation.agents`."""

    def send(self, step: int) -> Mail:
        """What the world tells agents at the start of a step."""
        return {}

    def next_event(self, step: int) -> int:
        """The next step in which the world may send. Only a relayed simulation is asked."""
        return step + 1

    @abstractmethod
    def advance(self, step: int, stop: int, inbox: Mail, reports: list[np.ndarray]) -> None:
        """Take this step's messages and reports, and go on to `stop`, usually `step + 1`."""

    @abstractmethod
    def series(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """Each measure at the mission's steps from `start` to `stop`, as (runs, steps) arrays."""

    def results(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """Each result over those steps, one value a run; by default, the mean of its series."""
        return {name: values.mean(axis=1) for name, values in self.series(start, stop).items()}

    def radio(self) -> tuple[np.ndarray, float] | None:
        """If relayed: where each address is, as (runs, agents + 1, 2), and a radio's reach."""
        return None


class Simulation(Generic[ConfigT], ABC):
    """One configuration of a model, for a batch of runs that differ only in their seeds."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raised when the same inputs would give another result
    Config: ClassVar[type[Any]]
    measures: ClassVar[dict[str, Measure]]
    given_measures: ClassVar[Sequence[str]] = ()  # follow from the inputs, so digests omit them
    warmup: ClassVar[int] = 0  # steps before step 0, which are left out of the traffic
    # The world is the medium: all messages pass through it, and agents act only on their mail.
    relayed: ClassVar[bool] = False

    agents: int  # hosted agents are numbered from 0
    channels: Sequence[Channel]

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

    def wanted_actors(self, cores: int) -> int:
        """How many actors to use when the user does not say."""
        return max(2, min(cores, self.agents // 100))

    def largest_batch(self) -> int:
        """How many seeds one world and its hosts can advance together."""
        return 1

    def names(self) -> Sequence[str] | None:
        """What the user's own files call each agent, if that is not its number."""
        return None

    def notes(self) -> list[str]:
        """What was assumed about the user's inputs, a sentence each. Results show them."""
        return []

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
