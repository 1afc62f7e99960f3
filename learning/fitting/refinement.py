"""Gradient steps on the continuous ranked probability score (CRPS).

Squared error teaches a dynamic network to ignore its random inputs. CRPS is least when the
network's draws are spread as the real runs are.
"""

from typing import NamedTuple

import numpy as np

from ..network import Shape, forward, random_signals

BATCH_ROWS = 512
DRAWS = 4
MOMENTUM = 0.9
# Coefficients of the Newton-Schulz iteration in the Muon optimizer (Jordan et al., 2024).
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Rows(NamedTuple):
    """Runs as the network sees them, in float32."""

    features: np.ndarray
    targets: np.ndarray
    importance: np.ndarray  # each row's weight in the fitness; their mean is 1
    floor: np.ndarray  # each output's possible values
    ceiling: np.ndarray

    def take(self, chosen: np.ndarray) -> "Rows":
        features, targets, importance = (column.take(chosen, axis=0) for column in self[:3])
        return Rows(features, targets, importance, self.floor, self.ceiling)


def crps(draws: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The score of each row and output: mean |draw - truth|, less half the mean |draw - draw|."""
    count = len(draws)
    ranks = (2 * np.arange(count, dtype=np.float32) - count + 1) / (count * (count - 1))
    spread = np.vecdot(np.sort(np.moveaxis(draws, 0, -1), axis=-1), ranks)
    return np.abs(draws - targets).mean(axis=0) - spread


def gradient(shape: Shape, weights: np.ndarray, rows: Rows, signals: np.ndarray) -> np.ndarray:
    """The gradient of the rows' weighted mean CRPS, summed over the outputs."""
    tape: list[tuple[np.ndarray, np.ndarray]] = []
    draws = forward(shape, weights, rows.features, signals, tape)
    count = len(draws)
    # A draw past a bound counts as the bound, so runs can pile up there as real ones do. It is
    # still pulled back when too many pile up, because the clipping is not differentiated.
    np.minimum(np.maximum(draws, rows.floor, out=draws), rows.ceiling, out=draws)
    slopes = np.sign(draws - rows.targets)
    slopes -= np.sign(draws[:, None] - draws).sum(axis=1) / (count - 1)
    slopes *= rows.importance[:, None] / (count * len(rows.targets))
    slopes = slopes.reshape(-1, shape.outputs)

    result = np.empty_like(weights)
    matrices, parts = shape.matrices(weights), shape.matrices(result)
    for at in reversed(range(len(matrices))):
        values, gates = tape[at - 1] if at else (rows.features, rows.features)
        feeds = values.shape[1]
        if at == shape.random_layer:
            parts[at][feeds:-1] = signals.reshape(len(slopes), -1).T @ slopes
            slopes = slopes.reshape(count, len(values), -1).sum(axis=0)
        np.matmul(values.T, slopes, out=parts[at][:feeds])
        parts[at][-1] = np.ones(len(slopes), np.float32) @ slopes
        if at:
            slopes = slopes @ matrices[at][:feeds].T
            steepness = 1 - gates
            steepness *= values
            if shape.activation == "silu":
                steepness += gates
            slopes *= steepness
    return result


def refine(
    shape: Shape,
    weights: np.ndarray,
    rows: Rows,
    rates: np.ndarray,
    decay: float,
    generator: np.random.Generator,
) -> np.ndarray:
    """Take one step for each of `rates`; return the mean of the weights over the later half.

    The mean cancels the steps' jitter, so that selection does not favour a timid rate.
    """
    weights, velocity, mean = weights.copy(), np.zeros_like(weights), np.zeros_like(weights)
    batch = min(BATCH_ROWS, len(rows.targets))
    penalty = decay / len(rows.targets)  # a prior on the weights, which more rows outweigh
    settled = len(rates) // 2
    order = np.empty(0, np.int64)
    for step, rate in enumerate(rates.tolist()):
        if len(order) < batch:
            order = generator.permutation(len(rows.targets))
        chosen, order = order[:batch], order[batch:]
        signals = random_signals(shape, generator, DRAWS, batch)
        slope = gradient(shape, weights, rows.take(chosen), signals)
        slope += penalty * weights
        velocity *= MOMENTUM
        velocity += slope
        slope += MOMENTUM * velocity
        for matrix, direction in zip(shape.matrices(weights), shape.matrices(slope), strict=True):
            matrix -= rate * _orthogonalized(direction)
        if step >= settled:
            mean += weights
    return mean / (len(rates) - settled)


def _orthogonalized(direction: np.ndarray) -> np.ndarray:
    """`direction` with its singular values brought near 1, so that weak effects are learned too."""
    tall = direction.shape[0] > direction.shape[1]
    wide = direction.T if tall else direction
    wide = wide / (np.linalg.norm(wide) + np.float32(1e-12))
    linear, cubic, quintic = _NEWTON_SCHULZ
    for _ in range(4):
        gram = wide @ wide.T.copy()  # the copy keeps NumPy from its slower symmetric product
        mix = gram @ gram
        mix *= quintic
        mix += cubic * gram
        mix.flat[:: len(mix) + 1] += linear
        wide = mix @ wide
    return wide.T if tall else wide
