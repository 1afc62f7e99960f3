"""One seed gives one result on a radio, wherever and however it runs."""

import os
import signal

import pandas as pd
import pytest

from teamwire.agents import Observation
from teamwire.coordinator import run, start
from teamwire.coordinator.studies.batch import run_batch, traffic_columns
from teamwire.teamsim import TeamSim
from teamwire.workbench import sweep
from tests.paths import EXAMPLES

ROUGH = {"shadowing": 4, "fading": "rayleigh", "step_ms": 5}
OBSERVING = ROUGH | {"radio": "802.15.4", "map": EXAMPLES / "yard.txt", "steps": 120, "tx_power": 9}
TEAMWORK = ROUGH | {"radio": "wifi", "members": 30, "steps": 40, "network": "nearby", "width": 200}


@pytest.mark.ray
@pytest.mark.parametrize(("simulation", "inputs"), [(Observation, OBSERVING), (TeamSim, TEAMWORK)])
def test_ray_agrees_with_inline_also_after_a_kill(simulation, inputs):
    inputs = inputs | {"changes": {15: {"outage": "3"}, 25: {"tx_power": 12}}}
    with start(simulation, actors=2, **inputs) as mission:
        mission.advance(20)
        mission.save()
        mission.advance(9)
        os.kill(max(mission.placement.wire.pids.values()), signal.SIGKILL)
        mission.advance()
        killed = mission.result()
    inline = run(simulation, backend="inline", **inputs)
    assert (killed.digest, killed.traffic) == (inline.digest, inline.traffic)
    assert killed.wire.restarts == 1 and inline.traffic.causes


def test_a_checkpoint_holds_the_queues_and_the_frames_on_the_air(tmp_path):
    options = OBSERVING | {"backend": "inline", "broadcast": True, "battery": 0.03}
    with start(Observation, checkpoint=tmp_path, **options) as mission:
        mission.advance(43)
        mission.save()
        assert mission.result().traffic.fates.in_flight
    resumed, whole = run(Observation, checkpoint=tmp_path, **options), run(Observation, **options)
    assert (resumed.digest, resumed.traffic) == (whole.digest, whole.traffic)
    assert "Resumed from step 43" in resumed.notes[0] and whole.traffic.causes.battery


@pytest.mark.parametrize("broadcast", [False, True])
def test_each_run_of_a_batch_has_its_own_channel(broadcast):
    inputs = OBSERVING | {"broadcast": broadcast}
    for row in run_batch(Observation, Observation.Config.parse(inputs), [4, 5, 6]):
        alone = run(Observation, backend="inline", seed=row["seed"], **inputs)
        expected = traffic_columns(alone.traffic, alone.simulation) | {"digest": alone.digest}
        assert {name: row[name] for name in expected} == expected


def test_a_sweep_has_the_bill_in_columns_beside_runs_without_a_radio(tmp_path):
    study = {"simulation": "team", "runs": 1, "fixed": {"members": 10, "steps": 5, "step_ms": 20}}
    sweep(study | {"grid": {"radio": ["none", "wifi"]}}, out=tmp_path, backend="inline")
    rows = pd.read_parquet(tmp_path).set_index("radio")
    assert rows.joules.to_dict() == {"none": 0, "wifi": pytest.approx(10 * 0.1 * 0.85, rel=0.1)}
    assert rows.loc["wifi", ["airtime_s", "busy_share", "delay_ms", "delay_ms_p99"]].min() > 0
    assert rows.path_loss.tolist() == [3, 3] and "cause_collision" in rows
