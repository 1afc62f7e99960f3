"""Shared memory, through which many messages reach the actors on the same node without a copy.

Ray's object store takes about 4 ms of processor time for each large value. So a sender sorts its
messages into its own buffer, and its frames only say where they lie. A buffer has no name in any
file system, so it is gone with the processes that have it open, however they end.
"""

import ctypes
import mmap
import os
import sys
import weakref
from typing import Any

import numpy as np

from ..messaging.mail import Words

LARGE_BYTES = 100_000  # less than this travels as fast inside frames
_HALF_BYTES = 2**28  # only the pages that are written take memory
# From the C library, since conda's builds of Python lack `os.memfd_create`.
_memfd_create: Any = sys.platform == "linux" and getattr(ctypes.CDLL(None), "memfd_create", None)
_CLOSE_ON_EXEC = 1
Buffer = tuple[str, int]  # a path that leads to it while its owner keeps it, and its inode


def can_share_with(pid: int) -> bool:
    """Whether this process and that one, on the same node, can see each other's buffers."""
    return os.access(f"/proc/{pid}/fd", os.R_OK)


class SharedBuffers:
    """One actor's own buffer, and its view of its neighbours', for one epoch.

    Windows use the two halves of a buffer in turn. Lock-step keeps a sender from coming back to a
    half before every receiver has read it.
    """

    def __init__(self) -> None:
        self._own: Buffer | None = None
        self._mapped: dict[Buffer, np.ndarray] = {}
        self._free, self._half = range(0), 0

    def begin(self) -> None:
        self._half ^= 1
        self._free = range(self._half * _HALF_BYTES, (self._half + 1) * _HALF_BYTES)

    def empty_like(self, words: np.ndarray) -> np.ndarray:
        """An array that lasts to the end of the next window, in the buffer if that pays."""
        if not (LARGE_BYTES <= words.nbytes <= len(self._free) and _memfd_create):
            return np.empty_like(words)
        if self._own is None:
            file = _memfd_create(b"teamwire-buffer", _CLOSE_ON_EXEC)
            weakref.finalize(self, os.close, file)
            os.ftruncate(file, 2 * _HALF_BYTES)
            self._own = f"/proc/{os.getpid()}/fd/{file}", os.fstat(file).st_ino
        offset, self._free = self._free.start, self._free[words.nbytes :]
        return self._array(self._own, offset, words.shape)

    def refer(self, by_step: dict[int, Words]) -> tuple[dict[int, dict[str, Any]], int]:
        """The mail with its place instead of each array in the buffer, and those arrays' bytes."""
        if self._own is None:
            return by_step, 0
        buffer, referred, shared = self._mapped[self._own], {}, 0
        for step, mail in by_step.items():
            referred[step] = places = dict(mail)
            for name, words in mail.items():
                if type(words) is np.ndarray and np.may_share_memory(words, buffer):
                    places[name] = self._own, words.ctypes.data - buffer.ctypes.data, words.shape
                    shared += words.nbytes
        return referred, shared

    def fetch(self, mail: dict[str, Any], lasting: bool) -> tuple[Words, int]:
        """One step's mail from `refer`, and the bytes of it that lie in the neighbour's buffer.

        What must last beyond the next step is copied out.
        """
        shared = 0
        for name, part in mail.items():
            if type(part) is list:
                words = self._array(*part)
                mail[name], shared = words.copy() if lasting else words, shared + words.nbytes
        return mail, shared

    def _array(self, buffer: Any, offset: int, shape: Any) -> np.ndarray:
        path, inode = buffer = tuple(buffer)
        if buffer not in self._mapped:
            with open(path, "r+b") as file:
                if os.fstat(file.fileno()).st_ino != inode:
                    raise FileNotFoundError(f"{path} is no longer a buffer: its epoch has ended")
                self._mapped[buffer] = np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint8)
        return np.ndarray(shape, np.int32, self._mapped[buffer], offset)
