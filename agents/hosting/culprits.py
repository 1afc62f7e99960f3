"""Finds the line at which an agent drew globally, changed its class, or kept the unsavable.

The engine's guards notice these only after a step, or after many, since looking costs time. But a
run can be repeated: once to find the step, and once more to go through that step line by line.
"""

import copy
import sys
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from types import FrameType
from typing import Any

from ...coordinator.contract import Parts, Stateful
from ...coordinator.engine.mission import Mission
from ...coordinator.engine.run_options import RunOptions
from ...coordinator.errors import RunError
from ...coordinator.guards.plain_data import Keeper
from ...coordinator.guards.plain_types import Unsavable
from ...coordinator.guards.shared_state import (
    DREW_GLOBALLY,
    ClassAttributes,
    NotRepeatable,
    fingerprint_of_data,
    global_generators,
)
from ...coordinator.origins import is_users_file
from ...coordinator.running import open_mission
from ..agent import Agent, host_of
from .faults import member_in, who
from .team import Team

PATIENCE_SECONDS = 30  # after which the guard's own message must do
SET_UP = -1
_pristine: weakref.WeakKeyDictionary[type, dict[str, Any]] = weakref.WeakKeyDictionary()


def remember_classes(team: Team) -> None:
    """Keep the classes' attributes as they are before a run."""
    for (owner, name), value in ClassAttributes(team.members()).values().items():
        with suppress(TypeError, copy.Error):
            _pristine.setdefault(owner, {})[name] = copy.deepcopy(value)


def reset_classes(team: Team) -> None:
    """Undo what a run did to them, or the next run would start from that."""
    for (owner, name), value in ClassAttributes(team.members()).values().items():
        with suppress(KeyError):
            if fingerprint_of_data(value) != fingerprint_of_data(before := _pristine[owner][name]):
                setattr(owner, name, copy.deepcopy(before))


def traced_to_its_line(
    error: RunError, simulation: Any, changes: Mapping[int, Mapping[str, Any]]
) -> RunError:
    if not isinstance(error, NotRepeatable | Unsavable):
        return error
    twin, deadline = copy.copy(simulation), time.monotonic() + PATIENCE_SECONDS
    twin.explain_failure = lambda error, _: error
    try:
        with redirect_stdout(StringIO()):
            step = _first_bad_step(twin, changes, deadline)
            found = None if step is None else _first_bad_line(twin, changes, step, deadline)
    finally:
        reset_classes(simulation.team)
    return type(error)(found) if found else error


def _first_bad_step(simulation: Any, changes: Any, deadline: float) -> int | None:
    step = SET_UP
    reset_classes(simulation.team)
    try:
        with _inline(simulation, changes) as mission:
            while not mission.finished and time.monotonic() < deadline:
                step = mission.step
                mission.advance(1)
                mission.save()
    except (NotRepeatable, Unsavable):
        return step
    except RunError:
        pass
    return None


def _first_bad_line(simulation: Any, changes: Any, step: int, deadline: float) -> str:
    reset_classes(simulation.team)
    sentry = _Sentry(simulation.team, deadline)
    with suppress(RunError):
        if step == SET_UP:
            with sentry.watching():
                _inline(simulation, changes).close()
        else:
            with _inline(simulation, changes) as mission:
                mission.advance(step)
                with sentry.watching():
                    mission.advance(1)
    when = "Before step 0" if step == SET_UP else f"Step {step}"
    return sentry.finding and f"{when}: {sentry.finding}"


class _Sentry:
    """Looks, after each line of the user's, at what that line has done."""

    def __init__(self, team: Team, deadline: float) -> None:
        self.finding, self._deadline = "", deadline
        self._attributes = ClassAttributes(team.members())
        self._line: tuple[Any, str, int] | None = None  # whose it is, and where

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._generators, earlier = global_generators(), sys.gettrace()
        sys.settrace(self._on_event)
        try:
            yield
        finally:
            sys.settrace(earlier)

    def _on_event(self, frame: FrameType, event: str, _: Any) -> Any:
        if self.finding or time.monotonic() > self._deadline:
            return None
        if not is_users_file(frame.f_code.co_filename):
            return None
        if self._line and (misdeed := self._misdeed(self._line[0])):
            member, file, line = self._line
            self.finding = f"{who(member)} failed in {file}, line {line}: {misdeed}"
        self._line = line_of(frame.f_back if event == "return" else frame)
        return self._on_event

    def _misdeed(self, member: Any) -> str:
        if global_generators() != self._generators:
            return f"it {DREW_GLOBALLY}"
        try:
            self._attributes.check("")
            Keeper(_Belongings(member))
        except (NotRepeatable, Unsavable) as error:
            return error.problem.replace("self.timers.", "a timer's ")
        return ""


class _Belongings(Stateful[Any]):
    """All that is saved for one agent, or for the environment."""

    stored = {"parts": "parts", "timers": "timers"}

    def __init__(self, member: Any) -> None:
        self.parts = Parts([member.random, member])
        is_agent = isinstance(member, Agent)
        self.timers = list(host_of(member).timers.of(member.id)) if is_agent else []


def line_of(frame: FrameType | None) -> tuple[Any, str, int] | None:
    """The innermost line of the user's that is running, and the agent that it runs for."""
    place = None
    while frame:
        if is_users_file(frame.f_code.co_filename):
            place = place or (frame.f_code.co_filename, frame.f_lineno)
            if (member := member_in(frame)) is not None:
                return member, *place
        frame = frame.f_back
    return None


def _inline(simulation: Any, changes: Any) -> Mission:
    return open_mission(simulation, RunOptions(backend="inline"), changes)
