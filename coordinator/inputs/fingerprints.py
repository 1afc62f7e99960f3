"""All that a user's class, function or object is made of, and a hash of that."""

import functools
import hashlib
import inspect
import types
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..origins import is_users_module

_ATOMS = str | bytes | int | float | np.generic | np.ndarray | set | frozenset | None


def fingerprint_of(code: Any) -> str:
    """Changes with the code, and with what it uses from the user's modules. Comments are free."""
    return hashlib.sha256("\n".join(map(_describe, ingredients(code))).encode()).hexdigest()


def ingredients(code: Any) -> Iterator[Any]:
    """The code itself, and whatever it refers to, as far as the edge of the user's own modules."""
    home = getattr(getattr(code, "func", code), "__module__", None)
    waiting, seen = [code], {}
    while waiting:
        value = waiting.pop()
        value = getattr(value, "py_func", value) if callable(value) else value  # under numba
        if isinstance(value, _ATOMS):
            yield value
        elif id(value) not in seen:
            seen[id(value)] = value  # held, so that no other object takes its id
            yield value
            waiting += reversed(_parts(value, home))


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if isinstance(value, _ATOMS):
        return repr(value)
    return getattr(value, "__qualname__", type(value).__qualname__)


def _parts(value: Any, home: str | None) -> Sequence[Any]:
    if isinstance(value, tuple) and getattr(value, "may_not_finish", None) is False:
        return value[:-1]  # stored fingerprints are of a Measure without that field
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, staticmethod | classmethod | types.MethodType):
        return [value.__func__]
    if isinstance(value, types.ModuleType):
        return [_members(value)] if is_users_module(value.__name__) else ()
    module = getattr(value, "__module__", None)
    if module != home and not (isinstance(module, str) and is_users_module(module)):
        return ()
    if isinstance(value, types.FunctionType):
        return _function_parts(value)
    if inspect.isclass(value):
        return value.__bases__, _members(value)
    return type(value), getattr(value, "__dict__", None)


def _function_parts(function: types.FunctionType) -> Sequence[Any]:
    used = inspect.getclosurevars(function)
    # `inspect` overlooks the globals of comprehensions and of inner functions.
    inner = [name for code in codes_within(function.__code__) for name in code.co_names]
    known = function.__globals__
    named = dict(used.globals) | {name: known[name] for name in inner if name in known}
    return function.__code__, function.__defaults__, dict(used.nonlocals), named


def codes_within(code: types.CodeType) -> Iterator[types.CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from codes_within(constant)


def _members(owner: Any) -> dict[str, Any]:
    """Python keeps its own notes, such as line numbers, under names in double underscores."""
    return {
        name: value
        for name, value in vars(owner).items()
        if (callable(value) or not name.startswith(("__", "_abc_")))
        and name not in ("__annotate_func__", "__loader__", "_is_protocol")
    }
