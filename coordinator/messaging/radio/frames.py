"""A frame on the air: it adds its signal at every listener, and at its end is received or not."""

from typing import Any

from ...arithmetic import LN_2, inlined_log2
from ...compiling import inlined, natural, whole
from ...randomness import absorb, fraction
from ..medium import ARRIVED, NO_LISTENER, OUT_OF_RANGE, PARTITION
from .air import (
    ACKNOWLEDGED,
    AIR_TIMER,
    ALL,
    NEVER,
    NONE,
    OFF,
    QUIET,
    RECEIVED,
    RECEIVING,
    SENDING,
    SENT,
    STRONGEST,
    Air,
    next_draw,
    post,
    row_of,
)
from .prefetching import fetch_listeners, fetch_row
from .queues import count_delay, report
from .receiver import listen, signal_begins, signal_ends, stop_listening, why_missed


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
    radio, rules, now = air.radios[node], air.rules, air.clock.now
    if radio.state == RECEIVING:
        listen(air, node, now)
    air.clock.frames += 1
    fetch_row(air, *row_of(air, radio))
    radio.frame_starts, radio.frame_ends = now + wait, now + wait + duration
    radio.deaf_until = radio.frame_ends + rules.recovery
    # Others take a moment to notice a frame, so its signal is added that much later.
    radio.due[AIR_TIMER] = radio.frame_starts + rules.sense_lag


@inlined
def start_frame(air: Air, node: int) -> None:
    sender, rules, now = air.radios[node], air.rules, air.clock.now
    _take_footprint(air, sender)
    sender.on_air, sender.frame_key = True, next_draw(sender)
    sender.frame_exposed_from = sender.frame_starts + rules.preamble
    sender.frame_harmless_share = rules.harmless_share[natural(sender.frame_is_ack)]
    sender.frame_matters_to_all = rules.overhears or sender.frame_to == ALL
    sender.due[AIR_TIMER] = sender.frame_ends
    stop_listening(air, node, SENDING, now)
    sender.spent[SENDING] += rules.sense_lag
    sender.spent[QUIET] -= rules.sense_lag
    for affected in air.affected[: _spread(air, sender, 1, NEVER)]:
        signal_begins(air, natural(affected.listener), node, affected.signal, now)


@inlined
def end_frame(air: Air, node: int) -> None:
    sender, rules, clock, now = air.radios[node], air.rules, air.clock, air.clock.now
    sender.on_air, sender.due[AIR_TIMER] = False, NEVER
    clock.frames -= 1
    to = NONE if sender.state == OFF else sender.frame_to  # a frame that is cut short is nobody's
    if to != NONE:
        if not sender.frame_is_ack:
            post(air, SENT, node)
        listen(air, node, now)

    message = air.messages[natural(sender.head if to == ALL else 0)]
    is_first, is_last = not sender.mid_broadcast, message.sent + 1 == message.frames
    reported, cause, arrived = clock.outcomes, OUT_OF_RANGE, 0
    notable = rules.reach_level if is_last or to != ALL else 0
    for affected in air.affected[: _spread(air, sender, -1, notable)]:
        listener, signal = natural(affected.listener), affected.signal
        decoded = signal_ends(air, listener, node, signal, now)
        if to != ALL and to != listener:
            continue
        path = air.paths[affected.path]
        is_in_reach = path.power >= rules.reach_level
        receiver = air.radios[listener]
        cause = ARRIVED if decoded else why_missed(air, sender, path, signal)
        if decoded and receiver.side != sender.side:
            cause = PARTITION
        if to == ALL:  # a listener needs every frame of the message
            cause = cause if is_first or not path.mark else whole(path.mark)
            if not is_last:
                path.mark = cause
            elif (cause == ARRIVED or is_in_reach) and receiver.address < rules.agents:
                report(air, message, receiver.address, cause)
                arrived += cause == ARRIVED

    if to == ALL:
        sender.mid_broadcast = not is_last
        if is_last:
            _broadcast_ends(air, sender, message, arrived, clock.outcomes - reported)
    elif to != NONE:
        _unicast_frame_ends(air, node, cause)


@inlined
def _spread(air: Air, sender: Any, sign: int, notable: int) -> int:
    """Add the frame's signal at every listener, or take it away. Count those who are `affected`.

    That is who could lock on to it, whose level leaves its band, or whose path is `notable`. They
    are listed without a branch, since they lie at random among many who are not.
    """
    count, lock_level, fading = natural(0), air.rules.lock_level, air.rules.fading
    for index in range(sender.footprint_first, sender.footprint_last):
        path, affected = air.paths[natural(index)], air.affected[count]
        listener, is_notable = path.listener, whole(path.power) >= notable
        signal, level = _signal(air, sender, path, fading), air.levels[listener]
        level.power = power = level.power + sign * signal
        leaves_band = power > level.high if sign > 0 else power < level.low
        affected.path, affected.listener, affected.signal = index, listener, signal
        count = natural(count + ((signal >= lock_level) | leaves_band | is_notable))
    fetch_listeners(air, count)
    return count


@inlined
def _signal(air: Air, sender: Any, path: Any, fading: int) -> int:
    """Rayleigh fading multiplies a frame's power at each listener by an exponential draw."""
    if not fading:
        return whole(path.power)
    drawn = fraction(absorb(sender.frame_key, 2 * air.radios[path.listener].address + 1))
    return min(whole(path.power * -LN_2 * inlined_log2(1 - drawn)), STRONGEST)


@inlined
def _broadcast_ends(air: Air, sender: Any, message: Any, arrived: int, copies: int) -> None:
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
    sender.footprint_first, sender.footprint_last = row = row_of(air, sender)
    if sender.mid_broadcast and (first, last) != row:
        for path in air.paths[first:last]:
            air.radios[path.listener].carried_mark = path.mark + 1
        for path in air.paths[row[0] : row[1]]:
            carried = air.radios[path.listener].carried_mark
            path.mark = carried - 1 if carried else OUT_OF_RANGE
        for path in air.paths[first:last]:
            air.radios[path.listener].carried_mark = 0
