"""Users' own code: `file.py:Name`, an installed entry point, or the object itself."""

import functools
import hashlib
import inspect
import os
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .errors import InputError, suggest
from .parameters import Loaded

_MODULE_PREFIX = "teamwire_plugin_"
_private_folders: set[str] = set()  # of users' files, in which no worker looks for modules


class FileCode(NamedTuple):
    """A name in a user's file. The source travels with it, so that workers need no file."""

    path: str
    source: bytes
    name: str

    def load(self) -> Any:
        module = _run_file(self.path, self.source)
        if not hasattr(module, self.name):
            defined = [
                name
                for name, value in vars(module).items()
                if getattr(value, "__module__", None) == module.__name__
            ]
            raise InputError(f"{self.path} defines no {self.name}. {suggest(self.name, defined)}")
        return getattr(module, self.name)


class ObjectCode(NamedTuple):
    """An object from the caller's program, which Ray sends to workers as it sends any other."""

    value: Any

    def load(self) -> Any:
        return self.value


def loader(group: str, built_in: Sequence[str] = ()) -> Callable[[Any], Loaded]:
    """The `load` of an input that takes a user's code. `group` is its group of entry points."""

    def load(value: Any) -> Loaded:
        if isinstance(value, str):
            return _from_file(value) if ":" in value else _from_entry_point(value, group, built_in)
        if not callable(value):
            raise InputError(f"Your {_noun(group)} must be a class or a function, not {value!r}.")
        return _from_object(value)

    return load


def source_of(code: Any) -> str:
    """Where a class or function is defined, as "FILE, line N"."""
    code = getattr(code, "py_func", code)
    members = [code, *vars(code if inspect.isclass(code) else type(code)).values()]
    for member in members:
        if compiled := getattr(member, "__code__", None):
            return f"{compiled.co_filename}, line {compiled.co_firstlineno}"
    return repr(code)


def _noun(group: str) -> str:
    return group.rpartition(".")[2].removesuffix("s")


def _from_file(text: str) -> Loaded:
    path, _, name = text.strip().rpartition(":")
    try:
        code = FileCode(str(Path(path).resolve()), Path(path).read_bytes(), name)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: {cause}. Name your code as FILE.py:NAME.") from None
    if not callable(code.load()):
        raise InputError(f"{name} in {path} must be a class or a function.")
    return Loaded.of(text.strip(), code, code.source)


def _from_entry_point(name: str, group: str, built_in: Sequence[str]) -> Loaded:
    from importlib.metadata import entry_points

    installed = entry_points(group=group)
    if name not in installed.names:
        known = ", ".join([*built_in, *sorted(installed.names)])
        raise InputError(
            f"`{_noun(group)}` must be one of {known}, or your own as FILE.py:NAME, not {name!r}."
        )
    try:
        return _from_object(installed[name].load(), name)
    except Exception as error:
        raise InputError(f"The installed {_noun(group)} {name} does not load: {error!r}") from None


def _from_object(value: Any, text: str | None = None) -> Loaded:
    """One that carries values of its own gets a mark, which tells it from its siblings."""
    fingerprint = fingerprint_of(value)
    named = getattr(value, "__name__", None)
    name = named or getattr(getattr(value, "func", None), "__name__", type(value).__name__)
    mark = f"-{fingerprint[:6]}" if not named or getattr(value, "__closure__", None) else ""
    return Loaded.of(text or f"object:{name}{mark}", ObjectCode(value), fingerprint.encode())


def fingerprint_of(code: Any) -> str:
    """Changes with a class, function or instance, and with what it uses from its own module."""
    home = getattr(getattr(code, "func", code), "__module__", None)
    return hashlib.sha256("\n".join(_describe(code, home, {})).encode()).hexdigest()


def _describe(value: Any, home: str | None, seen: dict[int, Any]) -> Iterator[str]:
    value = getattr(value, "py_func", value) if callable(value) else value  # under numba
    if isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, str | bytes | int | float | np.generic | None):
        yield repr(value)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif id(value) not in seen:
        seen[id(value)] = value  # held, so that no other object takes its id
        yield getattr(value, "__qualname__", type(value).__qualname__)
        for part in _parts(value, home):
            yield from _describe(part, home, seen)


def _parts(value: Any, home: str | None) -> Sequence[Any]:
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
    if getattr(value, "__module__", None) != home:  # a library's
        return ()
    if isinstance(value, types.FunctionType):
        used = inspect.getclosurevars(value)
        return value.__code__, value.__defaults__, dict(used.nonlocals), dict(used.globals)
    if inspect.isclass(value):
        own = {k: v for k, v in vars(value).items() if not k.startswith("_") or callable(v)}
        own.pop("__annotate_func__", None)  # from Python 3.14; it holds the class's line number
        return value.__bases__, own
    return type(value), getattr(value, "__dict__", None)


@functools.cache
def _run_file(path: str, source: bytes) -> types.ModuleType:
    name = f"{_MODULE_PREFIX}{hashlib.sha256(path.encode() + source).hexdigest()[:12]}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    folder = str(Path(path).parent)
    if folder not in sys.path:
        sys.path.append(folder)  # so that it can import the files beside it
        if Path(folder) != Path.cwd():
            _private_folders.add(folder)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{path}, line {_line_of(error, path)}, does not import: "
            f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        ) from None
    return module


def _line_of(error: BaseException, path: str) -> int | None:
    line, trace = getattr(error, "lineno", None), error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == path:
            line = trace.tb_lineno
        trace = trace.tb_next
    return line


def send_by_value(cloudpickle: Any) -> None:
    """Have Ray send what users' files define whole, since workers cannot import those files."""
    for name, module in list(sys.modules.items()):
        if name.startswith(_MODULE_PREFIX) or _is_beside_a_file(name, module):
            cloudpickle.register_pickle_by_value(module)


def _is_beside_a_file(name: str, module: Any) -> bool:
    if not _private_folders:
        return False
    file = getattr(getattr(module, "__spec__", None), "origin", None) or ""
    homes = (os.path.join(folder, name.partition(".")[0]) for folder in _private_folders)
    return file.endswith(".py") and any(file.startswith((f"{h}.py", h + os.sep)) for h in homes)
