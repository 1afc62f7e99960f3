"""Where stations run: the interface, and its simplest form, which is the calling process."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from ..formats import frames
from ..messaging.ledger import Ledger
from ..messaging.mail import split
from ..messaging.outbox import TraceChunk
from .station import Layout, Order, Reply, Station
from .wire import WireLedger

# After this long a stretch ends with the step under way, so that the mission can save and report.
STRETCH_SECONDS, INLINE_STRETCH_SECONDS = 1.0, 0.1
Replies = dict[int, Reply]  # by station


class StationLost(Exception):
    """An actor died or froze. The mission goes back to its checkpoint."""


class StretchFailed(Exception):
    """Code raised in a stretch. The mission repeats it step by step, to keep the good ones."""


class Placement(ABC):
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.wire = WireLedger()
        self.answered_at: dict[int, float] = {}  # when each station's last reply came

    @abstractmethod
    def open(self, saved: list[bytes] | None, changes: dict[str, Any]) -> int:
        """Set the stations up, new or from `save`. Return about how many bytes they hold."""

    @abstractmethod
    def run(self, order: Order, until: int) -> Iterator[Replies]:
        """Run the order's step on each station that may have something to do.

        The coordinator has nothing more to say before `until`, so a stretch of further steps may
        follow. Take all their replies before asking for anything else.
        """

    @abstractmethod
    def save(self, step: int) -> list[bytes]:
        """Each station's state before `step`, with the mail on its way to it."""

    @abstractmethod
    def accounts(self, step: int) -> list[tuple[Ledger, list[TraceChunk]]]:
        """The ledger of each station that keeps one."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the stations."""

    def _orders(self, order: Order) -> dict[int, Order]:
        """The order for each station that must act on it, with its own share of the mail."""
        step, changes, mail, late = order
        shares = split(mail, self.layout.bounds)
        everyone = changes or not self.layout.simulation.relayed
        acting = range(len(self.layout.bounds) - 1) if everyone else sorted(shares)
        return {index: Order(step, changes, shares.get(index, {}), late) for index in acting}


class InlinePlacement(Placement):
    """Stations in the calling process, where messages stay arrays."""

    stations: list[Station]

    def open(self, saved: list[bytes] | None, changes: dict[str, Any]) -> int:
        count = len(self.layout.bounds) - 1
        self.stations = [Station(self.layout, index) for index in range(count)]
        for station, state in zip(self.stations, saved or (), strict=False):
            station.restore(frames.decode(state), changes)
        return 0

    def run(self, order: Order, until: int) -> Iterator[Replies]:
        stations, orders = self.stations, self._orders(order)
        now = time.perf_counter()
        ends = now + INLINE_STRETCH_SECONDS
        for index, own in orders.items():
            stations[index].obey(own)
        for step in range(order.step, until):
            replies = {}
            for index in orders:
                replies[index], onward = stations[index].tick(step)
                now = self.answered_at[index] = time.perf_counter()
                for peer, words in onward.items():
                    stations[peer].mailbox.put(step + 1, index, words)
            yield replies
            if now > ends:
                return

    def save(self, step: int) -> list[bytes]:
        return [frames.encode(station.state(step)) for station in self.stations]

    def accounts(self, step: int) -> list[tuple[Ledger, list[TraceChunk]]]:
        return [account for station in self.stations if (account := station.account(step))]

    def close(self) -> None:
        self.stations = []
