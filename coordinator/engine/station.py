"""One host with its mailbox and its post. The same code runs inline and in an actor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import keep_freed_memory
from ..contract import Simulation
from ..errors import RunError
from ..formats import frames
from ..guards.conformance import own_copy
from ..guards.custody import Custody
from ..guards.plain_data import Keeper
from ..messaging.ledger import Ledger
from ..messaging.mail import EmptyLike, Mailbox, Sorter, Words, as_words, split
from ..messaging.outbox import Post, TraceChunk
from ..origins import source_of

WORLD_ORIGIN = 2**31  # the world's address is the last, and so is its mail
Lateness = Sequence[Sequence[int]]  # (first agent, stop, steps): these hosts missed a deadline


class Layout(NamedTuple):
    """All that a station needs to set itself up."""

    simulation: Simulation[Any]
    bounds: list[int]  # station i hosts the agents from bounds[i] up to bounds[i + 1]
    tracing: bool


class Order(NamedTuple):
    """What the coordinator tells a station before a step."""

    step: int
    changes: dict[str, Any]
    mail: Words  # from the world
    late: Lateness  # in the step before


class Reply(NamedTuple):
    """What a station tells the coordinator after a step."""

    returned: Words  # for the world, or all that was sent if the world is the medium
    report: np.ndarray | None
    trace: list[TraceChunk]


class Station:
    def __init__(self, layout: Layout, index: int, empty_like: EmptyLike = np.empty_like) -> None:
        """`empty_like` gives the memory that outgoing mail is sorted into."""
        keep_freed_memory()
        simulation = layout.simulation
        agents = range(layout.bounds[index], layout.bounds[index + 1])
        self._bounds, self._config = layout.bounds, simulation.config
        self._channels = {channel.name: channel for channel in simulation.channels}
        self._for_world = [channel.name for channel in simulation.channels if channel.to_world]
        self._sorter = Sorter(simulation, agents)
        self._post = None if simulation.relayed else Post(simulation, agents, layout.tracing)
        self._empty_like = empty_like
        self.mailbox = Mailbox()
        self.custody = Custody(lambda: own_copy(simulation).host(agents), "the agents")
        self._host = self.custody.part
        self._post_keeper = self._post and Keeper(self._post)

    def obey(self, order: Order) -> None:
        """Get ready for the order's step, once the peers' mail for it is here."""
        if order.changes:
            self._configure(order.changes)
        for first, stop, delay in order.late:
            self.mailbox.postpone(order.step, range(first, stop), delay)
        self.mailbox.put(order.step, WORLD_ORIGIN, order.mail)

    def tick(self, step: int) -> tuple[Reply, dict[int, Words]]:
        """Run one step. Return the reply, and the mail for each station, to read in the next."""
        arrived = self.mailbox.take(step)
        if self._post is None and not arrived:
            return Reply({}, None, []), {}
        answer = self.custody.call(self._host.step, step, self._sorter.inbox(arrived))
        if type(answer) is not tuple or len(answer) != 2:
            raise RunError(
                f"Step {step} failed in {source_of(self._host.step)}: it must return the mail to "
                "send and a report, which may be None."
            )
        mail = as_words(answer[0], self._channels, step, self._host.step)
        try:
            report = None if answer[1] is None else frames.copied(answer[1])
        except (TypeError, frames.FrameError) as error:
            raise RunError(
                f"Step {step} failed in {source_of(self._host.step)}: its report cannot be handed "
                f"to the world: {error}."
            ) from None
        if self._post is None:
            return Reply(mail, report, []), {}
        mail = self._post.send(step, mail)
        returned = {}
        for name in self._for_world:
            if name in mail:
                returned[name] = mail.pop(name)
        onward = split(mail, self._bounds, self._empty_like)
        return Reply(returned, report, self._post.take_trace()), onward

    def account(self, step: int) -> tuple[Ledger, list[TraceChunk]] | None:
        self.custody.audit(step)
        return self._post.account(step) if self._post else None

    def state(self, step: int) -> dict[str, Any]:
        post = self._post_keeper and self._post_keeper.save()
        return {"host": self.custody.save(step), "post": post, "mail": self.mailbox.waiting}

    def restore(self, state: dict[str, Any], changes: dict[str, Any]) -> None:
        """Go to a saved state, in which the inputs had been changed by `changes`."""
        self._configure(changes)
        self.custody.restore(state["host"])
        self.mailbox = Mailbox(state["mail"])
        if self._post_keeper:
            self._post_keeper.restore(state["post"])

    def _configure(self, changes: dict[str, Any]) -> None:
        self._config = self._config.changed(changes)
        self.custody.configure(self._config)
        if self._post:
            self._post.configure(self._config)
