import numpy as np
import pytest

from teamwire.agents.observation.simulation import Observation
from teamwire.coordinator import EVERYONE, InputError, Medium, RunError, run, start
from teamwire.coordinator.studies.batch import run_batch
from tests.coordinator.messaging.script import always, play, scripted


class OneAStep(Medium):
    """A line: the oldest message goes, and those past the fifth are turned away."""

    own_causes = {"turned_away": "dropped"}

    def __init__(self, simulation):
        super().__init__(simulation)
        self.line = None

    def carry(self, step, offered, positions):
        line = offered if self.line is None else np.concatenate([self.line, offered])
        self.line = line[1:5]
        return np.concatenate([self.outcomes(line[:1]), self.outcomes(line[5:], "turned_away")])


def test_its_state_causes_and_broadcasts_work_like_a_built_in_mediums():
    sends = always((0, EVERYONE, 1), (2, 1, 1))
    result = play(3, sends, medium=OneAStep, steps=20)
    assert [*result.traffic.fates.values()] == [20, 0, 16, 0, 4]
    assert result.traffic.causes == {"turned_away": 16}
    assert result.world.read[:2] == [(1, 0, 0, 1, 0), (1, 0, 0, 2, 0)]
    with start(scripted(3, sends), medium=OneAStep, steps=20, backend="inline", actors=3) as live:
        live.advance(7)
        live.rebuild()
        live.advance()
        assert live.result().digest == result.digest


def test_each_run_of_a_batch_gets_one_of_its_own():
    inputs = {"medium": OneAStep, "steps": 40}
    rows = run_batch(Observation, Observation.Config.parse(inputs), [1, 2])
    alone = run(Observation, backend="inline", seed=2, **inputs)
    assert (rows[1]["digest"], rows[1]["cause_turned_away"]) == (
        alone.digest,
        alone.traffic.causes.get("turned_away", 0),
    )


def test_what_it_would_ignore_or_gets_wrong_is_named():
    with pytest.raises(InputError, match="would ignore `outage`"):
        play(3, always(), medium=OneAStep, changes={5: {"outage": "1"}})
    with pytest.raises(InputError, match="must be a subclass"):
        play(3, always(), medium=dict)

    class Careless(Medium):
        def carry(self, step, offered, positions):
            return self.outcomes(offered, "arrived" if np.random.random() < 2 else "jammed")

    with pytest.raises(RunError, match="global generator"):
        play(3, always((0, 1, 1)), medium=Careless)
