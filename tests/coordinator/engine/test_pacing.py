import time

import pytest

from teamwire.agents import Observation
from teamwire.coordinator import run
from teamwire.coordinator.engine.run_options import parse_options
from teamwire.coordinator.running import open_mission
from teamwire.teamsim import TeamSim
from tests.coordinator.toys import acting_at


def replayed(simulation, lateness, **options):
    parsed = parse_options(simulation, options | {"backend": "inline"})
    with open_mission(*parsed, lateness=lateness) as mission:
        for steps in (11, 1000):
            mission.advance(steps)
            mission.rebuild()
        return mission.result()


def test_a_slow_decision_misses_its_deadline_and_the_run_repeats_from_its_arrivals():
    slow = acting_at(10, lambda: time.sleep(0.1))
    parsed = parse_options(
        slow, {"backend": "inline", "steps": 40, "step_seconds": 0.01, "actors": 2}
    )
    with open_mission(*parsed) as mission:
        mission.advance()
        result = mission.result()
    assert mission.lateness[10][0][2] >= 10
    assert result.real_time.decisions == 80 and result.real_time.misses > 0
    assert result.seconds.run >= 0.39
    assert result.digest != run(slow, backend="inline", steps=40).digest
    assert result.digest == replayed(slow, mission.lateness, steps=40, actors=5).digest


@pytest.mark.parametrize("simulation", [Observation, TeamSim])
def test_late_arrivals_ignore_placement(simulation):
    lateness = {step: [[0, 6, 9]] for step in range(1, 100, 10)}
    late = replayed(simulation, lateness, steps=100, latency=1)
    assert late.digest == replayed(simulation, lateness, steps=100, latency=1, actors=3).digest
    assert late.digest != replayed(simulation, {}, steps=100, latency=1).digest
