"""What an access method tells the channel about its radios."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Transceiver(NamedTuple):
    """Levels are in dBm, ratios in dB and times in microseconds."""

    tx_power: float
    noise: float
    lock_level: float  # it locks on to a frame from this level,
    lock_sinr: float  # and from this SINR
    sense_level: float  # the sum of signals from which the channel is busy
    weakest: float  # fainter signals are left out
    frame_bytes: int  # the most payload in a frame
    queue_frames: int | None
    milliwatts: tuple[float, float, float]  # listening, receiving and sending
    # Given an SINR, the damage of a microsecond to a frame: -ln of the chance to come through.
    data_hazard: Callable[[np.ndarray], np.ndarray]
    ack_hazard: Callable[[np.ndarray], np.ndarray]
    typical_frame: int  # how long 100 bytes are exposed to that; reach is where half survive
    preamble: int = 0  # the start of a frame, which takes no damage
    sense_lag: int = 0  # how long a frame goes unnoticed
    capture_window: int = 0  # how long after locking on a stronger frame can still take over
    recovery: int = 0  # how long it stays deaf after sending
    overhears: bool = False  # whether frames to others are decoded too


class AccessMethod(NamedTuple):
    transceiver: Transceiver
    station: np.dtype  # its state at one node, all 0 when the radio is switched on
    settings: Any
    # The kernel (air, stations, settings, offered, start, stop), which returns `events.end`.
    run: Callable[..., tuple[int, bool, int]]
