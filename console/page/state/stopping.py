"""Ends a thread that is stuck in a user's code, or in waiting for the actors that run it."""

import concurrent.futures
import ctypes
import sys
import threading
import traceback
from types import CodeType

from ....coordinator.origins import is_users_file

RETRY_SECONDS = 0.2


class Stopped(BaseException):
    """As with Ctrl-C, a user's `except Exception` does not catch it."""


def interrupt(thread: threading.Thread) -> None:
    """Raise `Stopped` in `thread` until it ends. This returns at once."""
    threading.Thread(target=_insist, args=[thread], name="stopping", daemon=True).start()


def _insist(thread: threading.Thread) -> None:
    while thread.is_alive():
        frame = sys._current_frames().get(thread.ident or 0)
        # Elsewhere it may be starting Ray or compiling, on which other tabs depend too.
        if frame and any(_may_be_stuck(each.f_code) for each, _ in traceback.walk_stack(frame)):
            arguments = ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stopped)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)
        del frame
        thread.join(RETRY_SECONDS)


def _may_be_stuck(code: CodeType) -> bool:
    file = code.co_filename
    return code is concurrent.futures.wait.__code__ or (file[0] != "<" and is_users_file(file))
