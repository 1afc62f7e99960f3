"""The radios against what others have measured or derived."""

import math

import numpy as np
import pytest

from benchmarks.radio_traffic import Case, measured_cases, run_case
from teamwire.coordinator.arithmetic import exp2, log2
from teamwire.coordinator.messaging.radio.access.ieee_802_15_4 import bit_error_rate
from tests.coordinator.messaging.script import always, in_line, play


def test_the_cases_measured_in_ns3_are_met():
    delays_met = 0
    for case in measured_cases():
        traffic = run_case(case).traffic
        assert case.share_of(traffic.receptions) == pytest.approx(case.delivered_share, abs=0.02)
        delays_met += traffic.radio.delay_ms.mean == pytest.approx(case.delay_ms, rel=0.15)
    assert delays_met >= 18


@pytest.mark.parametrize(
    ("stations", "with_difs", "with_eifs"),
    [(5, 29.83, 29.29), (10, 28.15, 27.38), (20, 26.29, 25.33), (50, 23.56, 22.42)],
)
def test_saturated_wifi_has_bianchis_throughput(stations, with_difs, with_eifs):
    """He assumes full queues, unlimited attempts and no capture, as when all are within a metre."""
    peers = np.roll(np.arange(stations), 1)
    case = Case("wifi", 54, 1500, 0.2 * stations, 15_000 // stations, [(0, 0)] * stations, peers)
    result = run_case(case, attempts=1000, queue_ms=1e9)
    mbit = result.traffic.receptions * 1500 * 8 / (case.steps * case.step_ms * 1000)
    assert min(abs(mbit / with_difs - 1), abs(mbit / with_eifs - 1)) < 0.02


@pytest.mark.parametrize(
    ("factor", "size", "ms"),
    [(7, 10, 41.216), (7, 255, 399.616), (9, 12, 144.384), (12, 10, 991.232), (12, 51, 2465.792)],
)
def test_loras_airtime_is_exact(factor, size, ms):
    once = lambda step: [(0, 1, size)] * (step == 0)  # noqa: E731
    radio = play(
        2, once, radio="lora", spreading_factor=factor, step_ms=3000, steps=2
    ).traffic.radio
    assert (radio.airtime_s * 1000, radio.delay_ms.mean) == pytest.approx((ms, ms), abs=1e-9)


def test_pure_aloha_peaks_at_one_over_2e():
    """Many senders, no duty cycle, and no capture, since all are equally loud."""
    senders, airtime_ms, carried = 200, 41.216, {}
    for load in (0.25, 0.5, 1):
        step_ms, peers = round(senders * airtime_ms / load, 3), np.roll(np.arange(senders), 1)
        case = Case("lora", 0, 10, step_ms, 200, [(0, 0)] * senders, peers)
        carried[load] = load * case.share_of(run_case(case, duty_cycle=100).traffic.receptions)
        assert carried[load] == pytest.approx(load * math.exp(-2 * load), abs=0.004)
    assert max(carried.values()) == carried[0.5] == pytest.approx(0.184, abs=0.003)


@pytest.mark.parametrize(
    ("options", "size", "microseconds"),
    [
        ({"radio": "wifi"}, 100, 208 + 44),
        ({"radio": "wifi", "bitrate": 54}, 1500, 248 + 28),
        ({"radio": "802.15.4"}, 116, 133 * 32 + 352),
        ({"radio": "802.15.4"}, 117, 133 * 32 + 18 * 32 + 2 * 352),
    ],
)
def test_a_frame_and_its_acknowledgement_take_the_standards_time(options, size, microseconds):
    once = lambda step: [(0, 1, size)] * (step == 0)  # noqa: E731
    traffic = play(2, once, positions=in_line(0, 5), steps=3, **options).traffic
    assert (traffic.messages, traffic.bytes, traffic.receptions) == (1, size, 1)
    assert traffic.radio.airtime_s == pytest.approx(microseconds / 1e6, abs=1e-12)


def test_the_bit_error_rate_is_the_standards():
    rates = bit_error_rate(10 ** (np.array([-1, -4]) / 10))
    assert rates == pytest.approx([0.00114, 0.0391], rel=0.01)


def test_fading_and_shadowing_follow_their_distributions():
    """At 600 m, LoRa has 8.48 dB to spare; it loses a frame exactly when that is used up."""
    margin = 14 - 46.6777 - 30 * math.log10(600) + 124.5
    lora = {"radio": "lora", "duty_cycle": 100}
    faded = play(
        2, always((0, 1, 10)), positions=in_line(0, 600), fading="rayleigh", steps=3000, **lora
    )
    survives = math.exp(-(10 ** (-margin / 10)))
    assert faded.traffic.receptions / 3000 == pytest.approx(survives, abs=0.02)
    assert faded.traffic.causes.keys() == {"weak_signal"}

    listeners = 1500
    places = in_line(0, *[600] * listeners)
    once = lambda step: [(0, -1, 10)] * (step == 0)  # noqa: E731
    shadowed = play(listeners + 1, once, positions=places, shadowing=8, steps=2, **lora)
    in_reach = (1 + math.erf(margin / 8 / math.sqrt(2))) / 2
    assert shadowed.traffic.receptions / listeners == pytest.approx(in_reach, abs=0.03)


def test_the_portable_logarithm_and_power_are_good_to_twelve_digits():
    exponents = np.linspace(-200, 200, 4001) + 0.013
    assert exp2(exponents) == pytest.approx(2.0**exponents, rel=1e-12, abs=0)
    assert log2(2.0**exponents) == pytest.approx(exponents, abs=1e-12)
