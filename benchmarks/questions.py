"""Random questions for a search: the most of a measure within a budget of bytes, on bad links."""

from typing import Any, NamedTuple

import numpy as np

from teamwire.agents import Agent
from teamwire.coordinator import parameter
from teamwire.coordinator.studies.batch import run_batch
from teamwire.workbench.models.sources import OPERATOR_INPUTS
from teamwire.workbench.models.team_runs import wide_settings
from teamwire.workbench.simulations import find_simulation

Setting = dict[str, Any]


class Courier(Agent):
    """Spreads what each agent last saw, and scores by how fresh its picture of the others is."""

    rate: float = parameter(50.0, "Chance to talk.", unit="%", low=5, high=100)
    fanout: int = parameter(2, "Associates that it tells.", low=1, high=4)
    memory: int = parameter(5, "Age up to which news is passed on.", unit="steps", low=1, high=16)
    echo: bool = parameter(False, "Whether news is also told to the one who brought it.")

    def start(self) -> None:
        self.seen, self.sources, self.score = {}, {}, 0.0

    def on_news(self, sender: int, items: list) -> None:
        for origin, step in items:
            if step > self.seen.get(origin, -1):
                self.seen[origin], self.sources[origin] = step, sender

    def step(self) -> None:
        now, config = self.now, self.config
        if self.random.random() < 0.2:
            self.seen[self.id], self.sources[self.id] = now, self.id
        self.score += sum(0.9 ** (now - step) for step in self.seen.values())
        if 100 * self.random.random() < config.rate:
            fresh = [item for item in self.seen.items() if now - item[1] < config.memory]
            for to in self.random.sample(self.neighbours, min(config.fanout, len(self.neighbours))):
                if items := [item for item in fresh if config.echo or self.sources[item[0]] != to]:
                    self.send(to, "news", items=items)

    def report(self) -> dict[str, float]:
        return {"freshness": self.score}


class Question(NamedTuple):
    kind: str
    simulation: Any
    measure: str
    pinned: Setting
    budget: float

    def means(self, setting: Setting, seeds: range) -> np.ndarray:
        """The measure and the bytes."""
        simulation = find_simulation(self.simulation)
        rows = run_batch(simulation, simulation.Config.parse(self.pinned | setting), seeds)
        return np.mean([(row[self.measure], row["bytes"]) for row in rows], axis=0)


def question(number: int) -> Question:
    """Its budget lies between the costs of a thrifty setting and of a lavish one."""
    random = np.random.default_rng([17, number])
    blank, *ends = (_team, _observation, _agents)[number % 3](random)
    least, most = (blank.means(setting, range(8))[1] for setting in ends)
    return blank._replace(budget=round(least * (most / least) ** random.uniform(0.1, 0.9)))


def _links(random: np.random.Generator) -> Setting:
    highest = {"latency": 3, "jitter": 1, "loss": 25, "retries": 2}
    return {name: int(random.integers(top + 1)) for name, top in highest.items()}


def _team(random: np.random.Generator) -> tuple[Question, Setting, Setting]:
    """Half of them have jitter, which the shipped model does not cover."""
    (world,) = wide_settings(1, random, small=True)
    pinned = {name: world[name] for name in world if name not in OPERATOR_INPUTS} | _links(random)
    middle = {"role_threshold": 40, "instantiate_rate": 60}
    return (
        Question("TeamSim", "team", "reward", pinned, 0),
        middle | {"ttl": 1},
        middle | {"ttl": 10},
    )


def _observation(random: np.random.Generator) -> tuple[Question, Setting, Setting]:
    observers = int(random.integers(4, 13))
    pinned = {"observers": observers, "targets": int(random.integers(8, 25)), "steps": 200}
    pinned |= {"sensor_range": random.uniform(8, 20), "target_speed": random.uniform(0.1, 0.9)}
    blank = Question("Observation", "observe", "mean_observed", pinned | _links(random), 0)
    return blank, {"subset_size": observers, "update_every": 50}, {"update_every": 2}


def _agents(random: np.random.Generator) -> tuple[Question, Setting, Setting]:
    pinned = {
        "members": int(random.integers(8, 15)),
        "density": random.uniform(25, 60),
        "steps": 30,
    }
    blank = Question("Agent", Courier, "freshness", pinned | _links(random), 0)
    return blank, {"rate": 20, "fanout": 1}, {"rate": 100, "fanout": 4, "memory": 12}
