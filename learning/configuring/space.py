"""The configurations that a search may propose: valid values of the free inputs, within bounds."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...coordinator.errors import InputError
from ..columns import Input
from ..domain import Domain
from .goals import Limit

FEW_LEVELS = 16  # an input with no more values than this divides the space into niches
_OVERSHOOT = 0.05  # optima often lie on a bound, so this share of each axis lands on it
_DIGITS = 4  # kept of an input that has no decimals of its own


class Space:
    """Maps the unit cube, with one axis for each free input, onto a domain's points."""

    def __init__(
        self, domain: Domain, start: np.ndarray, free: Sequence[str], bounds: Sequence[Limit] = ()
    ) -> None:
        self.start = start
        self.positions = [domain.position(name) for name in free]
        self.inputs = [domain.by_position[at] for at in self.positions]
        self.ranges = [_allowed(declared, bounds, domain) for declared in self.inputs]
        self.discrete = [
            at
            for at, declared, (low, high) in zip(
                self.positions, self.inputs, self.ranges, strict=True
            )
            if declared.choices or (declared.decimals == 0 and high - low < FEW_LEVELS)
        ]
        for bound in bounds:
            value = domain.config(start)[bound.name]
            if bound.name not in free and not bound.holds(value):
                raise InputError(
                    f"`require` asks for {bound}, but {bound.name} stays at "
                    f"{value}. Change it with `set`, or list it in `free`."
                )

    def points(self, cube: np.ndarray) -> np.ndarray:
        points = np.tile(self.start, (len(cube), 1))
        for axis, at, declared, (low, high) in zip(
            cube.T, self.positions, self.inputs, self.ranges, strict=True
        ):
            if at in self.discrete:
                values = np.floor(low + axis * (high - low + 1))
            else:
                share = (axis - _OVERSHOOT) / (1 - 2 * _OVERSHOOT)
                if declared.logarithmic:
                    values = low * (high / low) ** share
                else:
                    values = low + (high - low) * share
                values = values.round(_decimals(declared))
            points[:, at] = values.clip(low, high)
        return points

    def cube(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `points`."""
        cube = np.empty((len(points), len(self.positions)))
        for axis, at, declared, (low, high) in zip(
            cube.T, self.positions, self.inputs, self.ranges, strict=True
        ):
            if at in self.discrete:
                axis[:] = (points[:, at] - low + 0.5) / (high - low + 1)
            else:
                axis[:] = _OVERSHOOT + _share(points[:, at], declared, low, high) * (
                    1 - 2 * _OVERSHOOT
                )
        return cube

    def coordinates(self, points: np.ndarray) -> np.ndarray:
        """Where each point is along each free input, from 0 to 1. A choice keeps its number."""
        columns = [
            points[:, at] if declared.choices else _share(points[:, at], declared, *ends)
            for at, declared, ends in zip(self.positions, self.inputs, self.ranges, strict=True)
        ]
        return np.array(columns).reshape(len(columns), len(points)).T

    def nearest_to_start(self) -> np.ndarray:
        """The starting point, moved as little as the bounds demand."""
        point = self.start.copy()
        for at, (low, high) in zip(self.positions, self.ranges, strict=True):
            point[at] = min(max(point[at], low), high)
        return point

    def distances(self, points: np.ndarray) -> np.ndarray:
        """How far each point is from the start, summed over shares of the training ranges."""
        total = np.zeros(len(points))
        for at, declared in zip(self.positions, self.inputs, strict=True):
            gap = np.abs(points[:, at] - self.start[at])
            total += gap > 0 if declared.choices else gap / (declared.high - declared.low)
        return total


def mutated(cube: np.ndarray, size: Any, random: np.random.Generator) -> np.ndarray:
    """Each row, moved by about `size` along some of the axes."""
    moved = random.random(cube.shape) < max(0.25, min(0.7, 3 / cube.shape[1]))
    # A long tail lets a small step still reach the next whole number.
    return (cube + moved * size * random.standard_t(2, cube.shape)).clip(0, 1)


def _share(values: np.ndarray, declared: Input, low: float, high: float) -> np.ndarray:
    if declared.logarithmic:
        values, low, high = np.log(values), math.log(low), math.log(high)
    return (values - low) / (high - low or 1)


def _decimals(declared: Input) -> int:
    if declared.decimals is not None:
        return declared.decimals
    vast = declared.logarithmic and len(declared.scales) == 1
    size = declared.low if vast else declared.high - declared.low
    return _DIGITS - math.floor(math.log10(size))


def _allowed(declared: Input, bounds: Sequence[Limit], domain: Domain) -> tuple[float, float]:
    """The lowest and the highest valid value that the domain has and the bounds permit."""
    own = [bound for bound in bounds if bound.name == declared.name]
    low, high = declared.low, declared.high
    decimals = _decimals(declared)
    for bound in own:
        edge = declared.number(bound.value)
        if bound.relation == "=":
            declared.check(edge, extrapolate=True)
            low, high = max(low, edge), min(high, edge)
            continue
        edge = round(edge, decimals)
        if not bound.holds(edge):
            edge = round(edge - bound.sign * 10.0**-decimals, decimals)
        low, high = (low, min(high, edge)) if bound.sign > 0 else (max(low, edge), high)
    if low > high:
        known = ", ".join(declared.choices) or f"{declared.low:g} to {declared.high:g}"
        raise InputError(
            f"No value of {declared.name} {domain.ranges_are} ({known}) meets "
            f"{' and '.join(map(str, own))}.",
            remedy="Loosen `require`.",
        )
    return low, high
