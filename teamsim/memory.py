"""What a block of agents remembers, and what one of them has at hand during its step."""

from typing import Any, NamedTuple

import numpy as np

from ..coordinator.compiling import Records, inlined, natural, whole
from ..coordinator.randomness import absorb, hundredths, step_hash
from .config import TeamConfig
from .protocol import MOST_HELD, NEVER, OWN, REPORT, TOKENS

NOBODY = -1


def _record(*fields: str) -> np.dtype:
    return np.dtype([(field, "<i4") for field in fields])


FACT = _record("onset", "sensed")
HEARD = _record("start", "born", "owner")
OWNED = _record("key", "start", "born")
HELD = _record("key", "start", "born", "owner", "role", "points", "ends")
# How far each phase of a step has come, and the filled part of `drafts` and `reports`.
CURSOR = _record("finished", "read", "sensed", "offered", "drafts", "reports")


class Memory(NamedTuple):
    """What each hosted agent knows.

    `facts` and `heard` have one column an agent, and the rest one row. Few preconditions and keys
    are in use at a time, and all agents are asked about one before the next.
    """

    facts: Records  # by precondition: its latest known onset
    heard: Records  # by key: the best plan heard of
    owned: Records  # OWN slots; one whose opportunity has settled is free
    holders: np.ndarray  # by slot and role
    held: Records  # the first `held_count` are in use
    held_count: np.ndarray


class Block(NamedTuple):
    """A host's agents."""

    ids: np.ndarray  # by row, ascending
    rows: np.ndarray  # by id; -1 for another host's


class Rules(NamedTuple):
    """The inputs that agents act on; chances are in hundredths of a percent."""

    seed: Any
    block: Block
    roles_per_member: int
    precondition_rate: int
    detection_rate: int
    role_threshold: int
    local_rule: bool
    instantiate_rate: int
    ttl: int


class Desk(NamedTuple):
    """The working space of one step."""

    drafts: Records  # messages, each sender's in order; the routing policy addresses the tokens
    reports: Records
    draws: np.ndarray  # by agent: its stream of random numbers for the purpose at hand
    chosen: np.ndarray  # a number for each agent, which each phase and the routing use in turn
    cursor: Records


class Plan(NamedTuple):
    key: int
    start: int
    born: int
    owner: int


class Agent(NamedTuple):
    """One agent in one step."""

    id: int
    row: int  # in `memory`
    now: int
    memory: Memory
    rules: Rules
    desk: Desk


def blank_memory(config: TeamConfig, agents: int) -> Memory:
    keys = config.templates * config.preconditions_per_plan
    memory = Memory(
        facts=np.zeros((config.preconditions, agents), FACT),
        heard=np.zeros((keys, agents), HEARD),
        owned=np.zeros((agents, OWN), OWNED),
        holders=np.zeros((agents, OWN, config.roles_per_plan), np.int32),
        held=np.zeros((agents, MOST_HELD), HELD),
        held_count=np.zeros(agents, np.int32),
    )
    memory.facts["onset"] = memory.heard["start"] = memory.owned["start"] = NEVER
    return memory


def blank_desk(agents: int) -> Desk:
    return Desk(
        drafts=np.zeros(2048, TOKENS.record),
        reports=np.zeros(128, REPORT),
        draws=np.zeros(agents, np.uint64),
        chosen=np.zeros(agents, np.uint32),
        cursor=np.zeros(1, CURSOR),
    )


def block_of(agents: Any) -> Block:
    ids = np.array(
        np.arange(agents.start, agents.stop) if type(agents) is range else agents, np.int32
    )
    rows = np.full(ids[-1] + 1, -1, np.int32)
    rows[ids] = np.arange(len(ids))
    return Block(ids, rows)


def rules_of(config: TeamConfig, seed: np.uint64, block: Block) -> Rules:
    return Rules(
        seed=seed,
        block=block,
        roles_per_member=config.roles_per_member,
        precondition_rate=hundredths(config.precondition_rate),
        detection_rate=hundredths(config.detection_rate),
        role_threshold=config.role_threshold,
        local_rule=config.instantiation_rule == "local",
        instantiate_rate=hundredths(config.instantiate_rate),
        ttl=config.ttl,
    )


@inlined
def open_streams(draws: np.ndarray, seed: Any, now: int, block: Block, purpose: int) -> None:
    """`randomness.stream` for every hosted agent, in a loop that vectorizes."""
    this_step = step_hash(seed, now)
    for row in range(len(draws)):
        draws[row] = absorb(absorb(this_step, block.ids[row]), purpose)


@inlined
def row_of(block: Block, agent: int) -> int:
    return natural(block.rows[natural(agent)])


@inlined
def plan_of(named: Any) -> Plan:
    """The plan that a message or a held role names."""
    return Plan(natural(named.key), whole(named.start), whole(named.born), whole(named.owner))


@inlined
def send(
    agent: Agent, dst: int, kind: int, plan: Plan, role: int, ttl: int, threshold: int
) -> None:
    cursor = agent.desk.cursor[0]
    draft = agent.desk.drafts[natural(cursor.drafts)]
    cursor.drafts += 1
    draft.run, draft.dst, draft.src, draft.kind, draft.ttl = 0, dst, agent.id, kind, ttl
    draft.key, draft.start, draft.born, draft.owner = plan
    draft.role, draft.threshold = role, threshold


@inlined
def pass_token(
    agent: Agent, came_from: int, kind: int, plan: Plan, role: int, ttl: int, threshold: int
) -> None:
    """Draft a token's next hop. Until it is routed, `dst` is `~came_from`, and so negative."""
    send(agent, ~came_from, kind, plan, role, ttl - 1, threshold)
    agent.desk.cursor[0].drafts -= ttl <= 0  # withdrawing it is cheaper than a random branch


@inlined
def report(desk: Desk, event: int, plan: Plan, role: int, amount: int) -> None:
    cursor = desk.cursor[0]
    entry = desk.reports[cursor.reports]
    cursor.reports += 1
    entry.event, entry.role, entry.amount = event, role, amount
    entry.key, entry.born, entry.owner = plan.key, plan.born, plan.owner
