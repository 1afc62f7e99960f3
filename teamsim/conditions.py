"""Preconditions and opportunities. They ignore agents, so every process replays them."""

from typing import Any, NamedTuple

import numpy as np

from ..coordinator.compiling import inlined
from ..coordinator.randomness import absorb, stream, succeeds
from .config import TeamConfig
from .protocol import APPEAR, LIFE, PHASE
from .setup import draw_table, template_preconditions

NO_OPPORTUNITY = -1


class Preconditions(NamedTuple):
    onsets: np.ndarray  # each precondition's latest onset; at first, the one to come
    templates: np.ndarray  # (templates, preconditions per plan)


def build_conditions(config: TeamConfig, seed: np.uint64) -> Preconditions:
    onsets = draw_table(
        seed, np.arange(config.preconditions, dtype=np.int32), PHASE, 1, LIFE
    ).ravel()
    return Preconditions(onsets, template_preconditions(config, seed))


@inlined
def advance_conditions(
    conditions: Preconditions, seed: Any, now: int, precondition_rate: int
) -> None:
    for precondition in range(len(conditions.onsets)):
        if now > conditions.onsets[precondition] + LIFE:
            drawn = absorb(stream(seed, now, precondition, APPEAR), 0)
            if succeeds(drawn, precondition_rate):
                conditions.onsets[precondition] = now


@inlined
def opportunity(conditions: Preconditions, template: int, now: int) -> tuple[Any, Any]:
    """The key and start of the template's opportunity, if all its preconditions are true now."""
    preconditions = conditions.templates[template]
    trigger, start = 0, -1
    for position in range(len(preconditions)):
        onset = conditions.onsets[preconditions[position]]
        if not onset <= now < onset + LIFE:
            return NO_OPPORTUNITY, -1
        if onset > start:
            trigger, start = position, onset
    return template * len(preconditions) + trigger, start
