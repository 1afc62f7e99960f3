"""The field, its targets, the observers' bodies, and the base that sends the snapshots."""

from typing import Any, NamedTuple

import numpy as np

from ...coordinator.arrays import with_room
from ...coordinator.contract import Mail, World
from ..field.geometry import field_of
from ..field.grid import empty_grid
from ..field.terrain import terrain_of
from ..field.walking import no_ways, search_in
from .base import Base
from .config import ObservationConfig
from .messages import Channels, Encoding
from .motion import Bodies, History, Setting, obey, place_targets, run_steps, scatter
from .sensing import NOBODY, add_noise, hide_unseen
from .track_fit import Fit

TRACK_STEPS, MOST_TRACK_POINTS = 200, 250_000


class Scene(NamedTuple):
    """A copy of the field as it stands. Points are (x, y) rows."""

    step: int
    observers: np.ndarray
    destinations: np.ndarray  # of the observers
    subsets: np.ndarray  # the number of each observer's subset
    steered: np.ndarray  # whether a person steers each observer
    targets: np.ndarray  # NaN for one that is not on the field
    observed: np.ndarray  # whether each target was observed in the latest step
    obstacles: np.ndarray  # rectangles, as rows of (left, bottom, right, top)


class Tracks(NamedTuple):
    """The latest positions, oldest first, as (steps, bodies, 2)."""

    observers: np.ndarray
    targets: np.ndarray


class ObservationWorld(World[ObservationConfig]):
    """Read it with `scene` and `tracks`, which show the first run of a batch."""

    stored = {
        "ways": "ways",
        "base": "base",
        "bodies": "bodies",
        "obeyed": "obeyed",
        "history": "history",
        "step": "step",
    }

    def __init__(self, config: ObservationConfig, seeds: np.ndarray, channels: Channels) -> None:
        self._seeds, self._unit = seeds, Encoding(config).unit
        self._terrain = self._search = self.ways = self._script = None
        if config.map:
            self._terrain = terrain_of(config.map.content, config.width, config.height)
            self._search = search_in(self._terrain)
            self.ways = no_ways(len(seeds) * (config.observers + config.targets))
        if config.tracks:
            self._script = Fit(config).script()
        runs, bodies = len(seeds), config.observers + config.targets
        self.base = Base(config, runs, channels)
        self.configure(config)
        positions = np.zeros((runs, bodies, 2))
        scatter(positions, self._setting.field, seeds, self._terrain)
        if self._script:
            place_targets(positions, self._setting.field, self._script)
        self.bodies = Bodies(
            positions=positions,
            destinations=positions.copy(),
            turns_at=np.zeros((runs, config.targets), np.int64),
            watchers=np.full((runs, config.targets), NOBODY, np.int64),
        )
        self.obeyed = np.zeros((runs, config.observers), np.int64)  # when its command was sent
        track_steps = min(TRACK_STEPS, max(1, MOST_TRACK_POINTS // bodies))
        self.history = History(
            np.zeros((0, runs), np.int32), np.zeros((track_steps + 1, bodies, 2), np.float32)
        )
        self.history.tracks[0] = positions[0]
        self.step = 0

    def configure(self, config: ObservationConfig) -> None:
        self.config, self._steering = config, config.steering()
        self.base.configure(config)
        grid = empty_grid(config.observers, config.width, config.height)
        self._setting = Setting(field_of(config), self._seeds, grid)

    def sensed(self) -> np.ndarray:
        """Everyone's position as the base knows it, as (runs, observers + targets, 2)."""
        config, setting, positions = self.config, self._setting, self.bodies.positions.copy()
        if config.view_range is not None:
            hide_unseen(positions, setting.field, config.view_range, setting.grid, self._terrain)
        if config.sensor_noise:
            add_noise(positions, setting.field, config.sensor_noise, self._seeds, self.step)
        return positions

    def send(self, step: int) -> Mail:
        return {} if step % self.config.update_every else self.base.send(step, self.sensed())

    def next_event(self, step: int) -> int:
        return (step // self.config.update_every + 1) * self.config.update_every

    def advance(self, step: int, stop: int, inbox: Mail, reports: list[np.ndarray]) -> None:
        for name in ("command", "decision"):
            if len(inbox[name]):
                obey(inbox[name], self._unit, self.bodies.destinations, self.obeyed)
        if self.config.supervisors:
            self.base.hear(inbox["assignment"])
        self.move_until(stop)

    def move_until(self, stop: int) -> None:
        """Let everyone head for their destinations."""
        for observer, destination in self._steering.items():
            self.bodies.destinations[:, observer] = destination
        if stop > len(self.history.observed):
            self.history = self.history._replace(observed=with_room(self.history.observed, stop))
        walls = self._terrain, self._search, self.ways
        hardships = *walls, self._script, self.config.evade_range or None
        self._run_steps(self.bodies, self.history, (self.step, stop), self._setting, *hardships)
        self.step = stop

    def _run_steps(self, *arguments: Any) -> None:
        run_steps(*arguments)

    def series(self, start: int, stop: int) -> dict[str, np.ndarray]:
        series = {"mean_observed": self.history.observed[start:stop].T}
        if self._script:
            present = self._script.present(start, stop)
            series["mean_present"] = np.tile(present, (len(self._seeds), 1))
        return series

    def locate(self) -> np.ndarray:
        config = self.config
        places = np.empty((len(self._seeds), config.agents + 1, 2))
        places[:, : config.observers] = self.bodies.positions[:, : config.observers]
        places[:, config.observers :] = config.width / 2, config.height / 2
        return places

    def scene(self) -> Scene:
        """Where everyone is, and which targets are observed."""
        observers = np.arange(self.config.observers)
        return Scene(
            step=self.step,
            observers=self.bodies.positions[0, observers],
            destinations=self.bodies.destinations[0, observers],
            subsets=observers // self.config.subset_size,
            steered=np.isin(observers, list(self._steering)),
            targets=self.bodies.positions[0, len(observers) :].copy(),
            observed=self.bodies.watchers[0] != NOBODY,
            obstacles=self._terrain.rectangles if self._terrain else np.zeros((0, 4)),
        )

    def tracks(self, steps: int = TRACK_STEPS) -> Tracks:
        """Everyone's way over the latest steps: at most 200, and fewer in a crowded world."""
        ring = self.history.tracks
        kept = np.arange(self.step - min(steps, self.step, len(ring) - 1), self.step + 1)
        return Tracks(*np.split(ring[kept % len(ring)], [self.config.observers], axis=1))
