"""The way out for a group of senders: every message is stamped, billed and put on its link."""

from typing import Any

import numpy as np

from ..contract import Simulation, Stateful
from ..errors import RunError
from ..inputs.config import RunConfig
from . import links
from .ledger import Ledger, enter_messages, open_ledger, tariffs
from .mail import DST, KIND, RUN, SRC, Words

MAX_IN_FLIGHT = 10_000_000  # messages that one host may have under way
TraceChunk = tuple[np.ndarray, np.ndarray]  # links.EVENT records, and each one's message
_NO_SUCCESSORS = np.zeros(0, np.int64)


class Post(Stateful[RunConfig]):
    """Holds the ledger and the links of the addresses in `senders`."""

    def __init__(self, simulation: Simulation[Any], senders: range, tracing: bool) -> None:
        self._simulation, self._senders = simulation, (senders.start, senders.stop)
        self._tariffs, self._tracing = tariffs(simulation), tracing
        self._trace: list[TraceChunk] = []
        self.ledger = open_ledger(simulation)
        self.held = links.no_carriage()
        self.under_way = 0
        self.configure(simulation.config)

    def configure(self, config: RunConfig) -> None:
        self.config = config
        self._perfect = links.is_perfect(config) and not self._tracing
        self._rules = links.rules_of(config, self._simulation.seeds, self._simulation.agents + 1)

    def send(self, step: int, mail: Words, radio: tuple[np.ndarray, float] | None = None) -> Words:
        """Take this step's messages, and return those that reach their receivers in it."""
        direct = self._perfect and not self.under_way and radio is None
        if self.under_way + sum(map(len, mail.values())) > MAX_IN_FLIGHT:
            raise self._flood(step, mail)
        arrived = {}
        for channel in self._simulation.channels:
            if (words := mail.get(channel.name)) is None:
                continue
            tariff = self._tariffs[channel.name]
            wrong = enter_messages(words, step, self._senders, tariff, self.ledger, direct)
            if wrong >= 0:
                raise self._misaddressed(step, channel.name, words[wrong])
            if direct or not tariff.billed:
                arrived[channel.name] = words
                continue
            replaces = channel.newest_wins and self.under_way
            successor = links.successors(self.held, words, tariff) if replaces else _NO_SUCCESSORS
            self.held = links.admit(self.held, words, tariff, successor)
        if len(self.held.packets):
            arrived |= self._transmit(step, radio)
        return arrived

    def take_trace(self) -> list[TraceChunk]:
        """The transmissions that ended since the last call."""
        trace, self._trace = self._trace, []
        return trace

    def account(self, step: int) -> tuple[Ledger, list[TraceChunk]]:
        """The ledger, with what is under way booked as in flight, and the trace of that."""
        if not self.under_way:
            return self.ledger, []
        books = self._books(step, self.ledger._replace(kinds=self.ledger.kinds.copy()))
        links.book_in_flight(self.held, books)
        return books.ledger, self._chunks(books)

    def _transmit(self, step: int, radio: tuple[np.ndarray, float] | None) -> Words:
        rules = self._rules._replace(places=radio[0], reach=radio[1]) if radio else self._rules
        books = self._books(step, self.ledger)
        self.under_way = links.transmit(self.held, rules, books)
        self._trace += self._chunks(books)
        arrived = {}
        for index, channel in enumerate(self._simulation.channels):
            width = channel.words.shape[0]
            fits = channel.billed and width <= self.held.words.shape[1]
            if fits and len(words := links.arrivals(self.held, index, width)):
                arrived[channel.name] = words
        if not self.under_way:
            self.held = links.no_carriage()
        return arrived

    def _books(self, step: int, ledger: Ledger) -> links.Books:
        room = 2 * len(self.held.packets) * self._tracing  # a message and its acknowledgement
        return links.Books(ledger, np.empty(room, links.EVENT), np.zeros(1, np.int64), step)

    def _chunks(self, books: links.Books) -> list[TraceChunk]:
        events = books.events[: books.logged[0]]
        return [(events, self.held.words[events["packet"]])] if len(events) else []

    def _flood(self, step: int, mail: Words) -> RunError:
        name, words = max(mail.items(), key=lambda entry: len(entry[1]))
        channel = self._simulation.channels[self._tariffs[name].channel]
        kind = channel.kinds[np.bincount(words[:, KIND].clip(0, len(channel.kinds) - 1)).argmax()]
        senders, counts = np.unique(words[:, SRC], return_counts=True)
        top = ", ".join(f"{senders[i]} ({counts[i]:,})" for i in np.argsort(-counts)[:3])
        return RunError(
            f"The run was stopped at step {step}{' of the warm-up' * (step < 0)}, with more than "
            f"{MAX_IN_FLIGHT:,} messages in flight. Most were {kind}, and the top senders were "
            f"agents {top}. Make the protocol send less."
        )

    def _misaddressed(self, step: int, name: str, message: np.ndarray) -> RunError:
        tariff, (first, stop) = self._tariffs[name], self._senders
        return RunError(
            f"At step {step}, a {name!r} message had src {message[SRC]}, dst {message[DST]}, kind "
            f"{message[KIND]} and run {message[RUN]}. Here src must be from {first} to {stop - 1}, "
            f"dst below {tariff.receivers}, and kind below {tariff.kinds}."
        )
