"""Saves the state of hosts, worlds, planners and agents exactly, as a tree that a frame can hold.

A *part* is an object that set-up builds again, such as a host. It becomes a map of its attributes,
which are restored into the new one. Numbers, text and arrays stand for themselves, and all else
is a list that starts with a tag. An object that is met twice is one object again once restored.
Restoring calls no code that the tree names, and makes objects only of the user's own classes.
"""

import enum
import importlib
import inspect
import sys
import types
from collections import defaultdict, deque
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from ..contract import Parts, Stateful, attributes_of, set_attributes
from ..inputs import local_modules
from ..inputs.fingerprints import ingredients
from ..origins import is_built_in, is_users_module
from .inner_functions import InnerFunctions, contents_of
from .plain_types import (
    COLLECTIONS,
    GENERATORS,
    RECIPES,
    SCALARS,
    TOOLS,
    TYPES,
    NotPlain,
    generator_state,
    generator_with,
    holds_only_attributes,
    refusal,
)

Tree = Any
REBUILT = ["rebuilt"]  # stands for an underscore attribute that is not plain data


class Misfit(ValueError):
    """The tree was not saved from a part like this one."""


class Keeper:
    """Saves and restores one part. Make it straight after the part, before that has changed."""

    def __init__(self, part: Stateful[Any]) -> None:
        self._part, self._config = part, getattr(part, "config", None)
        self._tools: list[Any] = []
        self._classes: dict[Any, None] = {}  # of the user's parts; a function stands for itself
        self._inner = 0, InnerFunctions(())  # with how many classes they come from
        self._is_new = True
        if part.may_hold_users_code():
            self.save()
        self._is_new = False

    @property
    def users_classes(self) -> list[Any]:
        return list(self._classes)

    def save(self) -> Tree:
        """The tree's arrays are live: encode it before the next step."""
        self._met: dict[int, tuple[int, Any]] = {}  # held, so that no other object takes an id
        try:
            return self._save_part(self._part)
        finally:
            self._met = {}

    def restore(self, tree: Tree) -> None:
        self._made: list[Any] = []
        try:
            self._restore_part(self._part, tree)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise Misfit(str(error)) from error
        finally:
            self._made = []

    def _save_part(self, part: Any) -> Tree:
        if inspect.isfunction(part):
            self._classes[part] = None
            return {}
        if not is_built_in(type(part)):
            self._classes[type(part)] = None
        self._meet(part)
        tree = {}
        for name, value in state_of(part).items():
            met = len(self._met)
            try:
                tree[name] = self._save_attribute(value)
            except (NotPlain, RecursionError) as fault:
                if not name.startswith("_"):
                    raise refusal(part, name, fault) from None
                tree[name] = REBUILT
                self._forget_after(met)
        return tree

    def _save_attribute(self, value: Any) -> Tree:
        if type(value) in SCALARS or id(value) in self._met:
            return self._save(value)
        if isinstance(value, Parts):
            return ["parts", *map(self._save_part, value)]
        if isinstance(value, Stateful):
            return self._save_part(value)
        if isinstance(value, tuple) and is_built_in(type(value)):
            return self._save_fields(value._asdict())  # pyright: ignore[reportAttributeAccessIssue]
        return self._save(value)

    def _save(self, value: Any) -> Tree:
        kind = type(value)
        if kind in SCALARS:
            return value
        if id(value) in self._met:
            return ["same", self._met[id(value)][0]]
        if kind is np.ndarray:
            return self._save_array(value)
        if kind in COLLECTIONS:
            return self._save_collection(value)
        if kind in RECIPES:
            return [kind.__name__, *self._save_each(list(RECIPES[kind][0](value)))]
        if isinstance(value, np.generic):
            return ["scalar", np.array(value)]
        if isinstance(value, enum.Enum):
            return ["enum", self._save(kind), self._save(value.value)]
        if isinstance(value, tuple) and hasattr(kind, "_make"):
            return ["named", self._save(kind), *self._save_each(value)]
        if inspect.ismethod(value) and hasattr(value.__self__, value.__name__):
            return ["method", self._save(value.__self__), value.__name__]
        if kind in GENERATORS:
            return [
                "generator",
                kind.__name__,
                self._save(generator_state(value)),
                self._meet(value),
            ]
        if callable(value) and (tree := self._save_callable(value)):
            return tree
        if isinstance(value, TOOLS) or hasattr(value, "py_func"):
            return self._save_tool(value)
        if holds_only_attributes(kind):
            tree = ["object", self._save(kind), self._meet(value)]
            return [*tree, self._save_fields(attributes_of(value))]
        raise NotPlain(value)

    def _save_callable(self, value: Any) -> Tree | None:
        """One that holds data, such as a timer's. If that is not plain, it may still be a tool."""
        met, kind = len(self._met), type(value)
        try:
            if kind is partial:
                return ["partial", *map(self._save, (value.func, value.args, value.keywords))]
            if kind is types.MethodType:  # under another name than its own
                return ["bound", self._save(value.__func__), self._save(value.__self__)]
            if kind is types.BuiltinMethodType and type(value.__self__) in COLLECTIONS:
                return (
                    None
                    if "__" in value.__name__
                    else ["method", self._save(value.__self__), value.__name__]
                )
            if kind is types.FunctionType and "<locals>" in value.__code__.co_qualname:
                name = self._inner_functions().names.get(id(value.__code__))
                return name and self._save_function(value, name)
        except NotPlain:
            self._forget_after(met)
        return None

    def _save_function(self, function: Any, name: str) -> Tree:
        """Functions may share a variable, or hold themselves, so its cells are met before it is."""
        cells = function.__closure__ or ()
        new = [cell for cell in cells if id(cell) not in self._met]
        for each in (*new, function):
            self._meet(each)
        numbers, defaults = (
            [self._met[id(cell)][0] for cell in cells],
            (function.__defaults__, function.__kwdefaults__),
        )
        return [
            "function",
            name,
            numbers,
            [self._save_each(contents_of(cell)) for cell in new],
            self._save(defaults),
        ]

    def _inner_functions(self) -> InnerFunctions:
        if self._inner[0] != len(self._classes):
            self._inner = len(self._classes), InnerFunctions(self._classes)
        return self._inner[1]

    def _forget_after(self, met: int) -> None:
        while len(self._met) > met:
            self._met.popitem()

    def _save_each(self, values: Any) -> list[Tree]:
        return list(values if SCALARS.issuperset(map(type, values)) else map(self._save, values))

    def _save_fields(self, fields: dict[str, Any]) -> Tree:
        tree = {}
        for name, value in fields.items():
            try:
                tree[name] = self._save(value)
            except NotPlain as fault:
                fault.path = f".{name}{fault.path}"
                raise
        return tree

    def _save_collection(self, value: Any) -> Tree:
        setting = getattr(value, "maxlen", None) if type(value) is deque else None
        setting = self._save(getattr(value, "default_factory", setting))
        self._meet(value)
        tree = [type(value).__name__, setting, self._save_each(value)]
        return [*tree, self._save_each(value.values())] if isinstance(value, dict) else tree

    def _save_array(self, value: np.ndarray) -> Tree:
        if value.dtype.hasobject:
            if value.dtype != object:
                raise NotPlain(value)
            self._meet(value)
            return ["objects", value.shape, self._save_each(value.ravel())]
        owner = value.base if type(value.base) is np.ndarray else value
        if owner is value and value.flags.c_contiguous:
            self._meet(value)
            return value
        # A view stays a view, and a layout stays as it is, since it decides the order of sums.
        if owner.flags.c_contiguous or (owner is not value and owner.flags.owndata):
            memory = self._save(owner)
        else:
            owner = value = value if value.flags.owndata else value.copy("K")
            memory = self._save(value.ravel("K").copy())
        offset = value.ctypes.data - owner.ctypes.data
        layout = np.empty(0, value.dtype), value.shape, value.strides
        return ["view", memory, offset, *layout, self._meet(value)]

    def _save_tool(self, value: Any) -> Tree:
        if isinstance(value, type) and TYPES.get(value.__name__) is value:
            return ["type", value.__name__]
        if type(value) is type(self._config):
            return ["config", {n: v for n, v in vars(value).items() if type(v) in SCALARS}]
        for number, tool in enumerate(self._tools):
            if tool is value:
                return ["tool", number]
        if self._is_new:
            self._tools.append(value)
            return ["tool", len(self._tools) - 1]
        named = getattr(value, "py_func", value)
        name = getattr(named, "__module__", None) or "", getattr(named, "__qualname__", "")
        if self._find(*name) is not named:
            raise NotPlain(value)
        return ["code", *name]

    def _meet(self, value: Any) -> int:
        self._met[id(value)] = len(self._met), value
        return len(self._met) - 1

    def _restore_part(self, part: Any, tree: dict[str, Tree]) -> Any:
        if inspect.isfunction(part):
            return part
        self._made.append(part)
        fresh, state = state_of(part), {}
        if is_built_in(type(part)) and fresh.keys() != tree.keys():
            raise Misfit(f"{type(part).__name__} keeps {sorted(fresh)}, not {sorted(tree)}")
        for name, saved in tree.items():
            if type(saved) is dict and isinstance(fresh[name], tuple):
                state[name] = type(fresh[name])(**self._restore_fields(saved))
            elif type(saved) is dict:
                state[name] = self._restore_part(fresh[name], saved)
            elif type(saved) is not list or saved[0] not in ("parts", "rebuilt"):
                state[name] = self._restore(saved)
            elif saved[0] == "parts":
                pairs = zip(fresh[name], saved[1:], strict=True)
                state[name] = Parts(self._restore_part(*pair) for pair in pairs)
            elif name in fresh:
                state[name] = fresh[name]
        if isinstance(part, Stateful):
            part.restore(state)
        else:
            set_attributes(part, state, fresh)
        return part

    def _restore(self, tree: Tree) -> Any:
        if type(tree) is np.ndarray:
            return self._make(tree)
        if type(tree) is not list:
            return tree
        match tree:
            case ["same", number]:
                return self._made[number]
            case ["view", memory, offset, like, shape, strides, _]:
                flat = self._restore(memory).ravel("K")
                return self._make(np.ndarray(shape, like.dtype, flat, offset, strides))
            case ["objects", shape, items]:
                made = self._make(np.empty(shape, object))
                for place, item in enumerate(items):
                    made.flat[place] = self._restore(item)
                return made
            case ["scalar", value]:
                return value[()]
            case ["enum", kind, value]:
                return enum.EnumType.__call__(self._restore(kind), self._restore(value))
            case ["named", kind, *items]:
                return tuple.__new__(self._restore(kind), self._restore_each(items))
            case ["method", owner, name] if not name.startswith("__"):
                return getattr(self._restore(owner), name)
            case ["partial", function, values, named]:
                return partial(
                    self._restore(function), *self._restore(values), **self._restore(named)
                )
            case ["bound", function, owner]:
                return types.MethodType(self._restore(function), self._restore(owner))
            case ["function", name, numbers, contents, defaults]:
                new = [self._make(types.CellType()) for _ in contents]
                made = self._make(
                    self._inner_functions().make(name, [self._made[n] for n in numbers])
                )
                for cell, held in zip(new, contents, strict=True):
                    if held:
                        cell.cell_contents = self._restore(held[0])
                made.__defaults__, made.__kwdefaults__ = self._restore(defaults)
                return made
            case ["generator", kind, state, _]:
                return self._make(generator_with(kind, self._restore(state)))
            case ["type", name]:
                return TYPES[name]
            case ["config", values]:
                return self._config.model_copy(update=values)  # pyright: ignore
            case ["tool", number]:
                return self._tools[number]
            case ["code", module, name] if found := self._find(module, name):
                return found
            case ["object", kind, _, fields] if holds_only_attributes(kind := self._restore(kind)):
                made = self._make(kind() if kind is types.SimpleNamespace else object.__new__(kind))
                set_attributes(made, self._restore_fields(fields))
                return made
            case [tag, *items] if TYPES[tag] in RECIPES:
                return RECIPES[TYPES[tag]][1](*self._restore_each(items))
            case [tag, setting, *columns]:
                return self._restore_collection(TYPES[tag], self._restore(setting), columns)
        raise Misfit(f"{tree!r:.60}")

    def _restore_each(self, trees: list[Tree]) -> list[Any]:
        return [self._restore(tree) for tree in trees]

    def _restore_fields(self, trees: dict[str, Tree]) -> dict[str, Any]:
        return {name: self._restore(tree) for name, tree in trees.items()}

    def _restore_collection(self, kind: Any, setting: Any, columns: list[list[Tree]]) -> Any:
        made = self._make(deque(maxlen=setting) if kind is deque else kind())
        if kind is defaultdict:
            made.default_factory = setting
        keys, *values = map(self._restore_each, columns)
        if values:
            for key, value in zip(keys, values[0], strict=True):
                made[key] = value
        else:
            (made.update if kind is set else made.extend)(keys)
        return made

    def _make(self, value: Any) -> Any:
        self._made.append(value)
        return value

    def _find(self, module: str, name: str) -> Any:
        """A class or function of the user's, or a library's class of plain data."""
        if namesakes := self._users_code.get(name):
            return min(namesakes, key=lambda code: code.__module__ != module)
        own = local_modules.is_in_use(module)
        home = importlib.import_module(module) if own else sys.modules.get(module)
        found: Any = reduce(lambda owner, word: getattr(owner, word, None), name.split("."), home)
        is_data = isinstance(found, type) and (
            issubclass(found, tuple | enum.Enum) or holds_only_attributes(found)
        )
        return found if is_data or (own and getattr(found, "__module__", "") == module) else None

    @cached_property
    def _users_code(self) -> dict[str, list[Any]]:
        """By name. In a worker, code that was sent whole has no module to look it up in."""
        found: dict[str, list[Any]] = {}
        for code in ingredients([*self._classes, *self._tools]):
            is_code = inspect.isclass(code) or inspect.isfunction(code)
            if is_code and is_users_module(code.__module__):
                found.setdefault(code.__qualname__, []).append(code)
        return found


def state_of(part: Any) -> dict[str, Any]:
    """Any other part may list in `__supplied__` the attributes that its owner looks after."""
    if isinstance(part, Stateful):
        return part.state()
    supplied = getattr(part, "__supplied__", ())
    return {name: value for name, value in attributes_of(part).items() if name not in supplied}
