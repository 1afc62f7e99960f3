"""Turns what users' code raises into one message: the file, the line, the agent and the step."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from ...coordinator.errors import RunError
from ...coordinator.guards.conformance import CODE_FAILED, failure
from ...coordinator.guards.shared_state import ClassAttributes
from ...coordinator.origins import source_of
from ..declarations import Member


class Breach(RunError):
    """What must never happen has happened."""


def blame(
    error: BaseException, when: str, agent: int | None = None, called: Any = None
) -> BaseException:
    """The frames say who failed, unless the call itself did: then give `agent` and `called`."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if called and len(frames) == 1 and hasattr(called, "__code__"):
        return RunError(f"{when}: agent {agent} failed in {source_of(called)}: {error}")
    member = next((found for found in map(member_in, frames) if found is not None), None)
    culprit = who(member) if member is not None else f"agent {agent}" * (agent is not None)
    return failure(error, f"{when}: {culprit}" if culprit else when)


@contextmanager
def setting_up(classes: Iterable[Any]) -> Iterator[None]:
    """The engine guards class attributes only from then on."""
    attributes = ClassAttributes(classes)
    with blaming("Before step 0"):
        yield
    attributes.check("Before step 0")


@contextmanager
def blaming(when: str) -> Iterator[None]:
    """Raise what `blame` makes of an exception. Each step spells this out, which is faster."""
    try:
        yield
    except CODE_FAILED as error:
        explanation = blame(error, when)
        raise explanation from (error.__cause__ if explanation is error else error)


def member_in(frame: FrameType) -> Any:
    """The agent or the environment that a frame's method, or inner function, works for."""
    names = frame.f_code.co_varnames[: min(1, frame.f_code.co_argcount)] + frame.f_code.co_freevars
    found = (frame.f_locals.get(name) for name in names)
    return next((value for value in found if isinstance(value, Member)), None)


def who(member: Any) -> str:
    number = vars(member).get("id") if "id" in member.__supplied__ else None
    return "the environment" if number is None else f"agent {number}"
