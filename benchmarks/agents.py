"""Agents that users write, against SimPy and mango: python -m benchmarks.agents [PART...]"""

import os
import signal
import statistics
import time
from collections.abc import Callable
from functools import partial

from teamwire.coordinator import start
from teamwire.workbench import run
from teamwire.workbench.simulations import find_simulation

from .baselines import push_sum_peers as peers
from .harness import TEAMWIRE, command_cost, run_parts

MEMBERS, ROUNDS = 200, 7


def in_teamwire(members: int, steps: int) -> int:
    result = run("push-sum", members=members, density=100, steps=steps, backend="inline")
    assert result.results.error < 1e-6
    return result.traffic.messages


def messages() -> None:
    """Push-sum among 200 agents: messages a CPU-second, set-up included, taken in turns."""
    rivals: dict[str, Callable[[], int]] = {
        "Teamwire": partial(in_teamwire, MEMBERS, 2000),
        "SimPy": partial(peers.in_simpy, MEMBERS, 2000),
        "mango": partial(peers.in_mango, MEMBERS, 100),
        "a bare loop": partial(peers.in_a_bare_loop, MEMBERS, 2000),
    }
    in_teamwire(MEMBERS, 100)  # loads the kernels
    rates: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(ROUNDS):
        for name, work in rivals.items():
            began = time.process_time()
            rates[name].append(work() / (time.process_time() - began))
    ours = statistics.median(rates["Teamwire"])
    for name, rate in ((name, statistics.median(each)) for name, each in rates.items()):
        print(f"{name}: {rate:,.0f}; Teamwire passes {ours / rate:.2f} times as many")


def memory() -> None:
    """The peak memory of 10,000 agents in push-sum, over a short run and a long one."""
    for steps in (100, 1000):
        options = ["--backend", "inline", "--members", 10_000, "--steps", steps]
        cost = command_cost([TEAMWIRE, "run", "push-sum", *options])
        print(f"{steps:,} steps: {cost.peak_mib:.0f} MiB, {cost.cpu_seconds:.1f} CPU-s")


def actors() -> None:
    """CBBA with 100 robots and 200 tasks: the seconds of the run, inline and on two actors."""
    mission = partial(run, "cbba", members=100, tasks=200)
    mission(actors=2, steps=2)  # starts Ray, and loads the kernels
    pairs = [(mission(backend="inline"), mission(actors=2)) for _ in range(3)]
    assert len({result.digest for pair in pairs for result in pair}) == 1
    inline, on_two = (
        statistics.median(r.seconds.run for r in each) for each in zip(*pairs, strict=True)
    )
    print(
        f"Inline {inline:.1f} s, on two actors {on_two:.1f} s: {inline / on_two:.2f} times as fast"
    )


def placements() -> None:
    """Each protocol's digests: inline, on 1 to 8 actors, and after `kill -9` of one of three."""
    inputs = {"members": 12, "steps": 60, "loss": 10, "jitter": 1}
    for name in ("push-sum", "rumour", "greedy", "auction", "cbba", "tokens"):
        results = [run(name, actors=count, **inputs) for count in range(1, 9)]
        with start(find_simulation(name), actors=3, **inputs) as mission:
            mission.advance(3)
            mission.save()
            os.kill(mission.placement.wire.pids[1], signal.SIGKILL)
            mission.advance()
            results += [killed := mission.result(), run(name, backend="inline", **inputs)]
        digests = {result.digest for result in results}
        print(
            f"{name}: {len(digests)} digest in {len(results)} runs, {killed.wire.restarts} restart"
        )


PARTS = (messages, memory, actors, placements)

if __name__ == "__main__":
    run_parts(PARTS)
