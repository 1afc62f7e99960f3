"""The event loop. It runs the channel until an access method has something to decide."""

from typing import Any

from ...compiling import Records, inlined, natural, whole
from .agenda import FRAME_STARTS, first_due, rebuild, set_timer
from .air import (
    ACCESS_TIMER,
    AIR_TIMER,
    BATTERY,
    LISTENING,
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
from .receiver import enter, sense

SPARE_OUTCOMES = 8  # an event ends one broadcast at most, and a few other messages


@inlined
def begin(air: Air, offered: Records, start: int, stop: int) -> None:
    air.clock.start, air.clock.stop, air.clock.outcomes = start, stop, 0
    take_offers(air, offered)
    rebuild(air)


@inlined
def end(air: Air) -> tuple[int, bool, int]:
    """The number of outcomes; whether the span is over; how many messages and frames remain."""
    return air.clock.outcomes, first_due(air)[0] < 0, air.clock.held + air.clock.frames


@inlined
def next_event(air: Air) -> tuple[Any, int]:
    """What an access method is told next, and at which node."""
    clock = air.clock
    while clock.read == clock.posted:
        clock.read = clock.posted = 0
        rank, node = first_due(air)
        if rank < 0 or len(air.outcomes) - clock.outcomes < air.rules.addresses + SPARE_OUTCOMES:
            return PAUSE, node
        clock.now = air.radios[node].due[AIR_TIMER if rank == FRAME_STARTS else rank]
        if rank == FRAME_STARTS:
            start_frame(air, node)
        elif rank == AIR_TIMER:
            end_frame(air, node)
        elif rank == OFFER_TIMER:
            hand_over(air, node)
        elif rank == SWITCH_TIMER:
            _switch(air, node)
        else:
            set_timer(air, node, ACCESS_TIMER, NEVER)
            return TIMER, node
    notice = air.notices[natural(clock.read)]
    clock.read += 1
    return notice & 7, natural(notice >> 3)


@inlined
def wake_at(air: Air, node: int, due: int) -> None:
    """Set the access method's one timer; NEVER cancels it."""
    if air.radios[node].due[ACCESS_TIMER] != due:
        set_timer(air, node, ACCESS_TIMER, due)


@inlined
def _switch(air: Air, node: int) -> None:
    """Turn a radio off or on, as its battery and any outage have it."""
    radio, now = air.radios[node], air.clock.now
    enter(radio, radio.state, now)
    lasts = _battery_lasts(air.rules, radio)
    radio.off_cause = radio.barred if lasts else BATTERY
    if not radio.off_cause:
        if radio.state == OFF:
            radio.state = LISTENING
        again = now + lasts
    else:
        radio.state, radio.source, radio.watching = OFF, NONE, False
        air.clock.frames -= radio.due[AIR_TIMER] != NEVER and not radio.on_air
        for timer in (AIR_TIMER, ACCESS_TIMER):
            set_timer(air, node, timer, now if timer == AIR_TIMER and radio.on_air else NEVER)
        if radio.head != NONE:
            give_up(air, radio, radio.off_cause)
        again = NEVER if radio.head == NONE else now  # one message an event
    set_timer(air, node, SWITCH_TIMER, again)
    sense(air, node)


@inlined
def _battery_lasts(rules: Any, radio: Any) -> int:
    """The least time that it has left: if it stayed in its hungriest state."""
    left, hungriest = radio.microjoules, 0.0
    for state in range(OFF):
        left -= rules.watts[state] * radio.spent[state]
        hungriest = max(hungriest, rules.watts[state])
    return whole(min(max(left, 0.0) / max(hungriest, 1e-30), NEVER / 2))
