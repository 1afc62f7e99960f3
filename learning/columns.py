"""A model's inputs and outputs: their values, and how those become the network's numbers."""

import math
from typing import Annotated, Any, Self

import numpy as np
import pydantic

from ..coordinator.errors import InputError

Value = float | int | str
MAX_MAGNITUDE, LEAST_SPREAD = 1e100, 1e-150  # of a column; squares of them stay finite
_LARGEST_EXPONENT = 200.0  # keeps far extrapolation finite
_Factor = Annotated[float, pydantic.Field(ge=0, le=1e30)]
_Slope = Annotated[float, pydantic.Field(ge=-1e3, le=1e3)]


class Stored(pydantic.BaseModel):
    """An immutable part of a model's file."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Scale(Stored):
    """Standardizes values, or with an `offset`, the logarithm of `offset` + value."""

    offset: float | None = None
    least: float = pydantic.Field(default=1e-300, gt=0)  # the logarithm stops here, short of 0
    centre: float = pydantic.Field(default=0.0, ge=-2 * MAX_MAGNITUDE, le=2 * MAX_MAGNITUDE)
    spread: float = pydantic.Field(default=1.0, ge=LEAST_SPREAD, le=2 * MAX_MAGNITUDE)

    @classmethod
    def fitted(cls, values: np.ndarray, offset: float | None) -> "Scale":
        scaled = cls(offset=offset).apply(np.sort(values))  # any order of rows gives one sum
        least = float(values.min()) / 2 if offset == 0 else 1e-300
        centre, spread = float(scaled.mean()), float(scaled.std()) or 1.0
        return cls(offset=offset, least=least, centre=centre, spread=spread)

    def apply(self, values: Any) -> Any:
        if self.offset is not None:
            values = np.log(np.maximum(values + self.offset, self.least))
        return (values - self.centre) / self.spread

    def undo(self, scaled: np.ndarray) -> np.ndarray:
        values = scaled * self.spread + self.centre
        if self.offset is None:
            return values
        return np.exp(np.minimum(values, _LARGEST_EXPONENT)) - self.offset


class Input(Stored):
    """One input. In a *point*, which is a row of numbers, a choice stands as its position."""

    name: str
    unit: str = ""
    default: Value
    low: float  # the training range
    high: float
    choices: tuple[str, ...] = ()
    decimals: int | None = pydantic.Field(default=None, ge=0, le=15)  # those that a search proposes
    whole: bool = False  # a fraction is invalid
    floor: float | None = None  # the valid range, which extrapolation cannot leave
    ceiling: float | None = None
    free: bool = True  # a search may change it unless it is told otherwise
    scales: tuple[Scale, ...] = ()  # one feature each

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.choices:
            sound = (self.low, self.high, self.decimals) == (0, len(self.choices) - 1, 0)
        else:
            sound = self.scales and (self.low > 0 or not self.logarithmic)
        if self.whole and (self.decimals != 0 or self.low % 1 or self.high % 1):
            sound = False
        if not (sound and -MAX_MAGNITUDE <= self.low < self.high <= MAX_MAGNITUDE):
            raise ValueError("the range does not fit the input")
        self.check(self.number(self.default), extrapolate=False)
        return self

    @property
    def logarithmic(self) -> bool:
        return any(scale.offset is not None for scale in self.scales)

    def features(self, column: np.ndarray) -> list[np.ndarray]:
        """What the network is fed for this column of points."""
        if not self.choices:
            return [scale.apply(column) for scale in self.scales]
        first = 1 if len(self.choices) == 2 else 0  # two choices need one feature
        return [2.0 * (column == at) - 1 for at in range(first, len(self.choices))]

    def number(self, value: Any) -> float:
        """A value, which may be text, as it stands in a point."""
        if self.choices:
            word = str(value).strip().casefold()
            for at, choice in enumerate(self.choices):
                if choice.casefold() == word:
                    return at
            raise InputError(
                f"`{self.name}` must be one of the known choices ({', '.join(self.choices)}), "
                f"not {str(value)[:60]!r}."
            )
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f"`{self.name}` must be a number, not {str(value)[:60]!r}.")
        return number

    def check(self, number: float, extrapolate: bool) -> None:
        """Refuse a number that is invalid, or that the model knows nothing about."""
        if self.whole and number % 1:
            raise InputError(f"`{self.name}` must be a whole number, not {number:g}.")
        if self.low <= number <= self.high:
            return
        if self.floor is not None and number < self.floor:
            raise InputError(f"`{self.name}` must be at least {self.floor:g}, not {number:g}.")
        if self.ceiling is not None and number > self.ceiling:
            raise InputError(f"`{self.name}` must be at most {self.ceiling:g}, not {number:g}.")
        if not extrapolate:
            raise InputError(
                f"`{self.name}` is {number:g}, but the model was trained on {self.low:g} to "
                f"{self.high:g}.",
                about=[self.name],
                remedy="Stay in that range, train a model that covers it, or ask to `extrapolate`.",
            )

    def value(self, number: float) -> Value:
        """The inverse of `number`."""
        if self.choices:
            return self.choices[int(number)]
        return int(number) if self.decimals == 0 and number % 1 == 0 else float(number)


class Output(Stored):
    """One output, with what held-out runs taught about its band and its error."""

    name: str
    unit: str = ""
    scale: Scale
    low: float | None = None  # its possible values
    high: float | None = None
    high_input: str = ""  # an input whose value it cannot exceed
    stretch: _Factor = 1.0  # widens the network's own band about its median
    stretch_slopes: tuple[
        _Slope, ...
    ] = ()  # of its logarithm, along each of the network's features
    # A limit's margin, on `scale`, is `margin` x (the runs' spread there + `usual_spread`).
    margin: _Factor = 0.0
    usual_spread: _Factor = 0.0

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.bounds[0] >= self.bounds[1]:
            raise ValueError("the bounds leave no room")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.low is None else self.low,
            math.inf if self.high is None else self.high,
        )

    def natural(self, scaled: np.ndarray) -> np.ndarray:
        """The network's numbers in this output's own unit, within its possible values."""
        low, high = self.bounds
        return np.minimum(np.maximum(self.scale.undo(scaled.astype(np.float64)), low), high)

    def mean(self, draws: np.ndarray) -> np.ndarray:
        """The mean, in this output's own unit, of draws along the last axis."""
        return self.natural(draws).sum(axis=-1) / draws.shape[-1]

    def stretched(self, median: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The calibrated place, in this output's own unit, of draws this far from the median."""
        return self.natural(median + self.stretch * reach)


def encode(inputs: tuple[Input, ...], points: np.ndarray) -> np.ndarray:
    """The network's features for each point."""
    features = [
        feature
        for column, declared in zip(points.T, inputs, strict=True)
        for feature in declared.features(column)
    ]
    return np.ascontiguousarray(np.array(features).T.clip(-1e4, 1e4), np.float32)


def scaled_results(outputs: tuple[Output, ...], results: np.ndarray) -> np.ndarray:
    """The network's targets for each row of results."""
    pairs = zip(outputs, results.T, strict=True)
    return np.column_stack([output.scale.apply(column) for output, column in pairs])


def feature_count(inputs: tuple[Input, ...]) -> int:
    return sum(len(declared.features(np.ones(1))) for declared in inputs)
