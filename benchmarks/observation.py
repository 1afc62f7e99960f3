"""Target observation: python -m benchmarks.observation [PART...]; the parts are at the end.

Times are CPU time in one process. The seeds are not among those that any planner was tuned on.
"""

import functools
import itertools
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from teamwire.agents import Observation, ObservationConfig, observe
from teamwire.agents.observation.planners import BUILT_IN
from teamwire.coordinator.studies import statistics
from teamwire.coordinator.studies.batch import run_batch

from .harness import run_parts, timed

FIRST_SEED = 10_000
PAPER = ("kmeans", "hill", "combined")
PLANNERS = [name for name in BUILT_IN if name not in ("random", "stationary")]
YARD = Path(__file__).parents[1] / "examples" / "yard.txt"


def cpu_seconds(work: Callable[..., Any], *arguments: Any, repeats: int = 1, **named: Any) -> float:
    return timed(functools.partial(work, *arguments, **named), repeats)


def observed(runs: int = 30, **inputs: Any) -> np.ndarray:
    seeds = range(FIRST_SEED, FIRST_SEED + runs)
    rows = run_batch(Observation, ObservationConfig.parse(inputs), seeds)
    return np.array([row["mean_observed"] for row in rows])


def mesa() -> None:
    """One warm inline run against the Mesa model."""
    from .baselines import mesa_observation

    for planner, size in itertools.product(("kmeans", "hill"), (12, 3)):
        inputs = {"planner": planner, "subset_size": size}
        ours = cpu_seconds(observe, backend="inline", repeats=7, **inputs)
        theirs = cpu_seconds(
            mesa_observation.run, repeats=3 if planner == "kmeans" else 1, **inputs
        )
        print(
            f"{planner}, subsets of {size}: {ours * 1e3:.1f} ms, "
            f"Mesa {theirs * 1e3:,.0f} ms, {theirs / ours:,.0f}x"
        )


def batch() -> None:
    """A run's share of a batch of 30, ledgers included, at subset sizes 12, 3 and 1."""
    for planner in PLANNERS:
        observed(1, planner=planner)
        times = [
            cpu_seconds(observed, planner=planner, subset_size=s, repeats=3) for s in (12, 3, 1)
        ]
        print(f"{planner}: " + ", ".join(f"{seconds / 30 * 1e3:.2f} ms" for seconds in times))


def large() -> None:
    """The time of an update and its 10 steps, at a tenth of the size and at full size.

    `stationary` plans nothing, so its time is that of the world and the messages.
    """
    for planner in ("stationary", *PLANNERS):
        observed(1, planner=planner, steps=20)
        for title, subsets in (("one subset", 1), ("10 subsets", 10), ("subsets of 3", None)):
            times = []
            for observers in (100, 1000):
                side = 150 * (observers / 12) ** 0.5  # as much ground for each as in the paper
                inputs = {"observers": observers, "targets": 10 * observers, "steps": 100}
                inputs |= {"width": side, "height": side, "planner": planner}
                size = observers // subsets if subsets else 3
                times.append(cpu_seconds(observed, 1, subset_size=size, repeats=3, **inputs) * 100)
            print(
                f"{planner}, {title}: {times[0]:.1f} ms with 100 observers and 1,000 targets, "
                f"{times[1]:.0f} ms with ten times both, {times[1] / times[0]:.0f}x"
            )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MiB")


def cold() -> None:
    """A process that runs the default mission, with nothing compiled and then again."""
    code = (
        "import time, teamwire.agents as a; a.observe(backend='inline'); print(time.process_time())"
    )
    with tempfile.TemporaryDirectory() as cache:
        for title in ("first", "second"):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds = float(subprocess.check_output([sys.executable, "-c", code], env=environment))
            print(f"{title}: {seconds:.1f} s")


def planners() -> None:
    """Targets observed over 200 seeds, and what forecast misses beside the paper's best."""
    for size in (12, 3, 1):
        means = {p: observed(200, planner=p, subset_size=size).mean() for p in PLANNERS}
        share = (24 - means["forecast"]) / (24 - max(means[planner] for planner in PAPER))
        print(f"subsets of {size}: {_listed(means)}; forecast misses {share:.3f} as many")


def settings() -> None:
    """Forecast against the paper's best planner in each of 45 settings, on 30 paired seeds."""
    for size in (12, 1):
        gains, missed = [], np.zeros(2)
        for values in itertools.product((5, 10, 15, 20, 25), (5, 10, 20), (0.1, 0.5, 0.9)):
            inputs = dict(
                zip(("sensor_range", "update_every", "target_speed"), values, strict=True)
            )
            inputs["subset_size"] = size
            best = max((observed(planner=planner, **inputs) for planner in PAPER), key=np.mean)
            ours = observed(planner="forecast", **inputs)
            gains.append(((ours - best).mean(), statistics.paired(ours, best).p, inputs))
            missed += 24 - ours.mean(), 24 - best.mean()
        wins = [p for gain, p, _ in gains if gain > 0]
        least = min(gains, key=lambda entry: entry[0])
        print(
            f"subsets of {size}: wins {len(wins)} of 45, {sum(p < 0.05 / 45 for p in wins)} at 95% "
            f"with Bonferroni's correction; misses {missed[0] / missed[1]:.2f} as many in all; "
            f"least gain {least[0]:.2f}, at {least[2]}"
        )


def worlds() -> None:
    """Targets observed in the harder worlds, over 30 seeds."""
    for inputs in (
        {},
        {"evade_range": 15},
        {"evade_range": 30},
        {"map": YARD},
        {"sensor_noise": 1},
        {"sensor_noise": 5},
        {"view_range": 30},
        {"view_range": 15},
    ):
        print(f"{inputs}: {_listed({p: observed(planner=p, **inputs).mean() for p in PLANNERS})}")


def hierarchy() -> None:
    """Ten times the paper's team and field, in subsets of 3, with and without supervisors."""
    inputs = {"observers": 120, "targets": 240, "width": 474, "height": 474, "steps": 500}
    for planner, supervisors in itertools.product(("combined", "forecast"), (0, 1, 4)):
        config = ObservationConfig.parse(inputs | {"planner": planner, "supervisors": supervisors})
        rows = run_batch(Observation, config, range(FIRST_SEED, FIRST_SEED + 10))
        seen, sent = (np.mean([row[name] for row in rows]) for name in ("mean_observed", "bytes"))
        print(f"{planner}, {supervisors} supervisors: {seen:.1f} targets, {sent:,.0f} bytes")


def pettingzoo() -> None:
    """Steps of our environment, which are 10 world steps each, against MPE's simple_spread."""
    from mpe2 import simple_spread_v4

    from teamwire.agents import ObservationEnv

    def seconds_a_step(env: Any, episodes: int) -> float:
        env.reset(seed=0)
        actions = [{a: env.action_space(a).sample() for a in env.agents} for _ in range(150)]

        def play() -> None:
            for _ in range(episodes):
                env.reset()
                for action in actions:
                    env.step(action)

        return cpu_seconds(play, repeats=3) / episodes / len(actions)

    for agents in (3, 12, 24):
        ours = seconds_a_step(ObservationEnv(observers=agents, targets=2 * agents), 20)
        theirs = seconds_a_step(simple_spread_v4.parallel_env(N=agents, max_cycles=150), 1)
        print(
            f"{agents} agents: {ours * 1e6:.0f} us a step, "
            f"simple_spread {theirs * 1e6:,.0f} us, {theirs / ours:.0f}x"
        )


def _listed(means: dict[str, Any]) -> str:
    return ", ".join(f"{planner} {mean:.2f}" for planner, mean in means.items())


PARTS = (mesa, batch, large, cold, planners, settings, worlds, hierarchy, pettingzoo)

if __name__ == "__main__":
    run_parts(PARTS)
