"""The event loop. It runs the channel until an access method has something to decide."""

from typing import Any

from ...compiling import Records, inlined, natural, whole
from .agenda import FRAME_STARTS, first_due, rebuild, reschedule
from .air import (
    ACCESS_TIMER,
    AIR_TIMER,
    BATTERY,
    NEVER,
    NONE,
    OFF,
    OFFER_TIMER,
    PAUSE,
    SWITCH_TIMER,
    TIMER,
    Air,
)
from .frames import end_frame, start_frame
from .queues import give_up, hand_over, take_offers
from .receiver import listen, stop_listening

SPARE_OUTCOMES = 8  # an event ends one broadcast at most, and a few other messages


@inlined
def begin(air: Air, offered: Records, start: int, stop: int) -> None:
    air.clock.start, air.clock.stop, air.clock.outcomes = start, stop, 0
    take_offers(air, offered)
    rebuild(air)


@inlined
def end(air: Air) -> tuple[int, bool, int]:
    """The number of outcomes; whether the span is over; how many messages and frames remain."""
    clock = air.clock
    return clock.outcomes, first_due(air)[0] >= clock.stop, clock.held + clock.frames


@inlined
def next_event(air: Air, node: int) -> tuple[Any, int]:
    """What an access method is told next, and at which node. `node` is that of the last event."""
    clock = air.clock
    while True:
        reschedule(air, node)
        if clock.read < clock.posted:
            notice = air.notices[natural(clock.read)]
            clock.read += 1
            return notice & 7, natural(notice >> 3)
        clock.read = clock.posted = 0
        due, rank, node = first_due(air)
        room = len(air.outcomes) - clock.outcomes
        if due >= clock.stop or room < air.rules.addresses + SPARE_OUTCOMES:
            return PAUSE, node
        clock.now = due
        if rank == FRAME_STARTS:
            start_frame(air, node)
        elif rank == AIR_TIMER:
            end_frame(air, node)
        elif rank == OFFER_TIMER:
            hand_over(air, node)
        elif rank == SWITCH_TIMER:
            _switch(air, node)
        else:
            wake_at(air.radios[node], NEVER)
            return TIMER, node


@inlined
def wake_at(radio: Any, due: int) -> None:
    """Set the access method's one timer; NEVER cancels it."""
    radio.due[ACCESS_TIMER] = due


@inlined
def _switch(air: Air, node: int) -> None:
    """Turn a radio off or on, as its battery and any outage have it."""
    radio, now = air.radios[node], air.clock.now
    lasts = _battery_lasts(air.rules, radio, now)
    radio.off_cause = radio.barred if lasts else BATTERY
    if not radio.off_cause:
        if radio.state == OFF:
            listen(air, node, now)
        again = now + lasts
    else:
        radio.watching = False
        stop_listening(air, node, OFF, now)
        air.clock.frames -= radio.due[AIR_TIMER] != NEVER and not radio.on_air
        radio.due[AIR_TIMER], radio.due[ACCESS_TIMER] = now if radio.on_air else NEVER, NEVER
        if radio.head != NONE:
            give_up(air, radio, radio.off_cause)
        again = NEVER if radio.head == NONE else now  # one message an event
    radio.due[SWITCH_TIMER] = again


@inlined
def _battery_lasts(rules: Any, radio: Any, now: int) -> int:
    """The least time that it has left: if it stayed in its hungriest state."""
    left, hungriest = radio.microjoules - rules.watts[radio.state] * (now - radio.since), 0.0
    for state in range(OFF):
        left -= rules.watts[state] * radio.spent[state]
        hungriest = max(hungriest, rules.watts[state])
    return whole(min(max(left, 0.0) / max(hungriest, 1e-30), NEVER / 2))
