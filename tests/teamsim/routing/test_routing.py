import pandas as pd
import pytest

from teamwire.coordinator import RunError
from teamwire.teamsim import INFO, simulate, start


def inline(**options):
    return simulate(backend="inline", **options)


def test_informed_routing_earns_twice_the_reward_per_message():
    def reward_per_message(routing):
        runs = [inline(routing=routing, seed=seed) for seed in range(100, 110)]
        return sum(r.results.reward for r in runs) / sum(r.traffic.messages for r in runs)

    assert reward_per_message("informed") >= 2 * reward_per_message("random")


def test_adverts_are_counted_like_any_message():
    result = inline(routing="informed")
    assert result.traffic.by_kind.ADVERT.messages > 0
    assert result.traffic.bytes == 44 * result.traffic.messages
    assert result.traffic.messages == round(result.results.messages_per_agent * 200 * 250 / 50)


@pytest.mark.parametrize("steps", [1, 50, 150, 250, 400])
def test_a_mission_of_any_length_pays_its_share_of_the_adverts(steps, tmp_path):
    # A round is three adverts each way on each of 250 edges, so 6 adverts a step.
    inputs = {"members": 250, "density": 0, "percent_capable": 100, "steps": steps}
    result = inline(routing="informed", trace=tmp_path / "t.parquet", **inputs)
    adverts = pd.read_parquet(tmp_path / "t.parquet").query("kind == 'ADVERT'")
    assert result.traffic.by_kind.ADVERT.messages == len(adverts) == 6 * steps
    assert result.traffic.messages == round(result.results.messages_per_agent * 250 * steps / 50)
    if steps == 250:
        assert adverts.groupby(["sender", "receiver"]).size().tolist() == [3] * 500


def test_agents_learn_nothing_without_messages():
    with start(backend="inline", routing="informed", loss=100) as mission:
        assert not mission.placement.stations[0].host.leads.table["level"].any()


@pytest.mark.parametrize("network", ["random", "small_world", "scale_free"])
def test_informed_routing_ignores_placement_and_restarts(network):
    inputs = {"members": 60, "routing": "informed", "network": network, "capability_types": 30}
    inputs |= {"loss": 5, "latency": 1, "percent_capable": 60, "changes": {40: {"density": 9}}}
    with start(backend="inline", actors=7, **inputs) as mission:
        for steps in (41, 2, 300):
            mission.advance(steps)
            mission.rebuild()
        assert mission.result().digest == inline(**inputs).digest


def test_tokens_stay_on_the_network_when_it_changes(tmp_path):
    changes = {0: {"density": 0}}  # just the ring, which old leads are not on
    inline(
        routing="informed", density=20, members=50, changes=changes, trace=tmp_path / "t.parquet"
    )
    roles = pd.read_parquet(tmp_path / "t.parquet").query("kind == 'ROLE'")
    assert set((roles.receiver - roles.sender) % 50) == {1, 49}


def choosy(token, agent, receivers):
    """Random for seed 0; under a high threshold it drops roles and copies fresh news."""
    receivers[0] = agent.associates[int(agent.random * len(agent.associates))]
    if token.kind == INFO and token.ttl == 3:
        receivers[1] = agent.associates[0]
        return 2
    if token.threshold == 100:
        return 0
    if token.threshold == 99:
        receivers[0] = agent.id
    return 1


def test_a_users_policy_passes_drops_and_copies():
    assert inline(routing=choosy, members=30).digest == inline(members=30).digest
    inputs = {"members": 30, "ttl": 4, "role_threshold": 100}
    own, plain = inline(routing=choosy, **inputs), inline(**inputs)
    assert own.traffic.by_kind.ROLE.messages == 0 < plain.traffic.by_kind.ROLE.messages
    assert own.traffic.by_kind.INFO.messages == pytest.approx(
        2 * plain.traffic.by_kind.INFO.messages, rel=0.1
    )
    assert own.traffic.messages == round(own.results.messages_per_agent * 30 * 250 / 50)
    assert own.digest == inline(routing=choosy, actors=4, **inputs).digest


def test_a_receiver_must_be_an_associate():
    with pytest.raises(RunError, match=r"Step -\d+ .*test_routing.py, line \d+.*agent.associates"):
        inline(routing=choosy, role_threshold=99)


def test_a_policy_that_does_not_compile_is_named_by_its_line(tmp_path):
    (tmp_path / "p.py").write_text(
        "def route(token, agent, receivers):\n    x = 1\n    return nope\n"
    )
    with pytest.raises(RunError, match=r"p\.py.*nope"):
        inline(routing=f"{tmp_path}/p.py:route")
