"""TeamSim beside its baselines, warm: python -m benchmarks.teamsim [PART...]"""

import statistics
import time
from functools import partial
from typing import Any

import numpy as np
import psutil

from teamwire.coordinator.cluster.ray_session import connect
from teamwire.coordinator.inputs.where import Where
from teamwire.coordinator.studies.batch import run_batch
from teamwire.teamsim import TeamConfig, TeamSim, simulate
from teamwire.teamsim.protocol import WARMUP

from .harness import TEAMWIRE, command_cost, peak_mib, run_parts, timed

LARGE = {"members": 10_000, "density": 0.06}
HUGE = {"members": 100_000, "density": 0.006}
FIGURE_4 = (
    {},
    {"role_threshold": 40, "instantiate_rate": 70, "ttl": 9},
    {"role_threshold": 40, "instantiate_rate": 40, "ttl": 2},
    {"role_threshold": 10, "instantiation_rule": "local", "instantiate_rate": 90, "ttl": 2},
)
inline = partial(simulate, backend="inline")


def mesa() -> None:
    """Inline, against the Mesa model, in CPU time; messages include the warm-up's."""
    from .baselines import mesa_teamsim

    inline()
    for inputs, repeats in (({}, 3), (LARGE, 1)):
        ours = timed(partial(inline, **inputs), 15 * repeats if not inputs else 3)
        theirs = timed(partial(mesa_teamsim.run, **inputs), repeats)
        result = inline(**inputs)
        rate = result.world.rows["messages"].sum() / ours
        print(
            f"{result.config.members:,} agents: {ours * 1000:,.1f} ms, Mesa {theirs:.2f} s, "
            f"{theirs / ours:.0f}x; {rate / 1e6:.1f} million messages per CPU-second"
        )


class _Empty:
    def step(self) -> None:
        pass


def _step_seconds(**inputs: Any) -> float:
    result = simulate(**inputs)
    return result.seconds.run / (WARMUP + result.steps)


def rounds() -> None:
    """A step of 200 agents on two actors, against an empty round over two bare actors."""
    _against_an_empty_round(2, [{}])


def many() -> None:
    """A step of 400 agents on 12 actors, also with latency 4, against an empty round over 12."""
    _against_an_empty_round(12, [{"members": 400}, {"members": 400, "latency": 4}])


def _against_an_empty_round(actors: int, missions: list[dict[str, Any]]) -> None:
    ray = connect(Where())
    empty_class = ray.remote(num_cpus=0, enable_task_events=False)(_Empty)
    bare = [empty_class.remote() for _ in range(actors)]

    def empty_round() -> float:
        return (
            timed(
                lambda: [ray.get([actor.step.remote() for actor in bare]) for _ in range(350)],
                1,
                time.perf_counter,
            )
            / 350
        )

    for inputs in missions:
        repeats = 8 if actors == 2 else 4
        pairs = [(_step_seconds(actors=actors, **inputs), empty_round()) for _ in range(repeats)]
        ours, empty = (1000 * statistics.median(side) for side in zip(*pairs[1:], strict=True))
        print(f"{inputs}: a step {ours:.2f} ms, an empty round {empty:.2f} ms, {ours / empty:.2f}x")
    for actor in bare:
        ray.kill(actor)


class _Echo:
    def send(self, frame: bytes) -> bytes:
        return frame


def graphs() -> None:
    """Ray's compiled graphs: a round in which two actors swap frames, and the cost of waiting."""
    ray = connect(Where())
    from ray.dag import InputNode, MultiOutputNode

    first, second = (ray.remote(num_cpus=0)(_Echo).remote() for _ in range(2))
    with InputNode() as tick:
        one, other = first.send.bind(tick), second.send.bind(tick)
        graph = MultiOutputNode([first.send.bind(other), second.send.bind(one)])
    compiled = graph.experimental_compile()
    seconds = timed(lambda: ray.get(compiled.execute(bytes(5000))), 1000, time.perf_counter)
    busy = sum(psutil.cpu_percent(2, percpu=True)) / 100
    print(f"a round {1000 * seconds:.2f} ms; with no round under way, {busy:.1f} cores are busy")
    compiled.teardown()


def calls() -> None:
    """200 agents on two actors, against one actor call a token."""
    from .baselines import ray_teamsim

    ours = statistics.median(simulate(actors=2).seconds.run for _ in range(6))
    theirs = ray_teamsim.run()["seconds"]
    print(f"{ours:.2f} s, one call a token {theirs:.0f} s, {theirs / ours:.0f}x")


def huge() -> None:
    """100,000 agents with about six associates each: two actors against inline, and memory."""
    simulate(actors=2, steps=1)
    spread = simulate(actors=2, **HUGE)
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    peaks = sum(peak_mib(process.pid) for process in family)
    print(f"the peaks of all {len(family)} processes add up to {peaks:,.0f} MiB")
    inline(steps=1)
    pairs = [(simulate(actors=2, **HUGE), inline(**HUGE)) for _ in range(5)]
    assert {result.digest for pair in pairs for result in pair} == {spread.digest}
    seconds = np.array([[r.seconds.startup + r.seconds.run for r in pair] for pair in pairs])
    on_actors, alone = np.median(seconds, axis=0)
    ratios = ", ".join(f"{ratio:.2f}" for ratio in seconds[:, 1] / seconds[:, 0])
    print(
        f"two actors {on_actors:.1f} s, inline {alone:.1f} s, {alone / on_actors:.2f}x ({ratios})"
    )
    flags = [f"--{name}={value}" for name, value in LARGE.items()]
    cost = command_cost([TEAMWIRE, "team", "--backend=inline", *flags])
    print(f"10,000 agents inline, as a command: {cost.peak_mib:.0f} MiB")


def _gain(inputs: dict[str, Any], seeds: range) -> tuple[float, ...]:
    """Mean reward and messages under each routing, and the ratio of reward per message."""
    means = []
    for routing in ("random", "informed"):
        rows = run_batch(TeamSim, TeamConfig.parse(inputs | {"routing": routing}), seeds)
        means += [float(np.mean([row[name] for row in rows])) for name in ("reward", "messages")]
    gain = (means[2] / means[3]) / (means[0] / means[1]) if means[0] else np.nan
    return *means, gain


def routing() -> None:
    """Reward per message, informed against random: Figure 4 on 30 seeds, 200 random teams on 3."""
    for number, inputs in enumerate(FIGURE_4, 1):
        reward, messages, informed_reward, informed_messages, gain = _gain(
            inputs, range(1000, 1030)
        )
        print(
            f"configuration {number}: reward {informed_reward:.1f} for {informed_messages:,.0f} "
            f"messages, against {reward:.1f} for {messages:,.0f}: {gain:.2f}x"
        )
    chance, gains = np.random.default_rng(1), []
    sampled = [declared for declared in TeamConfig.parameters().values() if declared.sample]
    for point in range(200):
        inputs = {declared.name: _sample(declared, chance) for declared in sampled}
        gains.append(_gain(inputs, range(3 * point, 3 * point + 3))[-1])
    known = np.array(gains)[~np.isnan(gains)]
    low, median, high = np.percentile(known, [10, 50, 90])
    print(
        f"random teams: {len(known)} earn a reward under random routing; median {median:.2f}x, "
        f"10th to 90th percentile {low:.2f}x to {high:.2f}x; informed wins in {(known > 1).sum()}"
    )


def _sample(declared: Any, chance: np.random.Generator) -> Any:
    if declared.choices:
        return chance.choice(declared.sample)
    low, high = declared.sample
    return chance.integers(low, high + 1) if declared.kind is int else chance.uniform(low, high)


PARTS = (mesa, routing, rounds, many, graphs, calls, huge)

if __name__ == "__main__":
    run_parts(PARTS)
