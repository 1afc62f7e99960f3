import copy

import numpy as np
import pytest

from teamwire import agents
from teamwire.coordinator import InputError

checks = pytest.importorskip("pettingzoo.test")


@pytest.mark.parametrize(
    "options", [{}, {"observers": 1, "view_range": 20, "sensor_noise": 2}, {"actions": "units"}]
)
def test_pettingzoo_accepts_it(options):
    checks.parallel_api_test(agents.ObservationEnv(steps=205, **options), num_cycles=50)
    checks.parallel_seed_test(lambda: agents.ObservationEnv(steps=205, **options))


@pytest.mark.parametrize("planner", ["combined", "forecast", "random"])
@pytest.mark.parametrize("steer", ["", "3:40,75; 10:9,9; 11:140,20"])
@pytest.mark.parametrize("actions", ["scaled", "units"])
def test_a_planner_as_a_policy_earns_what_its_mission_does(planner, steer, actions):
    world = {"steps": 200, "view_range": 40, "steer": steer}
    env = agents.ObservationEnv(actions=actions, **world)
    policy = env.policy(planner, subset_size=5)
    for given in (3, None):
        observations, _ = env.reset(seed=given)
        rewards = []
        while env.agents:
            observations, reward, *_ = env.step(policy(observations))
            assert env.observation_space("observer_7").contains(observations["observer_7"])
            assert np.array_equal(observations["observer_7"][:2], env.world.scene().observers[7])
            rewards.append(reward["observer_0"])
        mission = agents.observe(
            planner=planner, subset_size=5, seed=given or env.config.seed, backend="inline", **world
        )
        assert np.mean(rewards) == pytest.approx(mission.results.mean_observed, abs=1e-12)


def starts(env, seed=None):
    return [tuple(env.reset(None if at else seed)[0]["observer_0"]) for at in range(20)]


def test_copies_share_no_episode_unless_they_share_a_seed():
    env = agents.ObservationEnv()
    env.reset()
    unseeded = [env, copy.deepcopy(env), agents.ObservationEnv(), agents.ObservationEnv()]
    episodes = [starts(each) for each in unseeded] + [starts(env, seed) for seed in np.arange(3)]
    assert len({start for each in episodes for start in each}) == 7 * 20
    assert starts(agents.ObservationEnv(seed=2)) == starts(env, 2) == episodes[-1]


def test_an_untrained_policy_stays_in_the_open():
    env, random = agents.ObservationEnv(width=200, height=100), np.random.default_rng(0)
    space = env.action_space("observer_0")
    assert (space.low.tolist(), space.high.tolist(), space.dtype) == ([-1, -1], [1, 1], np.float32)
    env.reset(seed=0)
    env.step({"observer_0": (-1, 0.5), "observer_1": (7, 0)})
    assert env.world.scene().destinations[:2].tolist() == [[0, 75], [200, 50]]
    while env.agents:
        env.step({agent: random.normal(size=2) for agent in env.agents})
    assert np.abs(env.world.scene().observers.mean(axis=0) - (100, 50)).max() < 25


def test_a_frame_shows_the_observers_where_they_are():
    env = agents.ObservationEnv(render_mode="rgb_array", width=256, height=128)
    env.reset(seed=1)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((256, 512, 3), np.uint8)
    for x, y in (2 * env.world.scene().observers).astype(int):
        assert frame[255 - y, x].tolist() == [0, 114, 178]
    env.step({})
    assert not np.array_equal(env.render(), frame)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_a_window_follows_the_steps():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    shown, drawn = (agents.ObservationEnv(render_mode=mode) for mode in ("human", "rgb_array"))
    for env in (shown, drawn):
        env.reset(seed=1)
        env.step({})
    assert np.array_equal(pyplot.gcf().images[0].get_array(), drawn.render())
    shown.close()
    assert not pyplot.get_fignums()


def test_misuse_is_named():
    for option in ("actions", "render_mode"):
        with pytest.raises(InputError, match=f"`{option}` must be"):
            agents.ObservationEnv(**{option: "ansi"})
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
