"""What a radio makes of the signals that reach it: carrier sense, locking on, and damage."""

from typing import Any

from ...arithmetic import LN_2, inlined_exp2
from ...compiling import inlined, natural, whole
from ...randomness import absorb, fraction
from ..medium import OUT_OF_RANGE
from .air import (
    ALL,
    BUSY,
    COLLISION,
    HAZARD_ROWS,
    IDLE,
    LISTENING,
    LOWEST_ROW,
    NEVER,
    NOISE,
    NONE,
    OFF,
    RECEIVER_SENDING,
    RECEIVING,
    WEAK_SIGNAL,
    Air,
    post,
)
from .decibels import octave_row

FATAL = 40.0  # damage that no draw survives


@inlined
def enter(radio: Any, state: int, now: int) -> None:
    radio.spent[natural(radio.state)] += now - radio.since
    radio.state, radio.since = state, now


@inlined
def unlock(radio: Any, now: int) -> None:
    enter(radio, LISTENING, now)
    radio.source = NONE


@inlined
def signal_begins(air: Air, listener: int, node: int, signal: int) -> None:
    """The signal of `node` has just been added to the listener's level."""
    rules, now, sender = air.rules, air.clock.now, air.radios[node]
    radio, power = air.radios[listener], air.levels[listener].power
    if radio.state == RECEIVING:
        _suffer(air, radio, power - signal)
        still_judging = now - radio.locked_at < rules.capture_window
        if still_judging and not _stands_out(rules, radio.signal, power):
            unlock(radio, now)
    if radio.state == LISTENING and now >= radio.deaf_until and _stands_out(rules, signal, power):
        enter(radio, RECEIVING, now)
        radio.source, radio.signal, radio.curve = node, signal, sender.frame_is_ack
        radio.locked_at, radio.judged_at = now, sender.frame_starts + rules.preamble
        matters = rules.overhears or sender.frame_to == ALL or sender.frame_to == listener
        radio.damage = 0.0 if matters else FATAL
    sense(air, listener)


@inlined
def signal_ends(air: Air, listener: int, node: int, signal: int) -> bool:
    """The signal has just been taken from the listener's level. Return whether it was decoded."""
    radio, sender, now = air.radios[listener], air.radios[node], air.clock.now
    decoded = False
    if radio.state == RECEIVING:
        _suffer(air, radio, air.levels[listener].power + signal)
        if radio.source == node:
            unlock(radio, now)
            decoded = sender.state != OFF and _survives(sender, radio, radio.damage)
            if not decoded:
                radio.garbled_at = now
            elif sender.frame_to != listener:
                radio.reserved_until = max(radio.reserved_until, now + sender.frame_reserves)
    sense(air, listener)
    return decoded


@inlined
def sense(air: Air, node: int) -> None:
    """Note whether the channel is busy here, and the levels between which nothing changes."""
    radio, level, rules = air.radios[node], air.levels[node], air.rules
    busy, level.low, level.high = radio.state != OFF, 0, NEVER
    if radio.state == LISTENING:
        busy = level.power >= rules.sense_level
        if busy:
            level.low = rules.sense_level
        else:
            level.high = rules.sense_level - 1
    elif radio.state == RECEIVING and radio.damage < FATAL:
        harmless = whole(radio.signal * rules.harmless_share[natural(radio.curve)])
        level.high = radio.signal + harmless - NOISE
        if level.power > level.high:
            level.low = NEVER
    if busy != radio.busy:
        radio.busy_time += radio.busy * (air.clock.now - radio.busy_changed_at)
        radio.busy, radio.busy_changed_at = busy, air.clock.now
        if radio.watching:
            post(air, BUSY if busy else IDLE, node)


@inlined
def why_missed(air: Air, sender: Any, path: Any, signal: int) -> int:
    """The cause of a frame that a listener did not decode. Noise is blamed before other senders."""
    radio, rules = air.radios[path.listener], air.rules
    if path.power < rules.reach_level:
        return OUT_OF_RANGE
    if radio.state == OFF:
        return radio.off_cause
    exposed = sender.frame_ends - sender.frame_starts - rules.preamble
    damage = exposed * _hazard(air, sender.frame_is_ack, signal, signal)
    if signal < rules.lock_level or not _survives(sender, radio, damage):
        return WEAK_SIGNAL
    return RECEIVER_SENDING if radio.deaf_until > sender.frame_starts else COLLISION


@inlined
def _stands_out(rules: Any, signal: int, power: int) -> bool:
    return signal >= rules.lock_level and signal >= rules.lock_ratio * (power - signal + NOISE)


@inlined
def _suffer(air: Air, radio: Any, power: int) -> None:
    """Add the damage of the time since it was last judged, during which the level was `power`."""
    if air.clock.now > radio.judged_at:
        hazard = _hazard(air, radio.curve, radio.signal, power)
        radio.damage += (air.clock.now - radio.judged_at) * hazard
        radio.judged_at = air.clock.now


@inlined
def _hazard(air: Air, curve: int, signal: int, power: int) -> Any:
    row = octave_row(signal / (power - signal + NOISE)) - LOWEST_ROW
    return air.hazards[natural(curve), natural(min(max(row, 0), HAZARD_ROWS - 1))]


@inlined
def _survives(sender: Any, radio: Any, damage: float) -> bool:
    if damage == 0 or damage >= FATAL:
        return damage == 0
    return fraction(absorb(sender.frame_key, 2 * radio.address)) < inlined_exp2(-damage / LN_2)
