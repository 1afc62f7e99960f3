"""The engine on real Ray actors."""

import os
import signal
import time
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.recovery import trial
from examples.gossip import Gossip, GossipHost
from teamwire.agents import Observation
from teamwire.coordinator import RunError, run, start
from teamwire.coordinator.cluster import ray_placement, shared_buffers
from teamwire.coordinator.engine.watchers import NowAndThen
from teamwire.coordinator.messaging import outbox
from teamwire.teamsim import TeamSim
from tests.coordinator import toys
from tests.coordinator.beacons import Beacons

pytestmark = pytest.mark.ray
BAD_LINKS = {"latency": 1, "jitter": 1, "loss": 10, "retries": 1, "bandwidth": 400}
LARGE_TEAM = {"members": 20_000, "density": 0.03}  # its tokens pass through shared memory


def assert_same_as_inline(simulation, actors, **inputs):
    spread, inline = (
        run(simulation, actors=actors, **inputs),
        run(simulation, backend="inline", **inputs),
    )
    assert (spread.digest, spread.traffic) == (inline.digest, inline.traffic)
    assert spread.results == inline.results
    assert inline.wire.bytes == 0 < spread.wire.bytes
    return spread.wire


@pytest.mark.parametrize(("size", "subsets"), [(1, 12), (5, 3), (12, 1)])
def test_observation_is_the_same_with_an_actor_a_subset(size, subsets):
    assert assert_same_as_inline(Observation, None, subset_size=size).processes == subsets


@pytest.mark.parametrize(("actors", "members"), [(1, 200), (2, 500), (7, 200), (12, 12)])
def test_teamsim_is_the_same_on_any_actors(actors, members):
    changes = {10: {"ttl": 5, "density": 4}}
    wire = assert_same_as_inline(TeamSim, actors, members=members, steps=25, changes=changes)
    assert wire.processes == actors


@pytest.mark.parametrize("actors", [1, 2, 7])
@pytest.mark.parametrize(
    ("simulation", "inputs"),
    [(TeamSim, {"members": 21, "steps": 20}), (Observation, {"subset_size": 1, "steps": 200})],
)
def test_bad_links_are_the_same_on_any_actors(simulation, inputs, actors):
    assert_same_as_inline(simulation, actors, **inputs, **BAD_LINKS)


@pytest.mark.parametrize(
    ("simulation", "inputs"), [(Observation, {}), (TeamSim, {}), (TeamSim, LARGE_TEAM)]
)
def test_the_wire_ledger_is_what_distinct_processes_received(simulation, inputs):
    import ray

    with start(simulation, actors=4, steps=30, **inputs) as mission:
        mission.advance()
        wire = mission.result().wire
        actors = ray.get([actor.ping.remote() for actor in mission.placement.actors])
    assert len({actor["pid"] for actor in actors} - {os.getpid()}) == 4
    for index, actor in enumerate(actors):
        to_it = [link for link in wire.links if link["receiver"] == f"actor {index}"]
        assert sum(link["bytes"] for link in to_it) == actor["bytes"]


def buffers_of(pid):
    return [
        file
        for file in Path(f"/proc/{pid}/fd").iterdir()
        if "teamwire-buffer" in str(file.resolve())
    ]


@pytest.mark.parametrize("links", [{}, {"latency": 1, "jitter": 2}])
def test_a_large_team_in_shared_buffers_is_the_same_also_after_a_kill(links):
    with start(TeamSim, actors=3, steps=40, **LARGE_TEAM, **links) as mission:
        mission.rebuild()
        mission.advance(10)
        pids = mission.placement.wire.pids
        assert all(map(buffers_of, pids.values()))
        os.kill(pids[1], signal.SIGKILL)
        mission.advance()
        result = mission.result()
    inline = run(TeamSim, backend="inline", steps=40, **LARGE_TEAM, **links)
    assert (result.digest, result.traffic) == (inline.digest, inline.traffic)
    assert result.wire.restarts == 1 and result.wire.bytes > 400 * shared_buffers.LARGE_BYTES
    assert not any(map(buffers_of, pids.values()))


def test_an_actor_whose_step_never_ends_is_not_used_again():
    here = os.getpid()

    def hang():
        os.kill(here, signal.SIGINT)
        time.sleep(1000)

    with pytest.raises(KeyboardInterrupt):
        run(toys.acting_at(3, hang), actors=2)
    assert assert_same_as_inline(Gossip, 2, steps=10).restarts == 0


def test_tokens_never_pass_through_the_coordinator():
    result = run(TeamSim, actors=2, steps=40, ttl=9)
    between = [link for link in result.wire.links if "coordinator" not in link.values()]
    ticks = [link for link in result.wire.links if link["sender"] == "coordinator"]
    assert [link["frames"] <= 140 for link in between] == [True, True]
    assert sum(link["bytes"] for link in between) > result.ledger.pairs[:100, 100:].sum() * 2
    assert sum(link["bytes"] for link in ticks) < 140 * 2 * 100


def test_busy_actors_run_stretches_of_steps_on_one_tick():
    wire = assert_same_as_inline(TeamSim, 2, changes={120: {"ttl": 1}})
    sent = {(link["sender"], link["receiver"]): link["frames"] for link in wire.links}
    assert sent["coordinator", "actor 0"] < sent["actor 1", "actor 0"] - 50
    assert wire.round_trip_ms.p50 > 0


@pytest.mark.parametrize("latency", [0, 4])
def test_calls_grow_with_the_actors_and_latency_spares_most(latency):
    wire = assert_same_as_inline(TeamSim, 5, steps=50, latency=latency)
    assert all("coordinator" in (link["sender"], link["receiver"]) for link in wire.links)
    assert wire.frames <= 2 * 5 * (150 / (latency + 1) + 8)


@pytest.mark.parametrize("actors", [2, 4])
def test_a_change_revokes_the_mail_that_was_sent_ahead(actors):
    def course(**where):
        planned = {
            20: {"latency": 1},
            23: {"latency": 6, "partition": "0-4"},
            31: {"partition": ""},
        }
        with start(
            Beacons, planned, reach=None, period=2, latency=5, jitter=2, loss=20, retries=2, **where
        ) as mission:
            for steps, outage in ((9, "3"), (2, ""), (30, "0-1"), (8, "")):
                mission.advance(steps)
                if outage == "0-1":
                    mission.rebuild()
                mission.change(outage=outage)
            mission.advance()
            return mission.result().digest, mission.result().traffic

    assert course(actors=actors) == course(backend="inline")


def test_a_stretch_goes_on_when_the_agents_fall_silent():
    assert_same_as_inline(toys.with_host(toys.Pausing), 3, steps=120)


def test_a_stretch_ends_when_one_actor_turns_slow():
    class Slowing(GossipHost):
        def step(self, step, inbox):
            time.sleep(0.2 * (step >= 5 and self.ids[0] == 0))
            return super().step(step, inbox)

    seen = []
    result = run(
        toys.with_host(Slowing), None, lambda step, _: seen.append(step), actors=3, steps=25
    )
    assert any(5 < step < 25 for step in seen)
    assert result.digest == run(Gossip, backend="inline", steps=25).digest


def test_the_steps_before_an_error_in_a_stretch_are_kept():
    with start(toys.acting_at(40, lambda: 1 / 0), actors=2) as mission:
        with pytest.raises(RunError, match="Step 40 failed"):
            mission.advance()
        assert (mission.step, mission.result().wire.restarts) == (40, 0)


def test_a_watcher_that_meets_a_dead_actor_changes_nothing():
    def kill_and_look(mission):
        if not mission.placement.wire.restarts:
            os.kill(mission.placement.wire.pids[0], signal.SIGKILL)
            mission.ledger()

    with start(TeamSim, actors=2, steps=1500) as mission:
        mission.watch(NowAndThen(kill_and_look))
        mission.advance()
        result = mission.result()
    assert (result.steps, result.wire.restarts) == (1500, 1)
    assert result.digest == run(TeamSim, backend="inline", steps=1500).digest


def test_a_second_mission_starts_no_actor():
    def pids():
        with start(Gossip, actors=2) as mission:
            return set(mission.placement.wire.pids.values())

    assert pids() == pids()


def test_an_exception_ends_the_run_with_its_cause_and_spoils_nothing():
    with pytest.raises(
        RunError, match=r"Step 7 failed in .*test_actors.py, line \d+: ZeroDivision"
    ):
        run(toys.acting_at(7, lambda: 1 / 0), actors=3)
    assert assert_same_as_inline(Gossip, 3, steps=10).restarts == 0


def test_a_flood_is_stopped_without_a_restart():
    with start(toys.with_host(toys.Flooding), actors=1, members=3) as mission:
        with pytest.raises(RunError, match=f"more than {outbox.MAX_IN_FLIGHT:,} messages"):
            mission.advance()
        assert mission.placement.wire.restarts == 0


@pytest.mark.parametrize("seed", range(4))
def test_a_killed_actor_changes_nothing(seed):
    outcome = trial(seed)
    assert outcome.restarts >= 1 and outcome.same


def test_a_trace_survives_a_restart(tmp_path):
    dying = toys.acting_at(20, toys.once(tmp_path / "died", signal.SIGKILL))
    files = [tmp_path / "ray.parquet", tmp_path / "inline.parquet"]
    assert run(dying, actors=2, steps=40, trace=files[0], **BAD_LINKS).wire.restarts == 1
    run(Gossip, backend="inline", steps=40, trace=files[1], **BAD_LINKS)
    pd.testing.assert_frame_equal(*map(pd.read_parquet, files))


def test_a_frozen_actor_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(ray_placement, "FROZEN_SECONDS", 3)
    result = run(toys.acting_at(20, toys.once(tmp_path / "froze", signal.SIGSTOP)), actors=2)
    assert result.wire.restarts == 1
    assert result.digest == run(Gossip, backend="inline").digest


def test_an_actor_that_always_dies_ends_the_run():
    with pytest.raises(RunError, match=r"lost 4 times in a row at step 5.*actor 0"):
        run(toys.acting_at(5, toys.die), actors=2)
