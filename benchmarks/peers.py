"""Observation without a base: python -m benchmarks.peers [PART...]; the parts are at the end.

Unless a part says otherwise, `forecast` plans in subsets of 1, on 802.15.4 at 100 ms a step. The
seeds are not among those that any planner or rule was tuned on.
"""

from typing import Any

import pandas as pd

from teamwire.agents import Observation, ObservationConfig, observe
from teamwire.coordinator.studies import statistics
from teamwire.coordinator.studies.batch import run_batch

from .harness import run_parts
from .observation import FIRST_SEED, PLANNERS, cpu_seconds

PEERS = {"sharing": "peers", "planner": "forecast", "subset_size": 1, "radio": "802.15.4"}
LARGE = {"observers": 120, "targets": 240, "width": 474, "height": 474}


def periodic(every: int, ttl: int = 1) -> dict[str, Any]:
    return {"share_rule": "periodic", "share_every": every, "ttl": ttl}


def compare(settings: list[dict[str, Any]], runs: int = 30, **common: Any) -> None:
    """Print each setting's means, and how it differs from the first on paired seeds."""
    first = None
    for setting in settings:
        config = ObservationConfig.parse(PEERS | common | setting)
        rows = pd.DataFrame(run_batch(Observation, config, range(FIRST_SEED, FIRST_SEED + runs)))
        seen = rows["mean_observed"].to_numpy()
        line = f"{setting}: {seen.mean():.2f} targets"
        if first is None:
            first = seen
        else:
            gain = statistics.paired(seen, first)
            line += f" ({gain.value:+.2f} ± {gain.margin(0.05):.2f})"
        line += f", {rows['bytes'].mean() / 1000:,.1f} kB"
        if "airtime_s" in rows:
            line += f", {rows['airtime_s'].mean():.2f} s on the air"
        print(line, flush=True)


def rules() -> None:
    """Both rules at their defaults and at other settings, and silence."""
    floods = [periodic(every) for every in (10, 1, 2, 5, 12, 15, 20, 30, 50)]
    floods += [periodic(every, ttl) for every, ttl in ((5, 2), (10, 2), (20, 2), (10, 3))]
    compare([*floods, {}, *({"tolerance": miss} for miss in (3, 8, 12, 16)), {"ttl": 0}])


def planners() -> None:
    """Each planner under both rules, and in subsets of 3."""
    for planner in PLANNERS:
        print(planner)
        compare(
            [periodic(10), {}, periodic(10) | {"subset_size": 3}, {"subset_size": 3}],
            planner=planner,
        )


def relays() -> None:
    """On links that reach 40 units, where sightings need a second hop."""
    compare([periodic(10), periodic(10, 2), {"ttl": 1}, {}], radio="none", radio_range=40)


def large() -> None:
    """Ten times the team, the targets and the ground, on one channel."""
    compare([{}, periodic(10)], **LARGE)


def speed() -> None:
    """One warm inline mission in CPU-ms, after the default one with a base."""
    defaults = {"planner": "combined", "subset_size": 3}
    for setting in (defaults | {"sharing": "base", "radio": "none"}, defaults, {}, periodic(10)):
        inputs = PEERS | setting | {"backend": "inline"}
        observe(**inputs)
        print(f"{setting}: {cpu_seconds(observe, repeats=15, **inputs) * 1e3:.0f} ms")


PARTS = (rules, planners, relays, large, speed)

if __name__ == "__main__":
    run_parts(PARTS)
