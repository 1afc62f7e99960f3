"""The built-in routing policies."""

from typing import Any

import numpy as np

from ...coordinator.compiling import Records, inlined, kernel, natural, one_signature
from ..memory import Desk
from ..protocol import ROLE
from .router import Holder, Roads, route_tokens


@inlined
def at_random(token: Any, agent: Holder, receivers: np.ndarray) -> int:
    """To any associate."""
    receivers[0] = agent.associates[natural(agent.random * len(agent.associates))]
    return 1


@inlined
def informed(token: Any, agent: Holder, receivers: np.ndarray) -> int:
    """A role toward the nearest agents known to be able to take it; nothing straight back."""
    for distance in range(len(agent.leads) if token.kind == ROLE else 0):
        leads, found = agent.leads[distance], 0
        for place in range(len(leads)):
            able = leads[place].level >= max(1, token.threshold)
            if able and leads[place].associate != agent.came_from:
                receivers[found] = leads[place].associate
                found += 1
        if found:
            receivers[0] = receivers[int(agent.random * found)]
            return 1
    receivers[0] = _onward(agent)
    return 1


@inlined
def _onward(agent: Holder) -> int:
    """Any associate but the one that the token came from, unless there is no other."""
    associates, last = agent.associates, len(agent.associates) - 1
    if agent.came_from == agent.id or last == 0:
        return associates[int(agent.random * len(associates))]
    chosen = associates[int(agent.random * last)]
    return associates[last] if chosen == agent.came_from else chosen


@one_signature
@kernel
def _route_at_random(now: int, roads: Roads, desk: Desk, sent: Records) -> tuple[Any, ...]:
    return route_tokens(at_random, now, roads, desk, sent)


@one_signature
@kernel
def _route_informed(now: int, roads: Roads, desk: Desk, sent: Records) -> tuple[Any, ...]:
    return route_tokens(informed, now, roads, desk, sent)


# Each policy's compiled router, and whether it needs agents to learn leads.
BUILT_IN = {"random": (_route_at_random, False), "informed": (_route_informed, True)}
