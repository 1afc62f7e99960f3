"""A mission event by event: what the model predicted, beside what happened."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from ...coordinator.engine.mission import Mission
from ...coordinator.records.recording import Story
from ...learning.configuring.proposal import bands_json
from ...learning.model import Band, Model
from ...teamsim.protocol import WINDOW
from .orders import expected
from .script import Turn

TEAM_SETTLE = 50  # a TeamSim plan lasts this many steps, and so do the effects of a change


class Segment(NamedTuple):
    """The steps from one event up to the next."""

    step: int
    stop: int
    label: str
    changes: dict[str, Any]
    goal: str | None  # the output that the model was asked about, if it was
    measured: tuple[int, int]  # the steps of `actual`: from the first, up to the second
    settled: bool  # whether those begin after the event's effects have settled
    predicted: dict[str, Band]  # for the inputs midway through them; empty if the model cannot say
    actual: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"predicted": bands_json(self.predicted)}


def segments_of(
    mission: Mission,
    turns: Iterable[Turn],
    model: Model | None,
    settle: int | None = None,
    since: int = 0,
) -> list[Segment]:
    """The segments that begin at or after `since`. Turns at one step begin one together."""
    if settle is None:
        settle = TEAM_SETTLE if mission.simulation.name == "team" else 0
    past = (turn for turn in turns if since <= turn.step < mission.step)
    openers = [_joined(list(same)) for _, same in itertools.groupby(past, lambda turn: turn.step)]
    if mission.step and not since and not (openers and openers[0].step == 0):
        openers.insert(0, Turn(0, "Start", {}, None))
    stops = [*(turn.step for turn in openers[1:]), mission.step]
    return [
        _segment(mission, turn, stop, model, settle)
        for turn, stop in zip(openers, stops, strict=False)
    ]


def story_of(turns: Iterable[Turn], segments: Iterable[Segment]) -> Story:
    """What a recording keeps of them, since a replay could not work them out."""
    told = [(turn.step, turn.label, turn.settings) for turn in turns]
    return Story(told, [segment._asdict() for segment in segments])


def _joined(turns: list[Turn]) -> Turn:
    changes = {name: value for turn in turns for name, value in turn.settings.items()}
    goal = next((turn.goal for turn in reversed(turns) if turn.goal), None)
    drifting = {
        name: v for turn in turns for name, v in turn.changes.items() if name not in changes
    }
    label = "; ".join(dict.fromkeys(turn.label for turn in turns))
    return Turn(turns[0].step, label, changes | drifting, goal, tuple(drifting))


def _segment(mission: Mission, turn: Turn, stop: int, model: Model | None, settle: int) -> Segment:
    start = turn.step + (settle if turn.step or turn.changes else 0)
    settled = start < stop
    if not settled:
        start = (turn.step + stop) // 2
    midway = mission.simulation.config.changed(mission.history.before((start + stop) // 2 + 1))
    predicted, actual = expected(model, midway.values()), mission.results(start, stop)
    if model and "bytes" in predicted:
        actual.update(_bytes_of_a_run(mission, model, actual))
    span = start, stop
    return Segment(
        turn.step, stop, turn.label, turn.settings, turn.goal, span, settled, predicted, actual
    )


def _bytes_of_a_run(mission: Mission, model: Model, actual: dict[str, float]) -> dict[str, float]:
    """A model predicts the bytes of a mission as long as its own runs, so these are too."""
    simulation, config, origin = mission.simulation, mission.simulation.config, model.card.origin
    steps = origin.fixed.get("steps") if origin and origin.simulation == "team" else None
    one_size = getattr(config, "routing", "random") == "random" and not config.retries
    if not (one_size and isinstance(steps, int)):
        return {}
    messages = actual["messages_per_agent"] * simulation.agents * steps / WINDOW
    return {"bytes": messages * simulation.channels[0].payload.itemsize}
