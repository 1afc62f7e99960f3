"""Lays a file's tracks on a mission's field and steps, and says what that assumed."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.inputs.config import MAX_STEPS
from ..field.geometry import MAX_LENGTH

if TYPE_CHECKING:
    from ..field.track_file import Paths
    from .config import ObservationConfig

_SIDES = ("width", "height")


class Script(NamedTuple):
    """Targets' given tracks. Target t has the rows from `starts[t]` up to `starts[t + 1]`."""

    times: np.ndarray  # in steps
    points: np.ndarray  # on the field
    starts: np.ndarray
    end: float  # the targets rest from this step on
    cursors: np.ndarray  # room for each target's latest row, where the next search begins

    def present(self, start: int, stop: int) -> np.ndarray:
        """How many targets are on the field after each of these steps."""
        steps = np.minimum(np.arange(start, stop) + 1, self.end)
        come, go = np.sort(self.times[self.starts[:-1]]), np.sort(self.times[self.starts[1:] - 1])
        return come.searchsorted(steps, "right") - go.searchsorted(steps, "left")


class Fit:
    """The inputs that a config's tracks imply.

    Giving those as inputs changes nothing, so a stored or changed config means what it did.
    """

    def __init__(self, config: "ObservationConfig") -> None:
        self._config, self._told = config, config.model_fields_set
        self._source = config.tracks.content.source
        self.paths: Paths = config.tracks.content.paths(config.track_columns)
        low, high = self.paths.points.min(axis=0), self.paths.points.max(axis=0)
        self._scale = 1
        while (high - low).max() / self._scale > MAX_LENGTH:
            self._scale *= 1000
        self._low, self._high = low / self._scale, high / self._scale
        self._length = float(self.paths.times.max())

    def inputs(self) -> dict[str, Any]:
        """Raises a ValueError if those that were given do not suit the file."""
        config, paths, inputs = self._config, self.paths, {}
        extents, inside = self._high - self._low, self._inside().all()
        if not (inside and (paths.every or config.map)):  # a map is drawn for its own field
            inputs = {s: float(max(1, math.ceil(e))) for s, e in zip(_SIDES, extents, strict=True)}
        for side, extent in zip(_SIDES, extents, strict=True):
            if side in self._told and extent > getattr(config, side):
                raise InputError(
                    f"`{side}` is {getattr(config, side):g}, but the tracks in {self._source} "
                    f"span {extent:g}. Raise it, or leave it out.",
                    about=[side, "tracks"],
                )
        step = config.track_step
        if step is None and not (inside and paths.every and self._length <= MAX_STEPS):
            step = inputs["track_step"] = _commonest(paths.legs(paths.times))
        steps = round(self._length / (step or 1), 6)
        if steps > MAX_STEPS and "steps" not in self._told:
            raise InputError(
                f"{self._source} lasts {steps:,.0f} steps of {step:g}, and a mission takes "
                f"{MAX_STEPS:,}. Raise `track_step`, or give `steps`.",
                about=["track_step", "steps", "tracks"],
            )
        # A file of the steps 0 to 99 serves a mission of 100: the targets rest in the last.
        if step is None and "steps" in self._told and config.steps > steps + 1:
            raise InputError(
                f"{self._source} has tracks over {steps:,.0f} steps, but `steps` is "
                f"{config.steps:,}. Leave it out.",
                about=["steps", "tracks"],
            )
        if "target_speed" not in self._told:
            inputs["target_speed"] = min(self._mean_speed(step or 1), MAX_LENGTH)
        return inputs | {"targets": paths.targets, "steps": max(1, int(steps))}

    def script(self) -> Script:
        paths, step = self.paths, self._config.track_step
        times = (paths.times / (step or 1)).round(6)  # so that 0.3 / 0.1 is step 3
        points, end = paths.points / self._scale - self._origin(), np.inf if step else self._length
        return Script(times, points, paths.starts, end, paths.starts[:-1].copy())

    def notes(self) -> list[str]:
        config, paths, notes = self._config, self.paths, list(self.paths.notes)
        if paths.degrees:
            unit = "metres" if self._scale == 1 else "kilometres"
            notes.append(f"Degrees became {unit} east and north, on a flat map.")
        elif self._scale > 1:
            notes.append(f"One unit of the field is {self._scale:,} of the file's.")
        if (origin := self._origin()).any():
            notes.append(f"The field's 0,0 is the file's {origin[0]:.10g},{origin[1]:.10g}.")
        if not paths.every:
            notes.append("A target is on the field from its first row to its last.")
        if config.track_step:
            sides = [s for s in _SIDES if getattr(config, s) != config.parameters()[s].default]
            notes += self._untold("Fitted to the tracks", *sides, "track_step", "steps")
            notes += self._untold("Not fitted, so check them", "sensor_range", "observer_speed")
        return notes

    def _untold(self, title: str, *names: str) -> list[str]:
        length, time = " m" * (self.paths.degrees and self._scale == 1), self.paths.by_the_clock
        units = {"track_step": " s" * time, "steps": "", "observer_speed": f"{length} a step"}
        values = [
            f"`{name}` {getattr(self._config, name):.12g}{units.get(name, length)}"
            for name in names
            if name not in self._told
        ]
        return [f"{title}: {', '.join(values)}."] if values else []

    def _inside(self) -> np.ndarray:
        """By axis: whether the points lie on the field as they are."""
        return (self._low >= 0) & (self._high <= (self._config.width, self._config.height))

    def _origin(self) -> np.ndarray:
        return np.where(self._inside(), 0.0, self._low)

    def _mean_speed(self, step: float) -> float:
        paths = self.paths
        strides = np.sqrt(np.square(paths.legs(paths.points)).sum(axis=1)) / self._scale
        if not len(strides):
            return 0.0
        if paths.every:  # summed step by step, since the order of a sum can tip its rounding
            strides = strides.reshape(paths.targets, -1).T.flatten()
        speed = float(strides.mean()) / float(paths.legs(paths.times).mean() / step)
        return round(speed, 3)


def _commonest(gaps: np.ndarray) -> float:
    """Of equally common gaps, the one nearest to the median."""
    if not len(gaps):
        return 1.0
    values, counts = np.unique(gaps.round(9), return_counts=True)
    values = values[counts == counts.max()]
    return max(float(values[np.abs(values - np.median(gaps)).argmin()]), 1e-9)
