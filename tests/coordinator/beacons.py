"""A simulation that uses the whole contract at once: timers, a range, broadcasts, any lengths."""

import numpy as np

from teamwire.coordinator import (
    DID_NOT_FINISH,
    EVERYONE,
    Channel,
    Host,
    Measure,
    RunConfig,
    Simulation,
    World,
    draw,
    parameter,
)

TALK = Channel("talk", [("hop", "u1")], ["beacon", "answer"], any_length=True)
BEACON, ANSWER = range(2)


class BeaconConfig(RunConfig):
    members: int = 8
    period: int = 12
    reach: float | None = parameter(2.5, "Agents stand in a row, a unit apart.", changes="world")
    goal: int = 10**9  # bytes heard
    hints: bool = True


class Beaconing(Host):
    """On its timer an agent broadcasts up to 300 bytes; each hearer answers with a part of them."""

    def __init__(self, config, agents):
        self.config, self.ids = config, np.array(agents)
        self.due = self.ids % 3

    def step(self, step, inbox):
        heard, firing = inbox["talk"], self.ids[self.due == step]
        self.due[self.due == step] += self.config.period
        lengths = (300 * draw(self.config.seed, step, firing)).astype(int)
        bodies = [bytes([agent]) * length for agent, length in zip(firing, lengths, strict=True)]
        sent = TALK.messages(firing, EVERYONE, kind=BEACON, body=bodies)
        beacons = heard[heard["kind"] == BEACON]
        for src, body in zip(beacons["src"], beacons["body"], strict=True):
            assert set(body) <= {src}
        parts = [body[: len(body) // 3] for body in beacons["body"]]
        sent += TALK.messages(beacons["dst"], beacons["src"], kind=ANSWER, hop=1, body=parts)
        return {"talk": sent}, [len(heard), sum(map(len, heard["body"]))] if len(heard) else None

    def next_event(self, step):
        return self.due.min() if self.config.hints else step + 1


class Row(World):
    def __init__(self, config):
        self.config, self.step, self.rounds = config, 0, 0
        self.heard = np.zeros((config.steps, 2), int)

    def advance(self, step, stop, inbox, reports):
        self.heard[step] = np.sum(reports, axis=0)
        self.step, self.rounds = stop, self.rounds + 1

    def is_over(self):
        return self.heard[:, 1].sum() >= self.config.goal

    def locate(self):
        return [[(address, 0) for address in range(self.config.members + 1)]]

    def series(self, start, stop):
        return {"heard": self.heard[None, start:stop, 0], "time": np.arange(start, stop)[None]}

    def results(self, start, stop):
        time = self.step if self.is_over() else DID_NOT_FINISH
        return {"heard": [self.heard[start:stop, 0].sum()], "time": [time]}


class Beacons(Simulation):
    name = "beacons"
    Config = BeaconConfig
    measures = {"heard": Measure("Heard"), "time": Measure("Time", may_not_finish=True)}
    channels = (TALK,)

    def __init__(self, config, seeds=None):
        super().__init__(config, seeds)
        self.agents, self.has_positions = config.members, config.reach is not None

    def reach(self, config):
        return config.reach

    def world(self):
        return Row(self.config)

    def host(self, agents):
        return Beaconing(self.config, agents)
