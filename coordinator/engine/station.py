"""One host with its mailbox and its outbox. The same code runs inline and in an actor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import keep_freed_memory
from ..contract import NEVER, Simulation
from ..errors import RunError
from ..formats import frames
from ..guards.conformance import own_copy
from ..guards.custody import Custody
from ..guards.plain_data import Keeper
from ..messaging.ledger import Ledger
from ..messaging.mail import EmptyLike, Mailbox, Sorter, Words, as_words, split
from ..messaging.media import is_decided_by_caller, medium_of
from ..messaging.outbox import Outbox, TraceChunk
from ..origins import source_of
from .blocks import Blocks
from .inspection import inspected

WORLD_ORIGIN = 2**31  # the world's address is the last, and so is its mail
Lateness = Sequence[Sequence[int]]  # (first agent, stop, steps): these hosts missed a deadline


class StationPlan(NamedTuple):
    """All that a station needs to set itself up."""

    simulation: Simulation[Any]
    blocks: Blocks
    tracing: bool


class Order(NamedTuple):
    """What the caller tells a station before a step."""

    step: int
    changes: dict[str, Any]
    mail: Words
    late: Lateness  # in the step before


class Reply(NamedTuple):
    """What a station tells the caller after a step."""

    returned: Words  # for the world; or all that was sent, if the caller has the medium
    report: np.ndarray | None
    trace: Sequence[TraceChunk]
    wakes_at: int  # the next step in which it has work, unless more mail comes


class Station:
    def __init__(
        self, plan: StationPlan, index: int, empty_like: EmptyLike = np.empty_like
    ) -> None:
        """`empty_like` gives the memory that outgoing mail is sorted into."""
        keep_freed_memory()
        simulation = plan.simulation
        agents = plan.blocks.agents(index)
        self._span = span = range(agents[0], agents[-1] + 1)
        self._homes = plan.blocks.homes, len(plan.blocks)
        self._config, self._empty_like = simulation.config, empty_like
        self._channels = {channel.name: channel for channel in simulation.channels}
        self._for_world = [channel.name for channel in simulation.channels if channel.to_world]
        self._agents = agents
        self._sorter = Sorter(simulation, span, medium_of(simulation).shared)
        self.outbox, self._tracing = None, plan.tracing
        if not is_decided_by_caller(simulation):
            self.outbox = Outbox(simulation, span, plan.tracing)
        self._outbox_keeper = self.outbox and Keeper(self.outbox)
        self.mailbox, self._index = Mailbox(), index
        # Peers' mail that has not yet arrived, and the last step whose arrivals the peers have.
        self.early, self.sent_through = Mailbox(), -NEVER
        self.custody = Custody(lambda: own_copy(simulation).host(agents), "the agents")
        self.host, self._host_wakes_at = self.custody.part, -NEVER

    def obey(self, order: Order) -> None:
        """Get ready for the order's step, once the peers' mail for it is here."""
        self._open_early_mail(order.step)
        if order.changes:
            self._configure(order.changes)
        for first, stop, delay in order.late:
            self.mailbox.postpone(order.step, range(first, stop), delay)
        self.mailbox.put(order.step, WORLD_ORIGIN, order.mail)

    def tick(self, step: int) -> tuple[Reply, dict[int, Words]]:
        """Run one step. Return the reply, and the mail for each station, to read in the next."""
        mail, report, outbox = {}, None, self.outbox
        if self.early.waiting:
            self._open_early_mail(step)
        if (arrived := self.mailbox.take(step)) or step >= self._host_wakes_at:
            mail, report = self._step_host(step, arrived)
        wakes_at = self._host_wakes_at
        if outbox is None:
            return Reply(mail, report, (), wakes_at), {}
        mail, returned = outbox.send(step, mail, self._span), {}
        for name in self._for_world:
            if name in mail:
                returned[name] = mail.pop(name)
        if wakes_at > step + 1 and (outbox.is_busy() or self.mailbox.waiting or self.early.waiting):
            wakes_at = step + 1
        reply = Reply(returned, report, outbox.take_trace() if self._tracing else (), wakes_at)
        if step > self.sent_through:
            return reply, split(mail, *self._homes, self._empty_like)
        own = split(mail, *self._homes).get(self._index)
        return reply, {self._index: own} if own else {}

    def look_ahead(self, step: int, lead: int) -> dict[int, dict[int, Words]]:
        """For each peer and step, the mail that it will read in the `lead` steps after the next.

        It may then run those without hearing from this station. A change of inputs revokes it.
        """
        if self.outbox is None or not lead:
            return {}
        steps = range(max(step, self.sent_through) + 1, step + lead + 1)
        coming: dict[int, dict[int, Words]] = {}
        for arrival, mail in self.outbox.look_ahead(steps).items():
            for name in self._for_world:
                mail.pop(name, None)
            for peer, words in split(mail, *self._homes, self._empty_like).items():
                if peer != self._index:
                    coming.setdefault(peer, {})[arrival + 1] = words
        self.sent_through = step + lead
        return coming

    def account(self, step: int) -> tuple[Ledger, list[TraceChunk]] | None:
        self.custody.audit(step)
        return self.outbox.account(step) if self.outbox else None

    def agent_states(self, step: int, agents: Sequence[int]) -> dict[int, str]:
        """Of those agents that it hosts."""
        hosted = self._agents
        own = np.flatnonzero(np.isin(hosted, agents)).tolist()
        return {int(hosted[row]): inspected(self.host, hosted, row, step) for row in own}

    def state(self, step: int) -> dict[str, Any]:
        self._open_early_mail(step)  # the rest is sent again after a restore
        outbox = self._outbox_keeper and self._outbox_keeper.save()
        return {"host": self.custody.save(step), "outbox": outbox, "mail": self.mailbox.waiting}

    def restore(self, state: dict[str, Any], changes: dict[str, Any]) -> None:
        """Go to a saved state, in which the inputs had been changed by `changes`."""
        self._configure(changes)
        self.custody.restore(state["host"])
        self.mailbox = Mailbox(state["mail"])
        if self._outbox_keeper:
            self._outbox_keeper.restore(state["outbox"])

    def _open_early_mail(self, step: int) -> None:
        for origin, mail in self.early.waiting.pop(step, ()):
            self.mailbox.put(step, origin, mail)

    def _step_host(self, step: int, arrived: list[Words]) -> tuple[Words, Any]:
        answer = self.custody.call(self.host.step, step, self._sorter.inbox(arrived))
        if type(answer) is not tuple or len(answer) != 2:
            raise self._fault(
                step, "it must return the mail to send and a report, which may be None"
            )
        self._host_wakes_at = self.custody.next_event(step)
        try:
            report = None if answer[1] is None else frames.copied(answer[1])
        except (TypeError, frames.FrameError) as error:
            raise self._fault(step, f"its report cannot be handed to the world: {error}") from None
        return as_words(answer[0], self._channels, step, self.host.step), report

    def _fault(self, step: int, problem: str) -> RunError:
        return RunError(f"Step {step} failed in {source_of(self.host.step)}: {problem}.")

    def _configure(self, changes: dict[str, Any]) -> None:
        self._config, self._host_wakes_at = self._config.changed(changes), -NEVER
        self.early, self.sent_through = Mailbox(), -NEVER
        self.custody.configure(self._config)
        if self.outbox:
            self.outbox.configure(self._config)
