import contextlib
import random

import networkx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.coordinator import InputError
from teamwire.coordinator.messaging.networks import build_network
from teamwire.teamsim import TeamConfig, simulate
from teamwire.teamsim.simulation import TeamSim

SQUARE = "source,target\n0,1\n1,2\n2,3\n3,0\n"


def graph(**inputs):
    starts, associates = build_network(TeamConfig.parse(inputs), np.uint64(1))
    lists = np.split(associates, starts[1:-1])
    assert all((np.diff(each) > 0).all() for each in lists)
    return networkx.from_dict_of_lists(dict(enumerate(each.tolist() for each in lists)))


def listed(folder, text):
    (folder / "edges.csv").write_bytes(text.encode())
    return folder / "edges.csv"


@given(
    st.sampled_from(["random", "small_world", "scale_free"]), st.integers(3, 60), st.floats(0, 100)
)
def test_every_shape_is_connected_and_has_the_densitys_edges(network, members, density):
    inputs = {"network": network, "members": members, "density": density}
    built = graph(**inputs)
    assert built.number_of_edges() == TeamConfig.parse(inputs).edges
    assert networkx.is_connected(built)
    assert networkx.number_of_selfloops(built) == 0


def test_the_shapes_have_their_marks():
    plain, small, free = (
        graph(network=shape, members=1000, density=1)
        for shape in ("random", "small_world", "scale_free")
    )
    assert networkx.average_clustering(small) > 20 * networkx.average_clustering(plain)
    assert networkx.eccentricity(small, 0) < 10
    assert max(dict(free.degree).values()) > 3 * max(dict(plain.degree).values())


@pytest.mark.parametrize(
    "text",
    [
        "My network\n\nSource;Target\r\n0;1\r\n\r\n2;1\r\n2;3\r\n3;0\r\n",
        "\ufefffrom,to,weight\n0,1,5\n1,2,5\n2,3,5\n3,0,5\n",
        "0 1\n1 2\n2 3\n3 0\n",
    ],
)
def test_an_edge_list_as_people_save_it(text, tmp_path):
    expected = simulate(backend="inline", members=4, density=0).digest  # just the ring
    assert simulate(backend="inline", network=listed(tmp_path, text)).digest == expected


def test_a_list_numbered_from_0_keeps_the_fingerprint_of_stored_runs(tmp_path):
    config = TeamConfig.parse({"network": listed(tmp_path, SQUARE)})
    assert config.fingerprint() == "2abae9a80444d65c"
    assert (TeamSim(config).names(), TeamSim(config).notes()) == (None, [])


def test_a_graph_gives_its_names_and_notes():
    team = TeamSim(TeamConfig.parse({"network": networkx.DiGraph(["ba", "ab", "bc"])}))
    assert team.names() == ("a", "b", "c")
    assert any("count once: 1" in note for note in team.notes())


@pytest.mark.parametrize("routing", ["random", "informed"])
def test_agents_without_associates_send_and_get_nothing(routing, tmp_path):
    network = networkx.cycle_graph([1, 2, 4, 5])
    network.add_nodes_from([0, 3, 6])
    inputs = {"network": network, "routing": routing, "detection_rate": 100, "percent_capable": 80}
    result = simulate(backend="inline", trace=tmp_path / "t.parquet", **inputs)
    sent = pd.read_parquet(tmp_path / "t.parquet")
    assert {*sent.sender, *sent.receiver} == {1, 2, 4, 5}
    assert result.digest == simulate(backend="inline", actors=7, **inputs).digest


@pytest.mark.parametrize("other", [{"members": 5}, {"density": 9}])
def test_inputs_that_contradict_the_list_are_refused(other, tmp_path):
    with pytest.raises(InputError, match=next(iter(other))):
        TeamConfig.parse({"network": listed(tmp_path, SQUARE)} | other)


def test_a_damaged_list_is_refused_or_sound(tmp_path):
    chance, accepted = random.Random(0), 0
    for _ in range(300):
        text = list(SQUARE + "0,2\n")
        for _ in range(chance.randint(1, 2)):
            text[chance.randrange(len(text))] = chance.choice('0123459,;\n -.e"\0x')
        with contextlib.suppress(InputError):
            built = graph(network=listed(tmp_path, "".join(text)))
            assert built.number_of_edges() > 0 == networkx.number_of_selfloops(built)
            accepted += 1
    assert 0 < accepted < 300
