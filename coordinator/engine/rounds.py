"""The lock-step round: the world sends, the stations step, the world advances."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..errors import RunError
from ..guards.conformance import CODE_FAILED, checked_positions, failure
from ..guards.custody import Custody
from ..inputs.config import RunConfig
from ..messaging.ledger import Ledger, combined
from ..messaging.mail import Mailbox, Sorter, Words, as_words, merged
from ..messaging.media import is_decided_by_caller, medium_of
from ..messaging.outbox import Outbox, TraceChunk
from .placement import Placement, Replies, StretchFailed
from .station import Lateness, Order

# Given the step and when each station answered, how many steps late each one is.
Judge = Callable[[int, dict[int, float]], Lateness]
FIRST_STRIDE, STRIDE_SECONDS = 32, 0.1


class Engine:
    """The caller's side of a mission, at its start. `restore` takes it to a later step."""

    def __init__(self, placement: Placement) -> None:
        simulation, _, self._tracing = placement.plan
        self._placement, self._simulation = placement, simulation
        self._for_hosts = {c.name: c for c in simulation.channels if not c.to_world}
        self._agents = range(simulation.agents)
        self._world_address = range(simulation.agents, simulation.agents + 1)
        self._sorter = Sorter(simulation, self._world_address)
        self._central = is_decided_by_caller(simulation)
        self._shared = medium_of(simulation).shared
        # The first outbox is the world's, and if `_central`, the last is the agents'.
        groups = [self._world_address, *[self._agents] * self._central]
        if self._shared:
            groups = [range(simulation.agents + 1)]
        self._outbox_custodies = [
            Custody(
                lambda senders=senders: Outbox(simulation, senders, self._tracing), "the medium"
            )
            for senders in groups
        ]
        self.outboxes = [custody.part for custody in self._outbox_custodies]
        self._returned = Mailbox()  # what stations sent too late, by the step in which it gets here
        self._onward = Mailbox()  # what has arrived for agents, by the step in which they read it
        self._late: Lateness = ()  # in the previous step
        self._stride = FIRST_STRIDE
        self.config: RunConfig = simulation.config
        self.step, self.is_over = -simulation.warmup, False
        self.custody = Custody(simulation.world, "the world")
        self.world = self.custody.part

    def rounds(
        self, until: int, changes: dict[str, Any], judge: Judge | None
    ) -> Iterator[list[TraceChunk]]:
        """Run the next step, and perhaps more up to `until`. Yield the trace after each round.

        Stations may be ahead of the world until the last, so ask nothing of them before that.
        """
        step, placement = self.step, self._placement
        if changes:
            self.configure(changes)
        positions = None
        if self._central and self.outboxes[0].medium.needs_positions():
            positions = checked_positions(self._simulation, self.world, step)
        mail = self._send_for_world(step, positions)
        if self._onward.waiting:
            mail = merged([*self._onward.take(step), mail])
        quiet_until = min(until, self.custody.next_event(step))
        in_lock_step = self._central or judge or self.outboxes[0].is_busy()
        alone_until = step + 1 if in_lock_step else quiet_until
        lead = self.outboxes[0].medium.least_delay() if alone_until > step + 1 else 0

        order = Order(step, changes, mail, () if self._central else self._late)
        for replies in placement.run(order, alone_until, lead):
            answered = placement.answered_at
            self._late = judge(step, {index: answered[index] for index in replies}) if judge else ()
            yield self._close_step(replies, positions, quiet_until)
            if self.is_over:
                self._end()
            if self.is_over or self.step > (step := step + 1):
                return

    def _end(self) -> None:
        if len(self._simulation.seeds) > 1:
            raise RunError("A mission that ends early cannot share a batch with other seeds.")
        if self._placement.is_ahead:
            raise StretchFailed

    def _send_for_world(self, step: int, positions: np.ndarray | None) -> Words:
        """Links carry its mail at once. On a shared channel it competes with the agents'."""
        outbox, send = self.outboxes[0], self.world.send
        mail = as_words(self.custody.call(send, step), self._for_hosts, step, send) if send else {}
        if self._shared:
            return mail and outbox.post(step, mail, self._world_address)
        if mail or outbox.is_busy():
            return outbox.send(step, mail, self._world_address, positions)
        return mail

    def _close_step(
        self, replies: Replies, positions: np.ndarray | None, quiet_until: int
    ) -> list[TraceChunk]:
        """Advance the world by the step, and by any further ones in which nothing can happen."""
        step, stop, arrived, reports, trace = self.step, self.step + 1, [], [], []
        for returned, report, chunks, _ in replies.values():
            if returned:
                arrived.append(returned)
            if report is not None:
                reports.append(report)
            trace += chunks
        if self._late or self._returned.waiting:
            arrived = self._in_time(step, replies)
        if self._central:
            arrived = [self._send_for_agents(step, merged(arrived), positions)]
        if (wakes_at := self._placement.wakes_at()) > stop and not self._mail_is_under_way():
            # No signal interrupts a kernel, so a long quiet spell is crossed in strides.
            stop = min(wakes_at, quiet_until, step + self._stride)
        began = stop - step == self._stride and time.perf_counter()
        self.custody.call(self.world.advance, step, stop, self._sorter.inbox(arrived), reports)
        if began and time.perf_counter() - began < STRIDE_SECONDS:
            self._stride *= 2
        self.step = stop
        try:
            self.is_over = stop > 0 and bool(self.world.is_over())
        except CODE_FAILED as error:
            raise failure(error, f"Step {step}") from error
        if self._tracing:
            trace += [chunk for outbox in self.outboxes for chunk in outbox.take_trace()]
        return trace

    def _in_time(self, step: int, replies: Replies) -> list[Words]:
        """The stations' mail that gets here in this step, when some miss their deadlines."""
        for index, reply in replies.items():
            self._returned.put(step, index, reply.returned)
        for first, stop, delay in self._late:
            self._returned.postpone(step, range(first, stop), delay)
        return self._returned.take(step)

    def _send_for_agents(self, step: int, sent: Words, positions: np.ndarray | None) -> Words:
        """Put their messages on the medium, and return those that reach the world now."""
        custody = self._outbox_custodies[-1]
        arrived = custody.call(custody.part.send, step, sent, self._agents, positions)
        if not self._for_hosts.keys().isdisjoint(arrived):
            for_agents = {name: arrived.pop(name) for name in self._for_hosts if name in arrived}
            self._onward.put(step + 1, 0, for_agents)
        return arrived

    def _mail_is_under_way(self) -> bool:
        waiting = self._returned.waiting or self._onward.waiting
        return bool(waiting or self.outboxes[0].is_busy() or self.outboxes[-1].is_busy())

    def configure(self, changes: dict[str, Any]) -> None:
        self.config = self.config.changed(changes)
        for custody in (self.custody, *self._outbox_custodies):
            custody.configure(self.config)

    def account(self) -> tuple[Ledger, list[TraceChunk]]:
        """The traffic so far, and the trace of the messages that are still in flight."""
        self.custody.audit(self.step)
        accounts = [outbox.account(self.step) for outbox in self.outboxes]
        accounts += self._placement.accounts(self.step)
        in_flight = [chunk for _, chunks in accounts for chunk in chunks]
        return combined([ledger for ledger, _ in accounts]), in_flight

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "over": self.is_over,
            "world": self.custody.save(self.step),
            "outboxes": [custody.save(self.step) for custody in self._outbox_custodies],
            "mail": [self._returned.waiting, self._onward.waiting],
            "late": self._late,
        }

    def restore(self, state: dict[str, Any], changes: dict[str, Any]) -> None:
        self.configure(changes)
        self.step, self.is_over, self._late = state["step"], state["over"], state["late"]
        self.custody.restore(state["world"])
        for custody, saved in zip(self._outbox_custodies, state["outboxes"], strict=True):
            custody.restore(saved)
        self._returned, self._onward = map(Mailbox, state["mail"])
