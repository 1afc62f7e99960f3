"""An agent's plans and roles: comparing, cancelling, accepting and finishing them."""

from typing import Any

from ..coordinator.compiling import inlined, whole
from .memory import NOBODY, Agent, Plan, plan_of, report, send
from .protocol import ACCEPT, CANCELLED, CONFLICT, DONE, HORIZON, NEVER, OWN, RELEASE, WORK

NO_SLOT = -1
ANY_ROLE = -1


@inlined
def survives(agent: Agent, plan: Plan) -> bool:
    """Compare a token's plan with the one stored for its opportunity; the earlier one wins."""
    stored = agent.memory.heard[plan.key, agent.row]
    if stored.start == plan.start:
        rival = Plan(plan.key, plan.start, whole(stored.born), whole(stored.owner))
        if (rival.born, rival.owner) == (plan.born, plan.owner):
            return True
        if (rival.born, rival.owner) < (plan.born, plan.owner):
            return False
        if rival.owner == agent.id:
            cancel(agent, rival)
        if drop_roles(agent, rival, ANY_ROLE):
            send(agent, rival.owner, CONFLICT, rival, 0, 0, 0)
    stored.start, stored.born, stored.owner = plan.start, plan.born, plan.owner
    return True


@inlined
def free_slot(agent: Agent) -> int:
    for slot in range(OWN):
        if not _is_live(agent.memory.owned[agent.row, slot], agent.now):
            return slot
    return NO_SLOT


@inlined
def own(agent: Agent, slot: int, plan: Plan) -> None:
    memory = agent.memory
    owned, stored = memory.owned[agent.row, slot], memory.heard[plan.key, agent.row]
    owned.key, owned.start, owned.born = plan.key, plan.start, plan.born
    stored.start, stored.born, stored.owner = plan.start, plan.born, plan.owner
    for role in range(memory.holders.shape[2]):
        memory.holders[agent.row, slot, role] = NOBODY


@inlined
def record_holder(agent: Agent, plan: Plan, role: int, holder: int) -> None:
    slot = _live_slot(agent, plan)
    if slot == NO_SLOT:
        send(agent, holder, RELEASE, plan, role, 0, 0)
    else:
        agent.memory.holders[agent.row, slot, role] = holder


@inlined
def cancel(agent: Agent, plan: Plan) -> None:
    """End an owned plan if it is live, and release the holders of its roles."""
    slot = _live_slot(agent, plan)
    if slot == NO_SLOT:
        return
    report(agent.desk, CANCELLED, plan, 0, 1)
    agent.memory.owned[agent.row, slot].start = NEVER
    holders = agent.memory.holders[agent.row, slot]
    for role in range(len(holders)):
        if holders[role] != NOBODY:
            send(agent, whole(holders[role]), RELEASE, plan, role, 0, 0)


@inlined
def accept(agent: Agent, plan: Plan, role: int, level: int) -> None:
    memory = agent.memory
    held = memory.held[agent.row, memory.held_count[agent.row]]
    memory.held_count[agent.row] += 1
    held.key, held.start, held.born, held.owner = plan
    held.role, held.ends = role, agent.now + WORK
    held.points = level * (plan.start + HORIZON - agent.now)
    send(agent, plan.owner, ACCEPT, plan, role, 0, 0)


@inlined
def finish_roles(agent: Agent) -> None:
    for place in range(agent.memory.held_count[agent.row] - 1, -1, -1):
        held = agent.memory.held[agent.row, place]
        if held.ends == agent.now:
            report(agent.desk, DONE, plan_of(held), whole(held.role), whole(held.points))
            _forget_role(agent, place)


@inlined
def drop_roles(agent: Agent, plan: Plan, role: int) -> bool:
    """Drop, unpaid, one role of a plan or ANY_ROLE of it. Return whether any was held."""
    dropped = False
    for place in range(agent.memory.held_count[agent.row] - 1, -1, -1):
        held = agent.memory.held[agent.row, place]
        if plan_of(held) == plan and (role == ANY_ROLE or role == held.role):
            _forget_role(agent, place)
            dropped = True
    return dropped


@inlined
def _forget_role(agent: Agent, place: int) -> None:
    memory = agent.memory
    memory.held_count[agent.row] -= 1
    memory.held[agent.row, place] = memory.held[agent.row, memory.held_count[agent.row]]


@inlined
def _is_live(owned: Any, now: int) -> bool:
    return now < owned.start + HORIZON + WORK


@inlined
def _live_slot(agent: Agent, plan: Plan) -> int:
    for slot in range(OWN):
        owned = agent.memory.owned[agent.row, slot]
        same = owned.key == plan.key and owned.start == plan.start and owned.born == plan.born
        if same and _is_live(owned, agent.now):
            return slot
    return NO_SLOT
