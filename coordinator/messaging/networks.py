"""The associate network, which every process derives from the seed."""

from typing import Any, NamedTuple

import numpy as np

from ..compiling import inlined, kernel, natural
from ..contract import Walls
from ..errors import InputError
from ..inputs.graphs import MOST_EDGES
from ..inputs.network_inputs import NetworkConfig
from ..inputs.parameters import Loaded
from ..inputs.positions import places_of
from ..inputs.table_nodes import pairs_that_meet
from ..randomness import absorb, below, stream, succeeds

EDGE = 0  # the purpose of its random draws
SHORTCUT_CHANCE = 1000  # in hundredths of a percent, for each edge of a small world


class Network(NamedTuple):
    """Agent a's associates, by ascending id, are associates[starts[a] : starts[a + 1]]."""

    starts: np.ndarray
    associates: np.ndarray


def build_network(
    config: NetworkConfig,
    seed: np.uint64,
    places: np.ndarray | None = None,
    walls: Walls | None = None,
) -> Network:
    """A team that stands on a field of its own gives its `places` and `walls`."""
    members = config.members
    if members == 1:
        return Network(np.zeros(2, np.int64), np.zeros(0, np.int32))
    if isinstance(config.network, Loaded):
        low, high = config.network.content.edges.T
    elif config.network == "nearby":
        low, high = _nearby_pairs(config, int(seed), places, walls)
    else:
        low, high = np.divmod(_SHAPES[config.network](seed, members, config.edges), members)
    directed = np.sort(np.concatenate([low * members + high, high * members + low]))
    starts = np.searchsorted(directed, np.arange(members + 1) * members)
    return Network(starts, (directed % members).astype(np.int32))


def _nearby_pairs(
    config: NetworkConfig, seed: int, places: np.ndarray | None, walls: Walls | None
) -> tuple[np.ndarray, np.ndarray]:
    inputs = config.medium_inputs()
    if inputs.link_table:
        return pairs_that_meet(inputs.link_table, config.members)
    from .radio.reach import pairs_within_reach

    if places is None:
        places = places_of(inputs, config.members, seed)[:-1]
    low, high = pairs_within_reach(inputs, places, walls, seed)
    if len(low) > MOST_EDGES:
        raise InputError(
            f"{len(low):,} pairs are within reach, and a network has at most {MOST_EDGES:,} edges. "
            "Raise `width` and `height`, or lower `tx_power`."
        )
    return low, high


@inlined
def span_of(network: Network, agent: int) -> tuple[int, int]:
    return natural(network.starts[natural(agent)]), natural(network.starts[natural(agent) + 1])


@inlined
def are_associates(network: Network, agent: int, other: int) -> bool:
    low, high = span_of(network, agent)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if other < network.associates[middle] else (middle, high)
    return low < high and network.associates[low] == other


class Edges(NamedTuple):
    """Edges as they are gathered, each coded as low * members + high."""

    members: int
    pairs: np.ndarray
    seen: np.ndarray  # a hash set of the same, with 0 for a free slot


@kernel
def _random_pairs(seed: Any, members: int, wanted: int) -> np.ndarray:
    """The ring, and then random pairs."""
    edges = Edges(members, np.empty(wanted, np.int64), np.zeros(2 * wanted, np.int64))
    one_end, other_end = stream(seed, 0, 0, EDGE), stream(seed, 0, 1, EDGE)
    count, n = _ring(edges), 0
    while count < wanted:
        first, second = below(absorb(one_end, n), members), below(absorb(other_end, n), members)
        count = _join(edges, count, first, second)
        n += 1
    return edges.pairs


@kernel
def _small_world_pairs(seed: Any, members: int, wanted: int) -> np.ndarray:
    """The ring, and then ever farther neighbours on it; some edges go to a random agent instead."""
    edges = Edges(members, np.empty(wanted, np.int64), np.zeros(2 * wanted, np.int64))
    shortcuts, far_ends = stream(seed, 0, 0, EDGE), stream(seed, 0, 1, EDGE)
    count, n = _ring(edges), 0
    while count < wanted:
        lap, agent = divmod(n, members)
        other = (agent + 2 + lap) % members
        if succeeds(absorb(shortcuts, n), SHORTCUT_CHANCE):
            other = below(absorb(far_ends, n), members)
        count = _join(edges, count, agent, other)
        n += 1
    return edges.pairs


@kernel
def _scale_free_pairs(seed: Any, members: int, wanted: int) -> np.ndarray:
    """Agents join in turn, and choose among the earlier ones in proportion to their degree."""
    edges = Edges(members, np.empty(wanted, np.int64), np.zeros(2 * wanted, np.int64))
    count = _join(edges, 0, 0, 1)
    for agent in range(2, members):
        earlier, n, draws = count, 0, stream(seed, 0, agent, EDGE)
        share = min(agent, -((earlier - wanted) // (members - agent)))  # rounded up
        while count < earlier + share:
            edge, end = divmod(below(absorb(draws, n), 2 * earlier), 2)
            count = _join(edges, count, agent, divmod(edges.pairs[edge], members)[end])
            n += 1
    return edges.pairs[:count]


_SHAPES = {
    "random": _random_pairs,
    "small_world": _small_world_pairs,
    "scale_free": _scale_free_pairs,
}


@inlined
def _ring(edges: Edges) -> int:
    count = 0
    for agent in range(edges.members):
        count = _join(edges, count, agent, (agent + 1) % edges.members)
    return count


@inlined
def _join(edges: Edges, count: int, first: int, second: int) -> int:
    """Add an edge to the `count` gathered, unless it is a loop or a repeat; return the count."""
    if first == second:
        return count
    pair, seen = min(first, second) * edges.members + max(first, second), edges.seen
    slot = below(absorb(0, pair), len(seen))
    while seen[slot] != 0:
        if seen[slot] == pair:
            return count
        slot = (slot + 1) % len(seen)
    seen[slot] = edges.pairs[count] = pair
    return count + 1
