"""What carries messages: it is given envelopes, and decides who gets what, when, and why not."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..channels import EVERYONE
from ..contract import Simulation, Stateful

# A message as a medium sees it. `ticket` stands for it until its last outcome, and is then used
# again; tickets are small numbers, so they can index an array. A message whose `replaces` is not 0
# makes an older one with the same `replaces`, sender and receiver worthless.
OFFER = np.dtype(
    [(name, "<i4") for name in ("ticket", "run", "sent", "src", "dst", "seq", "size", "replaces")]
)
# What became of one copy. `cause` is ARRIVED, or says why `receiver` did not get it. A message is
# done with after the step of its outcomes, unless the last of them says that there are `more`.
OUTCOME = np.dtype([(name, "<i4") for name in ("ticket", "receiver", "cause", "more", "event")])
# Only links have other events than COPY, since only their resends and ACKs count as messages.
COPY, RESEND, ACK, FORGET = range(4)

# The causes that any medium may give, with the fate of each. A medium's own are numbered after.
CAUSES = {
    "arrived": "delivered",
    "replaced": "expired",
    "queue_full": "dropped",
    "loss": "lost",
    "outage": "lost",
    "partition": "lost",
    "out_of_range": "lost",
    "no_listener": "lost",  # a broadcast without any copy; its `receiver` is EVERYONE
    "unrecorded": "lost",  # before a checkpoint of format 1
}
ARRIVED, REPLACED, QUEUE_FULL, LOSS, OUTAGE, PARTITION, OUT_OF_RANGE, NO_LISTENER = range(8)


class Medium(Stateful[Any], ABC):
    """A shared channel, which sees every sender. It runs beside the world, in the caller."""

    shared: ClassVar[bool] = True  # False for links, which can be decided at each sender
    own_causes: ClassVar[dict[str, str]] = {}  # each with its fate: "lost" or "dropped"
    link_inputs: ClassVar[Sequence[str]] = ()  # those that a user's medium obeys, such as "outage"

    def __init__(self, simulation: Simulation[Any]) -> None:
        self.config, self.agents = simulation.config, simulation.agents

    def outcomes(self, offers: np.ndarray, causes: Any = "arrived") -> np.ndarray:
        """The last OUTCOMEs of these offers: one cause for all, or one for each, by name.

        A broadcast has a copy for every other agent.
        """
        numbers = {name: number for number, name in enumerate(self.causes())}
        names, places = np.unique(np.broadcast_to(causes, len(offers)), return_inverse=True)
        if unknown := set(names.tolist()) - numbers.keys():
            raise ValueError(f"{unknown.pop()!r} is no cause. Add it to `own_causes`")
        others = np.maximum(1, self.agents - (offers["src"] < self.agents))
        copies = np.where(offers["dst"] == EVERYONE, others, 1)
        rows = np.repeat(np.arange(len(offers)), copies)
        nth = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
        src, dst = offers["src"][rows], offers["dst"][rows]
        found = np.zeros(len(rows), OUTCOME)
        found["ticket"] = offers["ticket"][rows]
        found["receiver"] = np.where(dst == EVERYONE, nth + (nth >= src), dst)
        found["cause"] = np.array([numbers[name] for name in names.tolist()], int)[places[rows]]
        return found

    @classmethod
    def causes(cls) -> dict[str, str]:
        """All causes in the order of their numbers, each with its fate."""
        return CAUSES | cls.own_causes

    @abstractmethod
    def carry(self, step: int, offered: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
        """Take a step's OFFERs, and return the OUTCOMEs that fall in it. Agents read in the next.

        `positions` is what the world's `locate` gives. Steps without messages may be left out.
        """

    def make_room(self, tickets: int) -> None:
        """From now on, tickets are below this number."""

    def is_busy(self) -> bool:
        """Whether it needs the next step although it holds no message."""
        return False

    def is_perfect(self) -> bool:
        """Whether every message to one receiver now arrives in the step in which it is sent."""
        return False

    def least_delay(self) -> int:
        """Of a medium at the senders: the steps for which it knows its arrivals in advance."""
        return 0

    def arrivals(self, steps: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The tickets, receivers and steps of what will arrive then, unless the inputs change."""
        raise NotImplementedError

    def needs_positions(self) -> bool:
        return True

    def picture(self, steps: int) -> dict[str, Any]:
        """For the page: its `reach`, and addresses' `busy_steps` and `places`, if it has them."""
        return {}

    def summary(self, run: int, steps: int) -> dict[str, Any]:
        """Its own entries in a run's `traffic`, after so many steps of the mission."""
        return {}

    def sender_columns(self, run: int, steps: int) -> dict[str, np.ndarray]:
        """Its own columns of `result.senders`, each with a value for every address."""
        return {}

    @classmethod
    def columns(cls, traffic: dict[str, Any] | None) -> dict[str, float | None]:
        """Its own columns of a sweep's row, from a run's `traffic`; given None, their names."""
        return {}
