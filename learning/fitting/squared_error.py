"""The paper's fitness, for a whole population: squared error, with one random draw a row.

Rows travel in blocks, one to a lane, and four units of a layer are summed at a time, so that
the sums stay in registers.
"""

from typing import Any

import numpy as np

from ...coordinator.compiling import inlined, kernel
from ..network import Shape
from .refinement import Rows
from .vectors import LANES, greater, lesser, load, low_bits_as_exponent, splat, store, total

UNITS_AT_ONCE = 4
_ALIGNMENT = 64  # bytes; a vector that straddles cache lines costs two loads
_MINUS_LOG2_E = -1.4426950408889634
# Adding this rounds to a whole number, and leaves that number's exponent field in the low bits.
_ROUNDER = 1.5 * 2.0**23 + 127


def squared_errors(
    shape: Shape, population: np.ndarray, rows: Rows, signals: np.ndarray
) -> np.ndarray:
    """Each individual's weighted mean over the rows of its squared errors' sum.

    The network must be the paper's kind: sigmoid units, with random inputs at the first layer.
    """
    table = np.hstack([rows.features, signals, rows.targets, rows.importance[:, None]])
    count, width = table.shape
    blocks = _aligned_zeros(-(-count // LANES) * width * LANES).reshape(-1, width * LANES)
    _fill_blocks(table, blocks)
    layers = np.array(shape.layers())
    scratch = _aligned_zeros(2 * (layers.max() + UNITS_AT_ONCE) * LANES).reshape(2, -1)
    return _sum_errors(population, layers, blocks, scratch) / count


def _aligned_zeros(size: int) -> np.ndarray:
    spare = np.zeros(size + _ALIGNMENT // 4, np.float32)
    start = -spare.ctypes.data % _ALIGNMENT // 4
    return spare[start : start + size]


@kernel
def _fill_blocks(table: np.ndarray, blocks: np.ndarray) -> None:
    """Lanes past the last row keep an importance of 0."""
    for row in range(len(table)):
        for column in range(table.shape[1]):
            blocks[row // LANES, column * LANES + row % LANES] = table[row, column]


@inlined
def _sigmoid(exponents: Any) -> Any:
    """1 / (1 + 2^x), with 2^x as a whole power times a polynomial. Within 3e-6 of the truth."""
    power = greater(lesser(exponents, 60.0), -60.0)
    rounded = power + _ROUNDER
    rest = power - (rounded - _ROUNDER)
    factor = 1.0 + rest * (0.6931242 + rest * (0.240241 + rest * (0.0559065 + rest * 0.0095829)))
    return 1.0 / (1.0 + factor * low_bits_as_exponent(rounded))


@inlined
def _apply_layer(
    matrix: np.ndarray, feeds: int, units: int, source: np.ndarray, sink: np.ndarray, hidden: bool
) -> None:
    for unit in range(0, units, UNITS_AT_ONCE):
        # Past the last unit, repeat it. Unsigned indices spare numba's test for negative ones.
        a, b = np.uint64(unit), np.uint64(min(unit + 1, units - 1))
        c, d = np.uint64(min(unit + 2, units - 1)), np.uint64(min(unit + 3, units - 1))
        row = np.uint64(feeds * units)
        sum_a, sum_b = splat(matrix[row + a]), splat(matrix[row + b])
        sum_c, sum_d = splat(matrix[row + c]), splat(matrix[row + d])
        for feed in range(feeds):
            values, row = load(source, feed * LANES), np.uint64(feed * units)
            sum_a = sum_a + values * matrix[row + a]
            sum_b = sum_b + values * matrix[row + b]
            sum_c = sum_c + values * matrix[row + c]
            sum_d = sum_d + values * matrix[row + d]
        store(sink, unit * LANES, sum_a)
        store(sink, (unit + 1) * LANES, sum_b)
        store(sink, (unit + 2) * LANES, sum_c)
        store(sink, (unit + 3) * LANES, sum_d)
    if hidden:
        for unit in range(units):
            store(sink, unit * LANES, _sigmoid(load(sink, unit * LANES)))


@inlined
def _block_errors(
    weights: np.ndarray, layers: np.ndarray, block: np.ndarray, scratch: np.ndarray
) -> Any:
    values, start = block, 0
    for layer in range(len(layers)):
        feeds, units = layers[layer, 0] - 1, layers[layer, 1]
        sink = scratch[layer % 2]
        _apply_layer(weights[start:], feeds, units, values, sink, layer < len(layers) - 1)
        values, start = sink, start + (feeds + 1) * units
    first_target, outputs = layers[0, 0] - 1, layers[-1, 1]
    errors = splat(0.0)
    for output in range(outputs):
        miss = load(values, output * LANES) - load(block, (first_target + output) * LANES)
        errors = errors + miss * miss
    return errors * load(block, (first_target + outputs) * LANES)


@kernel
def _sum_errors(
    population: np.ndarray, layers: np.ndarray, blocks: np.ndarray, scratch: np.ndarray
) -> np.ndarray:
    sums = np.empty(len(population))
    weights = np.empty(population.shape[1], np.float32)
    hidden = len(weights) - layers[-1, 0] * layers[-1, 1]
    for individual in range(len(population)):
        # Scaled once here, the hidden layers' sums are the sigmoid's powers of two.
        for at, weight in enumerate(population[individual]):
            weights[at] = weight * (_MINUS_LOG2_E if at < hidden else 1.0)
        errors = splat(0.0)
        for block in range(len(blocks)):
            errors = errors + _block_errors(weights, layers, blocks[block], scratch)
        sums[individual] = total(errors)
    return sums
