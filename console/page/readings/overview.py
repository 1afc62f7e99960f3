"""A mission at one step, live or recorded. Every panel draws from one of these."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.engine.changes import ChangeHistory
from ....coordinator.messaging.ledger import Ledger
from ....coordinator.records.recording import Recording
from ....learning.model import Band
from ....workbench.scenarios.script import Turn
from ....workbench.scenarios.segments import Segment


class Traffic(NamedTuple):
    """The totals before `step`."""

    step: int = 0
    by_kind: Mapping[str, Mapping[str, int]] = {}  # messages and bytes
    fates: Mapping[str, int] = {}
    causes: Mapping[str, int] = {}
    radio: Mapping[str, Any] = {}
    ledger: Ledger | None = None  # only a live mission has these two
    wire: Mapping[str, Any] = {}


class Overview(NamedTuple):
    """Nothing in it changes later, and its recording only grows, so any thread may read it."""

    recording: Recording  # of a live mission, what has been kept
    step: int  # on show
    steps: int  # that have run
    config: Mapping[str, Any]  # the inputs under which the step on show runs
    changes: Mapping[int, Mapping[str, Any]]  # of all the steps, as are the next three
    turns: Sequence[Turn]
    segments: Sequence[Segment]
    results: Mapping[str, float | None]
    traffic: Traffic
    scene: Mapping[str, Any]
    digest: str = ""  # known only at rest
    # Only of a live mission:
    simulation: Any = None
    actors: int = 0
    intervened: bool = False  # whether a person has changed it
    orders: str = ""  # a person's steering

    @property
    def series(self) -> dict[str, np.ndarray]:
        return {name: values[: self.step] for name, values in self.recording.series.items()}

    def at(self, step: int | None) -> "Overview":
        """The same mission at an earlier step."""
        if step is None or step >= self.step:
            return self
        recording = self.recording
        return self._replace(
            step=step,
            config=recording.config | ChangeHistory(self.changes).before(step + 1),
            traffic=traffic_at(recording, step),
            scene=recording.scene(step) or {},
        )


def overview_of(recording: Recording) -> Overview:
    """A recording at its end."""
    steps, result = recording.steps, recording.result or {}
    return Overview(
        recording=recording,
        step=steps,
        steps=steps,
        config=recording.config_at(steps),
        changes=recording.changes,
        turns=_turns(recording),
        segments=_segments(recording),
        results=_numbers(result.get("results")),
        traffic=traffic_at(recording, steps),
        scene=recording.scene(steps) or {},
        digest=result.get("digest", ""),
    )


def traffic_at(recording: Recording, step: int) -> Traffic:
    """The latest totals at or before `step`."""
    marks = recording.traffic
    if not (passed := bisect.bisect_right(marks, step, key=lambda mark: mark.step)):
        return Traffic()
    mark = marks[passed - 1]
    by_kind = {
        kind: {"messages": count, "bytes": mark.bytes.get(kind, 0)}
        for kind, count in mark.messages.items()
    }
    if outcome := recording.outcomes.get(mark.step):
        return Traffic(mark.step, by_kind, outcome.fates, outcome.causes, outcome.radio)
    totals = (recording.result or {}).get("traffic") if mark.step == recording.steps else None
    fates = totals.get("fates") if isinstance(totals, dict) else None  # all that older files have
    return Traffic(mark.step, by_kind, _numbers(fates))


def _numbers(stored: Any) -> dict[str, Any]:
    """A recording's result may hold anything."""
    entries = stored.items() if isinstance(stored, dict) else ()
    return {str(name): each for name, each in entries if isinstance(each, int | float | None)}


def _turns(recording: Recording) -> list[Turn]:
    """Where events have names, the changes between them are the stages of a drift."""
    if recording.turns:
        return [Turn(step, label, changes, None) for step, label, changes in recording.turns]
    named = [(event.step, event.label) for event in recording.events]
    return [
        Turn(step, label, recording.changes.get(step, {}), None)
        for step, label in named or [(step, "Changed") for step in recording.changes]
    ]


def _segments(recording: Recording) -> list[Segment]:
    """Without stored ones there are only the predictions: a result is not a line's mean."""
    stored = [Segment(**dict(each)) for each in recording.segments]
    events = sorted((each for each in recording.events if each.predicted), key=lambda e: e.step)
    stops = [*(each.step for each in events[1:]), recording.steps]
    predicted = [
        Segment(
            step,
            stop,
            label,
            {},
            None,
            (step, stop),
            True,
            {n: Band(*b) for n, b in bands.items()},
            {},
        )
        for (step, label, bands), stop in zip(events, stops, strict=False)
    ]
    return stored or predicted
