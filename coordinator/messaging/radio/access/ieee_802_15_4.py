"""IEEE 802.15.4 at 2.4 GHz without beacons: unslotted CSMA-CA over O-QPSK."""

import math
from typing import Any

import numpy as np

from ....arithmetic import LN_2, exp2, log2
from ....compiling import Records, in_place_kernel, inlined, one_signature, whole
from ....inputs.medium_inputs import MediumInputs
from ..air import (
    ACKNOWLEDGED,
    ALL,
    CHANNEL_BUSY,
    NEVER,
    NO_ACK,
    NONE,
    PAUSE,
    QUEUED,
    QUIET,
    RECEIVED,
    SENT,
    TIMER,
    Air,
    draw_below,
)
from ..events import begin, end, next_event, wake_at
from ..frames import send_ack, send_frame
from ..queues import finish_frame, frame_bytes, give_up
from .method import AccessMethod, Transceiver

SYMBOL, BYTE = 16, 32
BACKOFF_UNIT, ASSESSMENT, TURNAROUND = 20 * SYMBOL, 8 * SYMBOL, 12 * SYMBOL
SHORT_SPACING, LONG_SPACING, LONGEST_SHORT_FRAME = 12 * SYMBOL, 40 * SYMBOL, 18
ACK_DURATION, ACK_WAIT = 11 * BYTE, 54 * SYMBOL
LEAST_EXPONENT, GREATEST_EXPONENT, ASSESSMENTS = 3, 5, 5
ATTEMPTS = 4
PHY_BYTES, MAC_BYTES, LONGEST_FRAME = 6, 11, 127

IDLE, ASSESSING, SENDING, AWAITING_ACK, SPACING = range(5)
STATION = np.dtype([(name, "<i8") for name in ("phase", "failures", "found_busy")])


def access_method(inputs: MediumInputs) -> AccessMethod:
    transceiver = Transceiver(
        tx_power=0,
        noise=-106.99,  # of 5 MHz, in an ideal receiver
        lock_level=-math.inf,
        lock_sinr=-5,
        sense_level=-96.58,
        weakest=-120,
        frame_bytes=LONGEST_FRAME - MAC_BYTES,
        queue_frames=None,
        milliwatts=(56.4, 56.4, 52.2),  # a CC2420 at 3 V
        data_hazard=_hazard,
        ack_hazard=_hazard,
        typical_frame=(PHY_BYTES + MAC_BYTES + 100) * BYTE,
        recovery=TURNAROUND,
    )
    return AccessMethod(transceiver, STATION, inputs.attempts or ATTEMPTS, _run)


def bit_error_rate(sinr: np.ndarray) -> np.ndarray:
    """The standard's formula for 16-ary quasi-orthogonal symbols."""
    symbols = range(2, 17)
    chances = exp2(np.multiply.outer([20 / LN_2 * (1 / k - 1) for k in symbols], sinr))
    terms = ((-1) ** k * math.comb(16, k) * row for k, row in zip(symbols, chances, strict=True))
    return 8 / 15 / 16 * np.asarray(sum(terms))


def _hazard(sinr: np.ndarray) -> np.ndarray:
    errors = bit_error_rate(sinr)
    return np.where(errors > 1e-8, -LN_2 * log2(1 - errors) * 8 / BYTE, 0)


@one_signature
@in_place_kernel
def _run(
    air: Air, stations: Records, attempts: int, offered: Records, start: int, stop: int
) -> tuple[int, bool, int]:
    begin(air, offered, start, stop)
    node = whole(0)
    while True:
        event, node = next_event(air, node)
        if event == PAUSE:
            return end(air)
        station, radio = stations[node], air.radios[node]
        phase = station.phase
        if event == RECEIVED:  # an acknowledgement comes before all else, and access starts anew
            send_ack(air, node, TURNAROUND, ACK_DURATION)
        if event == SENT and radio.frame_to != ALL:
            station.phase = AWAITING_ACK
            wake_at(radio, air.clock.now + ACK_WAIT)
        elif event == SENT or (event == ACKNOWLEDGED and phase == AWAITING_ACK):
            _succeed(air, node, station)
        elif event == TIMER and phase == ASSESSING:
            _assess(air, node, station)
        elif event == TIMER or (event == RECEIVED and phase != SPACING):
            if phase == AWAITING_ACK:
                _miss_ack(air, radio, station, attempts)
            station.phase = IDLE
        if station.phase == IDLE and (event == QUEUED or phase != IDLE):
            station.found_busy = 0
            _back_off(air, node, station)


@inlined
def _back_off(air: Air, node: int, station: Any) -> None:
    """Wait a random number of periods, then assess the channel."""
    radio, due = air.radios[node], NEVER
    if radio.head != NONE:
        exponent = min(LEAST_EXPONENT + station.found_busy, GREATEST_EXPONENT)
        backoff = draw_below(radio, 1 << exponent) * BACKOFF_UNIT
        station.phase, due = ASSESSING, max(air.clock.now, radio.deaf_until) + backoff + ASSESSMENT
    wake_at(radio, due)


@inlined
def _assess(air: Air, node: int, station: Any) -> None:
    radio = air.radios[node]
    if radio.state == QUIET:
        station.phase = SENDING
        send_frame(air, node, TURNAROUND, (PHY_BYTES + _mac_frame(air, radio)) * BYTE, 0)
        return
    station.found_busy += 1
    if station.found_busy < ASSESSMENTS:
        _back_off(air, node, station)
    else:
        station.phase, station.failures = IDLE, 0
        give_up(air, radio, CHANNEL_BUSY)


@inlined
def _succeed(air: Air, node: int, station: Any) -> None:
    radio = air.radios[node]
    spacing = SHORT_SPACING if _mac_frame(air, radio) <= LONGEST_SHORT_FRAME else LONG_SPACING
    station.phase, station.failures = SPACING, 0
    finish_frame(air, radio)
    wake_at(radio, air.clock.now + spacing)


@inlined
def _miss_ack(air: Air, radio: Any, station: Any, attempts: int) -> None:
    station.failures += 1
    if station.failures >= attempts:
        station.failures = 0
        give_up(air, radio, air.messages[radio.head].cause or NO_ACK)


@inlined
def _mac_frame(air: Air, radio: Any) -> int:
    return MAC_BYTES + frame_bytes(air, radio)
