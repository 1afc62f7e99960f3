"""The field with no base on it. It tells each observer what that one senses, and nothing else."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.arrays import with_room
from ....coordinator.channels import Mail
from ....coordinator.compiling import Records, in_place_kernel, one_signature
from ....coordinator.errors import InputError
from ...field.geometry import field_of
from ...field.grid import empty_grid
from ..config import ObservationConfig
from ..messages import PeerChannels, channels_of
from ..planners.planner import NO_SIGHTING
from ..world import ObservationWorld
from .senses import Sensors, glimpse, hand_over, run_and_watch

MOST_SHOWN = 250_000  # entries of all pictures together, for `picture`


class Picture(NamedTuple):
    """What one observer believed when it last planned. What it did not know is NaN."""

    step: int
    observers: np.ndarray  # (x, y) rows
    targets: np.ndarray
    observer_ages: np.ndarray  # steps since each was seen, by anyone that it heard from
    target_ages: np.ndarray


def is_shown(config: ObservationConfig, runs: int) -> bool:
    """Whether hosts report their pictures. That is for people to look at, and is not traffic."""
    return runs == 1 and config.observers * (config.observers + config.targets) <= MOST_SHOWN


@functools.cache
def _kernel_without(absent: tuple[bool, ...]) -> Any:
    """The types of its arguments differ only in which parts of a harder world are None."""
    return one_signature(run_and_watch)


class PeerWorld(ObservationWorld):
    stored = ObservationWorld.stored | {
        name: name for name in ("glimpses", "looked", "commanded", "pictures", "pictured")
    }

    def __init__(
        self, config: ObservationConfig, seeds: np.ndarray, channels: PeerChannels
    ) -> None:
        bodies = config.observers + config.targets
        self._grid = empty_grid(bodies, config.width, config.height)
        self._sensed = np.zeros(0, channels.senses.record)
        super().__init__(config, seeds, channels_of(config))
        # Observers watch in every step. Their minds are handed the last sight of each body.
        self.glimpses = np.full((len(seeds), config.observers, bodies), NO_SIGHTING)
        self.looked, self.commanded = -1, np.zeros_like(self.obeyed)
        shown = config.observers * is_shown(config, len(seeds))
        self.pictures, self.pictured = np.full((shown, bodies, 3), np.nan, np.float32), 0

    def configure(self, config: ObservationConfig) -> None:
        super().configure(config)
        reach, noise = float(config.view or 0), float(config.sensor_noise)
        self._sensors = Sensors(field_of(config), reach, noise, self._seeds, self._grid)
        self._periods = config.update_every, min(config.update_every, config.talk_every)

    def send(self, step: int) -> Mail:
        if self.next_event(step - 1) != step:
            return {}
        if step == 0:
            glimpse(self.glimpses, self.bodies.positions, step, self._sensors, self._terrain)
        known = self.glimpses, self.commanded, self.looked, self._sensors
        while (count := hand_over(self._sensed, *known)) > len(self._sensed):
            self._sensed = with_room(self._sensed, count)
        self.looked = step
        return {"senses": self._sensed[:count].copy()}

    def next_event(self, step: int) -> int:
        """Minds read their senses at each update, and in between if they talk more often."""
        update, talk = self._periods
        return min((step // update + 1) * update, (step // talk + 1) * talk)

    def advance(self, step: int, stop: int, inbox: Mail, reports: list[np.ndarray]) -> None:
        if len(commands := inbox["command"]):
            _note_commands(commands, self.commanded)
        if reports:
            self.pictures, self.pictured = np.concatenate(reports), step
        super().advance(step, stop, inbox, reports)

    def _run_steps(self, *arguments: Any) -> None:
        absent = self._terrain is None, self._script is None, not self.config.evade_range
        _kernel_without(absent)(self.glimpses, self._sensors, *arguments)

    def locate(self) -> np.ndarray:
        places = super().locate()
        places[:, -1] = np.nan  # there is no base
        return places

    def picture(self, observer: int) -> Picture:
        """One observer's own picture of the field."""
        observers = self.config.observers
        if not len(self.pictures):
            raise InputError(
                f"Pictures are shown only while `observers` × (`observers` + `targets`) is at most "
                f"{MOST_SHOWN:,}."
            )
        if not 0 <= observer < observers:
            raise InputError(f"Observers are numbered 0 to {observers - 1}, not {observer}.")
        points, ages = np.split(self.pictures[observer].astype(float), [2], axis=1)
        return Picture(
            self.pictured, *np.split(points, [observers]), *np.split(ages[:, 0], [observers])
        )


@in_place_kernel
def _note_commands(commands: Records, commanded: np.ndarray) -> None:
    for row in range(len(commands)):
        run, member = commands[row].run, commands[row].dst
        commanded[run, member] = max(commanded[run, member], commands[row].sent)
