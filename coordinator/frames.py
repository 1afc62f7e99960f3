"""msgpack frames: plain values and NumPy arrays, and never a pickle."""

import functools
from collections.abc import Sequence
from typing import Any

import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

# msgpack's extension codes.
_ARRAY = 1  # [layout, shape, bytes]
_ATTACHED = 2  # the array's place among those that travel beside the frame
LARGE_BYTES = 100_000  # from here on Ray passes a value through shared memory


class FrameError(ValueError):
    """The bytes are not a frame."""


def encode(value: Any, attached: list[np.ndarray] | None = None) -> bytes:
    """Large arrays are put into `attached`, if it is given, and are then not copied."""
    return msgpack.packb(value, default=functools.partial(_pack_numpy, attached))  # pyright: ignore[reportReturnType]


def decode(frame: bytes, attached: Sequence[np.ndarray] = ()) -> Any:
    unpack_array = functools.partial(_unpack_array, attached)
    try:
        return msgpack.unpackb(frame, ext_hook=unpack_array, strict_map_key=False)
    except (ValueError, TypeError, IndexError, SyntaxError, msgpack.UnpackException) as error:
        raise FrameError(str(error)) from None


def size_of(frame: bytes, attached: Sequence[np.ndarray]) -> int:
    return len(frame) + sum(array.nbytes for array in attached)


def _pack_numpy(attached: list[np.ndarray] | None, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise TypeError(f"only numbers and arrays of numbers can be sent, not {value!r:.60}")
    if attached is not None and value.nbytes >= LARGE_BYTES:
        attached.append(value)
        return msgpack.ExtType(_ATTACHED, encode(len(attached) - 1))
    return msgpack.ExtType(_ARRAY, encode([_describe(value.dtype), value.shape, value.tobytes()]))


def _unpack_array(attached: Sequence[np.ndarray], code: int, packed: bytes) -> np.ndarray:
    if code == _ATTACHED:
        return attached[msgpack.unpackb(packed)]
    layout, shape, data = msgpack.unpackb(packed)
    # The copy is writable and aligned, as kernels expect.
    return np.frombuffer(data, _layout(layout)).reshape(shape).copy()


@functools.lru_cache(256)
def _describe(dtype: np.dtype) -> bytes:
    return encode(dtype_to_descr(dtype))


@functools.lru_cache(256)
def _layout(description: bytes) -> np.dtype:
    return descr_to_dtype(msgpack.unpackb(description))
