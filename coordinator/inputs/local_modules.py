"""The modules that a user's file imports from the user's own folders, as they were when read.

Their sources travel with the file. Whichever process runs it imports those very sources, and not
what lies on its disk or what it imported for an earlier mission.
"""

import ast
import hashlib
import importlib.abc
import importlib.util
import os
import sys
import types
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from ..origins import is_users_file


class Source(NamedTuple):
    name: str
    path: str  # of the file; of the folder, for a package that has no __init__.py
    text: bytes
    is_package: bool


Sources = tuple[Source, ...]


def imported_by(text: bytes, folder: str) -> Sources:
    """What a file in `folder` imports, at once or within a function, and what that imports."""
    found: dict[str, Source] = {}
    waiting, tried = list(_imports(text, "")), set()
    while waiting:
        name = waiting.pop()
        parent = name.rpartition(".")[0]
        if name in tried:
            continue
        if parent and parent not in tried:
            waiting += [name, parent]
            continue
        tried.add(name)
        if not parent:
            source = _find(name, [folder, *sys.path])
        else:
            source = _find(name, [_folder(found[parent])]) if parent in found else None
        if source:
            found[name] = source
            waiting += _imports(source.text, name if source.is_package else parent)
    return tuple(sorted(found.values()))


def use(sources: Sources) -> None:
    """Let imports in this process give these modules."""
    if sources and _importer not in sys.meta_path:
        sys.meta_path.insert(0, _importer)
    _importer.sources = {source.name: source for source in sources}
    # They import one another, so all go if one is outdated.
    if not all(_is_current(source) for source in sources):
        for source in sources:
            sys.modules.pop(source.name, None)


def is_in_use(name: str) -> bool:
    return name in _importer.sources


class Travelling:
    """Put on a class that is sent to a worker whole, it brings the modules along."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        use(sources)

    def fingerprint(self) -> str:
        """Comments and layout do not change it."""
        trees = "".join(ast.dump(ast.parse(source.text)) for source in self._sources)
        return hashlib.sha256(trees.encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return Travelling, (self._sources,)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        source = self.sources.get(fullname)
        if source is None or target is not None:  # `importlib.reload` asks for the disk's
            return None
        spec = ModuleSpec(fullname, self, origin=source.path, loader_state=source)
        spec.has_location = True
        spec.submodule_search_locations = [_folder(source)] if source.is_package else None
        return spec

    def exec_module(self, module: types.ModuleType) -> None:
        source = module.__spec__.loader_state  # pyright: ignore[reportOptionalMemberAccess]
        exec(compile(source.text, source.path, "exec"), vars(module))


_importer = _Importer()


def _is_current(source: Source) -> bool:
    module = sys.modules.get(source.name)
    if module is None:
        return True
    spec = getattr(module, "__spec__", None)
    if isinstance(imported := getattr(spec, "loader_state", None), Source):
        return imported == source
    import psutil

    # The user's own program imported it, which stands unless the file was edited since it began.
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    if source.path not in [os.path.realpath(place) for place in places if place]:
        return False
    file = Path(source.path)
    began = psutil.Process().create_time()
    return file.is_dir() or (file.is_file() and file.stat().st_mtime < began - 1)


def _find(name: str, folders: Sequence[str]) -> Source | None:
    if name in ("teamwire", "__main__", *sys.stdlib_module_names):
        return None
    PathFinder.invalidate_caches()  # the file may be a moment old
    spec = PathFinder.find_spec(name.rpartition(".")[2], list(folders))
    if spec is None:
        return None
    inner = spec.submodule_search_locations
    path = os.path.realpath(spec.origin or next(iter(inner or ())))
    if not is_users_file(path) or (spec.origin and not path.endswith(".py")):
        return None
    return Source(name, path, Path(path).read_bytes() if spec.origin else b"", inner is not None)


def _folder(package: Source) -> str:
    return package.path.removesuffix(f"{os.sep}__init__.py")


def _imports(text: bytes, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return  # running it will name the line
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level) if level <= package.count(
                "."
            ) + bool(package):
                base = importlib.util.resolve_name("." * level + (module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(
                func=ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(str(name)), *_],
            ):
                yield name
