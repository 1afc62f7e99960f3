"""Gives each passed token its receivers, by asking a policy.

A policy is `policy(token, agent, receivers)`. It writes the associates that get the token into
`receivers` and returns how many: none drops the token, one passes it, more copy it.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.compiling import Records, inlined, jit, natural, whole
from ...coordinator.messaging.networks import Network, span_of
from ...coordinator.randomness import absorb
from ..memory import Block, Desk, Plan, open_streams, report, row_of
from ..protocol import KINDS, ROLE, ROUTE, SENT, WARMUP

MOST_COPIES = 16


class Holder(NamedTuple):
    """What a policy knows of the agent that passes a token."""

    id: int
    step: int
    came_from: int  # who sent it the token; itself, if the token is new
    associates: np.ndarray
    leads: np.ndarray  # for a ROLE token's type, by distance; see leads.py
    random: float  # from 0 up to 1, new for each token


class Roads(NamedTuple):
    """What routing reads."""

    seed: Any
    block: Block
    network: Network
    needs: np.ndarray
    leads: np.ndarray


@functools.partial(jit, inline="always")
def route_tokens(policy: Any, now: int, roads: Roads, desk: Desk, sent: Records) -> tuple[Any, ...]:
    """Put the drafts into `sent` by sender, address them, and report how many of each kind leave.

    Return the number of reports, how many drafts were dropped (their `dst` stays
    negative), and the copies: a message's place and a further receiver, in turn.
    """
    open_streams(desk.draws, roads.seed, now, roads.block, ROUTE)
    counts, receivers = np.zeros(len(KINDS), np.int64), np.zeros(MOST_COPIES, np.int64)
    firsts, seqs = np.zeros(len(desk.draws), np.uint32), desk.chosen
    drafts = desk.drafts[: len(sent)]
    _share_places(drafts, roads.block, firsts, seqs)
    copies, dropped = [0 for _ in range(0)], 0
    for index in range(len(drafts)):
        draft, count = drafts[index], 1
        row = row_of(roads.block, draft.src)
        seq = seqs[row]
        place, seqs[row] = natural(firsts[row] + seq), seq + 1
        sent[place] = draft
        if draft.dst < 0:
            count = _consult(policy, draft, absorb(desk.draws[row], seq), now, roads, receivers)
            sent[place].dst = receivers[0] if count else draft.dst
            dropped += count == 0
            for copy in range(1, count):
                copies.append(place)
                copies.append(receivers[copy])
        counts[natural(draft.kind)] += count
    for kind in range(len(counts)):
        report(desk, SENT, Plan(kind, 0, 0, 0), 0, counts[kind])
    return desk.cursor[0].reports, dropped, copies


@inlined
def _share_places(drafts: Records, block: Block, firsts: np.ndarray, seqs: np.ndarray) -> None:
    """Find where each agent's messages begin, and set its `seq` to 0."""
    for index in range(len(drafts)):
        firsts[row_of(block, drafts[index].src)] += 1
    total = 0
    for row in range(len(firsts)):
        firsts[row], seqs[row], total = total, 0, total + firsts[row]


@inlined
def _consult(
    policy: Any, token: Any, drawn: Any, now: int, roads: Roads, receivers: np.ndarray
) -> int:
    agent = whole(token.src)
    first, stop = span_of(roads.network, agent)
    need = roads.needs[token.key * (token.kind == ROLE), token.role]  # an INFO's key is no plan's
    holder = Holder(
        id=agent,
        step=now - WARMUP,
        came_from=~whole(token.dst),
        associates=roads.network.associates[first:stop],
        leads=roads.leads[row_of(roads.block, agent), need],
        random=whole(drawn >> np.uint64(32)) / 2.0**32,
    )
    return policy(token, holder, receivers)


def leaving(drafts: np.ndarray, dropped: int, copies: list[int]) -> np.ndarray:
    """The routed drafts, less the dropped and with the copies."""
    if not dropped and not copies:
        return drafts
    messages = drafts[np.concatenate([np.flatnonzero(drafts["dst"] >= 0), copies[::2]]).astype(int)]
    messages["dst"][len(drafts) - dropped :] = copies[1::2]
    return messages
