import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.gossip import Gossip
from teamwire.agents import Observation
from teamwire.coordinator import InputError, run, start
from teamwire.teamsim import TeamSim

SMALL = {
    TeamSim: {"members": 14, "steps": 30, "density": 30},
    Observation: {"planner": "kmeans", "subset_size": 2, "steps": 90},
    Gossip: {"members": 9, "steps": 40},
}
LINKS = st.fixed_dictionaries(
    {},
    optional={
        "latency": st.integers(0, 4),
        "jitter": st.integers(0, 12),
        "loss": st.sampled_from([0, 7.5, 40, 100]),
        "retries": st.integers(0, 3),
        "bandwidth": st.sampled_from([1, 15, 44, 130, 700]),
        "queue": st.integers(1, 6),
        "outage": st.sampled_from(["", "2", "0-3"]),
        "partition": st.sampled_from(["", "0-4"]),
    },
)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    file = tmp_path_factory.mktemp("links") / "trace.parquet"

    def traced(simulation, **options):
        result = run(simulation, backend="inline", trace=file, **SMALL[simulation] | options)
        return result, pd.read_parquet(file)

    return traced


@settings(max_examples=60)
@given(st.sampled_from(list(SMALL)), LINKS, LINKS, st.integers(2, 6))
def test_the_books_balance_whatever_the_links_and_the_placement(
    traced, simulation, links, later, hosts
):
    options = links | {"changes": {12: later}}
    result, rows = traced(simulation, **options)
    traffic = result.traffic
    assert sum(traffic.fates.values()) == traffic.messages == len(rows)
    assert rows.fate.value_counts().to_dict() == {k: n for k, n in traffic.fates.items() if n}
    assert rows.groupby("kind").bytes.sum().to_dict() == {
        kind: count["bytes"] for kind, count in traffic.by_kind.items() if count["bytes"]
    }
    senders = result.senders.to_pandas().query("messages > 0").set_index("sender")
    assert rows.groupby("sender").bytes.sum().to_dict() == senders.bytes.to_dict()

    with start(simulation, backend="inline", actors=hosts, **SMALL[simulation] | options) as spread:
        for steps in (11, 2, 100):
            spread.advance(steps)
            spread.rebuild()
        assert (spread.result().digest, spread.result().traffic) == (result.digest, traffic)


@given(st.sampled_from([Observation, Gossip]), LINKS, st.integers(1, 300))
def test_no_sender_exceeds_its_bandwidth(traced, simulation, links, bandwidth):
    result, rows = traced(simulation, **links | {"bandwidth": bandwidth})
    assert result.traffic.peak_sender_bytes <= bandwidth
    carried = rows.query("fate in ('delivered', 'lost') and sender != receiver")
    for _, sent in carried.groupby("sender"):
        by_step = sent.groupby("fate_step").bytes.sum().cumsum()
        assert (by_step <= bandwidth * (by_step.index + 1)).all()


@given(st.floats(0, 100), st.integers(0, 1000))
def test_the_measured_loss_matches_the_option(loss, seed):
    traffic = run(Gossip, backend="inline", members=400, loss=loss, seed=seed).traffic
    assert 100 * traffic.fates.lost / traffic.messages == pytest.approx(loss, abs=1.5)


def test_delay_is_the_latency_and_a_uniform_jitter(traced):
    _, rows = traced(Gossip, latency=2, jitter=3, members=200)
    delays = rows.query("fate == 'delivered' and step < 30").eval("fate_step - step")
    assert delays.value_counts(normalize=True).to_dict() == pytest.approx(
        dict.fromkeys([2, 3, 4, 5], 0.25), abs=0.03
    )


def test_resends_deliver_each_message_once(traced):
    """Gossip conserves weight only if every share is read exactly once."""
    with start(Gossip, backend="inline", loss=40, retries=60, changes={20: {"rate": 0}}) as mission:
        mission.advance()
        traffic = mission.result().traffic
        assert mission.placement.stations[0].host.weight.sum() == pytest.approx(100)
    assert traffic.by_kind.ACK.bytes == 8 * traffic.by_kind.ACK.messages > 0
    assert traffic.fates.lost > 0


def test_a_large_message_spans_steps_and_a_newer_snapshot_replaces_a_queued_one(traced):
    _, rows = traced(Observation, bandwidth=100, steps=400)
    snapshots = rows.query("kind == 'snapshot'")
    delivered = snapshots.query("fate == 'delivered'")
    assert delivered.fate_step.tolist() == [-(-576 * n // 100) - 1 for n in range(1, 70)]
    assert (delivered.fate_step - delivered.step).max() < 10 + 6
    turns = delivered.receiver.value_counts()
    assert len(turns) == 6 and turns.min() > turns.max() / 2  # no subset starves
    assert (snapshots.fate == "expired").any()


def test_a_full_queue_drops(traced):
    result, _ = traced(Gossip, bandwidth=1, queue=2, rate=100, steps=16)
    fates = result.traffic.fates  # of each agent's 16, one has just gone and two are queued
    assert (fates.delivered, fates.in_flight, fates.dropped) == (9, 9 * 2, 9 * 13)


def test_messages_to_oneself_bypass_links(traced):
    _, rows = traced(
        TeamSim, loss=20, latency=1, steps=300, percent_capable=100, preconditions_per_plan=1
    )
    own = rows.query("sender == receiver")
    assert len(own) > 20 and (own.fate == "delivered").all() and (own.fate_step == own.step).all()
    assert (rows.query("sender != receiver").fate == "lost").any()


def test_outages_and_partitions_cut_just_their_links(traced):
    _, rows = traced(
        Gossip,
        changes={10: {"outage": "8", "partition": "0-3"}, 30: {"outage": "", "partition": ""}},
    )
    across = (rows.sender < 4) != (rows.receiver < 4)
    cut = rows.step.between(10, 29) & (across | (rows.sender == 8) | (rows.receiver == 8))
    assert cut.any() and ((rows.fate == "lost") == cut).all()


@pytest.mark.parametrize("agents", ["3-1", "a", "0-500"])
def test_an_outage_must_name_agents(agents):
    with pytest.raises(InputError, match="`outage`"):
        run(Gossip, backend="inline", outage=agents)


@pytest.mark.parametrize("cut", ["outage", "partition"])
def test_a_cut_also_loses_what_is_in_flight(traced, cut):
    _, rows = traced(Gossip, latency=5, retries=1, changes={10: {cut: "3"}})
    its = rows.query("(sender == 3 or receiver == 3) and fate != 'in_flight'")
    assert ((its.fate == "lost") == (its.fate_step >= 10)).all()
    assert len(its.query("5 <= step < 10")) > 0 and its.query("kind == 'ACK'").fate_step.max() < 10
