"""Writing users' files so that a failure loses nothing."""

import errno
import os
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError, RunError

PathLike = str | os.PathLike[str]
MANIFEST = "_study.json"  # marks a results folder; Parquet readers skip such names
IN_USE_SECONDS = 1 if sys.platform == "win32" else 0  # virus scanners and indexers soon let go


class WriteError(OSError, RunError):
    """The disk refused `filename`, which is the name that the user gave."""

    def __str__(self) -> str:
        return f"Cannot write {self.filename}: {self.strerror}. Make room, or choose another place."


class InUse(WriteError):
    """Windows replaces no file that a program has open."""

    def __str__(self) -> str:
        return (
            f"Cannot replace {self.filename}: {self.strerror}. Close the program that has it "
            "open, or choose another name."
        )


def writable(
    path: PathLike,
    option: str,
    suffixes: Collection[str] = (),
    replaces: Callable[[Path], bool] | None = None,
) -> Path:
    """Check, before any work is done, that the file which `option` names can be written.

    `replaces` says whether a file that is already there is an earlier one of the same kind.
    """
    file = Path(path)
    if suffixes and file.suffix.lower() not in suffixes:
        raise InputError(f"`{option}` must end in {' or '.join(suffixes)}, not {file.name!r}.")
    if file.is_dir():
        raise InputError(f"`{option}` must name a file, but {file} is a folder.")
    if not file.parent.is_dir():
        raise InputError(f"`{option}` is in {file.parent}, which is not a folder. Create it first.")
    if not os.access(file.parent, os.W_OK):
        raise InputError(f"`{option}` is in {file.parent}, which is read-only. Choose another.")
    for folder in file.resolve().parents:
        if (folder / MANIFEST).is_file():
            raise InputError(
                f"`{option}` is inside {folder}, which pandas could then no longer read as "
                "Parquet. Put it somewhere else."
            )
    if (
        replaces
        and file.exists()
        and not (file.is_file() and (not file.stat().st_size or replaces(file)))
    ):
        raise InputError(
            f"`{option}` would overwrite {file}, a file of another kind. Name another."
        )
    return file


@contextmanager
def claiming(path: Path, option: str) -> Iterator[None]:
    """Keep every other command, and every other mission, from writing `path` meanwhile."""
    import filelock

    file = path.with_name(f".{path.name}.lock")
    lock = filelock.FileLock(file, timeout=0, thread_local=False)
    with naming_errors(path, file), file.open("ab") as opened, suppress(filelock.Timeout):
        lock.acquire()
        if not os.fstat(opened.fileno()).st_nlink:  # its last holder has just deleted it
            lock.release()
    if not lock.is_locked:
        raise InputError(f"Another mission is writing {path}. Wait for it, or change `{option}`.")
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()
        lock.release()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden file to write, which takes the place of `path` once it is whole on the disk.

    Its name ends in `.partial`, so that no reader's pattern matches it. Name the format yourself.
    """
    partial = path.with_name(f".{os.getpid()}-{path.name}.partial")
    try:
        with naming_errors(path, partial):
            yield partial
            _sync(partial, os.O_RDWR)
        _replace(path, partial)
        with suppress(OSError):  # not every system can sync a folder
            _sync(path.parent, os.O_RDONLY)
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def naming_errors(path: Path, written_as: Path | None = None) -> Iterator[None]:
    """Blame `path` for a disk error, unless that names some other file."""
    try:
        yield
    except OSError as error:
        if not error.errno or error.filename not in (None, str(written_as or path)):
            raise
        raise WriteError(error.errno, os.strerror(error.errno), str(path)) from None


def _replace(path: Path, partial: Path) -> None:
    deadline = time.monotonic() + IN_USE_SECONDS
    while True:
        try:
            with naming_errors(path, partial):
                partial.replace(path)
            return
        except WriteError as error:
            if error.errno != errno.EACCES:
                raise
            if time.monotonic() >= deadline:
                raise InUse(error.errno, error.strerror, str(path)) from None
        time.sleep(0.05)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
