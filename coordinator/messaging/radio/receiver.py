"""What a radio makes of the signals that reach it: carrier sense, locking on, and damage.

Whenever it has looked at its level, it notes the band within which it need not look again.
"""

from typing import Any

from ...arithmetic import LN_2, inlined_exp2
from ...compiling import inlined, natural, whole
from ...randomness import absorb, fraction
from ..medium import OUT_OF_RANGE
from .air import (
    BUSY,
    COLLISION,
    HAZARD_ROWS,
    IDLE,
    LOWEST_ROW,
    NEVER,
    NOISE,
    OFF,
    QUIET,
    RECEIVER_SENDING,
    RECEIVING,
    SENSING,
    WEAK_SIGNAL,
    Air,
    post,
)
from .decibels import octave_row

FATAL = 40.0  # damage that no draw survives


@inlined
def enter(air: Air, node: int, state: int, now: int) -> None:
    radio = air.radios[node]
    before = radio.state
    radio.spent[natural(before)] += now - radio.since
    radio.state, radio.since = state, now
    if radio.watching and (before == QUIET) != (state == QUIET):
        post(air, IDLE if state == QUIET else BUSY, node)


@inlined
def listen(air: Air, node: int, now: int) -> None:
    """Be locked on nothing. The channel is still busy if the signals add up to enough."""
    level, threshold = air.levels[node], air.rules.sense_level
    is_busy = level.power >= threshold
    level.low, level.high = (threshold, NEVER) if is_busy else (0, threshold - 1)
    enter(air, node, SENSING if is_busy else QUIET, now)


@inlined
def stop_listening(air: Air, node: int, state: int, now: int) -> None:
    air.levels[node].low, air.levels[node].high = 0, NEVER
    enter(air, node, state, now)


@inlined
def signal_begins(air: Air, listener: int, node: int, signal: int, now: int) -> None:
    """The signal of `node` has just been added to the listener's level."""
    rules, sender = air.rules, air.radios[node]
    radio, level = air.radios[listener], air.levels[listener]
    state, power = radio.state, level.power
    if state > RECEIVING:
        return
    if state == RECEIVING:
        _suffer(air, radio, level, power - signal, now)
        if now - radio.since >= rules.capture_window or _stands_out(rules, radio.signal, power):
            return
    if now < radio.deaf_until or not _stands_out(rules, signal, power):
        listen(air, listener, now)
        return
    matters = sender.frame_matters_to_all or sender.frame_to == listener
    harmless = signal + whole(signal * sender.frame_harmless_share) - NOISE if matters else NEVER
    level.low, level.high = NEVER if power > harmless else 0, harmless
    radio.source, radio.signal, radio.damage = node, signal, 0.0 if matters else FATAL
    radio.judged_at, radio.curve = sender.frame_exposed_from, sender.frame_is_ack
    enter(air, listener, RECEIVING, now)


@inlined
def signal_ends(air: Air, listener: int, node: int, signal: int, now: int) -> bool:
    """The signal has just been taken from the listener's level. Return whether it was decoded."""
    radio, level, sender = air.radios[listener], air.levels[listener], air.radios[node]
    state, decoded = radio.state, False
    if state > RECEIVING:
        return False
    if state == RECEIVING:
        _suffer(air, radio, level, level.power + signal, now)
        if radio.source != node:
            return False
        decoded = sender.state != OFF and _survives(sender, radio, radio.damage)
        radio.garbled_at = -NEVER if decoded else now
        if decoded and sender.frame_reserves and sender.frame_to != listener:
            radio.reserved_until = max(radio.reserved_until, now + sender.frame_reserves)
    listen(air, listener, now)
    return decoded


@inlined
def why_missed(air: Air, sender: Any, path: Any, signal: int) -> int:
    """The cause of a frame that a listener did not decode. Noise is blamed before other senders."""
    radio, rules = air.radios[path.listener], air.rules
    if path.power < rules.reach_level:
        return OUT_OF_RANGE
    if radio.state == OFF:
        return radio.off_cause
    if signal < rules.lock_level:
        return WEAK_SIGNAL
    if signal * sender.frame_harmless_share < NOISE:
        exposed = sender.frame_ends - sender.frame_exposed_from
        if not _survives(
            sender, radio, exposed * _hazard(air, sender.frame_is_ack, signal, signal)
        ):
            return WEAK_SIGNAL
    return RECEIVER_SENDING if radio.deaf_until > sender.frame_starts else COLLISION


@inlined
def _stands_out(rules: Any, signal: int, power: int) -> bool:
    return signal >= rules.lock_level and signal >= rules.lock_ratio * (power - signal + NOISE)


@inlined
def _suffer(air: Air, radio: Any, level: Any, power: int, now: int) -> None:
    """Add the damage since the frame was last judged, during which the level was `power`."""
    exposed = max(0, now - radio.judged_at)
    radio.judged_at += exposed
    if power > level.high:
        radio.damage += exposed * _hazard(air, radio.curve, radio.signal, power)
        if radio.damage >= FATAL:
            level.high = NEVER
    level.low = NEVER if level.power > level.high else 0


@inlined
def _hazard(air: Air, curve: int, signal: int, power: int) -> Any:
    row = octave_row(signal / (power - signal + NOISE)) - LOWEST_ROW
    return air.hazards[natural(curve), natural(min(max(row, 0), HAZARD_ROWS - 1))]


@inlined
def _survives(sender: Any, radio: Any, damage: float) -> bool:
    if damage == 0 or damage >= FATAL:
        return damage == 0
    drawn = fraction(absorb(sender.frame_key, 2 * radio.address))
    if drawn < 1 - damage or drawn * (1 + damage) >= 1:  # bounds that mostly spare the power
        return drawn < 1 - damage
    return drawn < inlined_exp2(-damage / LN_2)
