"""Reads from a class's source what must be known before it runs: names of measures and fields."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from typing import Any

_SENDING = {"send": 1, "broadcast": 0, "tell": 1, "act": 0}  # the place of the kind in each call


def reported_names(cls: type) -> list[str] | None:
    """The keys that `report` returns, or None unless they are all spelled out in its `return`s."""
    tree = _tree_of(cls.report)
    if tree is None or hasattr(cls.report, "__wrapped__"):
        return None
    returned = [node.value for node in ast.walk(tree) if isinstance(node, ast.Return)]
    keys = [key for value in returned for key in _keys(value)]
    if not returned or not all(isinstance(key, str) for key in keys):
        return None
    return list(dict.fromkeys(keys))


def sent_names(classes: Any, kind: str) -> list[str]:
    """The fields that the classes' methods name when they send this kind."""
    functions = (f for cls in classes for base in cls.__mro__ for f in vars(base).values())
    trees = filter(None, map(_tree_of, filter(inspect.isfunction, functions)))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [k.arg for call in calls if _kind_sent(call) == kind for k in call.keywords if k.arg]


def _kind_sent(call: ast.Call) -> Any:
    place = _SENDING.get(getattr(call.func, "attr", ""), len(call.args))
    given = call.args[place] if place < len(call.args) else None
    return given.value if isinstance(given, ast.Constant) else None


def _keys(value: ast.expr | None) -> Iterator[Any]:
    """Gives None for a key that is worked out."""
    match value:
        case None | ast.Constant(None):
            pass
        case ast.Dict(keys):
            yield from (key.value if isinstance(key, ast.Constant) else None for key in keys)
        case ast.Call(ast.Name("dict"), [], keywords):
            yield from (keyword.arg for keyword in keywords)
        case ast.IfExp(_, one, other) | ast.BinOp(one, ast.BitOr(), other):
            yield from (*_keys(one), *_keys(other))
        case _:
            yield None


def _tree_of(function: Any) -> ast.AST | None:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError):
        return None
    # The file may have changed since it was loaded.
    return tree if tree.body and getattr(tree.body[0], "name", "") == function.__name__ else None
