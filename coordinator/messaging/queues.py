"""Each sender's packet queue on its links: bandwidth, drops, replacements, and turns to resend.

A queue is a list linked through the packets, oldest first, so that a step costs no more for a
long one. An acknowledgement rides in its message's slot, and uses that sender's bandwidth.
"""

from typing import Any, NamedTuple

import numpy as np

from ..channels import EVERYONE
from ..compiling import Records, in_place_kernel, inlined, natural, one_signature
from .ledger import Ledger, add_load, sender_account
from .medium import ARRIVED, COPY, FORGET, OFFER, QUEUE_FULL, REPLACED, RESEND

AWAY, QUEUED, WAITING = range(3)  # in flight or gone; in its queue; due to be resent
NONE = -1
PACKET = np.dtype(
    [
        ("age", "<i8"),  # its place among all that were offered
        ("draws", "<u8"),  # the hash of its seed, step and sender
        *OFFER.descr,
        ("state", "<i4"),
        ("before", "<i4"),  # the tickets beside it in its queue
        ("after", "<i4"),
        ("progress", "<i4"),  # bytes of this attempt already transmitted
        ("attempt", "<i4"),
        ("times_out", "<i4"),  # the step in which it is resent, unless acknowledged
        ("flying", "<i4"),  # copies
        ("is_gone", "<i4"),
    ]
)
QUEUE = np.dtype([(name, "<i4") for name in ("head", "tail", "length", "is_listed")])
COUNTS = np.dtype([(name, "<i8") for name in ("offered", "busy", "waiting", "replaceable")])


class Queues(NamedTuple):
    packets: Records  # by ticket
    queues: Records  # by run and sender
    # These three lists are as long as `counts` says.
    busy: np.ndarray  # the queues that are not empty
    waiting: np.ndarray  # tickets
    replaceable: np.ndarray  # tickets
    counts: Records  # (1,)


class Limits(NamedTuple):
    bandwidth: int
    queue: int
    ack_bytes: int  # 0 without retries
    first_sender: int
    senders: int


class Turn(NamedTuple):
    """One step of the queues."""

    step: int
    ledger: Ledger
    rescan: bool  # whether a packet behind others may have nothing left to transmit
    leaving: Records  # OUTCOMEs, in which ARRIVED means "transmitted"
    counts: np.ndarray  # of those, and of the broadcasts among them


def empty_queues(count: int) -> Queues:
    queues, tickets = np.zeros(count, QUEUE), np.zeros(0, np.int32)
    queues["head"] = queues["tail"] = NONE
    busy = np.zeros(count, np.int32)
    return Queues(np.zeros(0, PACKET), queues, busy, tickets, tickets.copy(), np.zeros(1, COUNTS))


def successors(queues: Queues, offers: np.ndarray) -> np.ndarray:
    """For each replaceable packet, the row of the newest offer that replaces it, or NONE."""
    held = queues.packets[queues.replaceable[: queues.counts["replaceable"][0]]]
    found = np.full(len(held), NONE)

    def link(messages: np.ndarray) -> np.ndarray:
        run, src, dst = (messages[key].astype(np.int64) for key in ("run", "src", "dst"))
        return (run << 44) | (src << 22) | (dst + 1)

    for channel in np.unique(held["replaces"]):
        old, rows = held["replaces"] == channel, np.flatnonzero(offers["replaces"] == channel)
        if len(rows):
            wanted, links = link(held[old]), link(offers[rows])
            order = np.argsort(links, kind="stable")
            nearest = order[np.searchsorted(links, wanted, side="right", sorter=order) - 1]
            found[old] = np.where(links[nearest] == wanted, rows[nearest], NONE)
    return found


@one_signature
@in_place_kernel
def serve(
    queues: Queues, offers: Records, successor: np.ndarray, limits: Limits, turn: Turn
) -> None:
    """Take the offers, and list what leaves the queues in this step."""
    counts = queues.counts[0]
    for row in range(len(offers)):
        _admit(queues, offers[row], counts.offered + row)
    counts.offered += len(offers)
    for place in range(len(successor)):
        if successor[place] != NONE:
            newer = queues.packets[offers[successor[place]].ticket]
            _replace(queues, queues.packets[queues.replaceable[place]], newer, limits, turn)
    _requeue_timed_out(queues, limits, turn)
    _serve_backlogs(queues, limits, turn)
    first_fresh = counts.offered - len(offers)
    for row in range(len(offers)):
        packet = queues.packets[natural(offers[row].ticket)]
        if packet.replaces:
            queues.replaceable[counts.replaceable] = packet.ticket
            counts.replaceable += 1
        if packet.age < first_fresh:  # it has taken an older one's place
            continue
        if _transmit(packet, limits, turn):
            _leave(packet, COPY, ARRIVED, turn)
        elif _queue_of(queues, packet, limits).length < limits.queue:
            _insert(queues, packet, NONE, limits)
        else:
            _leave(packet, COPY, QUEUE_FULL, turn)


@in_place_kernel
def enqueue(queues: Queues, tickets: np.ndarray, limits: Limits) -> None:
    for ticket in tickets:
        _insert(queues, queues.packets[ticket], NONE, limits)


@inlined
def _admit(queues: Queues, offer: Any, age: int) -> None:
    packet = queues.packets[natural(offer.ticket)]
    packet.ticket, packet.size, packet.replaces = offer.ticket, offer.size, offer.replaces
    packet.run, packet.src, packet.dst = offer.run, offer.src, offer.dst
    packet.sent, packet.seq, packet.age, packet.state = offer.sent, offer.seq, age, AWAY
    packet.progress = packet.attempt = packet.flying = packet.is_gone = 0


@inlined
def _replace(queues: Queues, packet: Any, newer: Any, limits: Limits, turn: Turn) -> None:
    """One that is partly transmitted finishes, or a slow link would never deliver any."""
    if packet.state == WAITING:
        packet.state = AWAY
        _leave(packet, FORGET, ARRIVED, turn)
    elif packet.state == QUEUED and packet.progress == 0:
        if packet.age < newer.age:
            if newer.state == QUEUED:
                _remove(queues, newer, limits)
            newer.age = packet.age
            _insert(queues, newer, packet.ticket, limits)
        _remove(queues, packet, limits)
        _leave(packet, COPY, REPLACED, turn)


@inlined
def _requeue_timed_out(queues: Queues, limits: Limits, turn: Turn) -> None:
    """A packet to resend goes before all younger ones."""
    kept = 0
    for place in range(queues.counts[0].waiting):
        packet = queues.packets[natural(queues.waiting[place])]
        if packet.state == WAITING and packet.times_out > turn.step:
            queues.waiting[kept] = packet.ticket
            kept += 1
        elif packet.state == WAITING:
            packet.state, packet.progress = AWAY, 0
            packet.attempt += 1
            _leave(packet, RESEND, ARRIVED, turn)
            if packet.size + limits.ack_bytes == 0:
                _leave(packet, COPY, ARRIVED, turn)
                continue
            younger = _queue_of(queues, packet, limits).head
            while younger != NONE and queues.packets[younger].age < packet.age:
                younger = queues.packets[younger].after
            _insert(queues, packet, younger, limits)
    queues.counts[0].waiting = kept


@inlined
def _serve_backlogs(queues: Queues, limits: Limits, turn: Turn) -> None:
    kept = 0
    for place in range(queues.counts[0].busy):
        queue = queues.queues[natural(queues.busy[place])]
        ticket = queue.head
        while ticket != NONE:
            packet = queues.packets[natural(ticket)]
            ticket = packet.after
            if _transmit(packet, limits, turn):
                _remove(queues, packet, limits)
                _leave(packet, COPY, ARRIVED, turn)
            elif not turn.rescan:
                break
        while queue.length > limits.queue:
            packet = queues.packets[queue.tail]
            _remove(queues, packet, limits)
            _leave(packet, COPY, QUEUE_FULL, turn)
        queue.is_listed = queue.length > 0
        queues.busy[kept] = queues.busy[place]
        kept += queue.is_listed
    queues.counts[0].busy = kept


@inlined
def _transmit(packet: Any, limits: Limits, turn: Turn) -> bool:
    """Spend what bandwidth the sender has left on it, and say whether that was enough."""
    if packet.src == packet.dst:
        return True
    sender = sender_account(turn.ledger, packet.run, packet.src, turn.step)
    unsent = max(0, packet.size + limits.ack_bytes - packet.progress)
    sent_now = min(unsent, limits.bandwidth - sender.load)
    add_load(sender, sent_now)
    packet.progress += sent_now
    return sent_now == unsent


@inlined
def _leave(packet: Any, event: int, cause: int, turn: Turn) -> None:
    outcome = turn.leaving[natural(turn.counts[0])]
    outcome.ticket, outcome.event, outcome.cause = packet.ticket, event, cause
    turn.counts[0] += 1
    turn.counts[1] += packet.dst == EVERYONE


@inlined
def _number_of(packet: Any, limits: Limits) -> int:
    return natural(packet.run * limits.senders + packet.src - limits.first_sender)


@inlined
def _queue_of(queues: Queues, packet: Any, limits: Limits) -> Any:
    return queues.queues[_number_of(packet, limits)]


@inlined
def _insert(queues: Queues, packet: Any, after: int, limits: Limits) -> None:
    """Put it in its queue just before the ticket `after`, or last."""
    queue = _queue_of(queues, packet, limits)
    before = queue.tail if after == NONE else queues.packets[after].before
    _link(queues, queue, before, packet.ticket)
    _link(queues, queue, packet.ticket, after)
    packet.state = QUEUED
    queue.length += 1
    if not queue.is_listed:
        queue.is_listed = True
        queues.busy[queues.counts[0].busy] = _number_of(packet, limits)
        queues.counts[0].busy += 1


@inlined
def _remove(queues: Queues, packet: Any, limits: Limits) -> None:
    queue = _queue_of(queues, packet, limits)
    _link(queues, queue, packet.before, packet.after)
    packet.state = AWAY
    queue.length -= 1


@inlined
def _link(queues: Queues, queue: Any, before: int, after: int) -> None:
    if before == NONE:
        queue.head = after
    else:
        queues.packets[natural(before)].after = after
    if after == NONE:
        queue.tail = before
    else:
        queues.packets[natural(after)].before = before


@inlined
def await_resend(queues: Queues, packet: Any) -> None:
    packet.state = WAITING
    queues.waiting[queues.counts[0].waiting] = packet.ticket
    queues.counts[0].waiting += 1


@inlined
def forget_the_gone(queues: Queues) -> None:
    """Before their tickets are used again."""
    kept = 0
    for place in range(queues.counts[0].replaceable):
        queues.replaceable[kept] = ticket = queues.replaceable[place]
        kept += not queues.packets[ticket].is_gone
    queues.counts[0].replaceable = kept
