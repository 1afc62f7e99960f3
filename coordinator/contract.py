"""What a simulation gives the engine: a world, hosts for its agents, and channels between them.

One step is: the world sends, the hosts step, the world advances. On perfect links the world's
messages and those addressed to it arrive within the step; messages between agents are read in
the next. A run may not depend on how agents are grouped into hosts, so draw random numbers from
`randomness.draw`, and give the world integers to add up.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from .config import RunConfig, agent_spans
from .errors import InputError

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

    `payload` is a NumPy record type, and its size is what a message costs; it may claim fields
    of the envelope as its own. `kinds` names the values of `kind` on the ledger.

    to_world: the world reads these, not a host.
    billed: False for what an agent tells itself, which bypasses the links and the ledger.
    broadcast: one radio transmission could carry all that a sender sends here in a step.
    newest_wins: a message replaces an older one that is still queued for the same receiver.
    optional: its kinds are listed on the ledger only once they are used.
    hops: the field that counts a token's hops down, so that a trace can follow it.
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
    ) -> None:
        self.name, self.kinds = name, tuple(kinds) or (name,)
        self.to_world, self.billed, self.hops = to_world, billed, hops
        self.broadcast, self.newest_wins, self.optional = broadcast, newest_wins, optional
        self.payload = np.dtype(payload)
        self.fields = [field for field in self.payload.names or () if field not in ENVELOPE]
        layout: list[Any] = [(field, "<i4") for field in ENVELOPE]
        layout += [(field, self.payload[field]) for field in self.fields]
        # The engine's kernels see a message as a row of 32-bit words.
        if padding := -np.dtype(layout).itemsize % 4:
            layout.append(("padding", "u1", (padding,)))
        self.record = np.dtype(layout)
        self.words = np.dtype(("<i4", (self.record.itemsize // 4,)))

    def messages(self, src: Any, dst: Any, **fields: Any) -> np.ndarray:
        """One message for each of the receivers `dst`; other fields broadcast over them."""
        messages = np.zeros(len(dst), self.record)
        messages["src"], messages["dst"] = src, dst
        for field, values in fields.items():
            messages[field] = values
        return messages


class Stateful(Generic[ConfigT]):
    """Keeps its state in public attributes that are arrays, numbers or named tuples of arrays.

    The engine saves those, without pickle. Attributes that start with an underscore are not
    saved: they must follow from the configuration.
    """

    config: ConfigT

    def configure(self, config: ConfigT) -> None:
        """Take changed inputs, at a step boundary."""
        self.config = config

    def state(self) -> dict[str, Any]:
        """The state by name. The arrays are live: encode them before the next step."""
        state = {}
        for name, value in vars(self).items():
            if name.startswith("_"):
                continue
            if isinstance(value, np.ndarray | np.generic | int | float):
                state[name] = value
            elif isinstance(value, Stateful):
                state[name] = value.state()
            elif hasattr(value, "_asdict"):
                state[name] = value._asdict()
        return state

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to what `state` returned."""
        for name, saved in state.items():
            current = getattr(self, name, None)
            if isinstance(current, Stateful):
                current.restore(saved)
            else:
                setattr(self, name, _refilled(current, saved) if isinstance(saved, dict) else saved)


def _refilled(current: Any, saved: dict[str, Any]) -> Any:
    """One like `current` from its saved fields, less those that a named tuple no longer has."""
    return type(current)(**{name: saved[name] for name in getattr(current, "_fields", saved)})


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
                    f"{self.agents - 1}, and {self.agents} is the world."
                )
