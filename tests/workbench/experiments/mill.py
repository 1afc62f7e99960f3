"""A simulation whose true means are known, and whose runs cost next to nothing."""

import math
from typing import Literal

import numpy as np

from teamwire.coordinator import Channel, Host, Measure, RunConfig, Simulation, World, parameter


class MillConfig(RunConfig):
    steps: int = parameter(1, "", low=1)
    pace: float = parameter(0.5, "", low=0, high=1, decimals=3, changes="team")
    hands: int = parameter(4, "", low=1, high=12, changes="team")
    fuel: Literal["coal", "wood"] = parameter("coal", "", changes="team")
    lit: bool = parameter(False, "")
    stock: int | None = parameter(None, "", low=1, high=10**9)
    benches: int = parameter(12, "", low=1, high=10**6)
    jams_above: float = parameter(2.0, "", changes="world")
    breaks_above: float = parameter(2.0, "", changes="world")

    def model_post_init(self, context):
        if self.hands > self.benches:
            raise ValueError("`hands` must each have a bench.")


def true_means(pace, hands, fuel, lit=False, **_):
    made = (
        20 * math.sqrt(hands) * math.exp(-4 * (pace - 0.7) ** 2) * (1.15 if fuel == "wood" else 1)
    )
    return {
        "made": made + 5 * lit,
        "cost": 2 + hands * (1 + 4 * pace) * (1.1 if fuel == "wood" else 1),
    }


class MillWorld(World):
    def __init__(self, config):
        self.config = config

    def advance(self, step, stop, inbox, reports):
        if self.config.pace > self.config.breaks_above:
            raise ValueError("the belt broke")

    def series(self, start, stop):
        config = self.config
        weather = np.random.default_rng(config.seed).normal(1, 0.08, 2)
        luck = np.random.default_rng([config.seed, int(1000 * config.pace)]).normal(1, 0.02, 2)
        means = true_means(**config.values())
        runs = dict(zip(means, np.array([*means.values()]) * weather * luck, strict=True))
        runs["hours"] = 100 / (0.1 + config.pace) * luck[0]
        return {name: np.full((1, stop - start), value) for name, value in runs.items()}

    def results(self, start, stop):
        jammed = (
            {"hours": np.array([math.nan])} if self.config.pace > self.config.jams_above else {}
        )
        return super().results(start, stop) | jammed


class Idle(Host):
    def step(self, step, inbox):
        return {}, None


class Mill(Simulation):
    name = "mill"
    Config = MillConfig
    measures = {
        "made": Measure("Made", "sacks"),
        "cost": Measure("Cost"),
        "hours": Measure("Hours", may_not_finish=True),
    }
    agents, channels = 1, (Channel("word", [("said", "i4")]),)

    def world(self):
        return MillWorld(self.config)

    def host(self, agents):
        return Idle()
