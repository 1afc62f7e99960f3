"""Names the code of users' lambdas and inner functions, so that a saved one can be made again."""

import inspect
import types
from collections.abc import Iterable
from typing import Any

from ..inputs.fingerprints import codes_within, ingredients
from ..origins import is_users_module


class InnerFunctions:
    """Those within some classes. A name is the outer function's, and a count within that."""

    def __init__(self, classes: Iterable[Any]) -> None:
        self.names: dict[int, str] = {}  # by the id of the code
        self._codes: dict[str, tuple[types.CodeType, dict[str, Any]]] = {}
        for outer in ingredients(list(classes)):
            if inspect.isfunction(outer) and is_users_module(outer.__module__):
                for count, code in enumerate(codes_within(outer.__code__)):
                    name = f"{outer.__code__.co_qualname} {count}"
                    if name not in self._codes:
                        self._codes[name], self.names[id(code)] = (code, outer.__globals__), name

    def make(self, name: str, cells: list[types.CellType]) -> types.FunctionType:
        code, module = self._codes[name]
        return types.FunctionType(code, module, closure=tuple(cells))


def contents_of(cell: types.CellType) -> list[Any]:
    """A variable that a function has taken from an outer one may have no value yet."""
    try:
        return [cell.cell_contents]
    except ValueError:
        return []
