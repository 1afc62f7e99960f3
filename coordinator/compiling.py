"""numba, with a disk cache that is safe for kernels that span files and for many processes."""

import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
import numba
import numba.cpython.hashing  # defines symbols that a cached kernel may use
from numba.core import cgutils, config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
Records = Any  # an array of records; a kernel reads their fields as attributes

# Widens a stored number in a kernel. numba compiles a function again for each width it is given.
whole: Callable[[Any], Any] = numba.int64


@contextmanager
def _setting(name: str, value: Any) -> Iterator[None]:
    with global_compiler_lock:
        before = getattr(config, name)
        setattr(config, name, value)
        try:
            yield
        finally:
            setattr(config, name, before)


@contextmanager
def compiling_anyway() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging users' code. Python could not run our kernels."""
    with _setting("DISABLE_JIT", False):
        yield


def jit(function: Any, **options: Any) -> Any:
    """`numba.njit`, whatever NUMBA_DISABLE_JIT says."""
    with compiling_anyway():
        dispatcher: Any = numba.njit(**options)(function)
    dispatcher.compile = compiling_anyway()(dispatcher.compile)
    return dispatcher


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls, and cache it on disk if there is a place."""
    dispatcher = jit(function, nogil=True, error_model="numpy", **options)
    if not _enable_caching(dispatcher):
        return dispatcher
    cache, source = dispatcher._cache, Path(function.__code__.co_filename)
    # numba stamps an entry with the kernel's own file alone, and misses edits to what it calls.
    # The version is what it compares first, before it unpickles types that may be gone.
    cache._cache_file._version += _fingerprint(source)
    lock_path = Path(cache.cache_path, f"{source.stem}.{function.__name__}.lock")
    compile_or_load, save = dispatcher.compile, cache.save_overload

    def load(signature: Any, context: Any) -> Any:
        # numba would first import all that it can compile, which takes half a second.
        rtsys.initialize(context)
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return cache._load_overload(signature, context)
        with suppress(OSError):  # saving would read the same damaged index
            cache.flush()
        return None

    def save_if_possible(signature: Any, compiled: Any) -> None:
        try:
            save(signature, compiled)
        except OSError:  # the index is written first, and may now name an outdated file
            with suppress(OSError):
                os.remove(cache._cache_file._index_path)

    def compile_once(signature: Any) -> Any:
        # Of many processes that start cold, one compiles while the others wait, then load.
        with compiling_anyway(), ExitStack() as turn:
            with suppress(OSError, NotImplementedError):  # not every file system has locks
                turn.enter_context(filelock.FileLock(lock_path))
            return compile_or_load(signature)

    cache.load_overload, cache.save_overload = load, save_if_possible
    dispatcher.compile = compile_once
    return dispatcher


def _enable_caching(dispatcher: Any) -> bool:
    """numba tries NUMBA_CACHE_DIR, the package's folder and the user's. The last is temporary."""
    with suppress(RuntimeError):
        dispatcher.enable_caching()
        return True
    with suppress(RuntimeError, OSError), _setting("CACHE_DIR", _temporary_cache()):
        dispatcher.enable_caching()
        return True
    return False


def _temporary_cache() -> str:
    """A cache holds code, so no other user may have made this folder, or be able to write to it."""
    user = "" if sys.platform == "win32" else os.getuid()  # Windows gives each their own
    folder = Path(tempfile.gettempdir(), f"teamwire-kernels-{user}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if user != "" and (found.st_uid != user or found.st_mode & 0o077):
        raise PermissionError(folder)
    return str(folder)


def in_place_kernel(function: Function) -> Function:
    """A kernel that neither creates nor returns arrays.

    In return it counts no references, which in a loop can cost more than the work itself.
    """
    return kernel(function, _nrt=False)


def one_signature(compiled: Any) -> Any:
    """For a kernel that is called in every step, always with arguments of the same types.

    Working out the types of named tuples takes numba several microseconds a call, which is as
    long as a small step. Nothing checks later calls, so all their arrays must be contiguous.
    """
    entry_point = None

    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        if entry_point is None:
            entry_point = compiled.compile(tuple(map(numba.typeof, arguments)))
        return entry_point(*arguments)

    return call


def inlined(function: Function) -> Function:
    """Compile a part into the kernels that call it. It works in place; Python cannot call it."""
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False}
    # The wrappers that would let Python call it take longer to compile than it does.
    return jit(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


@inlined
def natural(number: Any) -> Any:
    """Widen an index below 2**32. Without this, each use of it is tested for a negative sign."""
    return whole(number) & 0xFFFFFFFF


@intrinsic
def _copy_into(_: Any, target: Any, source: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        ends = zip(signature.args[:2], arguments, strict=False)
        to, start = (context.make_array(kind)(context, builder, end).data for kind, end in ends)
        cgutils.raw_memcpy(builder, to, start, arguments[2], target.dtype.bitwidth // 8)

    return numba.void(target, source, numba.intp), emit


# memcpy(target, source, count) for contiguous arrays in a kernel: faster than a short loop.
copy_into: Any = _copy_into


@functools.cache
def _fingerprint(path: Path) -> str:
    """A hash of a source file and of all the files that it imports from this product."""
    sources: dict[Path, str] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if file not in sources and file.is_file():
            sources[file] = file.read_text(encoding="utf-8")
            for dots, module, names in _RELATIVE_IMPORT.findall(sources[file]):
                source = file.parents[len(dots) - 1].joinpath(*module.split("."))
                waiting += [source.with_suffix(".py"), source / "__init__.py"]
                waiting += [source / f"{name}.py" for name in re.findall(r"\w+", names)]
    return hashlib.sha256("".join(sources.values()).encode()).hexdigest()
