"""Where stations run: the interface, and its simplest form, which is the calling process."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from ..contract import NEVER, Simulation
from ..errors import InputError
from ..formats import frames
from ..messaging.ledger import Ledger
from ..messaging.mail import split
from ..messaging.outbox import TraceChunk
from .run_options import RunOptions
from .station import Order, Reply, Station, StationPlan
from .wire import WireLedger

# After this long a stretch ends with the step under way, so that the mission can save and report.
STRETCH_SECONDS, INLINE_STRETCH_SECONDS = 1.0, 0.1
MOST_INLINE_HOSTS = 1000
Replies = dict[int, Reply]  # by station


class StationLost(Exception):
    """An actor died or froze. The mission goes back to its checkpoint."""


class StretchFailed(Exception):
    """Stations ran past a failure or the mission's end. The mission repeats the steps before it."""


class Placement(ABC):
    def __init__(self, plan: StationPlan, options: RunOptions) -> None:
        self.plan = plan
        self.wire = WireLedger()
        self.answered_at: dict[int, float] = {}  # when each station's last reply came
        self.is_ahead = False  # whether the stations have run steps whose replies are still to come
        self._wakes_at: list[int] = []  # of each station

    @classmethod
    @abstractmethod
    def count_stations(
        cls, simulation: Simulation[Any], options: RunOptions, most: int
    ) -> tuple[int, list[str]]:
        """How many stations to use, of the `most` that have work, and what to tell the user."""

    def open(self, saved: list[bytes] | None, changes: dict[str, Any]) -> int:
        """Set the stations up, new or from `save`. Return about how many bytes they hold."""
        self._wakes_at, self.is_ahead = [-NEVER] * len(self.plan.blocks), False
        return 0

    @abstractmethod
    def run(self, order: Order, until: int, lead: int) -> Iterator[Replies]:
        """Run the order's step on each station that may have something to do.

        The caller has nothing more to say before `until`, so a stretch of further steps may follow.
        No message between stations takes fewer than `lead` steps.
        """

    def wakes_at(self) -> int:
        """The first step in which a station has work, unless it is sent more mail."""
        return -NEVER if self.is_ahead else min(self._wakes_at)

    @abstractmethod
    def save(self, step: int) -> list[bytes]:
        """Each station's state before `step`, with the mail on its way to it."""

    @abstractmethod
    def accounts(self, step: int) -> list[tuple[Ledger, list[TraceChunk]]]:
        """The ledger of each station that keeps one."""

    @abstractmethod
    def agent_states(self, step: int, agents: Sequence[int]) -> list[dict[int, str]]:
        """What the stations that host these agents say of them."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the stations."""

    def _orders(self, order: Order, to_all: bool = False) -> dict[int, Order]:
        """The order for each station that must act on it, with its own share of the mail."""
        step, changes, mail, late = order
        if len(self._wakes_at) == 1:
            return {0: order} if mail or to_all or changes or self._wakes_at[0] <= step else {}
        shares = split(mail, self.plan.blocks.homes, len(self._wakes_at))
        return {
            index: Order(step, changes, shares.get(index, {}), late)
            for index, wakes_at in enumerate(self._wakes_at)
            if index in shares or to_all or changes or wakes_at <= step
        }


class InlinePlacement(Placement):
    """Stations in the calling process, where messages stay arrays."""

    stations: list[Station]

    @classmethod
    def count_stations(
        cls, simulation: Simulation[Any], options: RunOptions, most: int
    ) -> tuple[int, list[str]]:
        if (count := options.actors or 1) > MOST_INLINE_HOSTS:
            raise InputError(
                f"Inline, `actors` can be at most {MOST_INLINE_HOSTS:,}, not {count:,}."
            )
        return count, []

    def open(self, saved: list[bytes] | None, changes: dict[str, Any]) -> int:
        self.stations = [Station(self.plan, index) for index in range(len(self.plan.blocks))]
        for station, state in zip(self.stations, saved or (), strict=False):
            station.restore(frames.decode(state), changes)
        return super().open(saved, changes)

    def run(self, order: Order, until: int, lead: int) -> Iterator[Replies]:
        stations, wakes_at = self.stations, self._wakes_at
        orders = self._orders(order, to_all=until > order.step + 1)
        now = time.perf_counter()
        ends = now + INLINE_STRETCH_SECONDS
        for index, own in orders.items():
            stations[index].obey(own)
        for step in range(order.step, until):
            replies, written_to = {}, []
            for index in orders:
                reply, onward = stations[index].tick(step)
                replies[index], wakes_at[index] = reply, reply.wakes_at
                now = self.answered_at[index] = time.perf_counter()
                for peer, words in onward.items():
                    stations[peer].mailbox.put(step + 1, index, words)
                    written_to.append(peer)
            for peer in written_to:
                wakes_at[peer] = step + 1
            yield replies
            if now > ends:
                return

    def save(self, step: int) -> list[bytes]:
        return [frames.encode(station.state(step)) for station in self.stations]

    def accounts(self, step: int) -> list[tuple[Ledger, list[TraceChunk]]]:
        return [account for station in self.stations if (account := station.account(step))]

    def agent_states(self, step: int, agents: Sequence[int]) -> list[dict[int, str]]:
        return [station.agent_states(step, agents) for station in self.stations]

    def close(self) -> None:
        self.stations = []
