"""Which station hosts which agents."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..contract import Simulation
from ..errors import RunError
from ..origins import source_of

SMOOTHINGS = 40
LEAST_SAVING = (
    0.2  # of the ties between blocks; for less, agents stay in the order of their numbers
)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Station i hosts the agents from place bounds[i] up to bounds[i + 1] of `order`."""

    bounds: list[int]
    order: np.ndarray | None = None  # by default, that of their numbers

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @functools.cached_property
    def homes(self) -> np.ndarray:
        """Each agent's station."""
        by_place = np.repeat(np.arange(len(self), dtype=np.uint32), np.diff(self.bounds))
        return by_place if self.order is None else by_place[np.argsort(self.order)]

    def agents(self, station: int) -> Any:
        """A range, or an ascending array."""
        places = range(self.bounds[station], self.bounds[station + 1])
        return places if self.order is None else np.flatnonzero(self.homes == station)


def share_agents(simulation: Simulation[Any], stations: int, may_scatter: bool) -> Blocks:
    """Blocks of about one size, which keep associates together if the simulation allows."""
    groups = simulation.groups()
    bounds = [*(groups[at * len(groups) // stations] for at in range(stations)), simulation.agents]
    if bounds[0] != 0 or bounds != sorted(set(bounds)):
        raise RunError(
            f"In {source_of(simulation.groups)}: it must list agents in ascending order, from 0."
        )
    ties = simulation.ties_to_keep() if may_scatter and stations > 1 else None
    if ties is None:
        return Blocks(bounds)
    plain, gathered = Blocks(bounds), Blocks(bounds, _by_community(ties, bounds))
    cut = [np.count_nonzero(np.not_equal(*blocks.homes[ties.T])) for blocks in (gathered, plain)]
    return gathered if cut[0] < (1 - LEAST_SAVING) * cut[1] else plain


def _by_community(ties: np.ndarray, bounds: list[int]) -> np.ndarray:
    """An order of the agents that few ties leave at the bounds, by spectral bisection."""
    count, half = bounds[-1], bounds[len(bounds) // 2]
    if len(bounds) == 2:
        return np.arange(count)
    order = np.argsort(_slowest_mode(ties, count))
    places = np.argsort(order)[ties]
    lower = _by_community(places[(places < half).all(axis=1)], [b for b in bounds if b <= half])
    upper_bounds = [bound - half for bound in bounds if bound >= half]
    upper = _by_community(places[(places >= half).all(axis=1)] - half, upper_bounds)
    return order[np.concatenate([lower, half + upper])]


def _slowest_mode(ties: np.ndarray, count: int) -> np.ndarray:
    """Noise, averaged over associates until it differs mainly between communities."""
    ends, others = np.concatenate([ties, ties[:, ::-1]]).T
    degrees = np.maximum(1, np.bincount(ends, minlength=count))
    values = np.random.default_rng(0).normal(size=count)
    for _ in range(SMOOTHINGS):
        values += 2 * np.bincount(ends, values[others], count) / degrees
        values -= np.average(values, weights=degrees)
    return values
