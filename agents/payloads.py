"""A message's values as bytes: msgpack, with tuples, sets and arrays arriving as what they were."""

import contextlib
import enum
import json
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import msgpack
import numpy as np

from ..coordinator.formats import frames

MOST_BYTES = 2**24  # of one message
_CHUNK_BYTES = 2**22  # that are decoded at a time
# Extension codes; `frames` has those of arrays and of long numbers.
_TUPLE, _SET, _FROZENSET, _SCALAR, _ABSENT = range(3, 8)
_BUILDERS: dict[int, Callable[[Any], Any]] = {
    _TUPLE: tuple,
    _SET: set,
    _FROZENSET: frozenset,
    _SCALAR: lambda array: array[()],
}
_PLAIN = (bool, int, float, str, bytes, list, dict)
ABSENT = msgpack.ExtType(_ABSENT, b"")  # an optional field that was left out before another


def packer() -> Callable[[Any], bytes]:
    """A faster `pack`, for one thread."""
    return msgpack.Packer(default=_extension, strict_types=True).pack


def pack(value: Any) -> bytes:
    return msgpack.Packer(default=_extension, strict_types=True, buf_size=256).pack(value)


def unpack(body: bytes) -> Any:
    return msgpack.unpackb(body, ext_hook=_from_extension, strict_map_key=False)


def unpack_each(bodies: Sequence[bytes], longest: int) -> Iterator[Any]:
    """Each is decoded only when it is asked for, so a large inbox takes little memory."""
    count = max(1, _CHUNK_BYTES // longest)
    return chain.from_iterable(
        _stream(b"".join(bodies[at : at + count])) for at in range(0, len(bodies), count)
    )


def as_text(fields: dict[str, Any]) -> str:
    """Any fields as JSON, for people and for filters."""
    try:
        with contextlib.suppress(TypeError, ValueError):  # most need no conversion, which is slow
            return json.dumps(fields, allow_nan=False)
        return json.dumps(_readable(fields))
    except RecursionError:
        return json.dumps(dict.fromkeys(fields, "..."))


def _stream(data: bytes) -> Iterator[Any]:
    unpacker = msgpack.Unpacker(
        ext_hook=_from_extension,
        strict_map_key=False,
        read_size=len(data),
        max_buffer_size=len(data),
    )
    unpacker.feed(data)
    return unpacker


def _extension(value: Any) -> Any:
    if isinstance(value, np.generic | complex):
        plain = value.item() if isinstance(value, np.generic) else value
        if type(plain) in _PLAIN and not isinstance(value, np.datetime64 | np.timedelta64):
            return plain
        return msgpack.ExtType(_SCALAR, pack(np.array(value)))
    if isinstance(value, tuple):
        return msgpack.ExtType(_TUPLE, pack(list(value)))
    if isinstance(value, set | frozenset):  # sorted, since a set's order differs by process
        items = msgpack.Packer(buf_size=8).pack_array_header(len(value))
        items += b"".join(sorted(map(pack, value)))
        return msgpack.ExtType(_SET if isinstance(value, set) else _FROZENSET, items)
    if type(value) is int or (isinstance(value, np.ndarray) and not value.dtype.hasobject):
        return frames.pack_extension(value)
    for kind in _PLAIN:  # such as a Counter, or an IntEnum
        if isinstance(value, kind):
            return kind(value.value if isinstance(value, enum.Enum) else value)  # pyright: ignore
    what = "an array of objects" if isinstance(value, np.ndarray) else f"a {type(value).__name__}"
    raise TypeError(f"it holds {what}")


def _from_extension(code: int, packed: bytes) -> Any:
    if code in _BUILDERS:
        return _BUILDERS[code](unpack(packed))
    return ABSENT if code == _ABSENT else frames.unpack_extension(code, packed)


def _readable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _readable(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=lambda item: (0, item) if type(item) is int else (1, repr(item)))
    if isinstance(value, list | tuple):
        return [_readable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return value.hex()
    return value if isinstance(value, int | str | None) else repr(value)
