"""The caller's side of a team of agents: where they are, and the means of what they report."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.arrays import with_room
from ...coordinator.channels import Mail
from ...coordinator.compiling import kernel
from ...coordinator.contract import LogEvent, World
from ...coordinator.inputs.config import agent_mask
from ..field.bodies import starting_places, terrain_in
from .faults import Breach
from .reports import Report
from .team import Team

MISSION_TIME = "mission_time"  # a measure of any mission that can be over
MOST_TRACK_STEPS, MOST_TRACKED = 128, 200
MOST_NAMED = 10  # agents, in the message about a breach
_NO_POINTS = np.zeros((0, 2))


class TeamScene(NamedTuple):
    """A copy of the field as it stands. Points are (x, y) rows."""

    step: int
    agents: np.ndarray
    classes: np.ndarray  # the number of each agent's class
    failed: np.ndarray  # whether each agent has failed
    messages: np.ndarray  # rows of (sender, receiver, kind), of some that were just read
    things: np.ndarray
    gone: np.ndarray  # where things were that have been removed
    obstacles: np.ndarray  # rectangles, as rows of (left, bottom, right, top)
    legend: np.ndarray  # the UTF-8 of a JSON object that lists the `classes` and the `kinds`


class AgentWorld(World[Any]):
    """It never sends, so actors need not wait for it."""

    stored = {
        name: name
        for name in (
            "now",
            "positions",
            "walked",
            "values",
            "history",
            "heard",
            "last_heard",
            "tracks",
            "track_gap",
        )
    }

    def __init__(
        self,
        team: Team,
        config: Any,
        measures: Sequence[str],
        reported: Sequence[str],
        is_traced: bool,
    ) -> None:
        """`measures` starts with those `reported` by the agents."""
        self._team, self._measures, self._reported = team, list(measures), list(reported)
        self._cast, self._terrain = team.cast(config), terrain_in(config)
        self.values = np.full((len(reported), config.members), np.nan)
        self._is_traced = is_traced
        self._breaches: dict[str, list[int]] = {}
        self._events: list[LogEvent] = []
        self.config, self.now = config, 0
        self.positions, self.walked = starting_places(config), np.zeros(config.members)
        self.history = np.zeros((0, len(measures)))  # NaN where a measure had no value
        self.heard = self.last_heard = b""  # in the latest step, and in the latest with any mail
        # The whole mission's ways, ever more coarsely: a place every `track_gap` steps.
        self.tracks, self.track_gap = [self.positions[:MOST_TRACKED].astype(np.float32)], 1

    def advance(self, step: int, stop: int, inbox: Mail, reports: list[Any]) -> None:
        told = [Report(*report) for report in reports]
        if stop > len(self.history):
            self.history = with_room(self.history, stop)
        self._take(step, told)
        self._react(step, told)
        self.now = stop

    def raise_if_stopped(self) -> None:
        if self._breaches:
            what, agents = min(self._breaches.items())
            raise Breach(f"Step {self.now - 1}: {_listed(agents)}this must never happen: {what}.")

    def take_log(self) -> list[LogEvent]:
        events, self._events = self._events, []
        return events

    def series(self, start: int, stop: int) -> dict[str, np.ndarray]:
        """A series has no gaps, so it shows 0 where a measure had no value."""
        return dict(zip(self._measures, np.nan_to_num(self._rows(start, stop)), strict=True))

    def results(self, start: int, stop: int) -> dict[str, np.ndarray]:
        return dict(zip(self._measures, self._rows(stop - 1, stop)[:, 0], strict=True))

    def locate(self) -> np.ndarray:
        return np.append(self.positions, [[np.nan, np.nan]], axis=0)[np.newaxis]

    def reports(self) -> dict[str, np.ndarray]:
        """What the agents reported in the latest step: by name, a value for each, or NaN."""
        return dict(zip(self._reported, self.values.copy(), strict=True))

    def failed(self) -> np.ndarray:
        return agent_mask(self.config.failed, self.config.members)

    def scene(self) -> TeamScene:
        names = [each.__name__ for each in self._team.classes]
        legend = json.dumps({"classes": names, "kinds": list(self._team.kinds)})
        return TeamScene(
            step=self.now,
            agents=self.positions.copy(),
            classes=self._cast,
            failed=self.failed(),
            messages=np.frombuffer(self.heard, np.int32).reshape(-1, 3),
            things=_NO_POINTS,
            gone=_NO_POINTS,
            obstacles=self._terrain.rectangles if self._terrain else np.zeros((0, 4)),
            legend=np.frombuffer(legend.encode(), np.uint8),
        )

    def _react(self, step: int, reports: list[Report]) -> None:
        """An environment's turn."""

    def _rows(self, start: int, stop: int) -> np.ndarray:
        return self.history[start:stop].T[:, np.newaxis]

    def _take(self, step: int, reports: list[Report]) -> None:
        moved = False
        for report in reports:
            if report.positions:
                self._place(report.first, np.frombuffer(report.positions).reshape(-1, 2))
                moved = True
            for agent, what in report.breaches:
                self._breaches.setdefault(what, []).append(agent)
            self._events += [LogEvent(step, *event) for event in report.events]
        self.heard = b"".join([report.heard for report in reports])
        self.last_heard = self.heard or self.last_heard
        if moved and not step % self.track_gap:
            self.tracks.append(self.positions[:MOST_TRACKED].astype(np.float32))
            if len(self.tracks) > MOST_TRACK_STEPS:
                self.tracks, self.track_gap = self.tracks[::2], 2 * self.track_gap
        if count := len(self._reported):
            # One sum over all agents, so that it is the same however they are placed.
            blocks = [np.frombuffer(report.values).reshape(count, -1) for report in reports]
            self.values = np.concatenate(blocks, axis=1)
            _average(self.values, self.history[step])

    def _place(self, first: int, positions: np.ndarray) -> None:
        block = slice(first, first + len(positions))
        self.walked[block] += np.sqrt(np.square(positions - self.positions[block]).sum(axis=1))
        self.positions[block] = positions


@kernel
def _average(values: np.ndarray, means: np.ndarray) -> None:
    """Each row's mean without its NaNs; NaN if it has nothing else."""
    for row in range(len(values)):
        total, count = 0.0, 0
        for value in values[row]:
            if not np.isnan(value):
                total, count = total + value, count + 1
        means[row] = total / count


def _listed(agents: list[int]) -> str:
    if not (agents := sorted(set(agents))):
        return ""
    more = f" and {len(agents) - MOST_NAMED:,} more" * (len(agents) > MOST_NAMED)
    return f"agent{'s' * (len(agents) > 1)} {', '.join(map(str, agents[:MOST_NAMED]))}{more}: "
