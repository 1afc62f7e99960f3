import numpy as np
import pytest

from teamwire import agents
from teamwire.coordinator import InputError

checks = pytest.importorskip("pettingzoo.test")


@pytest.mark.parametrize("options", [{}, {"observers": 1, "view_range": 20, "sensor_noise": 2}])
def test_pettingzoo_accepts_it(options):
    checks.parallel_api_test(agents.ObservationEnv(steps=205, **options), num_cycles=50)
    checks.parallel_seed_test(lambda: agents.ObservationEnv(steps=205, **options))


@pytest.mark.parametrize("planner", ["combined", "forecast", "random"])
@pytest.mark.parametrize("steer", ["", "3:40,75; 10:9,9; 11:140,20"])
def test_a_planner_as_a_policy_earns_what_its_mission_does(planner, steer):
    world = {"steps": 200, "view_range": 40, "steer": steer}
    env = agents.ObservationEnv(**world)
    policy = env.policy(planner, subset_size=5)
    for seed in (3, 4):
        observations, _ = env.reset(seed=3) if seed == 3 else env.reset()
        rewards = []
        while env.agents:
            observations, reward, *_ = env.step(policy(observations))
            assert env.observation_space("observer_7").contains(observations["observer_7"])
            assert np.array_equal(observations["observer_7"][:2], env.world.scene().observers[7])
            rewards.append(reward["observer_0"])
        mission = agents.observe(
            planner=planner, subset_size=5, seed=seed, backend="inline", **world
        )
        assert np.mean(rewards) == pytest.approx(mission.results.mean_observed, abs=1e-12)


def test_misuse_is_named():
    with pytest.raises(InputError, match="has no `latency`"):
        agents.ObservationEnv(latency=2)
    env = agents.ObservationEnv()
    with pytest.raises(InputError, match="`reset` first"):
        env.step({})
    with pytest.raises(InputError, match="`subset_size`"):
        env.policy(subset_size=0)
    env.reset()
    for actions in ({"nobody": (1, 1)}, {"observer_0": (1, np.nan)}, {"observer_0": 3}):
        with pytest.raises(InputError, match="Actions map agents"):
            env.step(actions)
