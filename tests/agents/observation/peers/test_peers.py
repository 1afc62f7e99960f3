"""Observation without a base: what a peer can know, and how it gets to know it."""

import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from teamwire.agents import Observation, ObservationConfig, observe, start
from teamwire.agents.observation.planners import BUILT_IN
from teamwire.coordinator import InputError
from teamwire.coordinator.studies.batch import run_batch
from tests.signals import KILL

PEERS = {"sharing": "peers", "subset_size": 1, "backend": "inline", "steps": 120}
TOKEN_BYTES = 23


def run(**options):
    return observe(**PEERS | options)


def mean(name, seeds=4, **inputs):
    config = ObservationConfig.parse({"sharing": "peers", "subset_size": 1, "steps": 600} | inputs)
    return np.mean([row[name] for row in run_batch(Observation, config, range(seeds))])


def still(*points):
    """Tracks of targets that stand at these points."""
    ids, (x, y) = range(len(points)), np.transpose(points).tolist()
    return {"step": [0] * len(x) + [400] * len(x), "id": [*ids, *ids], "x": x * 2, "y": y * 2}


def in_a_row(observers=4, **options):
    """Observers that have taken their posts 40 apart, and whose radios reach only the next."""
    posts = "; ".join(f"{number}:{10 + 40 * number},10" for number in range(observers))
    inputs = {"observers": observers, "steer": posts, "radio_range": 50, "observer_speed": 500}
    return start(**PEERS | inputs | {"width": 150, "height": 150, "track_step": 1} | options)


def walks(random, targets, steps):
    """Straight legs of 20 steps, as (steps + 1, targets, 2)."""
    velocities = random.uniform(-0.4, 0.4, (steps // 20 + 1, targets, 2)).repeat(20, axis=0)
    return (random.uniform(0, 150, (targets, 2)) + velocities[: steps + 1].cumsum(0)).clip(0, 150)


def course(places, **options):
    """By step, as targets go through `places`: the observers, and their destinations."""
    steps, ids = np.indices(places.shape[:2]).reshape(2, -1)
    tracks = {"step": steps, "id": ids, "x": places[..., 0].ravel(), "y": places[..., 1].ravel()}
    with start(**PEERS | options, tracks=tracks) as mission:
        scenes = [mission.world.scene()]
        while not mission.finished:
            mission.advance(1)
            scenes.append(mission.world.scene())
    return np.array([s.observers for s in scenes]), np.array([s.destinations for s in scenes])


def remote(view):
    """Its answer depends on every number that it is given about the field."""
    told = [view.targets, view.observers, view.target_ages, view.observer_ages]
    total = sum(np.nansum(part) for part in told)
    return np.tile([total % 150, 7 * total % 150], (len(view.members), 1))


def steps_alike(seed, **options):
    """Move the targets that observer 0 never sees. Count the steps until it could know, and until
    its destinations differ.
    """
    places = walks(np.random.default_rng(seed), 24, 120)
    observers, destinations = course(places, seed=seed, observers=4, **options)
    own, teammates = observers[:, :1], observers[:, 1:]
    moved = (places + np.array([0.7, -0.9])).clip(0, 150)
    seen = (np.linalg.norm([places, moved] - own, axis=3) <= 15).any(axis=(0, 1))
    assert not seen.all()
    moved[:, seen] = places[:, seen]
    observers, destinations_after = course(moved, seed=seed, observers=4, **options)
    # A teammate that the move has led elsewhere gives it away, once that one comes into view.
    led_off = (observers[:, 1:] != teammates).any(axis=2)
    in_view = (np.linalg.norm([teammates, observers[:, 1:]] - own, axis=3) <= 15).any(axis=0)
    differs = (destinations[:, 0] != destinations_after[:, 0]).any(axis=1)
    return [np.append(each, True).argmax() for each in ((led_off & in_view).any(axis=1), differs)]


@pytest.mark.parametrize("planner", [*BUILT_IN, remote])
@pytest.mark.parametrize("subset_size", [1, 2])
def test_nothing_leaks_when_every_message_is_lost(planner, subset_size):
    options = {"planner": planner, "subset_size": subset_size, "loss": 100}
    could_know, reacts = np.transpose([steps_alike(seed, **options) for seed in range(3)])
    assert (reacts >= could_know).all() and could_know.max() > 120


def test_that_move_does_show_when_messages_arrive():
    could_know, reacts = steps_alike(0, planner=remote, share_rule="periodic")
    assert reacts < could_know


@given(st.integers(0, 2**32), st.sampled_from([15, 40]))
@settings(max_examples=5)
def test_alone_an_observer_pictures_just_what_it_has_seen(seed, view):
    last_seen = np.full((12, 24), np.nan)
    with start(**PEERS, ttl=0, view_range=view, seed=seed, planner="random") as mission:
        for step in range(41):
            scene = mission.world.scene()
            last_seen[cdist(scene.observers, scene.targets) <= view] = step
            mission.advance(1)
        mission.advance(1)
        assert mission.result().traffic.bytes == 0
        for observer, seen in enumerate(last_seen):
            picture = mission.world.picture(observer)
            known, fresh = ~np.isnan(picture.target_ages), seen == 40
            assert picture.step == 41 and known[fresh].all()
            assert np.array_equal(picture.target_ages[known], 41 - seen[known])
            assert picture.targets[fresh] == pytest.approx(scene.targets[fresh], abs=0.51)


@pytest.mark.parametrize("ttl", [0, 1, 2, 3])
def test_a_flood_goes_ttl_hops_and_never_repeats(ttl):
    with in_a_row(share_rule="periodic", ttl=ttl, tracks=still((10, 12))) as mission:
        mission.advance(110)
        before = mission.result().traffic.bytes
        mission.advance(10)
        spent = mission.result().traffic.bytes - before
        ages = [mission.world.picture(observer).target_ages[0] for observer in range(4)]
    assert [age <= 11 for age in ages] == [hops <= ttl for hops in range(4)]
    # Each observer's place, and the first one's target, is said once by all within ttl - 1 hops.
    speakers = [sum(abs(a - b) < ttl for b in range(4)) for a in (0, 0, 1, 2, 3)]
    assert spent == TOKEN_BYTES * sum(speakers)


def test_surprise_is_silent_until_something_changes():
    turn = {"step": [0, 60, 70, 400], "id": [1] * 4, "x": [10, 10, 22, 22], "y": [12] * 4}
    with in_a_row(2, tracks=turn) as mission:
        spent = []
        for steps in (40, 20, 20):
            mission.advance(steps)
            spent.append(mission.result().traffic.bytes)
        assert spent[0] == spent[1] < spent[2]
        mission.advance(12)
        assert mission.world.picture(1).targets[0] == pytest.approx([22, 12], abs=9)


@pytest.mark.parametrize(("reach", "relays"), [(25, True), (140, False)])
def test_surprise_relays_only_to_those_out_of_earshot(reach, relays):
    inputs = {"steer": "0:10,10; 1:34,10; 2:58,10", "radio_range": reach, "forget_after": 400}
    late = {"step": [0, 400, 55, 400], "id": [0, 0, 1, 1], "x": [140, 140, 5, 5], "y": [140] * 2}
    late["y"] += [10, 10]
    spent = []
    for ttl in (1, 2):
        with in_a_row(3, **inputs, tracks=late, ttl=ttl) as mission:
            mission.advance(50)
            before = mission.result().traffic.messages
            mission.advance(30)
            spent.append(mission.result().traffic.messages - before)
            known = not np.isnan(mission.world.picture(2).targets[1, 0])
        assert known == (ttl == 2 or not relays)
    assert spent == [1, 1 + relays]


@pytest.mark.parametrize(("encoding", "size"), [("float64", 23), ("uint16", 11), ("uint8", 9)])
def test_a_token_costs_its_encoding_and_arrives_within_its_rounding(encoding, size):
    tracks = {"step": [0, 400], "id": [1, 1], "x": [12, 16], "y": [7, 15]}
    with in_a_row(2, share_rule="periodic", encoding=encoding, tracks=tracks) as mission:
        mission.advance(110)
        before = mission.result().traffic.bytes
        mission.advance(10)
        assert mission.result().traffic.bytes - before == 3 * size
        error = np.abs(mission.world.picture(1).targets[0] - [13.11, 9.22]).max()
    assert error < {"float64": 0.001, "uint16": 0.003, "uint8": 0.3}[encoding]


def test_a_member_obeys_its_leader_and_plans_for_itself_when_cut_off():
    def post(view):
        return np.full((len(view.members), 2), 10.0 * len(view.members))

    with start(**PEERS | {"observers": 3, "subset_size": 3}, planner=post, idle="wait") as mission:
        mission.advance(30)
        assert mission.world.scene().destinations[:, 0].tolist() == [30, 30, 30]
        mission.change(outage="2")
        mission.advance(40)
        assert mission.world.scene().destinations[:, 0].tolist() == [30, 30, 10]
        assert mission.result().traffic.by_kind["command"]["messages"] > 0


@pytest.mark.parametrize("planner", ["kmeans", "forecast"])
def test_the_idle_search(planner):
    inputs = {"planner": planner, "observers": 4, "targets": 4, "target_speed": 0.1}
    found, waited = (mean("mean_observed", 8, idle=i, **inputs) for i in ("search", "wait"))
    assert found > 1.5 * waited


def test_talk_pays_and_surprise_buys_it_cheaper():
    inputs = {"planner": "forecast", "radio": "802.15.4"}
    silent = mean("mean_observed", ttl=0, **inputs)
    for rule in ("periodic", "surprise"):
        assert mean("mean_observed", share_rule=rule, **inputs) > max(19.2, silent + 1.5)
    assert mean("airtime_s", **inputs) < 0.7 * mean("airtime_s", share_rule="periodic", **inputs)


def test_a_mission_does_not_depend_on_how_it_is_stepped_or_rebuilt():
    options = {"planner": "forecast", "radio": "802.15.4", "subset_size": 3}
    changes = {33: {"share_every": 4, "update_every": 7}, 71: {"sensor_range": 22, "ttl": 1}}
    with start(changes, **PEERS | options, actors=3) as mission:
        while not mission.finished:
            mission.advance(1)
            if mission.step % 9 == 0:
                mission.rebuild()
        assert mission.result().digest == run(changes=changes, **options).digest


@pytest.mark.ray
def test_digests_and_pictures_agree_on_actors_and_after_a_kill():
    options = PEERS | {"planner": "forecast", "radio": "802.15.4"}
    with start(**options | {"backend": "ray"}, actors=2) as mission:
        mission.advance(41)
        mission.rebuild()
        mission.advance(20)
        os.kill(mission.placement.wire.pids[1], KILL)
        mission.advance()
        result = mission.result()
    inline = observe(**options)
    assert (result.digest, result.traffic) == (inline.digest, inline.traffic)
    assert result.wire.restarts == 1
    assert np.array_equal(result.world.pictures, inline.world.pictures, equal_nan=True)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"ttl": 2}, "`ttl` is for observers without a base"),
        ({"share_rule": "periodic"}, "Set `sharing` to peers"),
        ({"sharing": "peers", "supervisors": 1}, "`supervisors` is for a team with a base"),
        ({"sharing": "peers", "share_rule": "often"}, "one of periodic, surprise"),
        ({"sharing": "peers", "observers": 2000, "targets": 9000}, "pictures would take 2.6 GiB"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(inputs, words):
    with pytest.raises(InputError, match=words):
        ObservationConfig.parse(inputs)


def test_a_mission_with_a_base_lists_no_input_of_peers():
    assert not {"sharing", "ttl"} & ObservationConfig.parse({}).values().keys()
