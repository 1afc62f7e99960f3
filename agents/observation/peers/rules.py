"""The built-in rules for talking. A rule chooses which sightings each observer broadcasts."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import in_place_kernel, inlined, one_signature, whole
from ....coordinator.contract import Stateful
from ...field.geometry import squared
from ..config import ObservationConfig
from .pictures import SEEN, Manners, Pictures, near_wards, predicted

CONCERN = 4.0  # sensor ranges: a target farther than this from every teammate matters to none
FARTHER = 1.15  # a radio may reach this much farther than it has yet been heard to
# As shares of `tolerance`: how wrong the others may be about ...
KEPT_TOLERANCE = 1.8  # a target that will stay in the sensor's range, and so needs no help
LOST_TOLERANCE = 0.25  # one that has left the view, of which this is the last word
MEMBER_TOLERANCE = 0.25  # a member and what it sees, since its leader must plan its way from that
TALKER_TOLERANCE = 0.6  # an observer that is sending a message anyway


class Situation(NamedTuple):
    """What a rule chooses from. Arrays have a leading axis of minds."""

    step: int
    looked: int  # the step of the latest look
    pictures: Pictures
    turns: np.ndarray  # whether it has just looked, and it is its turn to talk
    manners: Manners


class Rule(Stateful[ObservationConfig], ABC):
    def __init__(self, config: ObservationConfig, seeds: np.ndarray, agents: range) -> None:
        self.configure(config)

    @abstractmethod
    def choose(self, situation: Situation, chosen: np.ndarray) -> None:
        """Mark, by mind and body, what is to be sent."""


class Periodic(Rule):
    def choose(self, situation: Situation, chosen: np.ndarray) -> None:
        _all_news(situation, chosen)


class Surprise(Rule):
    def choose(self, situation: Situation, chosen: np.ndarray) -> None:
        _surprises(situation, chosen)


@one_signature
@in_place_kernel
def take_turns(turns: np.ndarray, talked: np.ndarray, step: int, manners: Manners) -> None:
    """At a look, say whose turn it is. Turns are staggered, so that not all talk at once."""
    period = manners.talk_every
    for mind in range(len(turns)):
        phase = (manners.first + mind % manners.size) * period // manners.field.observers
        turns[mind] = (
            talked[mind] < 0 or (step + phase) // period > (talked[mind] + phase) // period
        )
        if turns[mind]:
            talked[mind] = step


@one_signature
@in_place_kernel
def _all_news(situation: Situation, chosen: np.ndarray) -> None:
    """In its turn, itself and the targets it saw; at once, what it hears for the first time."""
    manners = situation.manners
    for mind in range(len(chosen)):
        own = manners.first + mind % manners.size
        for body in range(chosen.shape[1]):
            news, its_to_tell = (
                situation.pictures.news[mind, body],
                body == own or body >= manners.field.observers,
            )
            chosen[mind, body] = news >= 0 or (
                news == SEEN and its_to_tell and situation.turns[mind]
            )


@one_signature
@in_place_kernel
def _surprises(situation: Situation, chosen: np.ndarray) -> None:
    manners, pictures = situation.manners, situation.pictures
    for mind in range(len(chosen)):
        own = manners.first + mind % manners.size
        for body in range(chosen.shape[1]):
            news = pictures.news[mind, body]
            if news == SEEN and body >= manners.field.observers and situation.turns[mind]:
                chosen[mind, body] = _target_is_news(situation, mind, own, body)
            elif news >= 0 and pictures.known[mind, body].hops > 0:
                chosen[mind, body] = _is_worth_relaying(situation, mind, own, body)
        if situation.turns[mind]:
            chosen[mind, own] = _own_place_is_news(situation, mind, own, chosen[mind])


@inlined
def _soon(situation: Situation) -> int:
    """A miss is judged one update ahead, since what is said must last until then."""
    return situation.step + situation.manners.field.update_every


@inlined
def _miss(situation: Situation, mind: int, body: int) -> float:
    """How far off those will soon be who predict from what was last said; infinite if nothing."""
    pictures, soon = situation.pictures, _soon(situation)
    x, y = predicted(pictures.known[mind, body], body, soon, situation.manners)
    told_x, told_y = predicted(pictures.told[mind, body], body, soon, situation.manners)
    return np.inf if math.isnan(told_x) else math.sqrt(squared(x - told_x, y - told_y))


@inlined
def _to_nearest_teammate(situation: Situation, mind: int, own: int, x: float, y: float) -> float:
    """In sensor ranges."""
    manners, least = situation.manners, np.inf
    for other in range(manners.field.observers):
        other_x, other_y = predicted(
            situation.pictures.known[mind, other], other, situation.step, manners
        )
        apart = squared(other_x - x, other_y - y)
        least = apart if other != own and apart < least else least
    return math.sqrt(least) / manners.field.sensor_range


@inlined
def _target_is_news(situation: Situation, mind: int, own: int, body: int) -> bool:
    manners, known, soon = situation.manners, situation.pictures.known[mind], _soon(situation)
    miss, place = _miss(situation, mind, body), predicted(known[body], body, soon, manners)
    was_ward = situation.pictures.told[mind, body].watcher == own and miss < np.inf
    dropped = was_ward and known[body].watcher != own  # and the others think that it is watched
    if own % manners.subset_size:
        return dropped or miss > MEMBER_TOLERANCE * manners.tolerance
    if known[body].watcher != own:
        wrong = dropped or miss > LOST_TOLERANCE * manners.tolerance
    elif _within(place, predicted(known[own], own, soon, manners), manners.field.sensor_range):
        wrong = miss > KEPT_TOLERANCE * manners.tolerance
    else:
        wrong = miss > manners.tolerance
    if not wrong:
        return False
    nearest = _to_nearest_teammate(situation, mind, own, place[0], place[1])
    return nearest < CONCERN and (was_ward or nearest > 1)  # or else that teammate sees it too


@inlined
def _own_place_is_news(situation: Situation, mind: int, own: int, chosen: np.ndarray) -> bool:
    manners, soon = situation.manners, _soon(situation)
    known, told = situation.pictures.known[mind], situation.pictures.told[mind]
    sum_x, sum_y, wards, talks = 0.0, 0.0, 0.0, False
    for body in range(manners.field.observers, len(chosen)):
        said, talks = known[body] if chosen[body] else told[body], talks or chosen[body]
        if said.watcher == own:
            x, y = predicted(said, body, soon, manners)
            if not math.isnan(x):
                sum_x, sum_y, wards = sum_x + x, sum_y + y, wards + 1
    expected = predicted(told[own], own, soon, manners)
    expected = near_wards(expected, soon - told[own].step, (sum_x, sum_y, wards), manners)
    if math.isnan(expected[0]):
        return True
    x, y = predicted(known[own], own, soon, manners)
    miss = math.sqrt(squared(x - expected[0], y - expected[1]))
    if own % manners.subset_size:
        return miss > MEMBER_TOLERANCE * manners.tolerance
    return miss > manners.tolerance * (TALKER_TOLERANCE if talks else 1.0)


@inlined
def _is_worth_relaying(situation: Situation, mind: int, own: int, body: int) -> bool:
    """If it is a surprise, and concerns a teammate that can hear this one but not its sender."""
    manners, known, step = situation.manners, situation.pictures.known[mind], situation.step
    if _miss(situation, mind, body) <= manners.tolerance:
        return False
    sender, earshot = whole(situation.pictures.news[mind, body]), situation.pictures.earshot[mind]
    place, here = (known[body].x, known[body].y), (known[own].x, known[own].y)
    source = predicted(known[sender], sender, step, manners)
    source = place if math.isnan(source[0]) else source
    concern = CONCERN * manners.field.sensor_range
    for other in range(manners.field.observers):
        there = predicted(known[other], other, step, manners)
        if other in (own, body) or not _within(there, place, concern):
            continue
        if _within(there, here, earshot) and not _within(there, source, FARTHER * earshot):
            return True
    return False


@inlined
def _within(point: Any, other: Any, distance: float) -> bool:
    return squared(point[0] - other[0], point[1] - other[1]) <= distance * distance
