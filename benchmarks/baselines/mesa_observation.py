"""Target observation in idiomatic Mesa, with each planner a plain reading of Luke et al.

Positions are arrays with one (x, y) row an agent. `members` lists the observers of one subset,
and a planner returns one destination for each of them.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import mesa
import numpy as np
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent
from scipy.spatial.distance import cdist

CLIMB_ITERATIONS, KMEANS_PASSES, TARGET_PATIENCE = 1000, 200, 100


def kmeans(observers: np.ndarray, targets: np.ndarray, members: Sequence[int]) -> np.ndarray:
    """Every observer starts a centre, and only the members' centres move."""
    centres, members = np.array(observers, float), list(members)
    for _ in range(KMEANS_PASSES):
        nearest = cdist(targets, centres, "sqeuclidean").argmin(axis=1)
        sizes = np.bincount(nearest, minlength=len(centres))[members, None]
        sums = np.zeros_like(centres)
        np.add.at(sums, nearest, targets)
        means = np.divide(sums[members], sizes, out=centres[members], where=sizes > 0)
        offsets = means - centres[members]
        centres[members] += offsets / 4
        if np.all(np.linalg.norm(offsets, axis=1) <= 0.05):
            break
    return centres[members]


def badness(observers: np.ndarray, targets: np.ndarray, reach: float) -> tuple[int, float, float]:
    """Missed targets, H and G: the paper prefers the smaller, in that order."""
    distances = cdist(observers, targets)
    sees = distances <= reach
    missed, idle = ~sees.any(axis=0), ~sees.any(axis=1)
    h_terms = np.where(distances < reach / 2, 0, np.minimum(reach, distances)).min(axis=1)
    g = 0.0
    if missed.any() and idle.any():
        g = distances[idle][:, missed].min(axis=1).cumsum()[-1]
    return int(missed.sum()), h_terms.cumsum()[-1], g  # unlike sum, cumsum adds in index order


def climb(
    observers: np.ndarray,
    targets: np.ndarray,
    members: Sequence[int],
    start: np.ndarray,
    sensor_range: float,
    width: float,
    height: float,
    draws: Iterable[Sequence[float]],
) -> np.ndarray:
    """Climb from the members' `start`, with one (member, x, y) triple of `draws` an iteration."""
    parent, members = np.array(observers, float), list(members)
    parent[members] = start
    parent_badness = badness(parent, targets, sensor_range)
    box_width, box_height = width / 2, height / 2
    for u_member, u_x, u_y in draws:
        member = members[int(u_member * len(members))]
        x, y = parent[member]
        child = parent.copy()
        child[member] = pick(x, box_width, width, u_x), pick(y, box_height, height, u_y)
        child_badness = badness(child, targets, sensor_range)
        if child_badness < parent_badness:
            parent, parent_badness = child, child_badness
        box_width = max(box_width * 0.99, width / 10)
        box_height = max(box_height * 0.99, height / 10)
    return parent[members]


def pick(centre: float, box: float, field: float, fraction: float) -> float:
    """One coordinate of a point in the part of a box that lies on the field."""
    low, high = max(0.0, centre - box / 2), min(field, centre + box / 2)
    return low + fraction * (high - low)


def match(positions: np.ndarray, destinations: np.ndarray) -> np.ndarray:
    """The destination of each position, when the closest pair that is left is joined first."""
    distances = cdist(positions, destinations, "sqeuclidean")
    matched = np.empty_like(destinations)
    for _ in positions:
        position, destination = np.unravel_index(distances.argmin(), distances.shape)
        matched[position] = destinations[destination]
        distances[position, :] = distances[:, destination] = np.inf
    return matched


class Mover(ContinuousSpaceAgent):
    model: "Field"

    def __init__(self, model: "Field", speed: float) -> None:
        super().__init__(model.space, model)
        self.speed = speed
        self.destination = model.anywhere()
        self.position = self.destination

    def move(self) -> bool:
        """Head for the destination, and say whether it is reached."""
        position = self.position
        distance = math.dist(position, self.destination)
        if distance <= self.speed:
            self.position = self.destination
            return True
        self.position = position + (self.destination - position) * (self.speed / distance)
        return False


class Target(Mover):
    def __init__(self, model: "Field", speed: float) -> None:
        super().__init__(model, speed)
        self.choose_destination()

    def choose_destination(self) -> None:
        self.patience = TARGET_PATIENCE
        self.destination = np.array(
            [
                pick(centre, size / 4, size, self.random.random())
                for centre, size in zip(self.position, self.model.size, strict=True)
            ]
        )

    def step(self) -> None:
        self.patience -= 1
        if self.move() or not self.patience:
            self.choose_destination()


class Observer(Mover):
    def step(self) -> None:
        self.move()


class Field(mesa.Model):
    def __init__(
        self,
        planner: str = "combined",
        subset_size: int = 3,
        observers: int = 12,
        targets: int = 24,
        width: float = 150,
        height: float = 150,
        sensor_range: float = 15,
        target_speed: float = 0.5,
        observer_speed: float = 1,
        update_every: int = 10,
        steps: int = 1500,
        seed: int = 0,
    ) -> None:
        super().__init__(seed=seed)
        self.planner, self.sensor_range, self.update_every = planner, sensor_range, update_every
        self.size, self.mission_steps = (width, height), steps
        self.space = ContinuousSpace(
            np.array([[0, width], [0, height]]), random=self.random, n_agents=observers + targets
        )
        self.observers = [Observer(self, observer_speed) for _ in range(observers)]
        self.targets = [Target(self, target_speed) for _ in range(targets)]
        self.subsets = [
            range(observers)[first : first + subset_size]
            for first in range(0, observers, subset_size)
        ]
        self.observed = 0
        self.datacollector = mesa.DataCollector({"mean_observed": "mean_observed"})

    @property
    def mean_observed(self) -> float:
        return self.observed / self.steps

    def anywhere(self) -> np.ndarray:
        return self.rng.random(2) * self.size

    def positions(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of the observers, and those of the targets."""
        everyone, observers = self.space.agent_positions, len(self.observers)
        return everyone[:observers], everyone[observers:]

    def draws(self, members: range) -> Iterable[Sequence[float]]:
        return self.rng.random((CLIMB_ITERATIONS, 3)).tolist()

    def plan(self, members: range) -> np.ndarray:
        observers, targets = self.positions()
        if self.planner == "stationary":
            return observers[members]
        if self.planner == "random":
            return np.array([self.anywhere() for _ in members])
        if self.planner == "kmeans":
            return kmeans(observers, targets, members)
        here = observers[members]
        start = here if self.planner == "hill" else kmeans(observers, targets, members)
        draws = self.draws(members)
        best = climb(observers, targets, members, start, self.sensor_range, *self.size, draws)
        return match(here, best)

    def step(self) -> None:
        if (self.steps - 1) % self.update_every == 0:  # Mesa has already counted this step
            for members in self.subsets:
                for member, destination in zip(members, self.plan(members), strict=True):
                    self.observers[member].destination = destination
        self.agents.do("step")
        self.observed += int((cdist(*self.positions()) <= self.sensor_range).any(axis=0).sum())
        self.datacollector.collect(self)
        self.running = self.steps < self.mission_steps


def run(**inputs: Any) -> dict[str, float]:
    """The result of one mission."""
    field = Field(**inputs)
    field.run_model()
    return {"mean_observed": field.mean_observed}
