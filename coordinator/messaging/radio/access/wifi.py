"""IEEE 802.11a without an access point: the distributed coordination function, basic access."""

from typing import Any, NamedTuple

import numpy as np

from ....compiling import Records, in_place_kernel, inlined, one_signature, whole
from ....inputs.medium_inputs import MediumInputs
from ..air import (
    ACKNOWLEDGED,
    ALL,
    BUSY,
    NEVER,
    NO_ACK,
    NONE,
    PAUSE,
    QUEUED,
    QUIET,
    RECEIVED,
    RECEIVING,
    SENT,
    TIMER,
    TOO_OLD,
    Air,
    draw_below,
)
from ..decibels import decibels_of, ratio_of
from ..events import begin, end, next_event, wake_at
from ..frames import send_ack, send_frame
from ..queues import finish_frame, frame_bytes, give_up
from .method import AccessMethod, Transceiver

SLOT, SIFS, PREAMBLE, SYMBOL = 9, 16, 20, 4
DIFS = SIFS + 2 * SLOT
EIFS = SIFS + 44 + DIFS  # leaves room for an acknowledgement at the lowest rate
ACK_TIMEOUT = SIFS + SLOT + PREAMBLE
SMALLEST_WINDOW, DOUBLINGS = 16, 6  # backoffs of up to 15 slots, and at last of up to 1,023
ATTEMPTS = 7
LIFETIME = 500_000  # of a message in the queue
HEADER_BYTES, ACK_BYTES, SERVICE_AND_TAIL_BITS = 36, 14, 22
ACK_RATES = (6, 12, 24)

# By rate, the SINR in dB at which a bit's hazard is 1e-2, 1e-3 and so on to 1e-7. They are read
# off the frame error rates that ns-3 tabulates for white noise. It has none for 9 Mbit/s, which
# has the code of 18 with half the bits a symbol.
_SINR_BY_HAZARD = {
    6: (-2.4, -0.8, 0.1, 0.85, 1.5, 2.05),
    9: (0.2, 1.65, 2.55, 3.35, 4.0, 4.7),
    12: (0.6, 2.2, 3.1, 3.85, 4.5, 5.05),
    18: (3.2, 4.65, 5.55, 6.35, 7.0, 7.7),
    24: (5.8, 7.6, 8.7, 9.6, 10.4, 11.15),
    36: (9.1, 10.75, 11.8, 12.7, 13.5, 14.2),
    48: (12.85, 14.75, 15.95, 17.0, 17.9, 18.75),
    54: (14.2, 16.05, 17.3, 18.3, 19.15, 20.05),
}

CONTENDING, SENDING, AWAITING_ACK = range(3)
# `slots` of backoff remain, and are counted down from `counts_from`, which is NEVER while frozen.
STATION = np.dtype([(name, "<i8") for name in ("phase", "failures", "slots", "counts_from")])


class Settings(NamedTuple):
    rate: int  # in Mbit/s
    ack_duration: int
    attempts: int
    lifetime: int


def access_method(inputs: MediumInputs) -> AccessMethod:
    rate = int(inputs.bitrate or 6)
    ack_rate = max(basic for basic in ACK_RATES if basic <= rate)
    transceiver = Transceiver(
        tx_power=16.0206,
        noise=-93.97,  # of 20 MHz, and a noise figure of 7 dB
        lock_level=-82,
        lock_sinr=4,
        sense_level=-82,
        weakest=-101,
        frame_bytes=2296,
        queue_frames=500,
        milliwatts=(819, 939, 1140),  # ns-3's currents, at 3 V
        data_hazard=lambda sinr: rate * _bit_hazard(rate, sinr),
        ack_hazard=lambda sinr: ack_rate * _bit_hazard(ack_rate, sinr),
        typical_frame=_duration(100 + HEADER_BYTES, rate) - PREAMBLE,
        preamble=PREAMBLE,
        sense_lag=4,
        capture_window=4,
        overhears=True,
    )
    lifetime = round(1000 * inputs.queue_ms) if inputs.queue_ms else LIFETIME
    attempts = inputs.attempts or ATTEMPTS
    settings = Settings(rate, _duration(ACK_BYTES, ack_rate), attempts, lifetime)
    return AccessMethod(transceiver, STATION, settings, _run)


def _bit_hazard(rate: int, sinr: np.ndarray) -> np.ndarray:
    """Straight between the table's points, in decibels. A little below them, all is lost."""
    points = _SINR_BY_HAZARD[rate]
    levels, decibels = np.array([points[0] - 1.5, *points]), decibels_of(sinr)
    below = np.clip(np.searchsorted(levels, decibels) - 1, 0, len(levels) - 2)
    decades = below + (decibels - levels[below]) / (levels[below + 1] - levels[below])
    return np.where(decades < 7, ratio_of(-10 * (1 + decades)), 0)


def _duration(size: int, rate: int) -> int:
    return PREAMBLE + SYMBOL * -(-(SERVICE_AND_TAIL_BITS + 8 * size) // (SYMBOL * rate))


duration = inlined(_duration)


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
        station, radio, now = stations[node], air.radios[node], air.clock.now
        if event == RECEIVED:
            send_ack(air, node, SIFS, settings.ack_duration)
        elif station.phase != CONTENDING:
            _follow_exchange(air, node, station, settings, event)
        elif event == BUSY:
            _freeze(station, now)
        elif event == QUEUED:
            _arrive(station, radio, now)
        elif event == TIMER:
            _win_access(air, node, station, settings)
        if station.phase == CONTENDING:
            _count_down(air, node, station)


@inlined
def _arrive(station: Any, radio: Any, now: int) -> None:
    """A frame that finds the channel idle, and no backoff running, waits only for a DIFS."""
    if station.slots and now < station.counts_from + station.slots * SLOT:
        return
    is_idle = radio.state == QUIET and now >= radio.reserved_until
    station.slots = 0 if is_idle else _backoff(station, radio)
    station.counts_from = NEVER


@inlined
def _count_down(air: Air, node: int, station: Any) -> None:
    """Slots count once the channel has been idle for a DIFS, or an EIFS after a garbled frame."""
    radio = air.radios[node]
    if station.counts_from == NEVER and radio.state == QUIET:
        idle_from = max(air.clock.now, radio.reserved_until)
        station.counts_from = max(idle_from + DIFS, radio.garbled_at + EIFS)
    has_frame = radio.head != NONE
    radio.watching = has_frame or station.slots > 0
    counting = has_frame and station.counts_from != NEVER
    wake_at(radio, station.counts_from + station.slots * SLOT if counting else NEVER)


@inlined
def _freeze(station: Any, now: int) -> None:
    if now > station.counts_from:
        station.slots = max(0, station.slots - (now - station.counts_from) // SLOT)
    station.counts_from = NEVER


@inlined
def _win_access(air: Air, node: int, station: Any, settings: Settings) -> None:
    radio, now = air.radios[node], air.clock.now
    message = air.messages[radio.head]
    station.slots, station.counts_from = 0, now
    if now - message.offered_at > settings.lifetime:
        station.failures = 0
        give_up(air, radio, TOO_OLD)  # the next message takes its turn
        return
    station.phase, radio.watching = SENDING, False
    on_air = duration(frame_bytes(air, radio) + HEADER_BYTES, settings.rate)
    send_frame(air, node, 0, on_air, 0 if message.to == ALL else SIFS + settings.ack_duration)


@inlined
def _follow_exchange(air: Air, node: int, station: Any, settings: Settings, event: int) -> None:
    """Every transmission is followed by a backoff, from a window that doubles with each failure."""
    radio = air.radios[node]
    if event == SENT and radio.frame_to != ALL:
        station.phase = AWAITING_ACK
        wake_at(radio, air.clock.now + ACK_TIMEOUT)
        return
    if event == TIMER and radio.state == RECEIVING and radio.since < _timeout_of(radio):
        wake_at(radio, air.radios[radio.source].frame_ends)  # this may be the ACK
        return
    if event == SENT or (event == ACKNOWLEDGED and station.phase == AWAITING_ACK):
        station.failures = 0
        finish_frame(air, radio)
    elif event == TIMER:
        station.failures += 1
        if station.failures >= settings.attempts:
            station.failures = 0
            give_up(air, radio, air.messages[radio.head].cause or NO_ACK)
    else:
        return
    station.phase, station.slots, station.counts_from = CONTENDING, _backoff(station, radio), NEVER


@inlined
def _timeout_of(radio: Any) -> int:
    return radio.frame_ends + ACK_TIMEOUT


@inlined
def _backoff(station: Any, radio: Any) -> int:
    return draw_below(radio, SMALLEST_WINDOW << min(station.failures, DOUBLINGS))
