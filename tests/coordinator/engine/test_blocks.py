import networkx as nx
import numpy as np
import pytest

from teamwire.teamsim import simulate, start


@pytest.fixture(scope="module")
def squads():
    """Four close groups of 25, whose members' numbers are shuffled."""
    graph = nx.planted_partition_graph(4, 25, 0.4, 0.005, seed=1)
    return nx.relabel_nodes(
        graph, dict(enumerate(np.random.default_rng(1).permutation(100).tolist()))
    )


@pytest.mark.parametrize("links", [{}, {"latency": 1, "loss": 5, "routing": "informed"}])
def test_associates_share_a_host_and_the_result_stays(squads, links):
    inputs = {"backend": "inline", "network": squads, "steps": 30} | links
    with start(actors=4, **inputs) as mission:
        homes, edges = mission.placement.plan.blocks.homes, mission.config.network.content.edges
        mission.advance(11)
        mission.rebuild()
        mission.advance()
        spread, alone = mission.result(), simulate(**inputs)
    assert np.bincount(homes).tolist() == [25] * 4
    assert np.not_equal(*homes[edges.T]).mean() < 0.1  # by number, it would be 0.75
    assert (spread.digest, spread.traffic) == (alone.digest, alone.traffic)
