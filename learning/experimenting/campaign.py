"""Spends a budget of runs: a survey, rounds that learn where to look, and a race of finalists.

Every choice follows from the seed and the runs before it. So it does not matter where the runs are
made, and a campaign that is given its earlier runs again takes the same course.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from ..network import one_thread
from .contenders import SEED_SHARERS, Contenders, Guide
from .evidence import Places, Trials
from .outlook import Question

MOST_TRIALS = 300  # a larger budget runs each trial on more seeds, so that thinking stays cheap
MEASURING, CURVE_MEASURING = 0.1, 0.25  # shares of the budget
FEWEST_MEASURED = 4
CURVE_POINTS = 8
# Shares of the rest, by which each phase ends.
SURVEY, EXPLORATION, CURVE_EXPLORATION = 0.15, 0.6, 0.8
ROUNDS = 7  # of exploration
HEATS = (4, 3, 2, 2)  # the most finalists in each


class Bench(Protocol):
    """Where the runs are made."""

    @property
    def spent(self) -> int: ...

    def budget(self) -> int:
        """The runs in all. One that stands for a time changes as their cost shows."""
        ...

    def accepts(self, point: np.ndarray) -> bool: ...

    def run(self, points: np.ndarray, seeds: list[range], phase: str) -> np.ndarray:
        """The question's outputs, as (points, seeds, outputs); NaN where a run gave none."""
        ...


class Choice(NamedTuple):
    """What a campaign settled on, and how many runs it left to measure each part with."""

    point: np.ndarray
    assured: list[float]  # each limit's output with its margin; empty if no run ever finished
    runs: int
    curve: np.ndarray
    curve_runs: int


class Campaign:
    def __init__(self, question: Question, bench: Bench, guide: Guide | None, seed: int) -> None:
        self._question, self._bench = question, bench
        self._contenders = Contenders(question, bench.accepts, guide, np.random.default_rng(seed))
        self._trials: Trials | None = None
        self._next_seed = 0

    def can_run(self) -> bool:
        """Whether the bench accepts any of the first candidates, of which the start is one."""
        return self._contenders.has_valid()

    def choose(self) -> Choice:
        with one_thread():
            self._survey()
            if self._has_finished():
                self._explore()
                self._race()
            return self._conclude()

    def _survey(self) -> None:
        """Look all over the space, and go on looking for as long as no run has finished."""
        least = len(self._question.space.inputs) + 2
        while (room := self._room(1)) and (self._room(SURVEY) >= least or not self._has_finished()):
            count = min(room, max(self._room(SURVEY), least))
            self._try(self._contenders.survey(count), "surveying")

    def _explore(self) -> None:
        last = CURVE_EXPLORATION if self._question.axes else EXPLORATION
        for rounds_left in range(ROUNDS, 0, -1):
            if room := self._room(last):
                self._learn()
                count = min(room, max(SEED_SHARERS, math.ceil(room / rounds_left)))
                self._try(self._contenders.promising(count), "exploring")

    def _race(self) -> None:
        for heat, most in enumerate(HEATS):
            if not (room := math.ceil(self._room(1) / (len(HEATS) - heat))):
                return
            self._learn()
            alone = heat > 0 and self._contenders.needs_seeds_most()
            finalists = self._contenders.finalists(1 if alone else min(most, room))
            count = len(finalists.points)
            self._try(finalists.take(np.arange(room) % count), "racing", count)

    def _conclude(self) -> Choice:
        budget = self._bench.budget()
        left = max(FEWEST_MEASURED, min(budget - self._bench.spent, 2 * self._reserve(budget)))
        assert self._trials
        if not self._has_finished():
            points = self._trials.places.points
            return Choice(points[self._trials.unfinished.argmin()], [], left, points[:0], 0)
        self._learn(is_last=True)
        leader = self._contenders.leader()
        curve, each = leader.places.points[:0], 0
        if self._question.axes:
            spare = left - max(FEWEST_MEASURED, round(MEASURING * budget))
            curve = self._contenders.curve(max(1, min(CURVE_POINTS, spare // 3)))
            each = max(1, spare // len(curve))
        assured = [
            float(leader.beliefs[limit.name].scale.undo(means)[0])
            for limit, means in zip(self._question.goal.limits, leader.assured(), strict=True)
        ]
        runs = max(FEWEST_MEASURED, left - each * len(curve))
        return Choice(leader.places.points[0], assured, runs, curve, each)

    def _has_finished(self) -> bool:
        return self._trials is not None and bool((self._trials.unfinished == 0).any())

    def _learn(self, is_last: bool = False) -> None:
        assert self._trials
        self._contenders.learn(self._trials, is_last)

    def _reserve(self, budget: int) -> int:
        """The runs that are kept for measuring the answer."""
        curve = CURVE_MEASURING * bool(self._question.axes)
        return max(FEWEST_MEASURED, round(MEASURING * budget)) + round(curve * budget)

    def _block(self) -> int:
        return math.ceil(self._bench.budget() / MOST_TRIALS)

    def _room(self, until: float) -> int:
        """The trials that fit before that share of the runs for choosing is spent."""
        budget = self._bench.budget()
        runs = until * (budget - self._reserve(budget)) - self._bench.spent
        return max(0, int(runs / self._block()))

    def _try(self, places: Places, phase: str, sharers: int = SEED_SHARERS) -> None:
        """Run these, each few in a row on the same fresh seeds."""
        count, block = len(places.points), self._block()
        firsts, sharing = np.empty(count, int), set()
        for at, point in enumerate(places.points):
            if not at or len(sharing) == sharers or point.tobytes() in sharing:
                self._next_seed, sharing = self._next_seed + block, set()
            sharing.add(point.tobytes())
            firsts[at] = self._next_seed - block
        seeds = [range(first, first + block) for first in firsts.tolist()]
        results = self._bench.run(places.points, seeds, phase)
        unfinished = np.isnan(results).any(axis=2).mean(axis=1)
        trials = Trials(places, firsts, np.full(count, block), results.mean(axis=1), unfinished)
        self._trials = self._trials.plus(trials) if self._trials else trials
