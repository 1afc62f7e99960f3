"""Every node's timers, in a tournament whose root is the one that is due first."""

from typing import Any

import numpy as np

from ...compiling import inlined, natural
from .air import AIR_TIMER, NEVER, TIMERS, Air

# An entry is the time since `clock.start`, a rank among timers, and the node.
_NODE_BITS, _RANK_BITS = 23, 3
MOST_NODES = 2**_NODE_BITS
LONGEST_SPAN = 2**36  # microseconds that the agenda can cover
FRAME_STARTS = TIMERS  # the rank of an air timer whose frame has yet to start


def new_agenda(nodes: int) -> np.ndarray:
    return np.empty(2 * TIMERS * nodes, np.int64)


@inlined
def rebuild(air: Air) -> None:
    """Enter the timers that are due before `clock.stop`."""
    agenda, leaves = air.agenda, len(air.agenda) // 2
    for node in range(len(air.radios)):
        for timer in range(TIMERS):
            agenda[natural(leaves + TIMERS * node + timer)] = _entry(air, node, timer)
    for place in range(leaves - 1, 0, -1):
        agenda[natural(place)] = min(agenda[natural(2 * place)], agenda[natural(2 * place + 1)])


@inlined
def set_timer(air: Air, node: int, timer: int, due: int) -> None:
    air.radios[natural(node)].due[timer] = due
    agenda, entry = air.agenda, _entry(air, node, timer)
    place = natural(len(agenda) // 2 + TIMERS * node + timer)
    while place:
        agenda[place] = entry
        entry = min(entry, agenda[place ^ 1])
        place >>= 1


@inlined
def first_due(air: Air) -> tuple[int, int]:
    """The rank and the node of the next timer, or a rank of -1."""
    entry = air.agenda[1]
    rank = -1 if entry == NEVER else (entry >> _NODE_BITS) % 2**_RANK_BITS
    return rank, entry % MOST_NODES


@inlined
def _entry(air: Air, node: int, timer: int) -> Any:
    radio = air.radios[natural(node)]
    due = radio.due[timer]
    rank = FRAME_STARTS if timer == AIR_TIMER and not radio.on_air else timer
    entry = ((due - air.clock.start) << _RANK_BITS | rank) << _NODE_BITS | node
    return entry if due < air.clock.stop else NEVER
