"""The signals that ask a command to end. All of them unwind it as Ctrl-C does."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

ENDINGS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")]  # Windows has no SIGHUP
GRACE_SECONDS = 10  # shells and `timeout` send a signal twice, which must not cut the tidying short


class Termination:
    """Turns SIGTERM and SIGHUP into KeyboardInterrupt, for the rest of this process's life."""

    def __init__(self) -> None:
        self.received: signal.Signals | None = None
        self._deaf_until, self._process = 0.0, os.getpid()
        for ending in ENDINGS:
            if signal.getsignal(ending) == signal.SIG_DFL:  # `nohup` has asked to ignore it
                signal.signal(ending, self._interrupt)

    def _interrupt(self, number: int, frame: Any) -> None:
        if os.getpid() != self._process:  # a forked child has none of the command's files to keep
            os._exit(128 + number)
        if callable(own := signal.getsignal(signal.SIGTERM)) and own != self._interrupt:
            own(signal.SIGTERM, frame)  # the page's server has its own way to end
        elif time.monotonic() >= self._deaf_until:
            self._deaf_until = time.monotonic() + GRACE_SECONDS
            self.received = signal.Signals(number)
            raise KeyboardInterrupt


@contextmanager
def keeping_handlers() -> Iterator[list[signal.Signals]]:
    """Put this program's own handlers back after the block. Yield the signals that have one."""
    with ExitStack() as restoring:
        handled = []
        if threading.current_thread() is threading.main_thread():  # no other hears a signal
            handled = [s for s in (signal.SIGINT, *ENDINGS) if callable(signal.getsignal(s))]
        for number in handled:
            restoring.callback(signal.signal, number, signal.getsignal(number))
        yield handled


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C and its kin until the block ends."""
    heard: dict[int, Any] = {}
    try:
        with keeping_handlers() as handled:
            for number in handled:
                signal.signal(number, heard.setdefault)
            yield
    finally:
        for number in heard:
            signal.raise_signal(number)
