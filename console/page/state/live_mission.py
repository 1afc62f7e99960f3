"""A mission on the page, with whoever drives it and all that has been done to it."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ....coordinator.contract import Simulation
from ....coordinator.engine.run_options import RunOptions
from ....coordinator.records.live_recording import LiveRecording
from ....coordinator.running import open_mission
from ....learning.model import Model
from ....workbench.scenarios.director import Autopilot, Director
from ....workbench.scenarios.reading import Scenario
from ....workbench.scenarios.script import Turn
from ....workbench.scenarios.segments import Segment, segments_of
from ..readings.overview import Overview, Traffic

LEDGER_SECONDS = 0.5  # between readings of a ledger, which has to be fetched from the hosts


class Goal(NamedTuple):
    options: dict[str, Any]  # as `configure` and the autopilot take them
    label: str


class LiveMission:
    """Only the runner's thread may touch it."""

    def __init__(
        self, simulation: Simulation[Any], options: RunOptions, model: Model | None
    ) -> None:
        self.kept = LiveRecording(simulation)
        self.mission = open_mission(simulation, options, watchers=[self.kept])
        self._model, self._settle = model, None
        self._driver: Director | None = None
        self._turns: list[Turn] = []  # in the order in which they happened, whoever made them
        self._intervened = False
        self._heard = 0  # of the driver's turns
        self._closed_segments: list[Segment] = []
        self._traffic, self._traffic_due = Traffic(-1), 0.0

    def advance(self, steps: int) -> None:
        try:
            (self._driver or self.mission).advance(steps)
        finally:
            self._hear_driver()

    def follow(self, scenario: Scenario) -> None:
        self._settle = scenario.settle
        self._drive(Director(self.mission, scenario, self._model))

    def hold(self, goal: Goal | None) -> None:
        if goal:
            label = f"Autopilot {'now holds' if self._driver else 'on'}: {goal.label}"
            self._drive(Autopilot(self.mission, model=self._model, label=label, **goal.options))
        elif self._driver:
            self._driver = None
            self._turns.append(Turn(self.mission.step, "Autopilot off", {}, None))

    def change(self, label: str, inputs: Mapping[str, Any]) -> None:
        self.mission.change(**inputs)
        values, self._intervened = self.mission.config.values(), True
        self._turns.append(Turn(self.mission.step, label, {n: values[n] for n in inputs}, None))

    def steer(self, label: str, order: Callable[[Any, Any], str]) -> None:
        if steering := self.mission.simulation.presentation.steering:
            self.change(label, {steering.input: order(self.mission.config, self._scene())})

    def look(self, at_rest: bool, agent: int | None) -> Overview:
        """It costs much the same however long the mission has run. `agent` is the one on show."""
        mission, step = self.mission, self.mission.step
        result = mission.result() if at_rest and step else None
        if step != self._traffic.step and (at_rest or time.monotonic() >= self._traffic_due):
            self._read_traffic(result.ledger if result else mission.ledger())
        self.kept.take_states(agent, at_rest)
        steering, config = mission.simulation.presentation.steering, mission.config
        return Overview(
            recording=self.kept.up_to_date(),
            step=step,
            steps=step,
            config=vars(config),
            changes=mission.history.between(0, step + 1),
            turns=tuple(self._turns),
            segments=self._segments(),
            results=mission.results(),
            traffic=self._traffic,
            scene=self._scene(),
            digest=result.digest if result else "",
            simulation=mission.simulation,
            actors=len(mission.placement.plan.blocks),
            intervened=self._intervened,
            orders=getattr(config, steering.input) if steering else "",
        )

    def _drive(self, driver: Director) -> None:
        self._driver, self._heard = driver, 0
        self._hear_driver()

    def _hear_driver(self) -> None:
        if self._driver:
            self._turns += self._driver.turns[self._heard :]
            self._heard = len(self._driver.turns)

    def _segments(self) -> list[Segment]:
        closed = self._closed_segments
        since = closed[-1].stop if closed else 0
        latest = segments_of(self.mission, self._turns, self._model, self._settle, since)
        self._closed_segments = closed + latest[:-1]
        return closed + latest

    def _scene(self) -> Mapping[str, Any]:
        """Orders given since the last step show at once."""
        scene = self.kept.up_to_date().scene(self.mission.step) or {}
        steering = self.mission.simulation.presentation.steering
        return steering.shown(self.mission.config, scene) if steering else scene

    def _read_traffic(self, ledger: Any) -> None:
        mission, totals = self.mission, self.kept.take_traffic(ledger)
        outcome = totals["fates"], totals["causes"], totals.get("radio", {})
        wire = mission.placement.wire.summary()
        self._traffic = Traffic(mission.step, totals["by_kind"], *outcome, ledger, wire)
        self._traffic_due = time.monotonic() + LEDGER_SECONDS
