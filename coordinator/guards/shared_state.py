"""Refuses users' code that keeps state where all agents of a process share it.

Its result would depend on which agents share a process, and on what ran there before.
"""

import _random
import ctypes
import functools
import itertools
import random
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import RunError
from ..inputs.fingerprints import fingerprint_of
from ..origins import is_users_module, source_of
from .plain_types import GENERATORS, generator_state

_TWISTER_BYTES = 4 * (624 + 1)  # the Mersenne Twister's words, and its place among them
# The C fields of the generator behind `random`'s functions.
_FIELDS = ctypes.c_char * (_random.Random.__basicsize__ - object.__basicsize__)
_PYTHONS_STATE = _FIELDS.from_address(id(random.seed.__self__) + object.__basicsize__)  # pyright: ignore
DREW_GLOBALLY = (
    "drew from the global generator of `random` or `np.random`, which all agents of a process "
    "share. Use the random numbers that Teamwire gives it: `draw`, `view.random` or `self.random`."
)


class NotRepeatable(RunError):
    """The same seed would not give the same result."""

    problem: str  # the message without its place


def global_generators() -> tuple[bytes, bytes, int]:
    """Changes with each draw from Python's `random` or from `np.random`.

    It is taken twice a step, and `getstate` would take as long as a small step does.
    """
    bits = np.random.get_bit_generator()  # pyright: ignore[reportAttributeAccessIssue]
    twister = _twister_of(bits)
    return _PYTHONS_STATE.raw, twister.raw if twister else repr(bits.state).encode(), id(bits)


@functools.lru_cache(1)
def _twister_of(bits: Any) -> Any:
    """A live view of its state, if it is NumPy's default generator."""
    is_default = type(bits) is np.random.MT19937
    return is_default and (ctypes.c_char * _TWISTER_BYTES).from_address(bits.ctypes.state_address)


def drew_globally(code: Any, doing: str) -> NotRepeatable:
    return NotRepeatable(f"{doing}: the code in {source_of(code)}, {DREW_GLOBALLY}")


def fingerprint_of_data(value: Any) -> str:
    """It also changes as a generator or a counter moves on, which that of code does not."""
    if type(value) in GENERATORS:
        value = generator_state(value)
    elif isinstance(value, deque | bytearray | itertools.count):
        value = repr(value) if isinstance(value, itertools.count) else list(value)
    return fingerprint_of([value])


class ClassAttributes:
    """Those of the user's classes, as they were when this was made."""

    def __init__(self, classes: Iterable[Any]) -> None:
        bases = (base for kind in classes for base in getattr(kind, "__mro__", [kind]))
        self._classes = [base for base in dict.fromkeys(bases) if is_users_module(base.__module__)]
        self._before = self._now()

    def check(self, doing: str) -> None:
        if changed := self._now().items() ^ self._before.items():
            (kind, name), _ = min(changed, key=lambda entry: entry[0][1])
            fix = (
                f"A class attribute is shared by all agents of a process, so set self.{name} when "
                "the object starts, and change that."
            )
            named = f"{kind.__name__}.{name}"
            error = NotRepeatable(f"{doing}: {named}, in {source_of(kind)}, has changed. {fix}")
            error.problem = f"it changed {named}. {fix}"
            raise error

    def values(self) -> dict[tuple[type, str], Any]:
        """Each as it is now, by its class and its name."""
        return {
            (kind, name): value
            for kind in self._classes
            for name, value in vars(kind).items()
            if not (
                name.startswith(("__", "_abc_")) or callable(value) or hasattr(value, "__get__")
            )
        }

    def _now(self) -> dict[tuple[type, str], str]:
        return {key: fingerprint_of_data(value) for key, value in self.values().items()}
