"""Which agent each node of a link table is."""

from collections.abc import Sequence

import numpy as np

from ..errors import InputError
from .parameters import Loaded

WHOLE = 1_000_000  # a link's delivery is counted in millionths


def team_size(table: Loaded) -> int:
    """How many agents the table describes."""
    numbers = _numbers(table)
    return len(table.content.nodes) if numbers is None or numbers[0] else int(numbers[-1]) + 1


def addresses_of(
    table: Loaded, agents: int, names: Sequence[str] | None
) -> tuple[np.ndarray, list[str]]:
    """The address of each of the table's nodes, and what to tell the user about them.

    Nodes are the agents with those names, or else with those numbers, or else in their order.
    """
    nodes, numbers, notes = table.content.nodes, _numbers(table), list(table.content.notes)
    known = {name: agent for agent, name in enumerate(names or ())}
    from_one = numbers is not None and len(nodes) == agents == numbers[-1] and numbers[0] == 1
    if all(node in known for node in nodes):
        addresses = np.array([known[node] for node in nodes])
    elif numbers is not None and numbers[-1] <= agents and not from_one:
        addresses = numbers
    elif len(nodes) == agents and not names:
        addresses = np.arange(agents)
        notes.append(f"{table}: Its nodes {nodes[0]} to {nodes[-1]} are agents 0 to {agents - 1}.")
    else:
        stranger = next(node for node in reversed(nodes) if node not in known)
        raise InputError(
            f"{table} has {len(nodes):,} nodes, such as {stranger[:40]!r}, which do not match this "
            f"team's {agents:,} agents. Number them from 0, or give the team as many.",
            about=["link_table"],
        )
    if alone := agents - int((addresses < agents).sum()):
        notes.append(f"{table}: Agents that are in no row, and so have no link: {alone:,}.")
    return addresses, notes


def pairs_that_meet(table: Loaded, agents: int) -> tuple[np.ndarray, np.ndarray]:
    """The lower and the higher of each pair whose link ever delivers half, in either direction."""
    links, addresses = table.content, addresses_of(table, agents, None)[0]
    lasts = np.append((np.diff(links.src) != 0) | (np.diff(links.dst) != 0), True)
    lasts[:-1] |= links.times[1:] > links.times[:-1]  # or the next row overrules it at once
    ends = addresses[np.array([links.src, links.dst])[:, lasts & (2 * links.delivery >= WHOLE)]]
    ends = np.sort(ends[:, ends.max(axis=0) < agents], axis=0)
    return np.divmod(np.unique(ends[0] * agents + ends[1]), agents)


def _numbers(table: Loaded) -> np.ndarray | None:
    """The nodes' numbers, which ascend, if that is what they are called by."""
    nodes = table.content.nodes
    if all(node.isascii() and node.isdigit() and node == str(int(node[:18])) for node in nodes):
        return np.array(list(map(int, nodes)))
    return None
