"""Runs live missions in a thread of their own, since a mission blocks and is not thread-safe."""

import collections
import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ....coordinator.errors import InputError, RunError
from ..readings import words
from ..readings.overview import Overview
from ..readings.selection import Selection
from .live_mission import LiveMission
from .stopping import Stopped, interrupt

TURN_SECONDS = 0.04  # of stepping, after which the page's orders are heard
MOST_BEHIND_SECONDS = 1.0  # a longer stall is not made up for
UNWATCHED_SECONDS = 1.0  # a mission that no tab has shown for this long waits for one
RATE_SECONDS = 3.0

Order = tuple[Callable[[], Any], Future[None]]
_logger = logging.getLogger(__name__)


@dataclass
class Controls:
    """What a person has set. It outlasts the missions, and the runner too."""

    speed: int = 20  # steps a second
    shows_recent: bool = True  # the charts span the latest steps, and not all
    selection: Selection = field(default_factory=Selection)
    watched_at: float = field(default_factory=time.monotonic)

    def watch(self) -> None:
        self.watched_at = time.monotonic()

    @property
    def watched(self) -> bool:
        return time.monotonic() - self.watched_at < UNWATCHED_SECONDS


class Runner:
    """Missions that advance in step with each other. Its methods return at once, in any thread."""

    def __init__(self, controls: Controls) -> None:
        self.overviews: tuple[Overview, ...] = ()  # the latest of each mission
        self.running = self.finished = self.closed = False
        self.rate = 0.0  # steps a second, as measured
        self.failure = ""  # why the missions cannot go on
        self._controls = controls
        self._busy_since: float | None = None
        self._opening: Future[None] | None = None
        self._missions: list[LiveMission] = []
        self._orders: queue.SimpleQueue[Order | None] = queue.SimpleQueue()
        self._unanswered: set[Future[None]] = set()
        self._due_at, self._step_seconds = 0.0, TURN_SECONDS
        self._progress: collections.deque[tuple[float, int]] = collections.deque()
        self._ended: Future[None] = Future()
        self._thread = threading.Thread(target=self._work, name="mission", daemon=True)
        self._thread.start()

    @property
    def starting(self) -> bool:
        return self._opening is not None and not self._opening.done()

    @property
    def busy_seconds(self) -> float:
        """How long the thread has been at one piece of work."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def open(self, missions: Iterable[LiveMission]) -> Future[None]:
        """Replace the missions. `missions` is lazy, so that they start in the thread."""

        def replace() -> None:
            self._close_missions()
            self.failure, self.overviews, self._step_seconds = "", (), TURN_SECONDS
            with self._failing():
                for each in missions:
                    self._missions.append(each)

        self._opening = self._order(replace)
        return self._opening

    def run(self, running: bool) -> Future[None]:
        self.running = running
        return self._order(lambda: None)

    def step(self) -> Future[None]:
        self.running = False
        return self._order(lambda: self._advance(1))

    def use(self, work: Callable[[Sequence[LiveMission]], Any]) -> Future[None]:
        """Do something with the missions, between two steps."""

        def use() -> None:
            if not self._missions:
                raise RunError("The mission has stopped. Restart it first.")
            work(self._missions)

        return self._order(use)

    def look(self) -> Future[None]:
        """Publish again, as after another agent was chosen."""
        return self._order(lambda: None)

    def close(self) -> Future[None]:
        """End the thread, even in code that never returns, and hand the actors back."""
        if not self.closed:
            self.closed, self.running = True, False
            self._orders.put(None)
            for order in list(self._unanswered):
                self._answer(order)
            if self.busy_seconds:
                interrupt(self._thread)
        return self._ended

    def _order(self, work: Callable[[], Any]) -> Future[None]:
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()  # a tab that closes does not undo its last order
        self._unanswered.add(done)
        self._orders.put((work, done))
        return done

    def _answer(self, order: Future[None], error: Exception | None = None) -> None:
        with contextlib.suppress(KeyError):  # whichever thread takes it out answers it
            self._unanswered.remove(order)
            order.set_exception(error) if error else order.set_result(None)

    def _work(self) -> None:
        with contextlib.suppress(Stopped):
            while not self.closed:
                self._do_what_is_next()
        with contextlib.suppress(Stopped):
            self._close_missions()
        self._ended.set_result(None)

    def _do_what_is_next(self) -> None:
        going = self.running and self._controls.watched and bool(self._missions)
        if not going:
            self._progress.clear()
            self.rate = 0.0
        elif not self._progress:
            self._due_at = time.monotonic()
            self._progress.append((self._due_at, self._missions[0].mission.step))
        wait = self._due_at - time.monotonic() if going else 0.1 if self.running else None
        self._busy_since = order = None
        with contextlib.suppress(queue.Empty):
            order = self._orders.get(timeout=wait and max(0, wait))
        self._busy_since = time.monotonic()
        if self.closed:
            return
        if order:
            work, done = order
            try:
                work()
            except Exception as error:
                self._answer(done, error)
            self._publish()
            self._answer(done)
        elif going and self.running:
            self._take_turn()

    def _take_turn(self) -> None:
        """Run the steps that are due, but no more than fit in one turn."""
        began, speed = time.monotonic(), self._controls.speed
        self._due_at = max(self._due_at, began - MOST_BEHIND_SECONDS)
        due = math.ceil(TURN_SECONDS * speed) + int((began - self._due_at) * speed)
        steps = max(1, min(due, int(TURN_SECONDS / self._step_seconds)))
        if self._controls.selection.condition:
            self._advance_until_met(steps)
        else:
            self._advance(steps)
        now = time.monotonic()
        self._due_at += steps / speed
        self._step_seconds = max(1e-6, (now - began) / steps)
        self._publish()
        if self.overviews and self._progress:
            self._progress.append((now, self.overviews[0].steps))
            while len(self._progress) > 2 and self._progress[1][0] < now - RATE_SECONDS:
                self._progress.popleft()
            since, first = self._progress[0]
            self.rate = (self.overviews[0].steps - first) / (now - since) if now - since > 1 else 0

    def _advance(self, steps: int) -> None:
        with self._failing():
            for side, each in enumerate(self._missions):
                try:
                    each.advance(steps)
                except Exception:  # the others still come as far as it did
                    for other in self._missions[side + 1 :]:
                        with contextlib.suppress(Exception):
                            other.advance(each.mission.step - other.mission.step)
                    raise

    def _advance_until_met(self, steps: int) -> None:
        selection = self._controls.selection
        for _ in range(steps):
            before = [each.mission.step for each in self._missions]
            self._advance(1)
            for side, each in enumerate(self._missions):
                recording = each.kept.up_to_date()
                if selection.pauses_at(side, recording, before[side], recording.steps):
                    self.running = False
                    return

    def _publish(self) -> None:
        if self._missions:
            with self._failing():
                finished = all(each.mission.finished for each in self._missions)
                self.running &= not finished
                self._look()
                self.finished = finished

    def _look(self) -> None:
        selection, at_rest = self._controls.selection, not self.running
        self.overviews = tuple(
            each.look(at_rest, selection.agent if side == selection.side else None)
            for side, each in enumerate(self._missions)
        )

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        """A failure ends the missions. The steps before it stay on show."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, InputError | RunError | MemoryError):
                _logger.error("A mission failed.", exc_info=error)
            self.running = False
            if self.overviews:
                with contextlib.suppress(Exception):
                    self._look()
            self.failure = words.sentence(error)
            self._close_missions()

    def _close_missions(self) -> None:
        missions, self._missions, self.finished = self._missions, [], False
        self._progress.clear()
        for each in missions:
            try:
                each.mission.close()
            except Exception:  # its cluster may be gone, and this thread must outlive that
                _logger.exception("A mission did not close.")
