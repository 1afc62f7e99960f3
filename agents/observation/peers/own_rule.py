"""A user's rule for talking: a function, or a class with one instance for each observer."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....coordinator.compiling import Records, in_place_kernel, one_signature
from ....coordinator.contract import Parts
from ...field.geometry import SENSING
from ..config import ObservationConfig
from ..own_code import OwnCode
from .pictures import SEEN, Manners, predicted
from .rules import Rule, Situation


@dataclass(frozen=True)
class News:
    """What one observer has to tell. Arrays have a row for each body: observers, then targets."""

    step: int
    observer: int
    seen: np.ndarray  # whether it is its turn to talk, and it has seen the body since its last
    heard: np.ndarray  # whether it was just told something new, which may make another hop
    positions: np.ndarray  # where it puts the body now; NaN if it has no idea
    velocities: np.ndarray
    ages: np.ndarray  # steps since anyone that it knows of saw the body
    expected: np.ndarray  # where those put it who know only what was said before
    config: ObservationConfig

    @property
    def is_target(self) -> np.ndarray:
        return np.arange(len(self.seen)) >= self.config.observers

    @functools.cached_property
    def random(self) -> np.random.Generator:
        """Random numbers that depend on the seed, the step and the observer alone."""
        return np.random.default_rng([self.config.seed, self.step, self.observer, SENSING])


class OwnRule(Rule):
    stored = {"minds": "minds"}

    def __init__(self, config: ObservationConfig, seeds: np.ndarray, agents: range) -> None:
        self._seeds, self._agents = seeds.tolist(), agents
        self._code = OwnCode(config.share_rule.content.load(), "rule", "share", "news")
        self.minds = Parts(self._code.new_mind() for _ in range(len(seeds) * len(agents)))
        super().__init__(config, seeds, agents)

    def configure(self, config: ObservationConfig) -> None:
        self.config, self._run_configs = config, [config.for_planner(seed) for seed in self._seeds]

    def choose(self, situation: Situation, chosen: np.ndarray) -> None:
        step, pictures = situation.step, situation.pictures
        seen = (pictures.news == SEEN) & situation.turns[:, None]
        heard = (pictures.news >= 0) & (pictures.known["hops"] > 0)
        for mind in np.flatnonzero((seen | heard).any(axis=1)).tolist():
            run, place = divmod(mind, len(self._agents))
            known, (positions, expected) = pictures.known[mind], np.empty((2, len(seen[mind]), 2))
            _predict(positions, known, step, situation.manners)
            _predict(expected, pictures.told[mind], step, situation.manners)
            unknown = 0 * positions[:, :1]  # NaN where the position is
            news = News(
                step=step,
                observer=self._agents[place],
                seen=seen[mind].copy(),
                heard=heard[mind].copy(),
                positions=positions,
                velocities=np.column_stack([known["velocity_x"], known["velocity_y"]]) + unknown,
                ages=step - known["step"] + unknown[:, 0],
                expected=expected,
                config=self._run_configs[run],
            )
            answer = self._code.ask(self.minds[mind], news)
            chosen[mind, self._checked(answer, len(known), step)] = True

    def _checked(self, answer: Any, bodies: int, step: int) -> np.ndarray:
        try:
            rows = np.asarray(list(answer) if isinstance(answer, set | range) else answer)
        except ValueError:  # rows of unequal length
            rows = np.asarray(None)
        if rows.shape == (0,):
            return rows.astype(int)
        if rows.dtype.kind == "b" and rows.shape == (bodies,):
            return rows
        if rows.dtype.kind in "iu" and rows.ndim == 1 and 0 <= rows.min() <= rows.max() < bodies:
            return rows
        got = f"shape {rows.shape} of {rows.dtype}" if rows.size > 8 else f"{answer!r:.60}"
        raise self._code.fault(
            f"Step {step}",
            f"returned {got}. It must return the bodies to tell of: a list of their rows, from 0 "
            f"to {bodies - 1}, or True or False for each of the {bodies}.",
        )


@one_signature
@in_place_kernel
def _predict(points: np.ndarray, sightings: Records, step: int, manners: Manners) -> None:
    for body in range(len(points)):
        points[body, 0], points[body, 1] = predicted(sightings[body], body, step, manners)
