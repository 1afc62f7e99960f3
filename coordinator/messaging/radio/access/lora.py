"""LoRa between peers at 125 kHz: pure ALOHA under a duty cycle, with no acknowledgements."""

from typing import NamedTuple

import numpy as np

from ....compiling import Records, in_place_kernel, inlined, one_signature, whole
from ....inputs.medium_inputs import MediumInputs
from ..air import NONE, PAUSE, QUEUED, SENT, TIMER, Air
from ..decibels import ratio_of
from ..events import begin, end, next_event, wake_at
from ..frames import send_frame
from ..queues import finish_frame, frame_bytes
from .method import AccessMethod, Transceiver

CHIP = 8  # a symbol has 2**spreading_factor chips
PREAMBLE_QUARTERS = 4 * 8 + 17  # eight symbols, and 4.25 to synchronise
CODED_BITS = 5  # for every four
CAPTURE = 6  # the dB by which a frame must exceed all others together
THERMAL_NOISE = -117.0  # of 125 kHz, and a noise figure of 6 dB

STATION = np.dtype([("waiting", "<i8")])  # for its frame's end, or for the rest after that


class Settings(NamedTuple):
    spreading_factor: int
    rest: float  # after a frame, as a multiple of its length


def access_method(inputs: MediumInputs) -> AccessMethod:
    factor = inputs.spreading_factor or 7
    sensitivity = THERMAL_NOISE - 7.5 - 2.5 * (factor - 7)
    transceiver = Transceiver(
        tx_power=14,
        noise=sensitivity - CAPTURE,  # spreading beats noise, but not other frames of its kind
        lock_level=sensitivity,
        lock_sinr=CAPTURE,
        sense_level=sensitivity,
        weakest=sensitivity - CAPTURE - 10,
        frame_bytes=255,
        queue_frames=500,
        milliwatts=(35.64, 35.64, 95.7),  # an SX1276 at 3.3 V
        data_hazard=_hazard,
        ack_hazard=_hazard,
        typical_frame=_airtime(100, factor),
        capture_window=3 * (CHIP << factor),
    )
    settings = Settings(factor, 100 / (inputs.duty_cycle or 1) - 1)
    return AccessMethod(transceiver, STATION, settings, _run)


def _hazard(sinr: np.ndarray) -> np.ndarray:
    return np.where(sinr < ratio_of(CAPTURE), 100.0, 0.0)


def _airtime(size: int, factor: int) -> int:
    """With an explicit header and a CRC. Symbols of over 16 ms carry two bits fewer."""
    bits_per_block = 4 * (factor - 2 * (factor >= 11))
    blocks = max(0, -(-(8 * size - 4 * factor + 28 + 16) // bits_per_block))
    return (PREAMBLE_QUARTERS + 4 * (8 + blocks * CODED_BITS)) * (CHIP << factor) // 4


airtime = inlined(_airtime)


@one_signature
@in_place_kernel
def _run(
    air: Air, stations: Records, settings: Settings, offered: Records, start: int, stop: int
) -> tuple[int, bool, int]:
    begin(air, offered, start, stop)
    node = whole(0)
    while True:
        event, node = next_event(air, node)
        if event == PAUSE:
            return end(air)
        station, radio = stations[node], air.radios[node]
        if event == SENT:
            finish_frame(air, radio)
            rest = np.int64(np.ceil(settings.rest * (radio.frame_ends - radio.frame_starts)))
            wake_at(radio, air.clock.now + rest)
        elif event == TIMER or (event == QUEUED and not station.waiting):
            station.waiting = radio.head != NONE
            if station.waiting:
                on_air = airtime(frame_bytes(air, radio), settings.spreading_factor)
                send_frame(air, node, 0, on_air, 0)
