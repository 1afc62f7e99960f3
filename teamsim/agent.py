"""The agents' step: finish roles, read the inbox, sense, and start plans.

Agents share nothing within a step, so all of them go through one phase before the next. Long
loops of one kind vectorize, and spare the processor a wrong guess at every agent.

A phase returns False if the desk lacks room for what comes next, and goes on from there later.
"""

from typing import Any, NamedTuple

import numpy as np

from ..coordinator.compiling import Records, in_place_kernel, inlined, natural, one_signature, whole
from ..coordinator.messaging.networks import Network, span_of
from ..coordinator.randomness import absorb, stream, succeeds
from .conditions import NO_OPPORTUNITY, Preconditions, advance_conditions, opportunity
from .memory import (
    Agent,
    Desk,
    Memory,
    Plan,
    Rules,
    open_streams,
    pass_token,
    plan_of,
    report,
    row_of,
    send,
)
from .plans import (
    NO_SLOT,
    accept,
    cancel,
    drop_roles,
    finish_roles,
    free_slot,
    own,
    record_holder,
    survives,
)
from .protocol import (
    ACCEPT,
    CONFLICT,
    FAN,
    HORIZON,
    INFO,
    KINDS,
    LIFE,
    MOST_HELD,
    MOST_INFO_TOKENS,
    NOTICE,
    ROLE,
    SENSE,
    START,
    STARTED,
    VISIBLE,
)
from .setup import Setup

DESK_FULL = -1
HOST_REPORTS = len(KINDS) + 1  # the counts of messages that follow the agents' reports


class Team(NamedTuple):
    """The hosted agents in one step."""

    now: int
    memory: Memory
    scene: Preconditions
    setup: Setup
    network: Network
    rules: Rules
    desk: Desk


@one_signature
@in_place_kernel
def step_agents(
    now: int,
    inbox: Records,
    memory: Memory,
    scene: Preconditions,
    setup: Setup,
    network: Network,
    rules: Rules,
    desk: Desk,
    resume: bool,
) -> int:
    """Step the hosted agents, and return how many messages they drafted, or DESK_FULL."""
    cursor = desk.cursor[0]
    if not resume:
        advance_conditions(scene, rules.seed, now, rules.precondition_rate)
        cursor.finished = cursor.read = cursor.sensed = cursor.offered = 0
        cursor.drafts = cursor.reports = 0
    team = Team(now, memory, scene, setup, network, rules, desk)
    done = _finish(team) and _read_inbox(team, inbox) and _sense(team) and _offer(team)
    return cursor.drafts if done else DESK_FULL


@inlined
def _agent(team: Team, row: Any) -> Agent:
    row = natural(row)
    agent = whole(team.rules.block.ids[row])
    return Agent(agent, row, team.now, team.memory, team.rules, team.desk)


@inlined
def _has_room(desk: Desk, drafts: int, reports: int) -> bool:
    """For that many more, and for one draft that is withdrawn."""
    cursor = desk.cursor[0]
    has_drafts = cursor.drafts + drafts < len(desk.drafts)
    return has_drafts & (cursor.reports + reports + HOST_REPORTS <= len(desk.reports))


@inlined
def _keep_chosen(chosen: np.ndarray) -> int:
    """Turn a flag for each agent into the rows of those flagged, and return how many they are."""
    count = 0
    for row in range(len(chosen)):
        flag = chosen[row]
        chosen[natural(count)] = row
        count += flag
    return count


@inlined
def _finish(team: Team) -> bool:
    cursor, held_count = team.desk.cursor[0], team.memory.held_count
    for row in range(natural(cursor.finished), len(held_count)):
        if held_count[row]:
            if not _has_room(team.desk, 0, MOST_HELD):
                cursor.finished = row
                return False
            finish_roles(_agent(team, row))
    cursor.finished = len(held_count)
    return True


@inlined
def _read_inbox(team: Team, inbox: Records) -> bool:
    cursor, roles = team.desk.cursor[0], team.setup.needs.shape[1]
    for index in range(natural(cursor.read), len(inbox)):
        if not _has_room(team.desk, roles + 2, 1):  # it may cancel a plan, tell of it, and pass on
            cursor.read = index
            return False
        message = inbox[natural(index)]
        _read(_agent(team, row_of(team.rules.block, message.dst)), message, team.setup)
    cursor.read = len(inbox)
    return True


@inlined
def _read(agent: Agent, message: Any, setup: Setup) -> None:
    plan, sender, role = plan_of(message), whole(message.src), natural(message.role)
    if message.kind == INFO:
        if agent.now < plan.start + LIFE:
            _learn(agent, plan.key, plan.start)
            pass_token(agent, sender, INFO, plan, 0, whole(message.ttl), 0)
    elif message.kind <= ROLE:
        if agent.now < plan.start + HORIZON:
            _read_plan_token(agent, message, plan, setup)
    elif message.kind == ACCEPT:
        record_holder(agent, plan, role, sender)
    elif message.kind == CONFLICT:
        cancel(agent, plan)
    else:
        drop_roles(agent, plan, role)


@inlined
def _read_plan_token(agent: Agent, token: Any, plan: Plan, setup: Setup) -> None:
    kind, role, threshold = whole(token.kind), natural(token.role), whole(token.threshold)
    if not survives(agent, plan):
        if kind == ROLE:
            send(agent, plan.owner, CONFLICT, plan, 0, 0, 0)
        return
    level = whole(setup.levels[agent.row, natural(setup.needs[plan.key, role])])
    has_time = agent.memory.held_count[agent.row] < agent.rules.roles_per_member
    if (kind == ROLE) & has_time & (level >= max(1, threshold)):
        accept(agent, plan, role, level)
    else:
        pass_token(agent, whole(token.src), kind, plan, role, whole(token.ttl), threshold)


@inlined
def _learn(agent: Agent, precondition: int, onset: int) -> bool:
    """Store a true precondition's onset, and return whether it was news."""
    fact = agent.memory.facts[precondition, agent.row]
    news = fact.onset != onset
    fact.sensed &= not news
    fact.onset = onset
    return news


@inlined
def _sense(team: Team) -> bool:
    desk, rules, cursor = team.desk, team.rules, team.desk.cursor[0]
    open_streams(desk.draws, rules.seed, team.now, rules.block, SENSE)
    for precondition in range(natural(cursor.sensed), len(team.scene.onsets)):
        onset = whole(team.scene.onsets[precondition])
        if not 0 <= team.now - onset < VISIBLE:
            continue
        for row in range(len(desk.draws)):
            desk.chosen[row] = succeeds(absorb(desk.draws[row], precondition), rules.detection_rate)
        sensing = desk.chosen[: _keep_chosen(desk.chosen)]
        if not _has_room(desk, len(sensing) * MOST_INFO_TOKENS, 0):
            cursor.sensed = precondition
            return False
        for index in range(len(sensing)):
            _spread_news(_agent(team, sensing[index]), natural(precondition), onset, team.network)
    cursor.sensed = len(team.scene.onsets)
    return True


@inlined
def _spread_news(agent: Agent, precondition: int, onset: int, network: Network) -> None:
    first, stop = span_of(network, agent.id)
    tokens = min(MOST_INFO_TOKENS, natural(stop - first + FAN - 1) // FAN)
    for _ in range(tokens * _learn(agent, precondition, onset)):
        pass_token(agent, agent.id, INFO, Plan(precondition, onset, 0, 0), 0, agent.rules.ttl, 0)
    agent.memory.facts[precondition, agent.row].sensed = True


@inlined
def _offer(team: Team) -> bool:
    """Let the agents that are eligible for each open opportunity try to start a plan."""
    cursor, roles = team.desk.cursor[0], team.setup.needs.shape[1]
    for template in range(natural(cursor.offered), len(team.scene.templates)):
        key, start = opportunity(team.scene, template, team.now)
        if key == NO_OPPORTUNITY or team.now >= start + HORIZON:
            continue
        _flag_informed(team, template, key)
        for index in range(_keep_chosen(team.desk.chosen)):
            agent = _agent(team, team.desk.chosen[index])
            unplanned = agent.memory.heard[natural(key), agent.row].start != start
            if not unplanned & team.setup.knows[agent.row, template]:
                continue
            drawn = absorb(stream(team.rules.seed, team.now, agent.id, START), template)
            if not succeeds(drawn, team.rules.instantiate_rate):
                continue
            first, stop = span_of(team.network, agent.id)
            if not _has_room(team.desk, stop - first + roles, 1):
                cursor.offered = template  # those who have started it will not do so again
                return False
            plan = Plan(key, start, team.now, agent.id)
            _instantiate(agent, plan, team.network.associates[first:stop], roles)
    return True


@inlined
def _flag_informed(team: Team, template: int, key: int) -> None:
    """Agents that know the preconditions to be true and, under LOCAL, sensed the trigger."""
    chosen, preconditions = team.desk.chosen, team.scene.templates[template]
    for row in range(len(chosen)):
        chosen[row] = True
    for position in range(len(preconditions)):
        precondition = preconditions[position]
        facts, onset = team.memory.facts[precondition], team.scene.onsets[precondition]
        must_sense = team.rules.local_rule and position == key % len(preconditions)
        for row in range(len(chosen)):
            chosen[row] &= (facts[row].onset == onset) & (facts[row].sensed >= must_sense)


@inlined
def _instantiate(agent: Agent, plan: Plan, associates: np.ndarray, roles: int) -> None:
    rules, slot = agent.rules, free_slot(agent)
    if slot == NO_SLOT:
        return
    own(agent, slot, plan)
    report(agent.desk, STARTED, plan, 0, 1)
    for index in range(len(associates) if rules.ttl > 0 else 0):
        send(agent, whole(associates[index]), NOTICE, plan, 0, rules.ttl - 1, 0)
    hops = plan.start + HORIZON - agent.now
    for role in range(roles if len(associates) else 0):  # so no policy sees an agent that is alone
        pass_token(agent, agent.id, ROLE, plan, role, hops, rules.role_threshold)
