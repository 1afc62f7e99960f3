"""Users' own code: `file.py:Name`, an installed entry point, or the object itself."""

import functools
import hashlib
import inspect
import sys
import traceback
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, suggest
from ..origins import is_built_in, is_users_file, is_users_module
from . import local_modules
from .fingerprints import fingerprint_of, ingredients
from .parameters import Loaded

_MODULE_PREFIX = "teamwire_plugin_"
_sent_whole: set[str] = set()  # the modules of users' code


class FileCode(NamedTuple):
    """A name in a user's file. Its source and its local modules' travel with it."""

    path: str
    source: bytes
    modules: local_modules.Sources
    name: str

    def load(self) -> Any:
        travelling = local_modules.Travelling(self.modules)
        module = _run_file(self.path, self.source, self.modules)
        if not hasattr(module, self.name):
            defined = [
                name
                for name, value in vars(module).items()
                if getattr(value, "__module__", None) == module.__name__
            ]
            raise InputError(f"{self.path} defines no {self.name}. {suggest(self.name, defined)}")
        found = getattr(module, self.name)
        _sent_whole.update([module.__name__, *(source.name for source in self.modules)])
        if isinstance(found, type) and self.modules and is_users_module(found.__module__):
            found.__local_modules__ = travelling
        return found


class ObjectCode(NamedTuple):
    """An object from the caller's program, which Ray sends to workers as it sends any other."""

    value: Any

    def load(self) -> Any:
        return self.value


def loader(group: str, built_in: Sequence[str] = ()) -> Callable[[Any], Loaded]:
    """The `load` of an input that takes a user's code. `group` is its group of entry points."""

    def load(value: Any) -> Loaded:
        if isinstance(value, str):
            if value.endswith(".py"):
                raise InputError(f"Say which class or function of the file: {value}:NAME.")
            return _from_file(value) if ":" in value else _from_entry_point(value, group, built_in)
        if not callable(value):
            raise InputError(f"Your {_noun(group)} must be a class or a function, not {value!r}.")
        return _from_object(value)

    return load


def _noun(group: str) -> str:
    return group.rpartition(".")[2].removesuffix("s")


def _from_file(text: str) -> Loaded:
    path, _, name = text.strip().rpartition(":")
    try:
        file = Path(path).resolve()
        source = file.read_bytes()
        modules = local_modules.imported_by(source, str(file.parent))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: {cause}. Name your code as FILE.py:NAME.") from None
    code = FileCode(str(file), source, modules, name)
    code.load()
    # The file may have put further folders on the path.
    code = code._replace(modules=local_modules.imported_by(source, str(file.parent)))
    if not callable(code.load()):
        raise InputError(f"{name} in {path} must be a class or a function.")
    return Loaded.of(text.strip(), code, b"\0".join([source, *(m.text for m in code.modules)]))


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
    send_whole(value)
    named = getattr(value, "__name__", None)
    name = named or getattr(getattr(value, "func", None), "__name__", type(value).__name__)
    mark = f"-{fingerprint[:6]}" if not named or getattr(value, "__closure__", None) else ""
    return Loaded.of(text or f"object:{name}{mark}", ObjectCode(value), fingerprint.encode())


def code_fingerprint(simulation: type) -> str:
    """Of a user's simulation, with any modules that it imports only once it runs."""
    if is_built_in(simulation):
        return ""
    travelling = getattr(simulation, "__local_modules__", None)
    return fingerprint_of(simulation) + (travelling.fingerprint() if travelling else "")


@functools.lru_cache(64)
def _run_file(path: str, source: bytes, modules: local_modules.Sources) -> types.ModuleType:
    whole = repr((path, source, modules)).encode()
    name = f"{_MODULE_PREFIX}{hashlib.sha256(whole).hexdigest()[:12]}"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    if (folder := str(Path(path).parent)) not in sys.path:
        sys.path.append(folder)  # for compiled modules, and names that are worked out as it runs
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        file, line = _place_of(error, path)
        raise InputError(
            f"{file}, line {line}, does not import: "
            f"{type(error).__name__}: {getattr(error, 'msg', error)}"
        ) from None
    return module


def _place_of(error: BaseException, path: str) -> tuple[str, int | None]:
    if isinstance(error, SyntaxError):
        return error.filename or path, error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames if is_users_file(frame.filename)]
    return places[-1] if places else (path, None)


def send_whole(code: Any) -> None:
    """Note the user's modules that `code` needs: a worker may lack them, or hold older ones."""
    for part in () if is_built_in(code) else ingredients(code):
        name = part.__name__ if inspect.ismodule(part) else getattr(part, "__module__", None)
        if isinstance(name, str) and is_users_module(name):
            _sent_whole.add(name)


def send_by_value(cloudpickle: Any) -> None:
    """Have `cloudpickle` send what users' modules define whole, and not by name."""
    for name in _sent_whole & sys.modules.keys():
        cloudpickle.register_pickle_by_value(sys.modules[name])
