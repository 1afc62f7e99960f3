"""Each node's next timer, in a tournament whose root is the one that is due first.

An event sets timers at its own node only, by writing `radio.due`. The loop then enters that node.
"""

from typing import Any

from ...compiling import inlined, natural
from .air import AIR_TIMER, NEVER, TIMERS, Air

# An entry is the time since `clock.start`, a rank among timers, and the node.
_NODE_BITS, _RANK_BITS = 23, 3
MOST_NODES = 2**_NODE_BITS
LONGEST_SPAN = 2**36  # microseconds that the agenda can cover
FRAME_STARTS = TIMERS  # the rank of an air timer whose frame has yet to start


@inlined
def rebuild(air: Air) -> None:
    agenda, nodes = air.agenda, len(air.radios)
    for node in range(nodes):
        agenda[natural(nodes + node)] = _entry(air, node)
    for place in range(nodes - 1, 0, -1):
        agenda[natural(place)] = min(agenda[natural(2 * place)], agenda[natural(2 * place + 1)])


@inlined
def reschedule(air: Air, node: int) -> None:
    agenda, entry, place = air.agenda, _entry(air, node), natural(len(air.radios) + node)
    if entry == agenda[place]:
        return
    while place:
        agenda[place] = entry
        entry = min(entry, agenda[place ^ 1])
        place >>= 1


@inlined
def first_due(air: Air) -> tuple[int, int, int]:
    """The time, the rank and the node of the next timer. It may lie past `clock.stop`."""
    entry = air.agenda[1]
    due, rank = entry >> _NODE_BITS + _RANK_BITS, (entry >> _NODE_BITS) % 2**_RANK_BITS
    return air.clock.start + due, rank, entry % MOST_NODES


@inlined
def _entry(air: Air, node: int) -> Any:
    radio, start, first = air.radios[natural(node)], air.clock.start, NEVER
    for timer in range(TIMERS):
        rank = FRAME_STARTS if timer == AIR_TIMER and not radio.on_air else timer
        first = min(first, min(radio.due[timer] - start, LONGEST_SPAN) << _RANK_BITS | rank)
    return first << _NODE_BITS | node
