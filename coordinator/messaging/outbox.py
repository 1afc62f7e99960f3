"""The way out for a group of senders: each message is stamped, billed and given to the medium."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays import with_room
from ..channels import EVERYONE, ByteMessages, Channel, Messages
from ..contract import Simulation, Stateful
from ..errors import RunError
from ..inputs.config import RunConfig
from ..origins import is_built_in, source_of
from . import tickets
from .ledger import FATES, Ledger, enter_messages, open_ledger, tariffs
from .links import Links
from .mail import DST, KIND, RUN, SRC, Words, merged, words_of
from .media import medium_of
from .medium import OFFER, OUTCOME
from .ordering import CopySorter, by_sender

MAX_IN_FLIGHT = 10_000_000  # messages that one outbox may have under way
_NO_OFFERS = np.zeros(0, OFFER)


class TraceChunk(NamedTuple):
    """Transmissions of one channel that have ended."""

    channel: int
    events: np.ndarray  # tickets.EVENT
    messages: Messages  # in words, one for each event


class Outbox(Stateful[RunConfig]):
    """Holds the ledger and the medium of the addresses in `senders`, and their payloads."""

    stored = {"ledger": "ledger", "held": "held", "bodies": "bodies", "medium": "medium"}

    def __init__(self, simulation: Simulation[Any], senders: range, tracing: bool) -> None:
        self._channels, self._tariffs = simulation.channels, tariffs(simulation)
        self._tracing, self._addresses = tracing, simulation.agents + 1
        kind: Any = medium_of(simulation)
        self._fates = np.array([FATES.index(fate) for fate in kind.causes().values()])
        self._shared = kind.shared
        self._copies = CopySorter(len(simulation.seeds), self._addresses) if kind.shared else None
        self._trace: list[TraceChunk] = []
        self._offers: list[np.ndarray] = []
        self._events = np.zeros(0, tickets.EVENT)
        self._counts, self._under_way = np.zeros(len(self._channels) + 2, np.int64), 0
        self.ledger = open_ledger(simulation, len(self._fates))
        self.held, self.bodies = tickets.nothing_held(), np.zeros(0, object)
        self.medium = kind(simulation) if kind.shared else Links(simulation, senders, self.ledger)
        self.config, self._perfect = simulation.config, self.medium.is_perfect() and not tracing

    def configure(self, config: RunConfig) -> None:
        self.medium.configure(config)
        self.config, self._perfect = config, self.medium.is_perfect() and not self._tracing

    def may_hold_users_code(self) -> bool:
        return not is_built_in(type(self.medium))

    def state(self) -> dict[str, Any]:
        self.bodies[self.held.tickets["width"][: len(self.bodies)] == 0] = None
        return super().state()

    def restore(self, state: dict[str, Any]) -> None:
        for own, saved in zip(self.ledger, state["ledger"], strict=True):
            if isinstance(own, np.ndarray):
                own[...] = saved  # in place, since the links write in it too
        super().restore(state | {"ledger": self.ledger})
        self._under_way = self.held.counts.item()[0]
        self.medium.make_room(len(self.held.tickets))

    def is_busy(self) -> bool:
        """Whether the next step needs `carry`."""
        return self._under_way > 0 or self.medium.is_busy()

    def send(self, step: int, mail: Words, senders: range, positions: Any = None) -> Words:
        """Take this step's messages, and return all that reach their receivers in it."""
        arrived = self.post(step, mail, senders)
        if not (self._under_way or self.medium.is_busy()):
            return arrived
        carried = self.carry(step, positions)
        return merged([arrived, carried]) if arrived else carried

    def post(self, step: int, mail: Words, senders: range) -> Words:
        """Take messages for the step's `carry`, and return those that need no medium."""
        direct, arrived = self._perfect and not self._under_way, {}
        if self._under_way + sum(map(len, mail.values())) > MAX_IN_FLIGHT:
            raise self._flood(step, mail)
        for channel in self._channels:
            if (messages := mail.get(channel.name)) is None:
                continue
            if self._shared:
                messages = by_sender(messages, self._addresses)
            words = messages.records if channel.any_length else messages
            span, tariff = (senders.start, senders.stop), self._tariffs[channel.name]
            wrong, broadcasts = enter_messages(words, step, span, tariff, self.ledger, direct)
            if wrong >= 0:
                raise self._misaddressed(step, channel.name, words[wrong], senders)
            if not channel.billed or (direct and not broadcasts):
                arrived[channel.name] = messages
                continue
            if direct and broadcasts < len(words):
                to_one = words[:, DST] != EVERYONE
                arrived[channel.name], messages = messages[to_one], messages[~to_one]
            self._offers.append(self.hold(channel, messages))
        return arrived

    def hold(self, channel: Channel, messages: Messages) -> np.ndarray:
        """Keep stamped messages until the medium is done with them, and return its offers."""
        words, offers = words_of(messages), np.empty(len(messages), OFFER)
        if (held := tickets.with_room_for(self.held, words)) is not self.held:
            self.held = held
            self.medium.make_room(len(held.tickets))
        tickets.hold(held, words, self._tariffs[channel.name], offers)
        if channel.any_length:
            self.bodies = with_room(self.bodies, len(held.tickets))[: len(held.tickets)]
            self.bodies[offers["ticket"]] = messages.bodies
        self._under_way += len(offers)
        return offers

    def carry(self, step: int, positions: np.ndarray | None) -> Words:
        """Run the medium for the step, and return what arrives."""
        offers, self._offers = self._offers or [_NO_OFFERS], []
        offered = offers[0] if len(offers) == 1 else np.concatenate(offers, dtype=OFFER)
        if self._shared:
            tickets.load_senders(offered, self.ledger)
        outcomes: Any = self.medium.carry(step, offered, positions)
        if getattr(outcomes, "dtype", None) != OUTCOME or outcomes.ndim != 1:
            raise self._misjudged(step, "it must return one flat array of OUTCOME")
        if not len(outcomes):
            return {}
        booking = self._booking(step, self.ledger, len(outcomes))
        if (wrong := tickets.settle(self.held, np.ascontiguousarray(outcomes), booking)) >= 0:
            raise self._misjudged(
                step,
                f"the outcome {outcomes[wrong]} is impossible. Each needs the ticket of a message "
                "that is still undecided, that message's receiver, and a known cause",
            )
        before, self._under_way = self._under_way, self.held.counts.item()[0]
        *by_channel, handed, traced = booking.counts.tolist()
        events = booking.events[:handed]
        if self._copies and handed > 2 * (before - self._under_way):
            events = self._copies.sorted(self.held, events)
        if traced:
            self._trace += self._chunks(booking)
        return self._handed_over(events, by_channel)

    def look_ahead(self, steps: range) -> dict[int, Words]:
        """What `carry` will hand over in each of those steps, unless the inputs change."""
        numbers, receivers, when = self.medium.arrivals(steps)
        held, coming = self.held.tickets[numbers], {}
        is_new = ~held["received"] | (self.held.words[held["start"] + DST] == EVERYONE)
        events = np.empty(len(numbers), tickets.EVENT)
        events["ticket"], events["receiver"] = numbers, receivers
        events["channel"] = held["channel"]
        for step in steps:
            due = events[is_new & (when == step)]
            coming[step] = self._handed_over(due, np.bincount(due["channel"]).tolist())
        return coming

    def take_trace(self) -> list[TraceChunk]:
        """The transmissions that ended since the last call."""
        trace, self._trace = self._trace, []
        return trace

    def account(self, step: int) -> tuple[Ledger, list[TraceChunk]]:
        """The ledger, with what is under way booked as in flight, and the trace of that."""
        if not self._under_way:
            return self.ledger, []
        ledger = self.ledger._replace(kinds=self.ledger.kinds.copy())
        booking = self._booking(step, ledger, self._under_way * self._tracing)
        tickets.book_in_flight(self.held, booking)
        return ledger, self._chunks(booking)

    def _booking(self, step: int, ledger: Ledger, outcomes: int) -> tickets.Booking:
        if (room := outcomes * (1 + self._tracing)) > len(self._events):
            self._events = np.empty(room + room // 2, tickets.EVENT)
        self._counts.fill(0)
        return tickets.Booking(ledger, self._fates, step, self._tracing, self._events, self._counts)

    def _handed_over(self, events: np.ndarray, by_channel: list[int]) -> Words:
        return {
            self._channels[channel].name: self._gather(events, channel, count)
            for channel, count in enumerate(by_channel)
            if count
        }

    def _gather(self, events: np.ndarray, channel: int, count: int) -> Messages:
        words = np.empty(count, self._channels[channel].words)
        tickets.gather(self.held, events, channel, words)
        if not self._channels[channel].any_length:
            return words
        own = events if count == len(events) else events[events["channel"] == channel]
        return ByteMessages(words, self.bodies.take(own["ticket"]))

    def _chunks(self, booking: tickets.Booking) -> list[TraceChunk]:
        events, chunks = booking.events[len(booking.events) - booking.counts[-1] :][::-1], []
        for channel in np.unique(events["channel"]).tolist():
            own = events[events["channel"] == channel]
            chunks.append(TraceChunk(channel, own, self._gather(own, channel, len(own))))
        return chunks

    def _flood(self, step: int, mail: Words) -> RunError:
        name, messages = max(mail.items(), key=lambda entry: len(entry[1]))
        channel, words = self._channels[self._tariffs[name].channel], words_of(messages)
        kind = channel.kinds[np.bincount(words[:, KIND].clip(0, len(channel.kinds) - 1)).argmax()]
        senders, counts = np.unique(words[:, SRC], return_counts=True)
        top = ", ".join(f"{senders[i]} ({counts[i]:,})" for i in np.argsort(-counts)[:3])
        return RunError(
            f"The run was stopped at step {step}{' of the warm-up' * (step < 0)}, with more than "
            f"{MAX_IN_FLIGHT:,} messages in flight. Most were {kind}, and the top senders were "
            f"agents {top}. Make the protocol send less."
        )

    def _misaddressed(self, step: int, name: str, message: np.ndarray, senders: range) -> RunError:
        tariff = self._tariffs[name]
        return RunError(
            f"At step {step}, a {name!r} message had src {message[SRC]}, dst {message[DST]}, kind "
            f"{message[KIND]} and run {message[RUN]}. Here src must be from {senders[0]} to "
            f"{senders[-1]}, dst below {tariff.receivers}, and kind below {tariff.kinds}."
        )

    def _misjudged(self, step: int, problem: str) -> RunError:
        return RunError(f"Step {step} failed in {source_of(self.medium.carry)}: {problem}.")
