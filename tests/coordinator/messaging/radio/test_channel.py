import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.coordinator import EVERYONE, Walls, start
from teamwire.coordinator.formats import frames
from teamwire.coordinator.guards.plain_data import Keeper
from tests.coordinator.messaging.script import (
    always,
    everyone_broadcasts,
    in_line,
    play,
    scripted,
)

RADIOS = ("wifi", "802.15.4", "lora")
STATES = ("listening_s", "receiving_s", "sending_s", "off_s")


def test_hidden_senders_collide_and_those_in_earshot_take_turns():
    both = always((0, 1, 1000), (2, 1, 1000))
    options = {"radio": "wifi", "attempts": 1, "step_ms": 10, "steps": 300}
    hidden = play(3, both, positions=in_line(0, 45, 90), **options).traffic
    heard = play(3, both, positions=in_line(0, 20, 40), **options).traffic
    assert hidden.causes.collision > 60 > 10 > heard.fates.lost


@pytest.mark.parametrize(("radio", "reach"), [("wifi", 51.4), ("802.15.4", 109), ("lora", 1150)])
def test_a_broadcast_has_a_copy_for_each_radio_within_reach(radio, reach):
    places = in_line(0, 0.7 * reach, 0.97 * reach, 1.2 * reach)
    options = {"radio": radio, "positions": places, "step_ms": 30_000, "steps": 4}
    result = play(4, lambda step: [(0, EVERYONE, 100)] * (step == 0), **options)
    assert result.traffic.receptions + sum(result.traffic.causes.values()) == 2
    assert (1, 0, 0, 1, 0) in result.world.read
    alone = play(4, lambda step: [(0, 3, 100)] * (step == 0), **options)
    assert alone.traffic.causes == {"out_of_range": 1}


def test_the_picture_shows_the_reach():
    with start(scripted(2, always()), radio="wifi", backend="inline") as mission:
        assert mission._engine.outboxes[0].medium.picture(0)["reach"] == pytest.approx(51.46, 1e-3)


def test_a_broadcast_that_nobody_could_hear_is_lost_once():
    traffic = play(2, always((0, EVERYONE, 9)), radio="wifi", positions=in_line(0, 999)).traffic
    assert traffic.causes == {"no_listener": traffic.fates.lost} and traffic.fates.lost >= 99


def test_each_wall_costs_its_loss_once():
    blocked = np.zeros((3, 30), bool)
    blocked[:, [5, 6, 7, 15]] = True  # a thick wall and a thin one
    places = [(1, 1), (10, 1.5), (20, 2)]  # 36.7 and 27 dB to spare

    def readers(wall_loss):
        script = {"walls": Walls(blocked, 1, 1), "path": lambda step: places}
        result = play(3, always((0, EVERYONE, 9)), script=script, radio="wifi", wall_loss=wall_loss)
        return {dst for _, _, _, dst, _ in result.world.read}

    assert [readers(loss) for loss in (6, 7, 22, 23)] == [{1, 2}, {1}, {1}, set()]


def test_a_split_broadcast_needs_every_frame_while_listeners_come_and_go():
    """It takes some 15 steps. One listener stays, one leaves, and one arrives too late."""

    def path(step):
        return in_line(0, 10, 10 if step < 5 else 900, 900 if step < 5 else 10)

    once = lambda step: [(0, EVERYONE, 3000)] * (step == 0)  # noqa: E731
    result = play(4, once, script={"path": path}, radio="802.15.4", step_ms=10, steps=40)
    assert [dst for _, _, _, dst, _ in result.world.read] == [1]
    assert result.traffic.causes == {"out_of_range": 1}


def test_queues_drop_expire_and_replace():
    flood, near = always(*[(0, 1, 1000)] * 20), {"positions": in_line(0, 5), "step_ms": 10}
    assert play(2, flood, radio="wifi", queue_frames=5, **near).traffic.causes.keys() == {
        "queue_full"
    }
    patient = play(2, flood, radio="wifi", queue_ms=30, **near).traffic
    assert patient.causes.keys() == {"too_old"} and 30 < patient.radio.delay_ms.p99 < 32
    fresh = play(2, flood, script={"newest_wins": True}, radio="wifi", **near).traffic
    assert fresh.fates.expired > 1000 and fresh.radio.delay_ms.p99 < 5


def test_a_senders_messages_leave_in_order_at_uniform_moments():
    burst = lambda step: [(0, 1, 1)] * 400 * (step == 0)  # noqa: E731
    result = play(2, burst, radio="802.15.4", positions=in_line(0, 5), step_ms=100, steps=15)
    assert [seq for *_, seq in result.world.read] == list(range(400))
    spread = play(2, burst, radio="802.15.4", positions=in_line(0, 5), step_ms=1e6, steps=2)
    assert spread.traffic.radio.delay_ms.p99 < 3.2  # none waits for another


def test_lora_keeps_its_duty_cycle():
    traffic = play(2, always((0, 1, 10)), radio="lora", duty_cycle=10, steps=1000).traffic
    assert traffic.radio.airtime_s == pytest.approx(10, abs=0.05)


def test_energy_is_time_by_power_and_a_battery_ends_it():
    powers = {"listen_mw": 10, "receive_mw": 30, "send_mw": 200}
    talk, options = always((0, 1, 100)), {"radio": "802.15.4", "step_ms": 20, **powers}
    senders = play(2, talk, **options).senders.to_pydict()
    watts = np.array([*powers.values(), 0]) / 1000
    assert senders["joules"] == pytest.approx(watts @ [senders[state] for state in STATES])

    half = senders["joules"][0] / 2
    drained = play(2, talk, battery=half, **options)
    assert drained.senders["joules"][0].as_py() == pytest.approx(half, abs=1e-6)
    assert drained.senders["off_s"][0].as_py() == pytest.approx(1, abs=0.03)
    assert drained.traffic.causes.battery == pytest.approx(50, abs=2)
    assert drained.traffic.radio.joules == pytest.approx(sum(drained.senders["joules"].to_pylist()))


@pytest.mark.parametrize("cut", ["outage", "partition"])
def test_a_cut_holds_from_its_step_until_it_is_lifted(cut):
    changes = {10: {cut: "1"}, 20: {cut: ""}}
    result = play(3, everyone_broadcasts(3, 20), radio="wifi", steps=30, changes=changes)
    of_agent_1 = {step for step, _, src, dst, _ in result.world.read if 1 in (src, dst)}
    assert of_agent_1 == {*range(1, 11), *range(21, 30)}
    assert result.traffic.causes == {cut: 40}


def test_the_warm_up_is_free():
    options = {"radio": "wifi", "battery": 100, "script": {"warmup": 30}, "steps": 10}
    traffic = play(2, lambda step: [(0, 1, 100)] * (step < -1), **options).traffic
    assert (traffic.messages, traffic.radio.airtime_s, traffic.radio.delay_ms.mean) == (0, 0, None)
    assert traffic.radio.joules == pytest.approx(2 * 0.819)


@st.composite
def missions(draw):
    """Moving agents that send all sorts, while radios fail and inputs change."""
    radio, agents = draw(st.sampled_from(RADIOS)), draw(st.integers(2, 9))
    generator = np.random.default_rng(draw(st.integers(0, 999)))
    side = {"wifi": 80, "802.15.4": 180, "lora": 1800}[radio]
    places = side * generator.random((agents, 2))
    strides = draw(st.sampled_from([0, side / 40])) * generator.normal(size=(agents, 2))
    steps = sorted({*generator.integers(0, 30, draw(st.integers(1, 25))).tolist()})
    sizes = [0, 20, 300, 5000]
    rows = {
        step: [
            (int(generator.integers(agents)), int(generator.integers(-1, agents)), size)
            for size in generator.choice(sizes, generator.integers(1, 12)).tolist()
        ]
        for step in steps
    }
    script = {"path": lambda step: places + step * strides, "newest_wins": draw(st.booleans())}
    options = {
        "radio": radio,
        "steps": 40,
        "step_ms": draw(st.sampled_from([2, 30, 3000])),
        "fading": draw(st.sampled_from(["none", "rayleigh"])),
        "shadowing": draw(st.sampled_from([0, 6])),
        "queue_frames": draw(st.sampled_from([None, 3])),
        "changes": {7: {"outage": "0"}, 9: {"tx_power": 5}, 14: {"outage": "", "partition": "1"}},
    }
    watts = 0.85 if radio == "wifi" else 0.05
    options["battery"] = draw(st.sampled_from([None, watts * options["step_ms"] * 0.025]))
    return agents, lambda step: rows.get(step, []), script, steps, options


@given(missions())
def test_the_books_balance_and_neither_hosts_nor_hints_nor_a_restore_matter(drawn):
    agents, sends, script, busy_steps, options = drawn
    result = play(agents, sends, script=script, **options)
    traffic, times = result.traffic, [result.senders[state].to_numpy() for state in STATES]
    assert sum(traffic.fates.values()) == traffic.messages
    assert sum(times) == pytest.approx(0.04 * options["step_ms"], abs=1e-9)
    assert np.min(times) >= 0 and 0 <= traffic.radio.busy_share <= 1
    assert traffic.radio.most_joules <= (options["battery"] or np.inf) + 1e-9

    hinted = play(agents, sends, script=script | {"hints": busy_steps}, actors=2, **options)
    assert (hinted.digest, hinted.traffic) == (result.digest, traffic)

    with start(scripted(agents, sends, **script), backend="inline", **options) as mission:
        while not mission.finished:
            mission.advance(3)
            medium = mission._engine.outboxes[0].medium
            saved = frames.encode(Keeper(medium).save())
            medium.__init__(mission.simulation)
            medium.configure(mission._engine.config)
            Keeper(medium).restore(frames.decode(saved))
        assert mission.result().traffic == traffic


@pytest.mark.parametrize("radio", RADIOS)
def test_the_causes_add_up_to_the_losses(radio, tmp_path):
    import pyarrow.parquet

    ring = always(*((agent, (agent + 1) % 20, 150) for agent in range(20)))
    field = {"radio": radio, "width": 150, "height": 150, "step_ms": 5, "queue_frames": 9}
    traffic = play(20, ring, **field).traffic
    losses = traffic.fates.lost + traffic.fates.dropped
    assert sum(traffic.causes.values()) == losses > 100

    trace = tmp_path / "trace.parquet"
    traffic = play(20, everyone_broadcasts(20, 150), trace=trace, **field).traffic
    rows = pyarrow.parquet.read_table(trace).to_pandas()
    assert rows.cause.value_counts().loc[lambda n: n > 0].to_dict() == traffic.causes
    assert (rows.fate == "delivered").sum() == traffic.receptions
