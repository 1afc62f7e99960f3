"""Projects a TeamSim step from the test bed's nodes to many, with one actor on each.

Tokens go to random associates, so every actor has mail for every other in every step. Those small
frames are relayed, so a step costs the coordinator one call a node, and its bytes cross twice. The
calls are charged one after another, with all the actors' computing, which overstates them.
"""

from collections.abc import Iterator
from typing import NamedTuple

NODE_COUNTS = (3, 10, 30, 100)


class Costs(NamedTuple):
    """What the test bed measured."""

    call_ms: float  # the processor time of one call, at both ends
    pair_ms: float  # what the coordinator spends on relaying one frame
    added_bytes: float  # what Ray and TCP add to a frame
    agents_a_node: int
    agent_bytes: float  # an agent's frames in one step, if none stayed on its node
    pair_bytes: float  # what heads a relayed frame


def frames_a_step(nodes: int) -> int:
    """A tick and a reply for each actor."""
    return 2 * nodes


def step_ms(costs: Costs, nodes: int) -> float:
    return costs.call_ms * nodes + costs.pair_ms * nodes * (nodes - 1)


def step_bytes(costs: Costs, nodes: int) -> tuple[float, float]:
    """The bytes in the frames, and those on the network."""
    framed = 2 * (nodes - 1) * (costs.agent_bytes * costs.agents_a_node + costs.pair_bytes * nodes)
    return framed, framed + costs.added_bytes * frames_a_step(nodes)


def project(costs: Costs) -> Iterator[str]:
    yield (
        f"Projected from {costs.call_ms:.2f} ms a call, {1000 * costs.pair_ms:.1f} µs to relay "
        f"a frame, {costs.added_bytes:,.0f} bytes added "
        f"to a frame, and {costs.agent_bytes:,.0f} bytes an agent and step:"
    )
    yield (
        "| Nodes | Agents | Frames a step | Step (ms) | Ledger (MB a step) | Network (MB a step) |"
    )
    yield "|---" * 6 + "|"
    for nodes in NODE_COUNTS:
        framed, carried = step_bytes(costs, nodes)
        yield (
            f"| {nodes} | {costs.agents_a_node * nodes:,} | {frames_a_step(nodes):,} "
            f"| {step_ms(costs, nodes):.0f} | {framed / 1e6:.2f} | {carried / 1e6:.2f} |"
        )
