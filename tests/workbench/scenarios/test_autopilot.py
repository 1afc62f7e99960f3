import itertools

import pytest

from teamwire import teamsim
from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.workbench import Autopilot, load_model, predict, run
from teamwire.workbench.scenarios import trials
from teamwire.workbench.scenarios.belief import CHECK_STEPS, Belief
from teamwire.workbench.scenarios.pilot import URGENT_REST

BUDGET = {"maximize": "reward", "require": "messages_per_agent<=100"}


def test_it_keeps_a_budget_that_a_fixed_configuration_breaks_and_earns_more_than_caution():
    _, arms = trials.fly("drift-clearing", range(2), InlineTasks())
    piloted, fixed, cautious = arms.values()
    assert piloted.over_budget <= 20 and fixed.over_budget > 300
    assert piloted.reward > cautious.reward
    assert 0 == fixed.reconfigurations < piloted.reconfigurations <= 12


def fly(strides, change):
    with teamsim.start(backend="inline", members=150, detection_rate=6, steps=500) as mission:
        mission.advance(33)
        pilot = Autopilot(mission, **BUDGET)
        pilot.advance(100)
        mission.change(**change)
        while not mission.finished:
            pilot.advance(next(strides))
        return pilot, mission.result().digest


def test_it_notices_a_change_that_nobody_told_it_of_however_it_is_stepped():
    pilot, digest = fly(itertools.repeat(None), {"detection_rate": 16})
    steps = [event.step for event in pilot.events]
    assert steps[0] == 33 and any(133 < step <= 193 for step in steps)
    assert all(later - step >= URGENT_REST for step, later in itertools.pairwise(steps))
    assert pilot.mission.results(300)["messages_per_agent"] <= 100
    assert fly(itertools.cycle([1, 7, 0, 13]), {"detection_rate": 16})[1] == digest


def test_it_flies_on_through_what_its_model_never_learned_and_says_so_once():
    pilot, _ = fly(itertools.repeat(None), {"latency": 9, "outage": "0-99", "loss": 90})
    assert pilot.mission.finished and pilot.events[-1].predicted == {}
    (said,) = [event for event in pilot.events if "never saw" in event.label]
    assert said.step == 143 and "latency = 9, loss = 90.0, outage = 0-99" in said.label


@pytest.mark.parametrize("seed", range(2))
def test_it_does_not_take_the_tail_of_its_own_change_for_news(seed):
    with teamsim.start(backend="inline", steps=150, seed=seed) as mission:
        pilot = Autopilot(mission, maximize="reward", require="messages_per_agent<=50")
        pilot.advance()
        assert mission.results(0, 50)["messages_per_agent"] > 60  # the tail
        assert not [event for event in pilot.events if 0 < event.step < 90]
        assert mission.results(100, 150)["reward"] > 20


def test_it_says_once_that_it_cannot_keep_a_limit():
    with teamsim.start(backend="inline", members=100, detection_rate=4, steps=400) as mission:
        pilot = Autopilot(mission, maximize="reward", require="messages_per_agent<=25")
        pilot.advance(60)
        mission.change(detection_rate=30)
        pilot.advance()
    (said,) = [event for event in pilot.events if "cannot keep" in event.label]
    assert said.step > 60 and "messages_per_agent<=25; the nearest is" in said.label


def test_it_rests_when_its_goal_is_safe():
    event = {"step": 0, "require": "messages_per_agent<=400", "autopilot": True}
    result = run("team", scenario={"event": [event]}, steps=600, backend="inline")
    assert result.changes == {}


def test_it_stops_when_told():
    scenario = {
        "start": {"members": 100, "detection_rate": 6, "steps": 300},
        "event": [
            {"step": 0, "until": 100, "autopilot": True} | BUDGET,
            {"step": 110, "set": {"detection_rate": 30}},
        ],
    }
    result = run("team", scenario=scenario, backend="inline")
    assert max(result.changes) == 110 and result.segments[-1].actual["messages_per_agent"] > 100


def test_the_belief_moves_to_the_world_that_explains_the_measures():
    inputs = {name: each.default for name, each in load_model().inputs.items()}
    truth = {name: band.mean for name, band in predict(set={"detection_rate": 20}).items()}
    belief = Belief(load_model(), teamsim.TeamSim.measures, {"detection_rate": 11})
    for check in range(1, 8):
        belief.observe(check * CHECK_STEPS, inputs, lambda start, stop: truth)
    assert belief.bias("messages_per_agent") > 1.3
    belief.revise()
    assert belief.world["detection_rate"] == pytest.approx(20, abs=1)
    assert belief.bias("messages_per_agent") == pytest.approx(1, abs=0.05)
