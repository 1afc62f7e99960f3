"""Which inputs matter to a model's outputs, and how each output responds to each input."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..coordinator.errors import InputError
from .columns import Input, Value
from .model import Model

SOBOL_POINTS = 4096
SOBOL_DRAWS = 16
CURVE_POINTS = 25


class Influence(NamedTuple):
    """Sobol indices: shares of the variance of an output's mean, on the output's scale."""

    alone: float  # first order
    total: float  # with its interactions


class Response(NamedTuple):
    """One output as one input moves, while the others stand still."""

    values: list[Value]
    mean: list[float]
    low: list[float]
    high: list[float]


class Explanation(NamedTuple):
    """By output, then by input, the most influential first."""

    config: dict[str, Value]  # where the other inputs stand in each response
    influence: dict[str, dict[str, Influence]]
    responses: dict[str, dict[str, Response]]

    def to_json(self) -> dict[str, Any]:
        def plain(tables: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
            return {
                output: {name: entry._asdict() for name, entry in table.items()}
                for output, table in tables.items()
            }

        influence, responses = plain(self.influence), plain(self.responses)
        return {"config": self.config, "influence": influence, "responses": responses}


def explain_model(
    model: Model, set: Mapping[str, Any] = {}, extrapolate: bool = False
) -> Explanation:
    """Vary each input that is not in `set` uniformly over its training range."""
    start = model.point(set, extrapolate)
    pinned = [model.position(name) for name in set]
    varied = [at for at in range(len(start)) if at not in pinned]
    if not varied:
        raise InputError("`set` pins every input, which leaves nothing to explain. Drop one.")
    alone, total = _sobol_indices(model, start, varied)
    curves = {at: _responses(model, start, at) for at in varied}
    explanation = Explanation(model.config(start), {}, {})
    for row, output in enumerate(model.outputs):
        explanation.influence[output], explanation.responses[output] = {}, {}
        for axis in np.argsort(-total[row], kind="stable"):
            name = model.card.inputs[varied[axis]].name
            indices = Influence(float(alone[row, axis]), float(total[row, axis]))
            explanation.influence[output][name] = indices
            explanation.responses[output][name] = curves[varied[axis]][output]
    return explanation


def _responses(model: Model, start: np.ndarray, position: int) -> dict[str, Response]:
    """Each output's response to the input at `position`, from the point `start`."""
    declared = model.card.inputs[position]
    count = len(declared.choices) or CURVE_POINTS
    numbers = np.unique(_spread_over(declared, np.linspace(0, 1, count)))
    points = np.tile(start, (len(numbers), 1))
    points[:, position] = numbers
    values = [declared.value(number) for number in numbers.tolist()]
    bands = np.array(model.forecast(points))
    return {
        name: Response(values, *bands[:, :, at].tolist()) for at, name in enumerate(model.outputs)
    }


def _spread_over(declared: Input, shares: np.ndarray) -> np.ndarray:
    span = declared.high - declared.low
    if declared.decimals == 0:
        return np.minimum(np.floor(declared.low + shares * (span + 1)), declared.high)
    return declared.low + shares * span


def _sobol_indices(model: Model, start: np.ndarray, varied: list[int]) -> np.ndarray:
    """First-order and total indices, as (2, outputs, varied inputs)."""
    from scipy import stats

    def means(cube: np.ndarray) -> np.ndarray:
        points = np.tile(start, (cube.shape[1], 1))
        for at, shares in zip(varied, cube, strict=False):
            points[:, at] = _spread_over(model.card.inputs[at], shares)
        parts = [model.clipped(part).mean(axis=2) for part in model.draws(points, SOBOL_DRAWS)]
        return np.concatenate(parts, axis=1, dtype=np.float64)

    axes = max(2, len(varied))  # SciPy cannot take one output of one input; a spare does no harm
    uniform: Any = stats.uniform()
    indices = stats.sobol_indices(func=means, n=SOBOL_POINTS, dists=[uniform] * axes, rng=0)
    both = np.reshape([indices.first_order, indices.total_order], (2, len(model.outputs), axes))
    return both[:, :, : len(varied)].clip(0, 1)
