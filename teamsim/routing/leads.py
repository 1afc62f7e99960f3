"""How agents learn where roles can be taken: adverts between associates, all of them counted.

A round has three waves. In the first, agents tell their associates their own capabilities. In
each later one, they tell them the best levels that they heard of in the wave before. An agent
thus has *leads*: for each type and distance, the associates behind which the best levels lie.

Links may lose adverts, so agents also repeat each of them once in ROUND_STEPS. Every step has an
even share of the repeats, and so a mission of any length pays for its share.
"""

import math
from typing import Any

import numpy as np

from ...coordinator.compiling import Records, in_place_kernel, inlined, one_signature, whole
from ...coordinator.contract import Stateful
from ...coordinator.messaging.networks import Network, are_associates
from ..config import TeamConfig
from ..memory import Block, row_of
from ..protocol import ADVERT_ENTRIES, ADVERTS, NEVER

ROUND_STEPS = 250
DISTANCES = 3
LEADS_KEPT = 3  # for each type and distance
LEAD = np.dtype([("associate", "<i4"), ("level", "<i4")])  # level 0: no lead


class Leads(Stateful[TeamConfig]):
    """What a block of agents has learned. Under a policy that does not learn, it stays empty."""

    stored = {"table": "table", "round_began": "round_began"}

    def __init__(self, config: TeamConfig, block: Block, learns: bool) -> None:
        self.config, self._block = config, block
        shape = (len(block.ids), config.capability_types, DISTANCES * learns, LEADS_KEPT)
        self.table = np.zeros(shape, LEAD)
        self.round_began = NEVER

    def forget(self) -> None:
        """The associates have changed, so start again."""
        self.table["level"] = 0
        self.round_began = NEVER

    def exchange(
        self, now: int, inbox: np.ndarray, levels: np.ndarray, network: Network
    ) -> np.ndarray:
        """Learn from the adverts that came, and return those to send."""
        _learn(inbox, self.table, self._block, network)
        if self.round_began == NEVER:
            self.round_began = now
        wave, between = divmod(now - self.round_began, 1 + self.config.latency + self.config.jitter)
        # A turn is one wave to one associate. Turns are numbered across the whole team.
        period, phase = (
            (DISTANCES, wave) if wave < DISTANCES and not between else (ROUND_STEPS, now)
        )
        first = DISTANCES * int(network.starts[self._block.ids[0]])
        stop = DISTANCES * int(network.starts[self._block.ids[-1] + 1])
        turns = np.arange(first + (phase - first) % period, stop, period)
        pages = math.ceil(levels.shape[1] / ADVERT_ENTRIES)
        adverts = np.zeros(len(turns) * pages, ADVERTS.record)
        return adverts[: _advertise(turns, levels, self.table, self._block, network, adverts)]


@one_signature
@in_place_kernel
def _advertise(
    turns: np.ndarray,
    levels: np.ndarray,
    table: np.ndarray,
    block: Block,
    network: Network,
    adverts: Records,
) -> int:
    """List the levels that each turn's sender knows of, and return how many adverts that took."""
    count, agent = 0, whole(block.ids[0])
    for index in range(len(turns)):
        link, wave = divmod(turns[index], DISTANCES)
        while network.starts[agent + 1] <= link:
            agent += 1
        row = block.rows[agent]
        if row < 0:
            continue
        listed = 0
        for capability in range(levels.shape[1]):
            level = (
                _best(table[row, capability, wave - 1]) if wave else whole(levels[row, capability])
            )
            if level > 0:
                entry = listed % ADVERT_ENTRIES
                count += entry == 0
                advert = adverts[count - 1]
                advert.src, advert.dst = agent, network.associates[link]
                advert.distance = wave + 1
                advert.types[entry], advert.levels[entry] = capability, level
                listed += 1
    return count


@inlined
def _best(leads: np.ndarray) -> int:
    level = 0
    for place in range(len(leads)):
        level = max(level, whole(leads[place].level))
    return level


@one_signature
@in_place_kernel
def _learn(adverts: np.ndarray, table: np.ndarray, block: Block, network: Network) -> None:
    for index in range(len(adverts)):
        advert = adverts[index]
        if not are_associates(network, whole(advert.dst), whole(advert.src)):
            continue  # it was sent before the network changed
        for entry in range(ADVERT_ENTRIES):
            if advert.levels[entry] > 0:
                leads = table[row_of(block, advert.dst), advert.types[entry], advert.distance - 1]
                _keep(leads, whole(advert.src), whole(advert.levels[entry]))


@inlined
def _keep(leads: np.ndarray, associate: int, level: Any) -> None:
    """Update the associate's lead, or put it in the place of the weakest if it is better."""
    weakest = 0
    for place in range(len(leads)):
        if leads[place].level > 0 and leads[place].associate == associate:
            leads[place].level = level
            return
        if leads[place].level < leads[weakest].level:
            weakest = place
    if level > leads[weakest].level:
        leads[weakest].associate, leads[weakest].level = associate, level
