"""A message's way through its sender: offered, queued, sent frame by frame, and reported."""

from typing import Any

from ...arithmetic import inlined_exp2, inlined_log2
from ...channels import EVERYONE
from ...compiling import Records, inlined, natural, whole
from ...randomness import fraction
from ..medium import ARRIVED, COPY, NO_LISTENER, QUEUE_FULL, REPLACED
from .air import (
    ALL,
    DELAY_ROWS,
    NEVER,
    NONE,
    OFF,
    OFFER_TIMER,
    QUEUED,
    Air,
    next_draw,
    post,
    row_of,
)
from .decibels import octave_row


@inlined
def take_offers(air: Air, offered: Records) -> None:
    """Each message is handed to its radio at a uniform moment of the step, a sender's in order."""
    rules, clock = air.rules, air.clock
    for offer in offered:
        first_node = offer.run * rules.addresses
        radio, slot = air.radios[natural(first_node + offer.src)], clock.free_message
        if slot == NONE:
            slot = clock.used_messages
            clock.used_messages += 1
        else:
            clock.free_message = air.messages[natural(slot)].next
        message = air.messages[natural(slot)]
        message.ticket, message.size, message.replaces = offer.ticket, offer.size, offer.replaces
        message.to = ALL if offer.dst == EVERYONE else first_node + offer.dst
        message.frames = 1
        if offer.size > rules.frame_bytes:
            message.frames = -(-offer.size // rules.frame_bytes)
        message.billed, message.next = offer.sent >= 0, NONE
        message.sent = message.received = message.cause = 0
        if radio.offers:
            air.messages[natural(radio.last_offer)].next = slot
        else:
            radio.first_offer = slot
        radio.last_offer = slot
        radio.offers += 1
    clock.held += len(offered)
    for radio in air.radios:
        if radio.offers and radio.due[OFFER_TIMER] == NEVER:
            radio.due[OFFER_TIMER] = _next_moment(radio, clock.start, clock.stop)


@inlined
def _next_moment(radio: Any, start: int, stop: int) -> int:
    """The earliest of as many uniform moments as the radio has offers left."""
    later = 1 - fraction(next_draw(radio))
    if radio.offers > 1:
        later = inlined_exp2(inlined_log2(later) / radio.offers)
    return min(max(start + whole((1 - later) * (stop - start)), start), stop - 1)


@inlined
def hand_over(air: Air, node: int) -> None:
    radio, now = air.radios[node], air.clock.now
    slot = radio.first_offer
    message = air.messages[natural(slot)]
    radio.first_offer, message.next, message.offered_at = message.next, NONE, now
    radio.offers -= 1
    radio.due[OFFER_TIMER] = _next_moment(radio, now, air.clock.stop) if radio.offers else NEVER

    cause, older = NONE, _replaced_by(air, radio, message)
    if message.to == node:
        cause = ARRIVED
    elif radio.state == OFF:
        cause = radio.off_cause
    elif older != NONE:
        radio.queued_frames += message.frames - air.messages[older].frames
        _swap_contents(message, air.messages[older])
        cause = REPLACED
    elif radio.queued_frames >= air.rules.queue_frames:
        cause = QUEUE_FULL
    if cause != NONE:
        _dismiss(air, radio, slot, cause)
        return
    if radio.head == NONE:
        radio.head = slot
        post(air, QUEUED, node)
    else:
        air.messages[natural(radio.tail)].next = slot
    radio.tail = slot
    radio.queued_frames += message.frames


@inlined
def _replaced_by(air: Air, radio: Any, message: Any) -> int:
    """The queue's first message is never replaced, or a slow radio would finish none."""
    slot = air.messages[radio.head].next if message.replaces and radio.head != NONE else NONE
    while slot != NONE:
        older = air.messages[slot]
        if older.replaces == message.replaces and older.to == message.to:
            break
        slot = older.next
    return slot


@inlined
def _swap_contents(one: Any, other: Any) -> None:
    one.ticket, other.ticket = other.ticket, one.ticket
    one.size, other.size = other.size, one.size
    one.frames, other.frames = other.frames, one.frames
    one.billed, other.billed = other.billed, one.billed
    one.offered_at, other.offered_at = other.offered_at, one.offered_at


@inlined
def frame_bytes(air: Air, radio: Any) -> int:
    """The payload of the queue's first frame."""
    message, most = air.messages[natural(radio.head)], air.rules.frame_bytes
    return min(message.size - message.sent * most, most)


@inlined
def finish_frame(air: Air, radio: Any) -> None:
    """The sender is done with the queue's first frame, and believes that it has arrived."""
    message = air.messages[natural(radio.head)]
    message.sent += 1
    radio.queued_frames -= 1
    if message.sent == message.frames:
        give_up(air, radio, message.cause)


@inlined
def give_up(air: Air, radio: Any, cause: int) -> None:
    """Take the first message off the queue. Copies that have not arrived are lost by `cause`."""
    slot = radio.head
    message = air.messages[natural(slot)]
    radio.head, radio.mid_broadcast = message.next, False
    radio.queued_frames -= message.frames - message.sent
    _dismiss(air, radio, slot, cause)


@inlined
def _dismiss(air: Air, radio: Any, slot: int, cause: int) -> None:
    message, clock = air.messages[natural(slot)], air.clock
    if message.received < message.frames:
        reported = clock.outcomes
        if message.to != ALL:
            report(air, message, air.radios[message.to].address, cause)
        else:
            first, last = row_of(air, radio)
            for path in air.paths[first:last]:
                address = air.radios[path.listener].address
                if path.power >= air.rules.reach_level and address < air.rules.agents:
                    report(air, message, address, cause)
        if clock.outcomes == reported:
            report(air, message, ALL, NO_LISTENER)
    message.next, clock.free_message = clock.free_message, slot
    clock.held -= 1


@inlined
def report(air: Air, message: Any, address: int, cause: int) -> None:
    outcome = air.outcomes[natural(air.clock.outcomes)]
    outcome.ticket, outcome.receiver = message.ticket, EVERYONE if address == ALL else address
    outcome.cause, outcome.more, outcome.event = cause, False, COPY
    air.clock.outcomes += 1


@inlined
def count_delay(air: Air, radio: Any, message: Any, receptions: int) -> None:
    if message.billed:
        delay = air.clock.now - message.offered_at
        run, row = natural(radio.run), natural(min(octave_row(delay), DELAY_ROWS - 1))
        air.delays[run, 0, row] += receptions
        air.delays[run, 1, row] += receptions * delay
