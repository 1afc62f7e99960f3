"""Runs live missions in a thread of their own, since a mission blocks and is not thread-safe."""

import collections
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Protocol, TypeVar

from ....coordinator.engine.mission import Mission
from ....coordinator.errors import InputError, RunError
from ....coordinator.records.recording import Event
from . import words
from .overview import MissionReader, Overview

Outcome = TypeVar("Outcome")
TURN_SECONDS = 0.04  # of stepping, after which the page's orders are heard
MOST_BEHIND_SECONDS = 1.0  # a longer stall is not made up for
UNWATCHED_SECONDS = 1.0  # a mission that no tab has shown for this long waits for one
RATE_SECONDS = 3.0

_logger = logging.getLogger(__name__)


class Driver(Protocol):
    """Advances a mission and changes it on the way, as a scenario or an autopilot does."""

    events: list[Event]

    def advance(self, steps: int) -> Any: ...


class Runner:
    """Missions that advance in step with each other. Its methods return at once, in any thread."""

    def __init__(self) -> None:
        self.overviews: tuple[Overview, ...] = ()  # the latest of each mission
        self.running = self.finished = self.closed = False
        self.speed = 20  # steps a second
        self.rate = 0.0  # as measured
        self.failure = ""  # why the missions cannot go on
        self.drivers: list[Driver] = []  # one for each mission, or none
        self.watched_at = time.monotonic()
        self._opening: Future[None] | None = None
        self._readers: list[MissionReader] = []
        self._orders: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._due_at, self._step_seconds = 0.0, TURN_SECONDS
        self._progress: collections.deque[tuple[float, int]] = collections.deque()
        threading.Thread(target=self._work, name="mission", daemon=True).start()

    @property
    def starting(self) -> bool:
        return self._opening is not None and not self._opening.done()

    @property
    def watched(self) -> bool:
        return time.monotonic() - self.watched_at < UNWATCHED_SECONDS

    def watch(self) -> None:
        self.watched_at = time.monotonic()

    def open(
        self,
        starts: Sequence[Callable[[], Mission]],
        driver: Callable[[Mission], Driver] | None = None,
    ) -> Future[None]:
        """Replace the missions with those that `starts` return."""

        def replace() -> None:
            self._close_missions()
            self.failure, self.overviews, self._step_seconds = "", (), TURN_SECONDS
            try:
                for start in starts:
                    self._readers.append(MissionReader(start()))
                self.drivers = [driver(each.mission) for each in self._readers] if driver else []
            except Exception as error:
                self._fail(error)

        self._opening = self._order(replace)
        return self._opening

    def run(self, running: bool) -> Future[None]:
        self.running = running
        return self._order(lambda: None)

    def step(self) -> Future[None]:
        self.running = False
        return self._order(lambda: self._advance(1))

    def change(
        self, inputs: Callable[[Mission], Mapping[str, Any]], label: str, only: int | None = None
    ) -> Future[None]:
        """Change every mission, or just one, before the same step."""

        def change() -> None:
            readers = self._live() if only is None else self._live()[only : only + 1]
            changes = inputs(readers[0].mission)
            for mission in (reader.mission for reader in readers):  # all take it, or none does
                mission.simulation.check(mission.config.changed(changes))
            for reader in readers:
                reader.mission.change(**changes)
                reader.events.append(Event(reader.mission.step, label))

        return self._order(change)

    def drive(self, driver: Callable[[Mission], Driver] | None) -> Future[None]:
        """Hand each mission to a driver, or take it back."""

        def hand_over() -> None:
            readers, earlier = self._live(), self.drivers
            self.drivers = [driver(reader.mission) for reader in readers] if driver else []
            for reader, each in zip(readers, earlier, strict=False):
                reader.events += each.events

        return self._order(hand_over)

    def use(self, index: int, work: Callable[[Mission], Outcome]) -> Future[Outcome]:
        """Do something with one mission, between two steps."""
        return self._order(lambda: work(self._live()[index].mission))

    def close(self) -> Future[None]:
        """Hand the actors back, and end the thread."""
        self.closed = True
        closed = self._order(self._close_missions)
        self._orders.put(None)
        return closed

    def _order(self, work: Callable[[], Outcome]) -> Future[Outcome]:
        done: Future[Outcome] = Future()
        done.set_running_or_notify_cancel()  # a tab that closes does not undo its last order

        def carry_out() -> None:
            try:
                outcome = work()
            except Exception as error:
                done.set_exception(error)
            else:
                self._publish()
                done.set_result(outcome)

        self._orders.put(carry_out)
        return done

    def _work(self) -> None:
        while True:
            going = self.running and self.watched and bool(self._readers) and not self.finished
            if not going:
                self._progress.clear()
                self.rate = 0.0
            elif not self._progress:
                self._due_at = time.monotonic()
                self._progress.append((self._due_at, self._readers[0].mission.step))
            wait = self._due_at - time.monotonic() if going else 0.1 if self.running else None
            try:
                order = self._orders.get(timeout=wait and max(0, wait))
            except queue.Empty:
                if going and self.running:
                    self._take_turn()
                continue
            if order is None:
                return
            order()

    def _take_turn(self) -> None:
        """Run the steps that are due, but no more than fit in one turn."""
        began, speed = time.monotonic(), self.speed
        self._due_at = max(self._due_at, began - MOST_BEHIND_SECONDS)
        due = math.ceil(TURN_SECONDS * speed) + int((began - self._due_at) * speed)
        steps = max(1, min(due, int(TURN_SECONDS / self._step_seconds)))
        self._advance(steps)
        now = time.monotonic()
        self._due_at += steps / speed
        self._step_seconds = max(1e-6, (now - began) / steps)
        self._publish()
        if self.overviews and self._progress:
            self._progress.append((now, self.overviews[0].step))
            while len(self._progress) > 2 and self._progress[1][0] < now - RATE_SECONDS:
                self._progress.popleft()
            since, first = self._progress[0]
            self.rate = (self.overviews[0].step - first) / (now - since) if now - since > 1 else 0

    def _advance(self, steps: int) -> None:
        try:
            for each in self.drivers or [reader.mission for reader in self._readers]:
                each.advance(steps)
        except Exception as error:
            self._fail(error)

    def _publish(self) -> None:
        if not self._readers:
            return
        self.finished = self._readers[0].mission.finished
        if self.finished:
            self.running = False
        try:
            self.overviews = tuple(
                reader.look(not self.running, self.drivers[index].events if self.drivers else ())
                for index, reader in enumerate(self._readers)
            )
        except Exception as error:
            self._fail(error)

    def _live(self) -> list[MissionReader]:
        if not self._readers:
            raise RunError("No mission is under way. Restart it first.")
        return self._readers

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, InputError | RunError | MemoryError):
            _logger.error("A mission failed.", exc_info=error)
        self.failure, self.running = words.sentence(error), False
        self._close_missions()

    def _close_missions(self) -> None:
        readers, self._readers, self.drivers, self.finished = self._readers, [], [], False
        self._progress.clear()
        for reader in readers:
            try:
                reader.mission.close()
            except Exception:  # its cluster may be gone, and this thread must outlive that
                _logger.exception("A mission did not close.")
