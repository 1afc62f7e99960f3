"""`forecast` is told nothing of how targets move, and learns it."""

import numpy as np
import pytest

from teamwire.agents import Observation, ObservationConfig, ObservationEnv, start
from teamwire.agents.observation.planners.forecast import Forecast
from teamwire.agents.observation.planners.forecast.habits import BINS_A_RANGE, FEAR_PROOF
from teamwire.agents.observation.planners.planner import Roster, Views
from teamwire.coordinator.studies.batch import run_batch
from tests.paths import ROOT


def mean(planner, **inputs):
    config = ObservationConfig.parse({"planner": planner, "steps": 800} | inputs)
    return np.mean([row["mean_observed"] for row in run_batch(Observation, config, range(3))])


def habits(mission):
    return mission.placement.stations[0].host.planner.memory.habits[0]


def test_it_plans_alike_whatever_the_inputs_say_of_the_targets():
    env = ObservationEnv(steps=200, evade_range=20)
    env.reset(seed=1)
    told = {"target_speed": 0.5, "evade_range": 20}, {"target_speed": 7, "evade_range": 0}
    planners = [Forecast(ObservationConfig.parse(each | {"subset_size": 12}), 1) for each in told]
    zero = np.zeros(1, np.int64)
    while env.agents:
        step, members = env.world.step, np.arange(12)
        lists = zero, zero.astype(np.uint64), zero, zero, zero + step, zero, np.array([0, 12])
        views = Views(env.world.sensed(), Roster(*lists, members), step)
        first, second = (planner.plan(views) for planner in planners)
        assert np.array_equal(first, second)
        env.step(dict(zip(env.agents, env.action_for(first), strict=True)))


def test_it_learns_the_speed_also_after_a_change():
    with start(planner="forecast", backend="inline", target_speed=0.8) as mission:
        mission.advance(100)
        assert habits(mission)["pace"] == pytest.approx(0.8, rel=0.01)
        mission.change(target_speed=0.3)
        mission.advance(300)
        assert habits(mission)["pace"] == pytest.approx(0.3, rel=0.01)


@pytest.mark.parametrize("evade_range", [0, 15, 30])
def test_it_learns_from_how_far_targets_flee(evade_range):
    with start(planner="forecast", backend="inline", evade_range=evade_range) as mission:
        mission.advance(300)
        evidence = np.append(FEAR_PROOF, habits(mission)["fear"].cumsum())
    assert evidence.argmax() * 15 / BINS_A_RANGE == pytest.approx(evade_range, rel=0.35)


def passers_by():
    """People who come in at one of two doors, and leave by the other."""
    random, rows = np.random.default_rng(0), []
    for person in range(200):
        came, lane = random.integers(760), random.normal(40, 4)
        for step, x in zip((came, came + 40), random.permutation([0, 150]), strict=True):
            rows.append((step, person, x, lane + random.normal(0, 2)))
    rows += [(0, 200, 0, 150), (800, 200, 0, 150)]
    return dict(zip(("step", "id", "x", "y"), np.transpose(rows), strict=True))


@pytest.mark.parametrize(
    ("world", "lead"),
    [
        ({"evade_range": 15}, 1),
        ({"evade_range": 30}, 2),
        ({"map": ROOT / "examples" / "yard.txt"}, 1.5),
        ({"sensor_noise": 5}, 0.3),
        ({"view_range": 15}, 2),
        ({"tracks": passers_by(), "track_step": 1, "observers": 3, "observer_speed": 4}, 0.3),
    ],
)
def test_it_is_the_best_in_harder_worlds(world, lead):
    others = [mean(planner, **world) for planner in ("kmeans", "combined", "acmommt")]
    assert mean("forecast", **world) > max(others) + lead
