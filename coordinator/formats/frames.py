"""msgpack frames: plain values and NumPy arrays, and never a pickle."""

import functools
from typing import Any

import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from ..channels import ByteMessages

_ARRAY = 1  # msgpack's extension code for an array: [layout, shape, bytes]
_LONG = 2  # and for a whole number of more than 64 bits
_BYTE_MESSAGES = 3  # [records, the different bodies, which of them each has]


class FrameError(ValueError):
    """The bytes are not a frame."""


def encode(value: Any) -> bytes:
    return msgpack.packb(value, default=pack_extension)  # pyright: ignore[reportReturnType]


def decode(frame: bytes) -> Any:
    try:
        return msgpack.unpackb(frame, ext_hook=unpack_extension, strict_map_key=False)
    except (ValueError, TypeError, IndexError, SyntaxError, msgpack.UnpackException) as error:
        raise FrameError(str(error)) from None


def copied(value: Any) -> Any:
    """What another process would get for it."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.copy()
    return decode(encode(value))


def pack_extension(value: Any) -> Any:
    if isinstance(value, int):
        return msgpack.ExtType(_LONG, value.to_bytes(value.bit_length() // 8 + 1, signed=True))
    if isinstance(value, ByteMessages):  # the copies of a broadcast cross once
        bodies = value.bodies.tolist()
        places = {body: place for place, body in enumerate(dict.fromkeys(bodies))}
        chosen = list(map(places.__getitem__, bodies))
        return msgpack.ExtType(_BYTE_MESSAGES, encode([value.records, list(places), chosen]))
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        raise TypeError(f"only numbers and arrays of numbers can be sent, not {value!r:.60}")
    return msgpack.ExtType(_ARRAY, encode([_describe(value.dtype), value.shape, value.tobytes()]))


def unpack_extension(code: int, packed: bytes) -> Any:
    if code == _LONG:
        return int.from_bytes(packed, signed=True)
    if code == _BYTE_MESSAGES:
        records, bodies, chosen = decode(packed)
        return ByteMessages(records, np.fromiter(bodies, object, len(bodies)).take(chosen))
    layout, shape, data = msgpack.unpackb(packed)
    # The copy is writable and aligned, as kernels expect.
    return np.frombuffer(data, _layout(layout)).reshape(shape).copy()


@functools.lru_cache(256)
def _describe(dtype: np.dtype) -> bytes:
    return encode(dtype_to_descr(dtype))


@functools.lru_cache(256)
def _layout(description: bytes) -> np.dtype:
    return descr_to_dtype(msgpack.unpackb(description))
