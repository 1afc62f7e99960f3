"""Imperfect links: bandwidth, queues, loss, delay and resends, all decided at the sender.

A message is a packet that goes from QUEUED to FLYING, and on to WAITING if it must be resent.
Packets are served in the order they came, so each sender's queue is first in, first out. An
acknowledgement rides in its message's slot: it is billed to that sender and uses its bandwidth.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compiling import Records, in_place_kernel, inlined, kernel, one_signature
from ..inputs.config import RunConfig, agent_mask
from ..randomness import absorb, below, hundredths, stream, succeeds
from .ledger import (
    ACK_BYTES,
    DELIVERED,
    DROPPED,
    EXPIRED,
    IN_FLIGHT,
    LOST,
    Ledger,
    Tariff,
    bill,
    book_fate,
    carry,
    envelope_of,
    sender_account,
)
from .mail import DST, KIND, RUN, SENT, SEQ, SRC, copy_message

GONE, QUEUED, FLYING, WAITING, REPLACED = range(5)
LOSS, JITTER, ACK_LOSS = range(2**32, 2**32 + 3)  # purposes that no simulation uses
UNLIMITED = 2**62

PACKET = np.dtype(
    [
        ("state", "<i4"),
        ("channel", "<i4"),
        ("kind", "<i4"),  # the ledger's column
        ("size", "<i4"),
        ("progress", "<i4"),  # bytes of this attempt already transmitted
        ("attempt", "<i4"),
        ("arrives", "<i4"),  # the step, while FLYING
        ("times_out", "<i4"),  # the step in which it is resent, unless acknowledged
        ("received", "<i4"),  # whether the receiver has it; later copies are discarded there
        ("hand_over", "<i4"),  # whether it reached the receiver in this step
    ]
)
# The end of one transmission, for a trace.
EVENT = np.dtype(
    [(name, "<i4") for name in ("packet", "channel", "kind", "size", "attempt", "fate", "step")]
)


class Rules(NamedTuple):
    """The state of the links in one step."""

    latency: int
    jitter: int
    loss: int
    retries: int
    bandwidth: int
    queue: int
    down: np.ndarray  # by address
    side: np.ndarray  # by address: which side of the partition
    seeds: np.ndarray
    places: np.ndarray  # (runs, addresses, 2), if the radio's reach is limited
    reach: float


class Carriage(NamedTuple):
    """The packets that the links hold, and the message of each, padded to the widest."""

    packets: Records
    words: np.ndarray


class Books(NamedTuple):
    """Where a transmission's end is written down."""

    ledger: Ledger
    events: Records  # empty unless tracing
    logged: np.ndarray  # (1,): how many of the events are filled
    step: int


def rules_of(config: RunConfig, seeds: np.ndarray, addresses: int) -> Rules:
    return Rules(
        latency=config.latency,
        jitter=config.jitter,
        loss=hundredths(config.loss),
        retries=config.retries,
        bandwidth=config.bandwidth or UNLIMITED,
        queue=config.queue,
        down=agent_mask(config.outage, addresses),
        side=agent_mask(config.partition, addresses),
        seeds=seeds,
        places=np.zeros((0, 0, 2)),
        reach=np.inf,
    )


def is_perfect(config: RunConfig) -> bool:
    flaws = (config.latency, config.jitter, config.loss, config.retries, config.bandwidth)
    return not any((*flaws, config.outage, config.partition))


def no_carriage() -> Carriage:
    return Carriage(np.zeros(0, PACKET), np.zeros((0, 0), np.int32))


def successors(held: Carriage, fresh: np.ndarray, tariff: Tariff) -> np.ndarray:
    """For each held packet, the row of the fresh message on the same link and channel, or -1."""

    def link(words: np.ndarray) -> np.ndarray:
        run, src, dst = (words[:, key].astype(np.int64) for key in (RUN, SRC, DST))
        return (run << 44) | (src << 22) | dst

    old, new = link(held.words), link(fresh)
    order = np.argsort(new, kind="stable")
    nearest = order[np.searchsorted(new, old, side="right", sorter=order) - 1]
    return np.where(
        (new[nearest] == old) & (held.packets["channel"] == tariff.channel), nearest, -1
    )


@one_signature
@kernel
def admit(held: Carriage, fresh: np.ndarray, tariff: Tariff, successor: np.ndarray) -> Carriage:
    """Queue fresh messages behind the held ones, or in the place of those that they replace."""
    room = len(held.packets) + len(fresh)
    width = max(held.words.shape[1], fresh.shape[1])
    joined = Carriage(np.zeros(room, PACKET), np.zeros((room, width), np.int32))
    placed = np.zeros(len(fresh), np.bool_)
    count = 0
    for old in range(len(held.packets)):
        packet = held.packets[old]
        newer = successor[old] if len(successor) else -1
        if packet.state == GONE or (packet.state == WAITING and newer >= 0):
            continue
        joined.packets[count] = packet
        copy_message(held.words, old, joined.words, count)
        count += 1
        # One that is partly transmitted finishes, or a slow link would never deliver any.
        if newer >= 0 and packet.state == QUEUED and packet.progress == 0:
            joined.packets[count - 1].state = REPLACED
            if not placed[newer]:
                placed[newer] = True
                _enqueue(fresh, newer, tariff, joined, count)
                count += 1
    for row in range(len(fresh)):
        if not placed[row]:
            _enqueue(fresh, row, tariff, joined, count)
            count += 1
    return Carriage(joined.packets[:count], joined.words[:count])


@inlined
def _enqueue(fresh: np.ndarray, row: int, tariff: Tariff, joined: Carriage, place: int) -> None:
    copy_message(fresh, row, joined.words, place)
    packet = joined.packets[place]
    packet.state, packet.channel, packet.size = QUEUED, tariff.channel, tariff.size
    packet.kind = tariff.first_kind + fresh[row, KIND]


@one_signature
@in_place_kernel
def transmit(held: Carriage, rules: Rules, books: Books) -> int:
    """Move every packet on by one step, and return how many the links still hold."""
    remaining = 0
    for index in range(len(held.packets)):
        packet = held.packets[index]
        packet.hand_over = False
        if packet.state == REPLACED:
            _settle(held, index, EXPIRED, books)
        if packet.state == WAITING and packet.times_out <= books.step:
            packet.state, packet.progress = QUEUED, 0
            packet.attempt += 1
            bill(books.ledger, envelope_of(held.words[index]), packet.kind, packet.size)
        if packet.state == QUEUED:
            _serve(held, index, rules, books)
        if packet.state == FLYING and packet.arrives <= books.step:
            _arrive(held, index, rules, books)
        remaining += packet.state != GONE
    return remaining


@inlined
def _serve(held: Carriage, index: int, rules: Rules, books: Books) -> None:
    packet, message = held.packets[index], held.words[index]
    if message[SRC] == message[DST]:
        packet.hand_over = True
        _settle(held, index, DELIVERED, books)
        return
    sender = sender_account(books.ledger, envelope_of(message), books.step)
    unsent = max(0, packet.size + ACK_BYTES * (rules.retries > 0) - packet.progress)
    sent_now = min(unsent, rules.bandwidth - sender.load)
    carry(sender, sent_now)
    packet.progress += sent_now
    if sent_now < unsent:
        sender.queued += 1
        if sender.queued > rules.queue:
            _settle(held, index, DROPPED, books)
        return
    packet.times_out = books.step + 2 * (rules.latency + rules.jitter) + 1
    if _cut_off(message, rules) or succeeds(_draw(packet, message, rules, LOSS), rules.loss):
        _settle(held, index, LOST, books)
        _await_resend(packet, rules)
    else:
        jitter = below(_draw(packet, message, rules, JITTER), rules.jitter + 1)
        packet.state, packet.arrives = FLYING, books.step + rules.latency + jitter


@inlined
def _arrive(held: Carriage, index: int, rules: Rules, books: Books) -> None:
    packet, message = held.packets[index], held.words[index]
    if _link_is_down(message, rules):  # since the message left
        _settle(held, index, LOST, books)
        _await_resend(packet, rules)
        return
    packet.hand_over, packet.received = not packet.received, True
    _settle(held, index, DELIVERED, books)
    if rules.retries > 0:
        ack = books.ledger.kinds.shape[1] - 1
        ack_lost = succeeds(_draw(packet, message, rules, ACK_LOSS), rules.loss)
        bill(books.ledger, envelope_of(message), ack, ACK_BYTES)
        _write_down(held, index, ack, ACK_BYTES, LOST if ack_lost else DELIVERED, books)
        if ack_lost:
            _await_resend(packet, rules)


@inlined
def _await_resend(packet: Any, rules: Rules) -> None:
    if packet.attempt < rules.retries:
        packet.state = WAITING


@inlined
def _link_is_down(message: np.ndarray, rules: Rules) -> bool:
    src, dst = message[SRC], message[DST]
    return rules.down[src] or rules.down[dst] or rules.side[src] != rules.side[dst]


@inlined
def _cut_off(message: np.ndarray, rules: Rules) -> bool:
    src, dst = message[SRC], message[DST]
    if _link_is_down(message, rules):
        return True
    if len(rules.places) == 0:
        return False
    places = rules.places[message[RUN]]
    across, along = places[src, 0] - places[dst, 0], places[src, 1] - places[dst, 1]
    return across * across + along * along > rules.reach * rules.reach


@inlined
def _draw(packet: Any, message: np.ndarray, rules: Rules, purpose: int) -> Any:
    draws = stream(rules.seeds[message[RUN]], message[SENT], message[SRC], purpose)
    return absorb(absorb(draws, message[SEQ]), packet.attempt)


@inlined
def _settle(held: Carriage, index: int, fate: int, books: Books) -> None:
    packet = held.packets[index]
    packet.state = GONE
    _write_down(held, index, packet.kind, packet.size, fate, books)


@inlined
def _write_down(held: Carriage, index: int, kind: int, size: int, fate: int, books: Books) -> None:
    book_fate(books.ledger, envelope_of(held.words[index]), kind, fate)
    if len(books.events) and held.words[index, SENT] >= 0:
        event = books.events[books.logged[0]]
        event.packet, event.kind, event.size = index, kind, size
        event.channel, event.attempt = held.packets[index].channel, held.packets[index].attempt
        event.fate, event.step = fate, books.step
        books.logged[0] += 1


@one_signature
@kernel
def arrivals(held: Carriage, channel: int, width: int) -> np.ndarray:
    """The channel's messages that reached their receivers in this step."""
    arrived = np.empty((len(held.packets), width), np.int32)
    count = 0
    for index in range(len(held.packets)):
        if held.packets[index].hand_over and held.packets[index].channel == channel:
            copy_message(held.words, index, arrived, count)
            count += 1
    return arrived[:count]


@kernel
def book_in_flight(held: Carriage, books: Books) -> None:
    """Close the books on what is still under way, without disturbing it."""
    for index in range(len(held.packets)):
        packet = held.packets[index]
        if packet.state == QUEUED or packet.state == FLYING:
            _write_down(held, index, packet.kind, packet.size, IN_FLIGHT, books)
