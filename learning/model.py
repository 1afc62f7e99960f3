"""A trained model: what it knows about its columns, its file, and its predictions."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pydantic

from ..coordinator.errors import InputError
from ..coordinator.formats.files import PathLike
from ..coordinator.formats.tables import Table, column_key
from .archive import damaged, model_path, read_archive, write_archive
from .columns import Input, Output, Stored, Value, encode, feature_count
from .domain import Domain
from .network import Shape, even_signals, forward, one_thread

DRAWS = 128
BAND = 0.9
_MOST_RANDOM_INPUTS = 64
_MOST_WIDENING = 1.0  # as a logarithm
_LARGEST_WEIGHT = 1e6  # trained ones are near 1
_DRAWS_AT_ONCE = 2048  # keeps the widest layer's values in the processor's cache


class Band(NamedTuple):
    """An output's mean over runs, and the range that holds 90% of single runs."""

    mean: float
    low: float
    high: float


class Forecast(NamedTuple):
    """Predictions for many points, each as (points, outputs)."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Score(Stored):
    """How one output was predicted on held-out runs. Errors are in standard deviations."""

    error: float  # of the mean, less the runs' own noise if any configuration was repeated
    crps: float
    coverage: float  # percent of runs inside the band, ties at a bound aside
    typical_miss: float  # median distance of a run from the mean, in the output's own unit


class Scores(Stored):
    """How a model did on configurations that took no part in its training."""

    outputs: dict[str, Score]
    runs: int
    configurations: int

    @property
    def error(self) -> float:
        """The root mean square of the outputs' errors."""
        return float(np.sqrt(np.mean([score.error**2 for score in self.outputs.values()])))

    @property
    def includes_noise(self) -> bool:
        return self.runs == self.configurations


class Origin(Stored):
    """The simulation that made a model's runs, and the inputs that it held at one value."""

    simulation: str
    version: int
    fixed: dict[str, bool | Value | None]


class Card(Stored):
    """All that a model's file holds beside its weights."""

    shape: Shape
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    training: dict[str, bool | Value | None] = {}
    scores: Scores | None = None
    origin: Origin | None = None

    @pydantic.model_validator(mode="after")
    def _is_consistent(self) -> Self:
        shape, outputs = self.shape, [each.name for each in self.outputs]
        inputs = [each.name for each in self.inputs]
        if not (
            len({*map(column_key, inputs + outputs)}) == len(inputs + outputs)
            and all(each.high_input in ("", *inputs) for each in self.outputs)
            and (self.scores is None or list(self.scores.outputs) == outputs)
            and (shape.inputs, shape.outputs) == (feature_count(self.inputs), len(outputs))
            and all(len(each.stretch_slopes) in (0, shape.inputs) for each in self.outputs)
            and min(shape.inputs, *shape.hidden, shape.outputs) > 0
            and 0 < shape.random_inputs <= _MOST_RANDOM_INPUTS
            and 0 <= shape.random_layer <= len(shape.hidden)
        ):
            raise ValueError("the card's parts do not fit one another")
        return self


class Model(Domain):
    """Predicts each output's mean and band from the inputs."""

    noun = "model"
    ranges_are = "that the model was trained on"

    def __init__(self, card: Card, weights: np.ndarray) -> None:
        super().__init__(card.inputs, card.outputs)
        self.card, self.weights = card, weights
        self._signals = even_signals(card.shape, DRAWS)
        level = (0.0,) * card.shape.inputs
        self._slopes = np.array([each.stretch_slopes or level for each in card.outputs])

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read a file that `save` or `teamwire train` wrote."""
        header, arrays = read_archive(path, "model")
        try:
            card, weights = Card.model_validate(header), arrays["weights"]
            if weights.dtype != np.float32 or weights.shape != (card.shape.size(),):
                raise ValueError
            with np.errstate(all="raise", under="ignore"):
                model = cls(card, weights)
                model._check_numbers()
        except (ValueError, KeyError, FloatingPointError):
            raise damaged(path, "model") from None
        return model

    def _check_numbers(self) -> None:
        """Ask for the defaults and both ends of the ranges, where absurd numbers would show."""
        ends = np.array([(each.low, each.high) for each in self.card.inputs]).T
        points = np.vstack([self._defaults, ends])
        bands = np.array(self.forecast(points))
        floors = [each.bounds[0] for each in self.card.outputs]
        if not (
            np.abs(self.weights).max() < _LARGEST_WEIGHT
            and np.isfinite(self.means_and_spreads(points, list(self.outputs))).all()
            and np.isfinite(bands).all()
            and (self._ceilings(points) >= floors).all()
        ):
            raise ValueError

    def save(self, path: PathLike) -> None:
        header = self.card.model_dump(mode="json")
        write_archive(model_path(path), "model", header, weights=self.weights)

    def revised(self, **changes: Any) -> "Model":
        """The same network with other entries on its card."""
        return Model(self.card.model_copy(update=changes), self.weights)

    def points(self, table: Table, start: np.ndarray, extrapolate: bool = False) -> np.ndarray:
        """A point for each row; inputs that the table lacks keep their value in `start`."""
        points = np.tile(start, (len(table), 1))
        for at, declared in enumerate(self.card.inputs):
            if declared.name in table:
                points[:, at] = read_input(table, declared, extrapolate)
        return points

    def predict(self, values: Mapping[str, Any] = {}, extrapolate: bool = False) -> dict[str, Band]:
        """Each output's mean and band for one configuration."""
        return self.bands(self.point(values, extrapolate))

    def bands(self, point: np.ndarray) -> dict[str, Band]:
        rows = np.concatenate(self.forecast(point[None])).T.tolist()
        return {name: Band(*row) for name, row in zip(self.outputs, rows, strict=True)}

    def draws(self, points: np.ndarray, count: int = DRAWS) -> Iterator[np.ndarray]:
        """Simulated runs on the outputs' scales, as (outputs, points, draws), a part at a time."""
        return self._draws(encode(self.card.inputs, points), count)

    def _draws(self, features: np.ndarray, count: int = DRAWS) -> Iterator[np.ndarray]:
        step = _DRAWS_AT_ONCE // count
        for start in range(0, len(features), step):
            part = features[start : start + step]
            with one_thread():
                draws = forward(self.card.shape, self.weights, part, self._signals[:count])
            yield np.ascontiguousarray(draws.T)

    def sample(self, points: np.ndarray, runs: int) -> np.ndarray:
        """Imitations of `runs` runs at each point, as (outputs, points, runs), in their own units.

        Each output is spread as its band says. How outputs vary together is not learned.
        """
        draws = np.concatenate(list(self.draws(points)), axis=1)
        medians = band_quantiles(draws)[1][..., None]
        picks = np.random.default_rng(0).integers(DRAWS, size=(1, len(points), runs))
        reaches = np.take_along_axis(draws, picks, axis=2) - medians
        reaches = reaches * widening(self._slopes, encode(self.card.inputs, points))[..., None]
        triples = zip(self.card.outputs, medians, reaches, strict=True)
        samples = np.array([each.stretched(mid, reach) for each, mid, reach in triples])
        return np.minimum(samples, self._ceilings(points).T[..., None])

    @functools.cached_property
    def scaled_bounds(self) -> np.ndarray:
        """The lowest and the highest value of each output on its scale, as (2, outputs)."""
        with np.errstate(over="ignore"):  # a bound that far off is as good as none
            bounds = [each.scale.apply(np.array(each.bounds)) for each in self.card.outputs]
            return np.array(bounds, np.float32).T

    def clipped(self, draws: np.ndarray) -> np.ndarray:
        floor, ceiling = self.scaled_bounds[:, :, None, None]
        return np.minimum(np.maximum(draws, floor), ceiling)

    def forecast(self, points: np.ndarray) -> Forecast:
        """Predictions for many points. Each sees the same random inputs."""
        features, parts, start = encode(self.card.inputs, points), [], 0
        for draws in self._draws(features):
            lower, median, upper = band_quantiles(draws)
            wider = widening(self._slopes, features[start : (start := start + draws.shape[1])])
            reaches = (np.stack([lower, upper], axis=1) - median[:, None]) * wider[:, None]
            parts.append(
                [
                    [output.mean(draws[at]), *output.stretched(median[at], reaches[at])]
                    for at, output in enumerate(self.card.outputs)
                ]
            )
        bands = np.concatenate(parts, axis=2).transpose(1, 2, 0)
        return Forecast(*np.minimum(bands, self._ceilings(points)))

    def _ceilings(self, points: np.ndarray) -> np.ndarray:
        """The bounds that inputs set on outputs, as (points, outputs)."""
        ceilings = np.full((len(points), len(self.outputs)), np.inf)
        for at, output in enumerate(self.card.outputs):
            if output.high_input:
                declared = self.inputs[output.high_input]
                column = points[:, self.position(declared.name)]
                ceilings[:, at] = [declared.value(number) for number in column.tolist()]
        return ceilings

    def means_and_spreads(self, points: np.ndarray, outputs: Sequence[str]) -> np.ndarray:
        """All that a search needs, as (2, points, outputs). A spread is on the output's scale."""
        chosen = [list(self.outputs).index(name) for name in outputs]
        parts = [np.empty((0, len(chosen), 2))]
        for draws in self.draws(points):
            part = np.empty((draws.shape[1], len(chosen), 2))
            for column, at in enumerate(chosen):
                part[:, column, 0] = self.card.outputs[at].mean(draws[at])
                part[:, column, 1] = draws[at].clip(*self.scaled_bounds[:, at]).std(axis=1)
            parts.append(part)
        expected = np.concatenate(parts).transpose(2, 0, 1)
        expected[0] = np.minimum(expected[0], self._ceilings(points)[:, chosen])
        return expected


def widening(slopes: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The factor by which a band is stretched further at each row of features."""
    return np.exp((slopes @ features.T).clip(-_MOST_WIDENING, _MOST_WIDENING))


def band_quantiles(draws: np.ndarray) -> np.ndarray:
    """The lower edge, the median and the upper edge of draws along the last axis."""
    count = draws.shape[-1]
    tail = int(count * (1 - BAND) / 2)
    return np.moveaxis(np.sort(draws, axis=-1)[..., [tail, count // 2, -1 - tail]], -1, 0)


def read_input(table: Table, declared: Input, extrapolate: bool) -> np.ndarray:
    """A table's column as it stands in points. A fault is named with its first row."""
    cells = table.text(declared.name) if declared.choices else table.numbers(declared.name)
    distinct, firsts, inverse = np.unique(cells, return_index=True, return_inverse=True)
    numbers = np.empty(len(distinct))
    for at in np.argsort(firsts):
        try:
            numbers[at] = number = declared.number(distinct[at])
            declared.check(number, extrapolate)
        except InputError as error:
            raise table.fault(int(firsts[at]), str(error)) from None
    return numbers[inverse]
