import json
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.gossip import Gossip
from teamwire.agents import Observation, observe
from teamwire.coordinator import EVERYONE, RunError, run, start, trace
from teamwire.coordinator.guards.plain_data import Keeper
from teamwire.teamsim import TeamSim
from tests.coordinator.beacons import TALK, Beaconing, Beacons
from tests.coordinator.messaging.test_links import LINKS
from tests.paths import ROOT
from tests.signals import KILL

INLINE = {"backend": "inline"}
BAD_LINKS = {"loss": 20, "latency": 1, "jitter": 2, "retries": 1, "bandwidth": 200}


def outcome(result):
    return result.digest, result.traffic, result.results, result.steps


@settings(max_examples=40)
@given(
    LINKS, LINKS, st.integers(2, 8), st.sampled_from([2.5, None]), st.sampled_from([4000, 10**9])
)
def test_one_result_on_any_hosts_with_or_without_hints(links, later, hosts, reach, goal):
    inputs = INLINE | links | {"changes": {15: later}, "reach": reach, "goal": goal, "steps": 50}
    expected = run(Beacons, hints=False, **inputs)
    assert expected.traffic.receptions >= expected.results.heard
    with start(Beacons, actors=hosts, **inputs) as mission:
        for steps in (14, 2, 100):
            mission.advance(steps)
            mission.rebuild()
        assert outcome(mission.result()) == outcome(expected)


@given(LINKS)
def test_it_does_not_matter_who_decides_the_links(links):
    by_caller, by_senders = (run(Beacons, reach=r, actors=3, **INLINE | links) for r in (99, None))
    assert outcome(by_caller) == outcome(by_senders)


@pytest.mark.ray
@pytest.mark.parametrize("reach", [2.5, None])
def test_one_result_on_actors_and_after_a_kill(reach):
    inputs = BAD_LINKS | {"reach": reach, "steps": 80}
    with start(Beacons, actors=3, **inputs) as mission:
        mission.advance(37)
        os.kill(mission.placement.wire.pids[1], KILL)
        mission.advance()
        result = mission.result()
    assert outcome(result) == outcome(run(Beacons, **INLINE | inputs))
    assert result.wire.restarts == 1


@pytest.mark.ray
def test_actors_that_run_past_the_end_leave_no_mark():
    inputs = {"reach": None, "period": 1, "goal": 200_000}
    expected = run(Beacons, **INLINE | inputs)
    assert 5 < expected.steps < 60
    assert outcome(run(Beacons, actors=2, **inputs)) == outcome(expected)


def test_hints_spare_the_idle_steps():
    assert run(Beacons, period=50, **INLINE).world.rounds < 15


def test_a_broadcast_is_billed_once_and_has_a_copy_for_each_neighbour(tmp_path):
    result = run(Beacons, steps=9, loss=30, trace=(file := tmp_path / "t.parquet"), **INLINE)
    rows, traffic = pd.read_parquet(file), result.traffic
    beacons = rows.query("kind == 'beacon'")
    assert traffic.by_kind.beacon.messages == 8 and len(beacons) == 8 * 7
    first = beacons.query("copy == 0")
    assert traffic.by_kind.beacon.bytes == beacons.bytes.sum() == (1 + first.body.map(len)).sum()
    too_far = (beacons.sender - beacons.receiver).abs() > 2
    assert ((beacons.cause == "out_of_range") == too_far).all()
    assert rows.cause.value_counts().to_dict() == traffic.causes
    assert traffic.receptions == (rows.fate == "delivered").sum() == result.results.heard
    heard = beacons.query("fate == 'delivered'").sender.nunique()
    assert traffic.fates.delivered == heard + len(rows.query("hop == 1 and fate == 'delivered'"))
    assert trace(file)[:2] == (traffic.messages, traffic.bytes)


def test_a_broadcast_takes_the_bandwidth_once_and_without_neighbours_is_lost():
    each, once = (observe(broadcast=b, bandwidth=576, steps=100, **INLINE) for b in (False, True))
    assert once.results == observe(steps=100, **INLINE).results != each.results
    assert 4 * once.traffic.by_kind.snapshot.bytes == each.traffic.by_kind.snapshot.bytes
    assert once.traffic.bytes == once.traffic.broadcast_bytes == each.traffic.broadcast_bytes
    alone = run(Beacons, members=1, steps=5, **INLINE).traffic
    assert alone.causes == {"no_listener": 1} and alone.fates.lost == 1


def test_a_world_ends_its_mission_or_the_result_did_not_finish():
    with start(Beacons, goal=3000, **INLINE) as mission:
        mission.advance()
        assert mission.finished and 1 < mission.step == mission.results().time < 10
    unfinished = run(Beacons, **INLINE)
    assert unfinished.steps == 100
    assert json.loads(json.dumps(unfinished.to_dict()))["results"]["time"] is None


@pytest.mark.parametrize("body", ["text", 7, bytes(2**26 + 1)], ids=["text", "number", "huge"])
def test_a_body_must_be_bytes_and_not_huge(body):
    class Careless(Beaconing):
        def step(self, step, inbox):
            return {"talk": TALK.messages([0], EVERYONE, body=[body])}, None

    class Team(Beacons):
        def host(self, agents):
            return Careless(self.config, agents)

    with pytest.raises(RunError, match=r"test_contract.py, line \d+.*must be bytes"):
        run(Team, **INLINE)


def test_a_relayed_simulation_is_told_how_to_upgrade():
    with pytest.raises(RunError, match="`next_event` that returns NEVER"):
        run(type("Old", (Gossip,), {"relayed": True}), **INLINE)


def keys(tree):
    """The names in a saved tree, with those of its records' fields."""
    if isinstance(tree, dict):
        return " ".join(f"{key}({keys(branch)})".removesuffix("()") for key, branch in tree.items())
    return " ".join(tree.dtype.names or ()) if isinstance(tree, np.ndarray) else ""


def test_the_keys_of_checkpoints_stay_as_they_are():
    """To change a line of that file, raise the checkpoint's format and migrate the old one."""
    saved = []
    for simulation, inputs in ((TeamSim, {}), (Observation, {"supervisors": 1})):
        with start(simulation, **INLINE | inputs) as mission:
            station = mission.placement.stations[0]
            parts = filter(None, (mission.world, station.host, station.outbox))
            saved += [keys(Keeper(part).save()) for part in parts]
    assert saved == (ROOT / "tests/coordinator/checkpoint-keys.txt").read_text().splitlines()
