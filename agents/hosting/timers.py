"""The timers of a block of agents."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...coordinator.contract import Stateful
from .dispatch import Cause, Dispatch
from .faults import blame


@dataclass(slots=True, eq=False)
class Timer:
    agent: int
    method: Callable[..., Any] | None
    values: tuple[Any, ...]
    named: dict[str, Any]
    period: int  # 0 if it fires once
    cause: Cause | None  # if traced

    def cancel(self) -> None:
        """It will not fire again. Cancelling one that has fired does nothing."""
        self.method, self.values, self.named = None, (), {}


class Timers(Stateful[Any]):
    stored = {"due": "due", "paused": "paused", "next": "next_step"}

    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch, self._now = dispatch, 0
        self.due: dict[int, list[Timer]] = {}  # by step, in the order in which they were set
        self.paused: dict[int, list[Timer]] = {}  # by agent: those that fell due while it was down
        self.next_step = 0  # whose timers have not fired yet

    def begin(self, step: int) -> None:
        self._now = self.next_step = step

    def add(
        self, agent: int, steps: Any, repeats: bool, method: Any, values: Any, named: Any
    ) -> Timer:
        if (
            not isinstance(steps, int | float | np.integer | np.floating)
            or not 0 <= steps < math.inf
            or (repeats and not steps)
        ):
            least = "above 0" if repeats else "of at least 0"
            raise ValueError(f"a timer takes a number of steps {least}, not {steps!r:.60}.")
        if not callable(method):
            raise TypeError(f"a timer takes a method, without brackets, not {method!r:.60}.")
        delay, cause = math.ceil(steps), None
        if self._dispatch.causes:
            _, (_, parent, _) = self._dispatch.causes[-1]
            cause = getattr(method, "__name__", "timer"), parent, self._now
        timer = Timer(agent, method, values, named, delay * repeats, cause)
        self.due.setdefault(max(self._now + delay, self.next_step), []).append(timer)
        return timer

    def fire(self, failed: set[int]) -> None:
        self.next_step = self._now + 1
        for timer in self.due.pop(self._now, ()):
            if timer.method is None:
                continue
            if timer.agent in failed:
                self.paused.setdefault(timer.agent, []).append(timer)
                continue
            if timer.period:
                self.due.setdefault(self._now + timer.period, []).append(timer)
            if timer.cause:
                self._dispatch.because(timer.cause)
            try:
                timer.method(*timer.values, **timer.named)
            except Exception as error:
                raise blame(error, f"Step {self._now}", timer.agent, timer.method) from error

    def resume(self, agent: int) -> None:
        self.due.setdefault(self._now, []).extend(self.paused.pop(agent, ()))

    def of(self, agent: int) -> Iterator[Timer]:
        return (timer for timers in self.due.values() for timer in timers if timer.agent == agent)
