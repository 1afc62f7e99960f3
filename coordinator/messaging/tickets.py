"""The messages that a medium holds, by ticket, and the booking of what becomes of them."""

from typing import Any, NamedTuple

import numpy as np

from ..channels import EVERYONE
from ..compiling import Records, copy_into, in_place_kernel, inlined, kernel, natural, one_signature
from .ledger import (
    ACK_BYTES,
    DELIVERED,
    IN_FLIGHT,
    Ledger,
    Tariff,
    add_load,
    bill,
    envelope_of,
    sender_account,
    size_of,
)
from .mail import DST, KIND, RUN, SENT, SEQ, SRC
from .medium import ACK, ARRIVED, COPY, NO_LISTENER, RESEND

TICKET = np.dtype(
    [
        ("start", "<i8"),  # of its words
        ("width", "<i4"),  # how many those are; 0 for a free ticket
        ("channel", "<i4"),
        ("kind", "<i4"),  # the ledger's column
        ("size", "<i4"),
        ("receivers", "<i4"),  # an address from this on does not read its channel
        ("attempt", "<i4"),
        ("copies", "<i4"),  # of a broadcast, that have an outcome
        ("cause", "u1"),  # of the latest outcome
        ("undecided", "?"),  # whether this attempt still lacks a fate
        ("received", "?"),  # whether anyone has it; a receiver discards a resent one
        ("more", "?"),  # whether a broadcast's outcomes go on
    ]
)
# A row of a trace, or a copy that is handed over. `copy` counts those of a broadcast, or is -1.
EVENT = np.dtype(
    [
        (name, "<i4")
        for name in "ticket receiver channel kind size attempt copy fate cause step".split()  # noqa: SIM905
    ]
)
FEWEST_WORDS = 2**12


class Held(NamedTuple):
    tickets: Records
    words: np.ndarray  # all channels' messages, one after another
    counts: Records  # (1,): tickets `held`, the `latest` one, and words `used` so far


class Booking(NamedTuple):
    """Where outcomes are written down."""

    ledger: Ledger
    fates: np.ndarray  # of each cause
    step: int
    tracing: bool
    events: Records  # those that are handed over from the front, and a trace's from the back
    counts: np.ndarray  # how many are handed over on each channel; then in all; then traced


def nothing_held() -> Held:
    counts = np.zeros(1, [("held", "<i8"), ("latest", "<i8"), ("used", "<i8")])
    return Held(np.zeros(0, TICKET), np.zeros(0, np.int32), counts)


def with_room_for(held: Held, fresh: np.ndarray) -> Held:
    """Room grows in proportion, so the cost of making it is spread over the messages."""
    count, _, used = held.counts.item()
    if 5 * (needed := count + len(fresh)) > 4 * len(held.tickets):  # or free ones are hard to find
        more = np.zeros(2 * needed - len(held.tickets), TICKET)
        held = held._replace(tickets=np.concatenate([held.tickets, more]))
    if used + fresh.size > len(held.words):
        words = np.empty(
            max(FEWEST_WORDS, 3 * _words_in_use(held.tickets) + 3 * fresh.size), np.int32
        )
        _pack(held, words)
        held = held._replace(words=words)
    return held


@one_signature
@in_place_kernel
def _words_in_use(tickets: Records) -> int:
    """With one for each ticket, so that a sparse table is not packed over and over."""
    words = len(tickets)
    for number in range(len(tickets)):
        words += tickets[number].width
    return words


@one_signature
@in_place_kernel
def _pack(held: Held, words: np.ndarray) -> None:
    used = 0
    for index in range(len(held.tickets)):
        ticket = held.tickets[index]
        if ticket.width:
            copy_into(words[used:], held.words[ticket.start :], ticket.width)
            ticket.start = used
            used += ticket.width
    held.counts[0].used = used


@one_signature
@in_place_kernel
def hold(held: Held, fresh: np.ndarray, tariff: Tariff, offers: Records) -> None:
    """Give each fresh message a ticket, and write the medium's offer of it."""
    counts, width = held.counts[0], fresh.shape[1]
    number, used = counts.latest, counts.used
    for row in range(len(fresh)):
        message, offer = fresh[row], offers[row]
        number = _next_free(held.tickets, number)
        offer.ticket, offer.size = number, size_of(message, tariff)
        offer.run, offer.sent, offer.seq = message[RUN], message[SENT], message[SEQ]
        offer.src, offer.dst = message[SRC], message[DST]
        offer.replaces = (tariff.channel + 1) * tariff.newest_wins
        ticket = held.tickets[natural(number)]
        ticket.start, ticket.width, ticket.size = used, width, offer.size
        ticket.channel, ticket.kind = tariff.channel, tariff.first_kind + message[KIND]
        ticket.receivers, ticket.attempt, ticket.copies = tariff.receivers, 0, 0
        ticket.undecided, ticket.received, ticket.cause = True, False, NO_LISTENER
        copy_into(held.words[used:], message, width)
        used += width
    counts.held, counts.latest, counts.used = counts.held + len(fresh), number, used


@inlined
def _next_free(tickets: Records, number: int) -> int:
    """Tickets go round in order, so that all that they index is read in order too."""
    while True:
        number = number + 1 if number + 1 < len(tickets) else 0
        if not tickets[natural(number)].width:
            return number


@one_signature
@in_place_kernel
def load_senders(offers: Records, ledger: Ledger) -> None:
    """For a medium that does not meter its senders: they transmit what they offer."""
    for offer in offers:
        sender = sender_account(ledger, offer.run, offer.src, offer.sent)
        add_load(sender, offer.size * (offer.src != offer.dst))


@one_signature
@in_place_kernel
def settle(held: Held, outcomes: Records, booking: Booking) -> int:
    """Book the outcomes, and free what is done with. Return the first impossible one, or -1."""
    freed = copies = 0
    for row in range(len(outcomes)):
        outcome = outcomes[row]
        if not _is_possible(outcome, held, booking):
            return row
        ticket = held.tickets[natural(outcome.ticket)]
        message = held.words[ticket.start :]
        if outcome.event == COPY:
            _book_copy(ticket, message, outcome, booking)
        elif outcome.event == RESEND:
            ticket.attempt += 1
            ticket.undecided = True
            bill(booking.ledger, envelope_of(message), ticket.kind, ticket.size)
        elif outcome.event == ACK:
            _book_ack(ticket, message, outcome, booking)
        if message[DST] == EVERYONE:
            ticket.more = outcome.more != 0
            copies += 1
        elif not outcome.more:
            ticket.width = 0
            freed += 1
    if copies:
        freed += _close_broadcasts(held, outcomes, booking)
    held.counts[0].held -= freed
    return -1


@inlined
def _close_broadcasts(held: Held, outcomes: Records, booking: Booking) -> int:
    """Each has one fate for all its copies. Return how many are done with."""
    closed = 0
    for row in range(len(outcomes)):
        ticket = held.tickets[natural(outcomes[row].ticket)]
        message = held.words[ticket.start :]
        if ticket.width and message[DST] == EVERYONE and not ticket.more:
            fate = DELIVERED if ticket.received else booking.fates[ticket.cause]
            _count_fate(message, ticket.kind, fate, booking)
            ticket.width = 0
            closed += 1
    return closed


@inlined
def _is_possible(outcome: Any, held: Held, booking: Booking) -> bool:
    if natural(outcome.ticket) >= len(held.tickets) or natural(outcome.cause) >= len(booking.fates):
        return False
    ticket = held.tickets[natural(outcome.ticket)]
    if not ticket.width:
        return False
    dst = held.words[ticket.start + DST]
    if dst != EVERYONE:
        return outcome.receiver == dst and (ticket.undecided or outcome.event != COPY)
    nobody = outcome.receiver == EVERYONE and (outcome.cause != ARRIVED or outcome.event != COPY)
    return nobody or natural(outcome.receiver) < booking.ledger.senders.shape[1]


@inlined
def _book_copy(ticket: Any, message: np.ndarray, outcome: Any, booking: Booking) -> None:
    is_broadcast, fate = message[DST] == EVERYONE, booking.fates[natural(outcome.cause)]
    ticket.cause = outcome.cause or ticket.cause
    if outcome.receiver >= ticket.receivers:  # the world overheard what agents say
        return
    if outcome.cause == ARRIVED and (is_broadcast or not ticket.received):
        ticket.received = True
        _hand_over(ticket, outcome, booking)
        booking.ledger.kinds[natural(message[RUN]), natural(ticket.kind)].receptions += (
            message[SENT] >= 0
        )
    _count_cause(message, outcome.cause, booking)
    if booking.tracing and message[SENT] >= 0:
        event = _trace(ticket, outcome.ticket, outcome.receiver, fate, booking)
        event.cause, event.copy = outcome.cause, ticket.copies if is_broadcast else -1
    if is_broadcast:
        ticket.copies += 1
    else:
        ticket.undecided = False
        _count_fate(message, ticket.kind, fate, booking)


@inlined
def _book_ack(ticket: Any, message: np.ndarray, outcome: Any, booking: Booking) -> None:
    """It rides in its message's slot, so it is billed to that sender."""
    kind, fate = booking.ledger.kinds.shape[1] - 1, booking.fates[natural(outcome.cause)]
    bill(booking.ledger, envelope_of(message), kind, ACK_BYTES)
    _count_fate(message, kind, fate, booking)
    _count_cause(message, outcome.cause, booking)
    if booking.tracing and message[SENT] >= 0:
        event = _trace(ticket, outcome.ticket, outcome.receiver, fate, booking)
        event.kind, event.size, event.cause = kind, ACK_BYTES, outcome.cause


@inlined
def _count_fate(message: np.ndarray, kind: int, fate: Any, booking: Booking) -> None:
    booking.ledger.kinds[natural(message[RUN]), natural(kind)].fates[fate] += message[SENT] >= 0


@inlined
def _count_cause(message: np.ndarray, cause: int, booking: Booking) -> None:
    if cause != ARRIVED and message[SENT] >= 0:
        booking.ledger.causes[message[RUN], cause] += 1


@inlined
def _hand_over(ticket: Any, outcome: Any, booking: Booking) -> None:
    event = booking.events[natural(booking.counts[-2])]
    event.ticket, event.receiver, event.channel = outcome.ticket, outcome.receiver, ticket.channel
    booking.counts[natural(ticket.channel)] += 1
    booking.counts[-2] += 1


@inlined
def _trace(ticket: Any, number: int, receiver: int, fate: Any, booking: Booking) -> Any:
    booking.counts[-1] += 1
    event = booking.events[len(booking.events) - booking.counts[-1]]
    event.ticket, event.receiver, event.fate, event.step = number, receiver, fate, booking.step
    event.channel, event.kind, event.size = ticket.channel, ticket.kind, ticket.size
    event.attempt, event.copy, event.cause = ticket.attempt, -1, ARRIVED
    return event


@one_signature
@in_place_kernel
def gather(held: Held, events: Records, channel: int, words: np.ndarray) -> None:
    """Copy out the message of each of the channel's events, addressed to its receiver."""
    count = 0
    for row in range(len(events)):
        event = events[row]
        if event.channel == channel:
            start = held.tickets[natural(event.ticket)].start
            copy_into(words[count], held.words[start:], words.shape[1])
            words[count, DST] = event.receiver
            count += 1


@kernel
def book_in_flight(held: Held, booking: Booking) -> None:
    """Close the books on what is still under way, without disturbing it."""
    for number in range(len(held.tickets)):
        ticket = held.tickets[number]
        message = held.words[ticket.start :]
        if ticket.width and ticket.undecided:
            is_broadcast = message[DST] == EVERYONE
            fate = DELIVERED if is_broadcast and ticket.received else IN_FLIGHT
            _count_fate(message, ticket.kind, fate, booking)
            if booking.tracing and message[SENT] >= 0:
                event = _trace(ticket, number, message[DST], IN_FLIGHT, booking)
                event.copy = ticket.copies if is_broadcast else -1
