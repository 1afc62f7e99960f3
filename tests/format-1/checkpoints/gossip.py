"""Gossip averaging: each step, every agent gives half of what it holds to a random other."""

import numpy as np

from teamwire.coordinator import (
    Channel,
    Host,
    Measure,
    RunConfig,
    Simulation,
    World,
    draw,
    parameter,
)

SHARES = Channel("share", [("total", "f8"), ("weight", "f8")])
VALUE, TALKS, PEER = range(3)  # what each random number is for


class GossipConfig(RunConfig):
    members: int = parameter(100, "Size of the team.", unit="agents", low=2, high=100_000)
    rate: float = parameter(50.0, "Chance to talk.", unit="%", low=0, high=100, changes="team")


class GossipHost(Host):
    def __init__(self, config: GossipConfig, agents: range) -> None:
        self.config, self.ids = config, np.array(agents)
        self.total = draw(config.seed, 0, agents, VALUE)  # public arrays are saved for recovery
        self.weight = np.ones(len(agents))

    def step(self, step: int, inbox: dict) -> tuple[dict, np.ndarray]:
        seed, members, mail = self.config.seed, self.config.members, inbox["share"]
        np.add.at(self.total, mail["dst"] - self.ids[0], mail["total"])
        np.add.at(self.weight, mail["dst"] - self.ids[0], mail["weight"])
        talks = 100 * draw(seed, step, self.ids, TALKS) < self.config.rate
        self.total[talks] /= 2
        self.weight[talks] /= 2
        talkers = self.ids[talks]
        peers = (talkers + 1 + draw(seed, step, talkers, PEER) * (members - 1)) % members
        shares = SHARES.messages(talkers, peers, total=self.total[talks], weight=self.weight[talks])
        return {"share": shares}, self.total / self.weight  # what is sent, and the report


class GossipWorld(World):
    def __init__(self, config: GossipConfig) -> None:
        self.config = config
        self.truth = draw(config.seed, 0, range(config.members), VALUE).mean()
        self.errors = np.zeros(config.steps)

    def advance(self, step: int, stop: int, inbox: dict, reports: list) -> None:
        self.errors[step] = np.abs(np.concatenate(reports) - self.truth).max()

    def series(self, start: int, stop: int) -> dict:
        return {"worst_error": self.errors[np.newaxis, start:stop]}


class Gossip(Simulation):
    name = "gossip"
    Config = GossipConfig
    measures = {"worst_error": Measure("Worst error of an estimate", low=0)}
    channels = (SHARES,)

    @property
    def agents(self) -> int:
        return self.config.members

    def world(self) -> World:
        return GossipWorld(self.config)

    def host(self, agents: range) -> Host:
        return GossipHost(self.config, agents)
