"""Who tells whom what. The base is the world's address, and a subset's first observer leads it."""

import math
from typing import NamedTuple

import numpy as np

from ...coordinator.contract import Channel
from .config import ObservationConfig


class Channels(NamedTuple):
    snapshot: Channel  # from the base to each leader or supervisor: all observers, then all targets
    command: Channel  # from a leader to each other member
    decision: Channel  # a leader's own destination, which needs no radio
    # Only in a hierarchy:
    share: Channel  # from the base to each leader: its members, and the targets assigned to it
    report: Channel  # from a leader to its supervisor: where the members are going
    assignment: Channel  # from a supervisor to the base: one subset's targets


class PeerChannels(NamedTuple):
    """Those of a team without a base."""

    senses: Channel  # each body that an observer has in view, which needs no radio
    sightings: Channel  # broadcast by any observer: a row of tokens
    command: Channel
    decision: Channel


def channels_of(config: ObservationConfig) -> Channels:
    number, size, capacity = Encoding(config).type, config.subset_size, share_capacity(config)
    everyone = [("positions", number, (config.observers + config.targets, 2))]
    destination = [("x", number), ("y", number)]
    # An empty place in a list of ids holds the number of targets.
    ids = [("ids", np.min_scalar_type(config.targets), (capacity,))]
    share = [("members", number, (size, 2)), ("targets", number, (capacity, 2)), *ids]
    return Channels(
        Channel("snapshot", everyone, broadcast=True, newest_wins=True),
        Channel("command", destination, to_world=True, newest_wins=True),
        Channel("decision", destination, to_world=True, billed=False),
        Channel("share", share, newest_wins=True, optional=True),
        Channel("report", [("destinations", number, (size, 2))], newest_wins=True, optional=True),
        Channel("assignment", [("subset", "<u2"), *ids], to_world=True, optional=True),
    )


def peer_channels(config: ObservationConfig) -> PeerChannels:
    # `commanded` is when the latest command that reached the observer was sent.
    sensed = [("body", "<i4"), ("step", "<i4"), ("commanded", "<i4"), ("x", "<f8"), ("y", "<f8")]
    senses = Channel(
        "senses", [*sensed, ("velocity_x", "<f4"), ("velocity_y", "<f4")], billed=False
    )
    with_base, sightings = channels_of(config), Channel("sightings", any_length=True)
    return PeerChannels(senses, sightings, with_base.command, with_base.decision)


def share_capacity(config: ObservationConfig) -> int:
    """The most targets of one subset in a hierarchy: a fair share, and room for bunching."""
    fair = config.targets * config.subset_size / config.observers
    return min(config.targets, max(2, int(fair + 1.5 * math.sqrt(fair))))


class Encoding:
    """How coordinates travel. A whole number counts `unit`s, and the largest stands for NaN."""

    def __init__(self, config: ObservationConfig) -> None:
        self.type = np.dtype(config.encoding).newbyteorder("<")
        self.unit, self.variance, self._unknown = (1.0, 1.0), 0.0, 0
        if self.type.kind == "u":
            self._unknown = 2 ** (8 * self.type.itemsize) - 1
            # Just short of exact, so that rounding cannot put the last value off the field.
            parts = (self._unknown - 1) * (1 + 1e-15)
            self.unit = config.width / parts, config.height / parts
            self.variance = max(self.unit) * max(self.unit) / 12

    def encode(self, points: np.ndarray) -> np.ndarray:
        if not self._unknown:
            return points
        return np.fmin(np.rint(points / self.unit), self._unknown).astype(self.type)

    def decode(self, numbers: np.ndarray) -> np.ndarray:
        if not self._unknown:
            return numbers
        return np.where(numbers == self._unknown, np.nan, numbers * self.unit)
