"""Plan templates and agents' capabilities, which every process derives from the seed."""

from typing import Any, NamedTuple

import numpy as np

from ..coordinator.compiling import kernel
from ..coordinator.randomness import absorb, below, hundredths, stream
from .config import TeamConfig
from .protocol import CAPABLE, KNOWS, LEVEL, PRE, TYPE


class Setup(NamedTuple):
    needs: np.ndarray  # (keys, roles): the capability type that each role of an opportunity needs
    levels: np.ndarray  # (hosted agents, types): 0 where the agent lacks the type
    knows: np.ndarray  # (hosted agents, templates)


@kernel
def draw_table(seed: Any, rows: np.ndarray, purpose: int, count: int, bound: int) -> np.ndarray:
    """below(bound) of (0, row, purpose, n), for each of `rows` and n below `count`."""
    table = np.empty((len(rows), count), np.int32)
    for row in range(len(rows)):
        draws = stream(seed, 0, rows[row], purpose)
        for n in range(count):
            table[row, n] = below(absorb(draws, n), bound)
    return table


def template_preconditions(config: TeamConfig, seed: np.uint64) -> np.ndarray:
    """(templates, preconditions per plan): each template's first distinct draws."""
    wanted, count = config.preconditions_per_plan, 4 * config.preconditions_per_plan
    while True:
        draws = draw_table(
            seed, np.arange(config.templates, dtype=np.int32), PRE, count, config.preconditions
        )
        distinct = [list(dict.fromkeys(row))[:wanted] for row in draws.tolist()]
        if all(len(row) == wanted for row in distinct):
            return np.array(distinct, np.int32)
        count *= 2


def build_setup(config: TeamConfig, seed: np.uint64, agents: np.ndarray) -> Setup:
    def chances(purpose: int, count: int, percent: float) -> np.ndarray:
        drawn = draw_table(seed, agents, purpose, count, 10_000)
        return drawn < hundredths(percent)

    types = config.capability_types
    needs = draw_table(
        seed, np.arange(config.templates, dtype=np.int32), TYPE, config.roles_per_plan, types
    )
    levels = 1 + draw_table(seed, agents, LEVEL, types, 100)
    return Setup(
        needs=np.repeat(needs, config.preconditions_per_plan, axis=0),
        levels=(levels * chances(CAPABLE, types, config.percent_capable)).astype(np.int8),
        knows=chances(KNOWS, config.templates, config.template_policy),
    )
