"""Rules that have changed since the first release, and whether they bear on a stored mission."""

from collections.abc import Collection
from typing import Any

from ..contract import Simulation
from .changes import Changes, applied


def revisions_of(simulation: Simulation[Any], changes: Changes, step: int) -> dict[str, str]:
    """Those that bear on the steps before `step`: each one's lasting name, and what it says."""
    first = simulation.config
    found, delayed = simulation.revisions(first), first.latency + first.jitter > 0
    for when, config in applied(first, changes):
        if when >= step:
            break
        found |= simulation.revisions(config)
        delayed = delayed or config.latency + config.jitter > 0
        if delayed and any(changes[when].get(name) for name in ("outage", "partition")):
            found["cut-in-flight"] = "an outage or a partition now loses messages in flight too"
    for channel in simulation.channels:
        if {"seq", "sent", "run", "kind"}.intersection(channel.fields):
            found["own-fields"] = "a payload's `seq`, `sent`, `run` or `kind` now arrives as sent"
    return found


def missed(revisions: dict[str, str], known: Collection[str]) -> str:
    """What the stored mission, which ran under the `known` ones, lacks; empty if nothing."""
    return "; ".join(words for name, words in revisions.items() if name not in known)
