"""What peers say. A message is a row of tokens, and a token is one sighting."""

from typing import Any, NamedTuple

import numpy as np

from ....coordinator.compiling import inlined
from ..config import ObservationConfig
from ..messages import Encoding
from ..sensing import NOBODY

OLDEST = 255  # steps: a token cannot give a greater age
_WATCHED = 128  # added to `hops` if the body was still in view when its sighting was first sent
_FRAME_BYTES = {"802.15.4": 116}  # a message that fits one frame does not need another to arrive


class Format(NamedTuple):
    """How kernels write tokens."""

    unit_x: float
    unit_y: float
    rounding: float  # added before a coordinate is cut to a whole number
    most: int  # tokens in one message


def token_type(config: ObservationConfig) -> np.dtype:
    """Observers are the first bodies. A velocity is the upper half of two 32-bit floats."""
    body = np.min_scalar_type(config.observers + config.targets - 1).newbyteorder("<")
    place = [(axis, Encoding(config).type) for axis in "xy"]
    velocity = [("velocity_x", "<u2"), ("velocity_y", "<u2")]
    return np.dtype([("body", body), ("hops", "u1"), ("age", "u1"), *place, *velocity])


def format_of(config: ObservationConfig) -> Format:
    encoding, frame = Encoding(config), _FRAME_BYTES.get(config.radio, 2**31)
    most = frame // token_type(config).itemsize
    return Format(*encoding.unit, 0.5 * (encoding.type.kind == "u"), most)


@inlined
def write(token: Any, body: int, sighting: Any, step: int, format: Format) -> None:
    token.body, token.age = body, step - sighting.step
    token.hops = sighting.hops - 1 + _WATCHED * (sighting.watcher != NOBODY)
    token.x = sighting.x / format.unit_x + format.rounding
    token.y = sighting.y / format.unit_y + format.rounding
    token.velocity_x, token.velocity_y = _halved(sighting.velocity_x), _halved(sighting.velocity_y)


@inlined
def read(sighting: Any, token: Any, message: Any, format: Format) -> None:
    sighting.step, sighting.hops = message.sent - token.age, token.hops % _WATCHED
    sighting.watcher = message.src if token.hops >= _WATCHED else NOBODY
    sighting.x, sighting.y = token.x * format.unit_x, token.y * format.unit_y
    sighting.velocity_x, sighting.velocity_y = _whole(token.velocity_x), _whole(token.velocity_y)


@inlined
def _halved(number: Any) -> Any:
    if np.isnan(number):  # whose bits differ by processor
        return np.uint16(0x7FC0)
    return np.uint16((np.float32(number).view(np.uint32) + 0x8000) >> 16)


@inlined
def _whole(half: Any) -> Any:
    return np.uint32(np.uint32(half) << 16).view(np.float32)
