"""A user's routing policy, compiled like the built-in ones, with its answers checked."""

import functools
import re
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import config
from numba.core.errors import NumbaError

from ...coordinator.compiling import jit
from ...coordinator.errors import InputError, RunError
from ...coordinator.origins import source_of
from ..memory import Desk
from ..protocol import TOKENS, WARMUP
from .router import MOST_COPIES, Holder, Roads, route_tokens

_WRONG_COUNT = f"it must return a whole number of receivers from 0 to {MOST_COPIES}"
_TOKEN_CHANGED = "it must not change the token"


@functools.cache
def own_router(policy: Any) -> tuple[Callable[..., Any], bool]:
    """The router for a policy, and whether the policy has `learns = True`."""
    function = getattr(policy, "py_func", policy)
    if not hasattr(function, "__code__"):
        raise InputError(f"The `routing` policy in {source_of(policy)} must be a plain function.")
    debugging = config.DISABLE_JIT  # pyright: ignore[reportAttributeAccessIssue]
    checked = _checked(_interpreted(function) if debugging else jit(function, boundscheck=True))
    compiled = jit(
        lambda *inputs: route_tokens(checked, inputs[0], inputs[1], inputs[2], inputs[3]),
        nogil=not debugging,
    )

    def route(now: int, roads: Roads, desk: Desk, sent: np.ndarray) -> Any:
        try:
            return compiled(now, roads, desk, sent)
        except Exception as error:
            raise RunError(
                f"Step {now - WARMUP} failed in the routing policy in {source_of(function)}: "
                f"{_reason(error, function.__code__.co_filename)}"
            ) from None

    return route, getattr(policy, "learns", False)


def _interpreted(policy: Any) -> Any:
    """Has the kernel call the policy in Python, where `print` and a debugger work."""

    def call(token: Any, agent: Holder, receivers: np.ndarray) -> float:
        record = np.array([token]).view(np.recarray)[0]
        count = policy(record, agent._replace(leads=agent.leads.view(np.recarray)), receivers)
        if record != token:
            raise ValueError(_TOKEN_CHANGED)
        return float(count)

    def from_kernel(token: Any, agent: Holder, receivers: np.ndarray) -> float:
        with numba.objmode(count="float64"):
            count = call(token, agent, receivers)
        return count  # noqa: RET504 - numba cannot return from within

    return jit(from_kernel, _nrt=True)  # or it would inherit its caller's, and could box no array


def _checked(policy: Any) -> Any:
    @jit
    def checked(token: Any, agent: Holder, receivers: np.ndarray) -> int:
        before = _contents(token)
        receivers[:] = -1
        count = policy(token, agent, receivers)
        if not 0 <= count <= MOST_COPIES or count != int(count):
            raise ValueError(_WRONG_COUNT)
        if _contents(token) != before:
            raise ValueError(_TOKEN_CHANGED)
        for receiver in receivers[: int(count)]:
            if receiver not in agent.associates:
                raise ValueError("each receiver must be one of agent.associates")
        return int(count)

    return checked


@jit
def _contents(token: Any) -> tuple[Any, ...]:
    plan = (token.key, token.start, token.born, token.owner)
    return token.dst, token.src, token.kind, token.ttl, plan, token.role, token.threshold


def _reason(error: Exception, file: str) -> str:
    if isinstance(error, KeyError):  # how numba reports a field that a record lacks
        return f"a token has no field {error}. It has {', '.join(TOKENS.payload.names or ())}."
    if not isinstance(error, NumbaError):
        return f"{type(error).__name__}: {error}"
    text = re.sub(r"\x1b\[\d*m", "", str(error))
    lines = [line for line in text.splitlines() if line.strip() and "Failed in" not in line]
    name = re.escape(file.replace("\\", "/").rpartition("/")[2])
    place = re.search(rf'{name}(?:", line | \()(\d+)', text)
    return f"numba cannot compile {f'line {place[1]}' if place else 'it'}: {lines[0]}"
