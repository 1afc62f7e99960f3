"""A simulation whose agents send what a test says, and whose world notes who got what."""

import numpy as np

from teamwire.coordinator import (
    EVERYONE,
    NEVER,
    Channel,
    Host,
    Measure,
    RunConfig,
    Simulation,
    World,
    run,
)


def scripted(agents, sends, *, path=None, walls=None, newest_wins=False, warmup=0, hints=None):
    """`sends(step)` lists (src, dst, bytes). `path(step)` gives the agents' places.

    With `hints`, the only steps in which anything is sent, the engine may skip the others.
    """
    channel = Channel("data", any_length=True, newest_wins=newest_wins)

    def next_event(_, step):
        return min((at for at in hints if at > step), default=NEVER) if hints else step + 1

    class Senders(Host):
        def __init__(self, block):
            self.first, self.stop = block.start, block.stop

        def step(self, step, inbox):
            rows = [row for row in sends(step) if self.first <= row[0] < self.stop]
            src, dst, sizes = zip(*rows, strict=True) if rows else ((), (), ())
            mail = channel.messages(src, dst, body=[bytes(size) for size in sizes])
            got = inbox["data"]
            report = [np.full(len(got), step), got["sent"], got["src"], got["dst"], got["seq"]]
            return {"data": mail}, np.column_stack(report)

    class Log(World):
        def __init__(self, steps):
            self.now, self.read, self.counts = 0, [], np.zeros(steps)

        def advance(self, step, stop, inbox, reports):
            rows = [tuple(row) for report in reports for row in report.tolist()]
            self.read += rows  # (step, sent, src, dst, seq)
            self.now = stop
            self.counts[max(step, 0)] += sum(src + 3 * dst + 1 for _, _, src, dst, _ in rows)

        def locate(self):
            return np.array([[*path(self.now), (np.nan, np.nan)]], float)

        def series(self, start, stop):
            return {"who": self.counts[np.newaxis, start:stop]}

    Senders.next_event = Log.next_event = next_event

    class Script(Simulation):
        name, Config, measures = "script", RunConfig, {"who": Measure("Who has read whose")}
        channels, has_positions = (channel,), path is not None

        def world(self):
            return Log(self.config.steps)

        def host(self, block):
            return Senders(block)

        def walls(self):
            return walls

    Script.agents, Script.warmup = agents, warmup
    return Script


def play(agents, sends, *, script=None, **options):
    return run(scripted(agents, sends, **(script or {})), backend="inline", **options)


def always(*rows):
    return lambda step: rows


def everyone_broadcasts(agents, size):
    return always(*((agent, EVERYONE, size) for agent in range(agents)))


def in_line(*metres):
    return [(x, 0) for x in metres]
