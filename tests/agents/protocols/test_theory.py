import math
import os
import statistics
import subprocess
import sys

import networkx
import pytest

from teamwire.agents.protocols import CBBA, Auction, PushSum
from teamwire.coordinator import start
from teamwire.workbench import run
from teamwire.workbench.simulations import find_simulation
from tests.agents.teams import ended, rebuilt_often
from tests.paths import ROOT
from tests.signals import KILL

ALLOCATORS = ("greedy", "auction", "cbba", "tokens")
ALL = ("push-sum", "rumour", *ALLOCATORS)


def test_push_sum_keeps_its_mass_and_converges():
    class Weighed(PushSum):
        def step(self):  # all mail has been read, so nothing is under way
            self.mass = self.total, self.weight
            super().step()

        def report(self):
            return {"total": self.mass[0], "weight": self.mass[1]} | super().report()

    series = ended(Weighed, members=100, density=10, steps=80)[0].series.to_pydict()
    assert series["total"] == pytest.approx([0.5] * 80, rel=1e-12)
    assert series["weight"] == pytest.approx([1] * 80, rel=1e-12)
    assert series["error"][0] == pytest.approx(0.25) and series["error"][-1] < 1e-6
    assert run("push-sum", backend="inline", loss=20).results.error > 1e-4


@pytest.mark.parametrize("members", [32, 128])
def test_a_rumour_takes_log2_n_plus_ln_n_steps(members):
    runs = [run("rumour", backend="inline", members=members, seed=seed) for seed in range(20)]
    rounds = statistics.mean(result.results.mission_time - 1 for result in runs)  # the last is read
    assert 0 < rounds - math.log2(members) - math.log(members) < 2


def sequential_greedy(robots, most):
    """Again and again, give out the task that can be begun soonest."""
    routes, free = [[] for _ in robots], {robot.id: (robot.position, 0) for robot in robots}
    places, config = dict(enumerate(robots[0].places)), robots[0].config
    while places and free:
        time, robot, task = min(
            (time + math.ceil(math.dist(place, places[task]) / 1e-6), robot, task)
            for robot, (place, time) in free.items()
            for task in places
        )
        routes[robot].append(task)
        free[robot] = places.pop(task), time + config.work
        if len(routes[robot]) == most:
            del free[robot]
    return routes


@pytest.mark.parametrize("seed", range(12))
def test_cbba_ends_as_sequential_greedy_within_its_bound(seed):
    members, tasks, bundle = 4 + seed % 5, 6 + 2 * seed, 2 + seed % 4
    inputs = {"members": members, "tasks": tasks, "bundle": bundle, "density": 15 * (seed % 4)}
    with start(CBBA, backend="inline", seed=seed, speed=0, heartbeat=1, **inputs) as mission:
        robots = mission.placement.stations[0].host.agents
        graph = networkx.Graph({robot.id: list(robot.neighbours) for robot in robots})
        mission.advance(1 + min(tasks, members * bundle) * networkx.diameter(graph))
        routes = [robot.route for robot in robots]
        assert routes == sequential_greedy(robots, bundle)
        claimed = [task for route in routes for task in route]
        assert len(claimed) == len(set(claimed)) == min(tasks, members * bundle)
        assert all(robot.winners == robots[0].winners for robot in robots)


def test_the_auction_ends_as_sequential_greedy():
    _, robots = ended(Auction, members=5, tasks=17, speed=0, steps=2 * 17 + 3)
    assert [robot.route for robot in robots] == sequential_greedy(robots, 17)


def test_a_lossless_token_is_taken_once_and_a_threshold_shortens_the_ways():
    lax, strict = (run("tokens", backend="inline", threshold=t) for t in (10_000, 0))
    assert lax.traffic.messages == 0 == strict.results.served_twice
    assert strict.results.distance < 0.6 * lax.results.distance


@pytest.mark.parametrize("name", ALLOCATORS)
def test_allocators_finish_on_bad_links_and_among_walls(name):
    yard = ROOT / "examples" / "yard.txt"
    hardships = {"loss": 40, "jitter": 1, "radio_range": 50, "map": yard, "failed": "0,3"}
    result = run(name, backend="inline", tasks=12, changes={30: {"failed": ""}}, **hardships)
    assert result.results.served == 12 and result.results.mission_time == result.steps
    assert (result.traffic.bytes == 0) == (name == "greedy")


@pytest.mark.parametrize("name", ALL)
def test_one_digest_on_any_hosts_and_after_recovery(name):
    inputs = {"members": 9, "steps": 45, "loss": 10, "jitter": 1}
    calm = run(name, backend="inline", **inputs)
    assert run(name, backend="inline", actors=8, **inputs).digest == calm.digest
    assert rebuilt_often(type(calm.simulation), 7, actors=3, **inputs).digest == calm.digest


def test_cbba_is_short():
    assert (ROOT / "agents" / "protocols" / "cbba.py").read_text().count("\n") <= 90


def test_one_digest_under_another_hash_seed():
    inputs = {"members": 9, "steps": 45, "loss": 10, "backend": "inline"}
    code = f"from teamwire.workbench import run\nfor n in {ALL}: print(run(n, **{inputs}).digest)"
    variables = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
    assert printed.split() == [run(name, **inputs).digest for name in ALL]


@pytest.mark.ray
def test_one_digest_on_actors_and_after_one_is_killed():
    inputs = {"members": 9, "steps": 45, "loss": 10}
    for name in ALL:
        with start(find_simulation(name), actors=2, **inputs) as mission:
            mission.advance(3)
            mission.save()
            if name in ("push-sum", "cbba"):
                os.kill(mission.placement.wire.pids[1], KILL)
            mission.advance()
            result = mission.result()
        assert result.digest == run(name, backend="inline", **inputs).digest
        assert result.wire.restarts == (name in ("push-sum", "cbba"))
