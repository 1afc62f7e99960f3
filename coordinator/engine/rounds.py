"""The lock-step round: the world sends, the stations step, the world advances."""

import time
from collections.abc import Callable, Iterator
from typing import Any

from ..contract import World
from ..errors import RunError
from ..guards.conformance import CODE_FAILED, explained, failure
from ..guards.custody import Custody
from ..guards.plain_data import Keeper
from ..inputs.config import RunConfig
from ..messaging.ledger import Ledger, combined
from ..messaging.mail import Mailbox, Sorter, Words, as_words, merged
from ..messaging.outbox import Post, TraceChunk
from .placement import Placement, Replies
from .station import Lateness, Order

# Given the step and when each station answered, how many steps late each one is.
Judge = Callable[[int, dict[int, float]], Lateness]
FIRST_STRIDE, STRIDE_SECONDS = 32, 0.1


class Engine:
    """The coordinator's side of a mission, at its start. `restore` takes it to a later step."""

    def __init__(self, placement: Placement) -> None:
        simulation, _, tracing = placement.layout
        self._placement, self._relayed = placement, simulation.relayed
        self._for_hosts = {c.name: c for c in simulation.channels if not c.to_world}
        world_address = range(simulation.agents, simulation.agents + 1)
        self._sorter = Sorter(simulation, world_address)
        self._posts = [Post(simulation, world_address, tracing)]
        if simulation.relayed:
            self._posts.append(Post(simulation, range(simulation.agents), tracing))
        self._returned = Mailbox()  # what stations sent, by the step in which it got here
        self._onward = Mailbox()  # relayed messages between agents
        self._late: Lateness = ()  # in the previous step
        self.config: RunConfig = simulation.config
        self.step = -simulation.warmup
        self.custody = Custody(simulation.world, "the world")
        self.world = self.custody.part
        self._post_keepers = [Keeper(post) for post in self._posts]
        self._stride = FIRST_STRIDE
        if not simulation.relayed and type(self.world).radio is not World.radio:
            raise RunError("A world can limit the radio's reach only if `relayed` is True.")
        never_sends = getattr(self.world.send, "__func__", None) is World.send
        self._silent = never_sends and not simulation.relayed

    def rounds(
        self, until: int, changes: dict[str, Any], judge: Judge | None
    ) -> Iterator[list[TraceChunk]]:
        """Run the next step, and perhaps more up to `until`. Yield the trace after each round.

        Stations may be ahead of the world until the last, so ask nothing of them before that.
        """
        step, world = self.step, self.world
        if changes:
            self.configure(changes)
        try:
            radio = world.radio()
        except CODE_FAILED as error:
            raise failure(error, f"Step {step}") from error
        sent = {} if self._silent else self.custody.call(world.send, step)
        mail = as_words(sent, self._for_hosts, step, world.send)
        if mail or self._posts[0].under_way:
            mail = self._posts[0].send(step, mail, radio)
        if self._onward.waiting:
            mail = merged([*self._onward.take(step), mail])

        order = Order(step, changes, mail, () if self._relayed else self._late)
        alone_until = until if self._silent and not judge else step + 1
        for replies in self._placement.run(order, alone_until):
            answered = self._placement.answered_at
            self._late = judge(step, {index: answered[index] for index in replies}) if judge else ()
            yield self._close_step(replies, radio, until)

    def _close_step(self, replies: Replies, radio: Any, until: int) -> list[TraceChunk]:
        """Advance the world by the step, and by any up to `until` in which no agent can act."""
        step, reports, trace = self.step, [], []
        for index, (returned, report, chunks) in replies.items():
            self._returned.put(step, index, returned)
            if report is not None:
                reports.append(report)
            trace += chunks
        for first, stop, delay in self._late:
            self._returned.postpone(step, range(first, stop), delay)

        arrived, stop = self._returned.take(step), step + 1
        if self._relayed:
            arrived = [self._relay(step, merged(arrived), radio)]
            stop = stop if self._mail_is_under_way() else self._next_stop(step, until)
        began = time.perf_counter()
        self.custody.call(self.world.advance, step, stop, self._sorter.inbox(arrived), reports)
        if stop - step == self._stride and time.perf_counter() - began < STRIDE_SECONDS:
            self._stride *= 2
        self.step = stop
        if self._placement.layout.tracing:
            trace += [chunk for post in self._posts for chunk in post.take_trace()]
        return trace

    def _next_stop(self, step: int, until: int) -> int:
        """No signal interrupts a kernel, so a long quiet spell is crossed in strides."""
        with explained(f"Step {step}"):
            event = self.world.next_event(step)
            return max(step + 1, int(min(until, step + self._stride, event)))

    def configure(self, changes: dict[str, Any]) -> None:
        self.config = self.config.changed(changes)
        for part in (self.custody, *self._posts):
            part.configure(self.config)

    def account(self) -> tuple[Ledger, list[TraceChunk]]:
        """The traffic so far, and the trace of the messages that are still in flight."""
        self.custody.audit(self.step)
        accounts = [post.account(self.step) for post in self._posts]
        accounts += self._placement.accounts(self.step)
        in_flight = [chunk for _, chunks in accounts for chunk in chunks]
        return combined([ledger for ledger, _ in accounts]), in_flight

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "world": self.custody.save(self.step),
            "posts": [keeper.save() for keeper in self._post_keepers],
            "mail": [self._returned.waiting, self._onward.waiting],
            "late": self._late,
        }

    def restore(self, state: dict[str, Any], changes: dict[str, Any]) -> None:
        self.configure(changes)
        self.step, self._late = state["step"], state["late"]
        self.custody.restore(state["world"])
        for keeper, saved in zip(self._post_keepers, state["posts"], strict=True):
            keeper.restore(saved)
        self._returned, self._onward = map(Mailbox, state["mail"])

    def _relay(self, step: int, sent: Words, radio: Any) -> Words:
        """Put the agents' messages on their links, and return those that reach the world now."""
        arrived = self._posts[1].send(step, sent, radio)
        between_agents = {name: arrived.pop(name) for name in self._for_hosts if name in arrived}
        self._onward.put(step + 1, 0, between_agents)
        return arrived

    def _mail_is_under_way(self) -> bool:
        waiting = self._returned.waiting or self._onward.waiting
        return bool(waiting or self._posts[0].under_way or self._posts[1].under_way)
