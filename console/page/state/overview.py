"""A mission as it stands at one step, live or recorded. Every panel draws from one of these."""

import bisect
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.arrays import with_room
from ....coordinator.contract import Measure
from ....coordinator.engine.mission import Mission
from ....coordinator.engine.result import traffic_of
from ....coordinator.messaging.ledger import Ledger
from ....coordinator.records.recording import Event, Recording

LEDGER_SECONDS = 0.5  # between readings of a ledger that has to be fetched from the hosts


class Traffic(NamedTuple):
    step: int
    by_kind: Mapping[str, Mapping[str, int]]  # messages and bytes
    fates: Mapping[str, int] = {}
    ledger: Ledger | None = None  # a recording has none
    wire: Mapping[str, Any] = {}


class Overview(NamedTuple):
    """Nothing in it changes later, so any thread may read it."""

    simulation: str
    step: int
    measures: Mapping[str, Measure]
    first: Mapping[str, Any]  # the inputs at the start
    given: Sequence[str]  # the names of those that were not left to their defaults
    config: Mapping[str, Any]  # those under which the next step runs
    changes: Mapping[int, Mapping[str, Any]]  # up to this step, in order
    events: Sequence[Event]
    series: Mapping[str, np.ndarray]
    sent: np.ndarray  # rows of (step, bytes sent before it)
    traffic: Traffic
    scene: Any = None
    digest: str = ""  # known only at rest
    actors: int = 0


class MissionReader:
    """Follows a live mission. A look costs the same however long the mission has run."""

    def __init__(self, mission: Mission) -> None:
        self.mission = mission
        self.events: list[Event] = []
        self._series = {name: np.zeros(0) for name in mission.simulation.measures}
        self._sent, self._readings = np.zeros((1, 2)), 1
        self._step, self._traffic, self._traffic_due = 0, Traffic(0, {}), 0.0

    def look(self, at_rest: bool, events: Sequence[Event] = ()) -> Overview:
        mission, step, first = self.mission, self.mission.step, self.mission.simulation.config
        for name, values in mission.series(self._step).items():
            self._series[name] = with_room(self._series[name], step)
            self._series[name][self._step : step] = values
        self._step = step
        if at_rest or mission.simulation.has_positions or time.monotonic() >= self._traffic_due:
            self._read_traffic()
        return Overview(
            simulation=mission.simulation.name,
            step=step,
            measures=mission.simulation.measures,
            first=vars(first),
            given=[name for name in vars(first) if name in first.model_fields_set],
            config=vars(mission.config),
            changes=mission.history.between(0, step + 1),
            events=[event for event in (*events, *self.events) if event.step <= step],
            series={name: values[:step] for name, values in self._series.items()},
            sent=self._sent[: self._readings],
            traffic=self._traffic,
            scene=scene_of(mission),
            digest=mission.result().digest if at_rest and step else "",
            actors=len(mission.placement.plan.blocks),
        )

    def _read_traffic(self) -> None:
        mission = self.mission
        ledger = mission.ledger()
        totals = traffic_of(mission.simulation, ledger, 0)
        if mission.step > self._traffic.step:
            self._sent = with_room(self._sent, self._readings + 1)
            self._sent[self._readings] = mission.step, totals["bytes"]
            self._readings += 1
        wire = mission.placement.wire.summary()
        self._traffic = Traffic(mission.step, totals["by_kind"], totals["fates"], ledger, wire)
        self._traffic_due = time.monotonic() + LEDGER_SECONDS


class RecordingReader:
    """A recording, read at any step."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        marks = [(mark.step, sum(mark.bytes.values())) for mark in recording.traffic]
        self._sent = np.array([(0, 0), *marks], float)

    def look(self, step: int) -> Overview:
        recording = self.recording
        passed = bisect.bisect_right(recording.traffic, step, key=lambda mark: mark.step)
        traffic = Traffic(0, {})
        if recording.traffic:
            mark = recording.traffic[max(0, passed - 1)]
            by_kind = {
                kind: {"messages": count, "bytes": mark.bytes.get(kind, 0)}
                for kind, count in mark.messages.items()
            }
            traffic = Traffic(mark.step, by_kind)
        return Overview(
            simulation=recording.simulation,
            step=step,
            measures=recording.measures,
            first=recording.config,
            given=list(recording.given),
            config=recording.config_at(step),
            changes=recording.history.between(0, step + 1),
            events=[event for event in recording.events if event.step <= step],
            series={name: values[:step] for name, values in recording.series.items()},
            sent=self._sent[: passed + 1],
            traffic=traffic,
            scene=recording.scene(step),
            digest=recording.result["digest"] if recording.result else "",
        )


def scene_of(mission: Mission) -> Any:
    """The field, if the world has one. Orders given since the last step show at once."""
    show, config = getattr(mission.world, "scene", None), mission.config
    if not callable(show):
        return None
    scene: Any = show()
    orders, destinations = config.steering(), scene.destinations.copy()
    for observer, place in orders.items():
        destinations[observer] = place
    steered = np.isin(np.arange(len(destinations)), list(orders))
    return scene._replace(destinations=destinations, steered=steered)
