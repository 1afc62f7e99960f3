import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.gossip import Gossip, GossipConfig
from teamwire.coordinator import InputError, start
from teamwire.coordinator.engine.changes import ChangeHistory

STEPS = st.integers(0, 12)
CHANGES = st.dictionaries(STEPS, st.dictionaries(st.sampled_from("abc"), st.integers()))


@given(st.lists(CHANGES), STEPS)
def test_a_history_agrees_with_making_every_change_in_turn(additions, step):
    history = ChangeHistory()
    for changes in additions:
        history.add(changes)
    expected = {}
    for when in range(step):
        for changes in additions:
            expected |= changes.get(when, {})
    assert history.before(step) == expected
    assert list(history.by_step) == sorted({when for changes in additions for when in changes})
    assert ChangeHistory(history.between(0, step)).before(13) == expected


def test_a_live_change_is_checked_against_those_planned_and_leaves_results_alone():
    class Capped(Gossip):
        def check(self, config: GossipConfig):
            if config.rate + config.loss > 100:
                raise InputError("Too much.")

    with start(Capped, {20: {"loss": 40}}, backend="inline") as mission:
        mission.advance(5)
        earlier = mission.result()
        with pytest.raises(InputError, match="Too much"):
            mission.change(rate=70)
        assert mission.changes == {20: {"loss": 40}}
        mission.change(rate="60")
        assert list(mission.changes.items()) == [(5, {"rate": 60}), (20, {"loss": 40})]
        assert earlier.changes == {20: {"loss": 40}}
