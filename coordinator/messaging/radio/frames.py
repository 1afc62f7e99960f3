"""A frame on the air: it adds its signal at every listener, and at its end is received or not."""

from typing import Any

from ...arithmetic import LN_2, inlined_log2
from ...compiling import inlined, natural, whole
from ...randomness import absorb, fraction
from ..medium import ARRIVED, NO_LISTENER, OUT_OF_RANGE, PARTITION
from .agenda import set_timer
from .air import (
    ACKNOWLEDGED,
    AIR_TIMER,
    ALL,
    LISTENING,
    NEVER,
    NONE,
    OFF,
    RECEIVED,
    RECEIVING,
    SENDING,
    SENT,
    STRONGEST,
    Air,
    next_draw,
    post,
)
from .queues import count_delay, report
from .receiver import enter, sense, signal_begins, signal_ends, unlock, why_missed


@inlined
def send_frame(air: Air, node: int, wait: int, duration: int, reserves: int) -> None:
    """Send the queue's first frame. Those who overhear it keep quiet for `reserves` after it."""
    radio = air.radios[node]
    radio.frame_to, radio.frame_is_ack = air.messages[radio.head].to, False
    radio.frame_reserves = reserves
    _turn_to_send(air, node, wait, duration)


@inlined
def send_ack(air: Air, node: int, wait: int, duration: int) -> None:
    """Acknowledge the frame that was just RECEIVED."""
    radio = air.radios[node]
    radio.frame_to, radio.frame_is_ack, radio.frame_reserves = radio.last_sender, True, 0
    _turn_to_send(air, node, wait, duration)


@inlined
def _turn_to_send(air: Air, node: int, wait: int, duration: int) -> None:
    radio, now = air.radios[node], air.clock.now
    if radio.state == RECEIVING:
        unlock(radio, now)
    air.clock.frames += 1
    radio.frame_starts, radio.frame_ends = now + wait, now + wait + duration
    radio.deaf_until = radio.frame_ends + air.rules.recovery
    # Others take a moment to notice a frame, so its signal is added that much later.
    set_timer(air, node, AIR_TIMER, radio.frame_starts + air.rules.sense_lag)


@inlined
def start_frame(air: Air, node: int) -> None:
    sender = air.radios[node]
    _take_footprint(air, sender)
    sender.on_air, sender.frame_key = True, next_draw(sender)
    enter(sender, SENDING, max(sender.since, sender.frame_starts))
    sense(air, node)
    set_timer(air, node, AIR_TIMER, sender.frame_ends)
    lock_level, fading = air.rules.lock_level, air.rules.fading
    for index in range(sender.footprint_first, sender.footprint_last):
        path = air.paths[natural(index)]
        signal, level = _signal(air, sender, path, fading), air.levels[path.listener]
        level.power += signal
        if signal >= lock_level or level.power > level.high:
            signal_begins(air, natural(path.listener), node, signal)


@inlined
def end_frame(air: Air, node: int) -> None:
    sender, rules, clock = air.radios[node], air.rules, air.clock
    sender.on_air = False
    clock.frames -= 1
    set_timer(air, node, AIR_TIMER, NEVER)
    to = NONE if sender.state == OFF else sender.frame_to  # a frame that is cut short is nobody's
    if to != NONE:
        enter(sender, LISTENING, clock.now)
        if not sender.frame_is_ack:
            post(air, SENT, node)
    sense(air, node)

    reported, cause, copies = clock.outcomes, OUT_OF_RANGE, 0
    lock_level, reach_level, fading = rules.lock_level, rules.reach_level, rules.fading
    for index in range(sender.footprint_first, sender.footprint_last):
        path = air.paths[natural(index)]
        listener = natural(path.listener)
        signal, level, decoded = _signal(air, sender, path, fading), air.levels[listener], False
        level.power -= signal
        if signal >= lock_level or level.power < level.low:
            decoded = signal_ends(air, listener, node, signal)
        if to == listener or (to == ALL and (decoded or path.power >= reach_level)):
            if not decoded:
                cause = why_missed(air, sender, path, signal)
            else:
                cause = ARRIVED if air.radios[listener].side == sender.side else PARTITION
            if to == ALL:
                copies += _broadcast_reaches(air, sender, path, cause)
        elif to == ALL:
            path.mark = OUT_OF_RANGE

    if to == ALL:
        _broadcast_frame_ends(air, sender, copies, clock.outcomes - reported)
    elif to != NONE:
        _unicast_frame_ends(air, node, cause)


@inlined
def _signal(air: Air, sender: Any, path: Any, fading: int) -> int:
    """Rayleigh fading multiplies a frame's power at each listener by an exponential draw."""
    if not fading:
        return whole(path.power)
    drawn = fraction(absorb(sender.frame_key, 2 * air.radios[path.listener].address + 1))
    return min(whole(path.power * -LN_2 * inlined_log2(1 - drawn)), STRONGEST)


@inlined
def _broadcast_reaches(air: Air, sender: Any, path: Any, cause: int) -> bool:
    """A listener needs every frame of a message. Return whether it has the whole."""
    message, address = air.messages[natural(sender.head)], air.radios[path.listener].address
    if not (sender.mid_broadcast and path.mark):
        path.mark = cause
    if message.sent + 1 < message.frames or address >= air.rules.agents:
        return False
    if path.mark == ARRIVED or path.power >= air.rules.reach_level:
        report(air, message, address, path.mark)
    return path.mark == ARRIVED


@inlined
def _broadcast_frame_ends(air: Air, sender: Any, arrived: int, copies: int) -> None:
    message = air.messages[sender.head]
    sender.mid_broadcast = message.sent + 1 < message.frames
    if not sender.mid_broadcast:
        message.received = message.frames
        count_delay(air, sender, message, arrived)
        if not copies:
            report(air, message, ALL, NO_LISTENER)


@inlined
def _unicast_frame_ends(air: Air, node: int, cause: int) -> None:
    sender = air.radios[node]
    receiver = air.radios[sender.frame_to]
    if cause == ARRIVED:
        receiver.last_sender = node
        post(air, ACKNOWLEDGED if sender.frame_is_ack else RECEIVED, sender.frame_to)
    if sender.frame_is_ack:
        return
    message = air.messages[sender.head]
    if message.received == message.sent:  # neither a repeat, nor after a fragment that is missing
        message.cause = cause
        message.received += cause == ARRIVED
        if message.received == message.frames:
            report(air, message, receiver.address, ARRIVED)
            count_delay(air, sender, message, 1)


@inlined
def _take_footprint(air: Air, sender: Any) -> None:
    """A frame keeps the row of paths that it starts with, even if the nodes move on."""
    first, last = sender.footprint_first, sender.footprint_last
    if sender.mid_broadcast and (first, last) != (sender.row_first, sender.row_last):
        for path in air.paths[first:last]:
            air.radios[path.listener].carried_mark = path.mark + 1
        for path in air.paths[sender.row_first : sender.row_last]:
            carried = air.radios[path.listener].carried_mark
            path.mark = carried - 1 if carried else OUT_OF_RANGE
        for path in air.paths[first:last]:
            air.radios[path.listener].carried_mark = 0
    sender.footprint_first, sender.footprint_last = sender.row_first, sender.row_last
