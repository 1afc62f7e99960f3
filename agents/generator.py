"""An agent's own random numbers. Their state is three numbers, so checkpoints stay small."""

import hashlib
import random
from array import array
from collections.abc import Sequence
from math import floor
from typing import Any

import numpy as np

from ..coordinator.compiling import kernel
from ..coordinator.contract import Stateful
from ..coordinator.randomness import absorb, fraction

BLOCK = 128  # numbers made at a time
_WORD_BITS = 32


class Generator(random.Random, Stateful[Any]):
    """The n-th number is a hash of the seed and n. All other methods build on `random`."""

    __slots__ = ("_key", "_made", "_ready", "gauss_next")  # faster to reach than a dict

    def seed(self, a: Any = None, version: int = 2) -> None:  # pyright: ignore
        """Without a seed it goes on as it was, where Python's would ask the system for one."""
        if a is not None:
            key = hashlib.blake2b(repr(a).encode(), digest_size=7).digest()
            self.setstate((int.from_bytes(key), 0, None))

    def random(self) -> float:
        try:
            return self._ready.pop()
        except IndexError:
            self._ready = array("d", _block(self._key, self._made).tobytes())
            self._made += BLOCK
            return self._ready.pop()

    def choice(self, seq: Sequence[Any]) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not (count := len(seq)):
            raise IndexError("Cannot choose from an empty sequence")
        ready = self._ready
        return seq[floor(count * (ready.pop() if ready else self.random()))]

    def getrandbits(self, k: int, /) -> int:
        bits, words = 0, -(-k // _WORD_BITS)
        for _ in range(words):
            bits = bits << _WORD_BITS | int(self.random() * 2**_WORD_BITS)
        return bits >> (words * _WORD_BITS - k)

    def _randbelow(self, n: int) -> int:
        if n <= 2**_WORD_BITS:
            return floor(n * self.random())
        return self.getrandbits(n.bit_length() + _WORD_BITS) % n

    def getstate(self) -> tuple[Any, ...]:
        return self._key, self._made - len(self._ready), self.gauss_next

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._key, self._made, self.gauss_next = state
        self._ready = array("d")

    def state(self) -> dict[str, Any]:
        return dict(zip(("key", "drawn", "gauss"), self.getstate(), strict=True))

    def restore(self, state: dict[str, Any]) -> None:
        self.setstate((state["key"], state["drawn"], state["gauss"]))


@kernel
def _block(key: int, first: int) -> np.ndarray:
    """The next numbers, last first."""
    numbers, start = np.empty(BLOCK), absorb(0, key)
    for n in range(BLOCK):
        numbers[BLOCK - 1 - n] = fraction(absorb(start, first + n))
    return numbers
