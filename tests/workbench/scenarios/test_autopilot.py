import itertools

import pytest

from teamwire import teamsim
from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.workbench import Autopilot, load_model, predict, run
from teamwire.workbench.scenarios import trials
from teamwire.workbench.scenarios.belief import CHECK_STEPS, Belief
from teamwire.workbench.scenarios.pilot import URGENT_REST

BUDGET = {"maximize": "reward", "require": "messages_per_agent<=100"}


def test_it_breaks_a_budget_in_at_most_half_as_many_steps_as_a_fixed_configuration():
    _, arms = trials.fly("drift-clearing", range(2), InlineTasks())
    piloted, fixed, cautious = arms.values()
    assert 2 * piloted.over_budget <= fixed.over_budget > 300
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


def test_it_flies_on_through_what_its_model_never_learned():
    pilot, _ = fly(itertools.repeat(None), {"latency": 1, "outage": "0-99", "loss": 90})
    assert pilot.mission.finished and pilot.events[-1].predicted == {}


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
