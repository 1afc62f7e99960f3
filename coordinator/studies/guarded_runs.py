"""Runs batches in a child process, which is stopped if it hangs and replaced if it crashes.

The child is this module, run afresh, so the caller's own program is never imported again.
"""

import contextlib
import ctypes
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO, Any

import psutil

from ..cluster.tasks import WorkerDied
from ..contract import Simulation
from ..engine.watchers import NowAndThen
from ..errors import InputError, RunError
from ..inputs.config import RunConfig
from ..inputs.packing import packed
from .batch import run_together
from .sweep_options import STEP_SECONDS

_POLL_SECONDS = 0.1
_PR_SET_PDEATHSIG = 1
_WINDOWS_FAULTS = 0xC0000000
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
Rows = list[dict[str, Any]]


class RunStopped(RunError):
    """A batch hung or crashed, and took its process with it."""


def cause_of(error: BaseException) -> str:
    """What a failed row says."""
    if isinstance(error, MemoryError):
        return "The run ran out of memory."
    ours = isinstance(error, InputError | RunError)
    return str(error) if ours else f"{type(error).__name__}: {error}"


class _Child:
    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # out of reach of Ctrl-C, which the parent handles
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # and so on Windows
        )
        self._news = _read_in_background(self.process.stdout, lambda: None)
        self._sent: tuple[Any, Any] = (None, None)

    def run(
        self, code: tuple[Any, RunConfig], seeds: Sequence[int], run_seconds: float | None
    ) -> Rows | str:
        """The rows, or why there are none."""
        fresh = [None if new is old else new for new, old in zip(code, self._sent, strict=True)]
        request, self._sent = _pickled(fresh) if any(fresh) else None, code
        with contextlib.suppress(OSError):  # if it has died, `_wait` says how
            _write(self.process.stdin, (request, seeds))
        return self._wait(run_seconds)

    def stop(self) -> None:
        with contextlib.suppress(psutil.Error):
            for process in psutil.Process(self.process.pid).children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    process.kill()
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()  # pyright: ignore[reportOptionalMemberAccess]

    def _wait(self, run_seconds: float | None) -> Rows | str:
        spent, counting, step = 0.0, False, None
        while spent < (run_seconds or STEP_SECONDS):
            began = time.monotonic()
            try:
                subject, value = self._news.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                subject = value = None
                if (status := self.process.poll()) is not None:
                    raise _crash(status) from None
            # Capped, so that a machine that slept meanwhile does not count that against the run.
            spent += counting * min(time.monotonic() - began, 10 * _POLL_SECONDS)
            if subject == "done":
                return value  # pyright: ignore[reportReturnType]
            if subject == "unloadable":
                raise InputError(f"Your code does not load in a sweep's process: {value}")
            if subject == "counting":
                counting = bool(value)
            elif subject == "step" and value != step and not run_seconds:
                spent, step = 0.0, value
        if run_seconds:
            raise RunStopped(
                f"The run passed its time limit of {run_seconds:g} s, and was stopped. If it does "
                "not hang, raise `run_seconds`."
            )
        raise RunStopped(
            f"The run passed its time limit: it finished no step in {STEP_SECONDS} s, and was "
            "stopped. If it does not hang, give it more time with `run_seconds`."
        )


_children: dict[int, _Child] = {}  # by thread; each is kept for that thread's next batch


def run_guarded(
    simulation: type[Simulation[Any]],
    config: RunConfig,
    seeds: Sequence[int],
    run_seconds: float | None,
) -> Rows | str:
    """The rows of `run_together`, or the cause of its exception."""
    if (thread := threading.get_ident()) not in _children:
        _children[thread] = _Child()
    try:
        return _children[thread].run((simulation, config), seeds, run_seconds)
    except BaseException:
        stop_child()
        raise


def stop_child() -> None:
    if child := _children.pop(threading.get_ident(), None):
        child.stop()


def _pickled(code: Any) -> bytes:
    try:
        return packed(code)
    except Exception as error:
        raise InputError(
            f"Your code cannot be sent to a sweep's process: {error}. Create that object inside "
            "the function or method that uses it."
        ) from None


def _crash(status: int) -> Exception:
    if status >= _WINDOWS_FAULTS:
        return RunStopped(f"The run crashed: Windows ended it with the fault 0x{status:X}.")
    if status >= 0:
        return RunStopped(f"The run crashed: its process exited with status {status}.")
    if -status == signal.SIGKILL:  # perhaps for the memory that other runs took, so it is retried
        return WorkerDied("it was killed, as happens when memory runs out")
    return RunStopped(f"The run crashed: {signal.strsignal(-status)} (signal {-status}).")


def _write(pipe: Any, message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _read_in_background(pipe: Any, at_end: Callable[[], None]) -> "queue.SimpleQueue[Any]":
    messages: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def read() -> None:
        with pipe, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(pipe))
        at_end()

    threading.Thread(target=read, daemon=True).start()
    return messages


def serve() -> None:
    """The child's life, which ends with its parent's."""
    if sys.platform == "linux":  # works even while compiled code holds Python's lock
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests = _read_in_background(os.fdopen(os.dup(0), "rb"), lambda: os._exit(0))
    news = os.fdopen(os.dup(1), "wb")
    # The pipes are ours: what the user's code prints goes to standard error.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    _stop_the_clock_while_compiling(news)
    watchers = [NowAndThen(lambda mission: _write(news, ("step", mission.step)))]
    code: list[Any] = [None, None]
    while True:
        request, seeds = requests.get()
        try:
            fresh = pickle.loads(request) if request else code
        except Exception as error:
            return _write(news, ("unloadable", cause_of(error)))
        simulation, config = code = [new or old for new, old in zip(fresh, code, strict=True)]
        _write(news, ("counting", True))
        try:
            outcome = run_together(simulation, config, seeds, watchers)
        except BaseException as error:
            outcome = cause_of(error)
        _write(news, ("done", outcome))


def _stop_the_clock_while_compiling(news: IO[bytes]) -> None:
    """Else the first run of each process would have less time than the others."""
    from numba.core import event

    class Compiling(event.Listener):
        depth = 0

        def on_start(self, event: Any) -> None:
            self.depth += 1
            if self.depth == 1:
                _write(news, ("counting", False))

        def on_end(self, event: Any) -> None:
            self.depth -= 1
            if self.depth == 0:
                _write(news, ("counting", True))

    event.register("numba:compiler_lock", Compiling())
