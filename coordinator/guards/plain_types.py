"""What counts as plain data, and what to say of anything else."""

import array
import dataclasses
import logging
import random
import re
import types
from abc import ABC
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import partial
from pathlib import PurePath
from typing import Any, Generic

import numpy as np

from ..channels import Channel
from ..contract import Simulation, Stateful
from ..errors import RunError
from ..inputs.parameters import Loaded, Options
from ..origins import is_users_module, source_of

SCALARS = frozenset({type(None), bool, int, float, str, bytes})
# A type whose values follow from a few plain ones: how to take it apart, and to put it together.
RECIPES: dict[type, tuple[Callable[[Any], Iterable[Any]], Callable[..., Any]]] = {
    tuple: (iter, lambda *items: items),
    frozenset: (iter, lambda *items: frozenset(items)),
    complex: (lambda value: (value.real, value.imag), complex),
    range: (lambda value: (value.start, value.stop, value.step), range),
    slice: (lambda value: (value.start, value.stop, value.step), slice),
    bytearray: (lambda value: [bytes(value)], bytearray),
    array.array: (lambda value: (value.typecode, value.tobytes()), array.array),
    Fraction: (Fraction.as_integer_ratio, Fraction),
    Decimal: (lambda value: [str(value)], Decimal),
    date: (lambda value: [value.isoformat()], date.fromisoformat),
    datetime: (lambda value: [value.isoformat()], datetime.fromisoformat),
    timedelta: (lambda value: (value.days, value.seconds, value.microseconds), timedelta),
}
COLLECTIONS = (list, set, deque, dict, OrderedDict, Counter, defaultdict)
TYPES = {kind.__name__: kind for kind in (*RECIPES, *COLLECTIONS, *SCALARS)}
# These hold no state of a run, so the ones that set-up makes serve a restored part as well.
TOOLS = (
    *(type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc, np.dtype),
    *(partial, PurePath, re.Pattern, logging.Logger, Channel, Simulation, Options, Loaded),
)
GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


class Unsavable(RunError):
    """A part keeps what cannot be saved."""

    problem: str  # the message without its place


class NotPlain(Exception):
    def __init__(self, value: Any) -> None:
        self.value, self.path = value, ""


def holds_only_attributes(kind: Any) -> bool:
    if kind is types.SimpleNamespace:
        return True
    bases = [base for base in kind.__mro__ if base not in (object, ABC, Generic)]
    return bool(bases) and all(
        dataclasses.is_dataclass(base)
        or is_users_module(base.__module__)
        or issubclass(base, Stateful)
        for base in bases
    )


def refusal(part: Any, name: str, fault: Exception) -> Unsavable:
    what = "data that is nested too deeply"
    if isinstance(fault, NotPlain):
        name, what = name + fault.path, f"a {type(fault.value).__name__}"
    problem = (
        f"keeps {what} in self.{name}, which cannot be saved for recovery. Keep plain data there: "
        "numbers, text, arrays, collections and your own classes of those. If __init__ builds it "
        "and it never changes, start the attribute's name with an underscore."
    )
    error = Unsavable(f"{type(part).__name__}, in {source_of(type(part))}, {problem}")
    error.problem = f"it {problem}"
    return error


def generator_state(generator: Any) -> Any:
    if type(generator) is random.Random:
        return generator.getstate()
    if type(generator) is np.random.RandomState:
        return generator.get_state(legacy=False)
    return generator.bit_generator.state


def generator_with(kind: str, state: Any) -> Any:
    if kind == "Random":
        (made := random.Random(0)).setstate(state)
        return made
    bits = getattr(np.random, _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])])(0)
    if kind == "RandomState":
        (made := np.random.RandomState(bits)).set_state(state)
        return made
    bits.state = state
    return np.random.Generator(bits)
