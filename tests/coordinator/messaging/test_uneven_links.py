import gzip

import numpy as np
import pytest

from teamwire.coordinator import EVERYONE, InputError
from teamwire.teamsim import simulate
from tests.coordinator.messaging.script import always, play


def arrivals(result, src, dst):
    """The step in which each message of that link was sent, and that in which it was read."""
    return [(sent, step) for step, sent, *ends, _ in result.world.read if ends == [src, dst]]


@pytest.mark.parametrize(("loss", "burst"), [(20, 8), (50, 30), (30, 1), (60, 2)])
def test_bursts_have_their_length_and_loss_stays_their_share(loss, burst):
    agents, steps = 150, 600
    ring = always(*((agent, (agent + 1) % agents, 1) for agent in range(agents)))
    read = np.array(play(agents, ring, loss=loss, burst=burst, steps=steps + 1).world.read)
    lost = np.ones((agents, steps), bool)
    lost[read[:, 2], read[:, 1]] = False
    assert 100 * lost.mean() == pytest.approx(loss, abs=1.5)
    ends = lost[:, :-1] & ~lost[:, 1:]
    assert lost[:, :-1].sum() / ends.sum() == pytest.approx(burst, rel=0.06)
    assert abs(np.corrcoef(lost[:-1].ravel(), lost[1:].ravel())[0, 1]) < 0.06  # link by link


def test_a_burst_too_short_for_the_loss_is_refused():
    with pytest.raises(InputError, match="bursts last 4 steps"):
        simulate(loss=80, burst=3)


def test_a_table_gives_each_direction_its_share_and_latency(tmp_path):
    (table := tmp_path / "links.csv").write_text("src,dst,loss,latency\n0,1,25,3\n1,0,0,0\n")
    result = play(3, always((0, 1, 1), (1, 0, 1), (2, 0, 1)), link_table=table, steps=1000)
    assert len(arrivals(result, 0, 1)) == pytest.approx(750, abs=45)
    assert {read - sent for sent, read in arrivals(result, 0, 1)} == {4}
    assert len(arrivals(result, 1, 0)) == 999
    assert result.traffic.causes.no_link == 1000
    assert "no link: 1" in result.notes[0]


def test_acknowledgements_take_the_way_back_and_are_waited_for():
    there = {"src": [0, 1], "dst": [1, 0], "pdr": [1, 1], "latency": [5, 5]}
    once = lambda step: [(0, 1, 1)] * (step == 0)  # noqa: E731
    assert play(2, once, link_table=there, retries=3).traffic.by_kind.data.messages == 1
    one_way = there | {"pdr": [1, 0]}
    assert play(2, once, link_table=one_way, retries=3).traffic.by_kind.data.messages == 4


def test_a_k7_trace_gives_the_mean_over_channels_at_each_time(tmp_path):
    rows = [(0, 11, 1.0), (1, 12, 1.0), (10, 11, 0.0), (20, 12, 0.0)]
    text = '{"location": "lab", "channels": [11, 12]}\ndatetime,src,dst,channel,mean_rssi,pdr\n'
    text += "".join(f"2024-05-31T09:00:{s:02}.0,0,1,{c},-70.5,{pdr}\n" for s, c, pdr in rows)
    (trace := tmp_path / "lab.k7.gz").write_bytes(gzip.compress(text.encode()))
    result = play(2, always((0, 1, 1)), link_table=trace, step_ms=25, steps=1000)
    counts = np.bincount([sent // 400 for sent, _ in arrivals(result, 0, 1)], minlength=3)
    assert counts.tolist() == [400, pytest.approx(200, abs=30), 0]


def test_contacts_hold_both_ways_while_any_lasts():
    contacts = {"a": [0, 1, 0], "b": [1, 0, 2], "start": [2, 4, 8], "end": [6, 5, 9]}
    result = play(3, always((0, EVERYONE, 1), (1, 0, 1)), link_table=contacts, steps=12)
    sent = [[sent for sent, _ in arrivals(result, *link)] for link in ((0, 1), (1, 0), (0, 2))]
    assert sent == [[2, 3, 4, 5], [2, 3, 4, 5], [8]]


def test_a_table_sizes_the_team_and_gives_it_associates():
    ring = {"a": list("abcde"), "b": list("bcdea"), "pdr": [1] * 5}
    result = simulate(link_table=ring, network="nearby", backend="inline", steps=30)
    assert result.config.members == 5 and result.traffic.fates.delivered > 0
    assert "a to e are agents 0 to 4" in result.notes[0]


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"x": [0], "y": [1]}, "must name each link's ends"),
        ({"src": [0], "dst": [1], "pdr": [-0.1]}, "row 1: pdr must be from 0 to 1"),
        ({"src": [0, 0], "dst": [1, 1], "pdr": [1, 0.5]}, "another value"),
        ({"src": [0], "dst": [9]}, "do not match this team's 3 agents"),
        ({"src": [0], "dst": [1], "latency_ms": [4]}, "in whole steps"),
        ({"a": [0], "b": [1], "start": [5], "end": [4]}, "ends before it starts"),
        ({"src": [1], "dst": [1]}, "no link between two nodes"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(table, problem):
    with pytest.raises(InputError, match=problem):
        play(3, always(), link_table=table)
