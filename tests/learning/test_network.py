import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.learning.fitting.methods import METHODS
from teamwire.learning.fitting.refinement import Rows, crps, gradient
from teamwire.learning.fitting.squared_error import squared_errors
from teamwire.learning.network import Shape, even_signals, forward, random_signals, random_weights


def plain_forward(shape, weights, features, signal):
    """One row and one draw, in float64."""
    values = features.astype(float)
    for at, matrix in enumerate(shape.matrices(weights)):
        values = np.concatenate([values, signal if at == shape.random_layer else [], [1]]) @ matrix
        if at < len(shape.hidden):
            values = (values if shape.activation == "silu" else 1) / (1 + np.exp(-values))
    return values


def random_rows(shape, count, random):
    unbounded = np.full(shape.outputs, np.inf, np.float32)
    return Rows(
        random.standard_normal((count, shape.inputs), np.float32),
        random.standard_normal((count, shape.outputs), np.float32),
        random.random(count, np.float32) + 0.5,
        -unbounded,
        unbounded,
    )


sizes = st.integers(1, 19)


@st.composite
def shapes(draw):
    hidden = tuple(draw(st.lists(sizes, min_size=1, max_size=3)))
    activation = draw(st.sampled_from(["sigmoid", "silu"]))
    layer = draw(st.integers(0, len(hidden)))
    return Shape(draw(sizes), hidden, draw(sizes), activation, draw(sizes), (0, 1), layer)


def test_the_papers_network_is_20_16_8_7():
    assert METHODS["paper"].shape(16, 7).layers() == [(20 + 1, 16), (16 + 1, 8), (8 + 1, 7)]


@given(shapes())
def test_forward_equals_a_plain_network(shape):
    random = np.random.default_rng(0)
    weights, rows = random_weights(shape, random), random_rows(shape, 3, random)
    signals = random_signals(shape, random, 2, 3)
    expected = [
        [plain_forward(shape, weights, *pair) for pair in zip(rows.features, draw, strict=True)]
        for draw in signals
    ]
    np.testing.assert_allclose(forward(shape, weights, rows.features, signals), expected, atol=1e-5)


@given(shapes(), st.integers(1, 150), st.sampled_from([1, 300]))
def test_the_compiled_fitness_equals_squared_error(shape, count, size):
    shape = shape._replace(activation="sigmoid", random_layer=0)
    random = np.random.default_rng(0)
    population = size * np.array([random_weights(shape, random) for _ in range(3)])
    rows, signals = random_rows(shape, count, random), random_signals(shape, random, count)
    expected = [
        ((forward(shape, weights, rows.features, signals[None])[0] - rows.targets) ** 2).sum(axis=1)
        @ rows.importance
        / count
        for weights in population
    ]
    actual = squared_errors(shape, population, rows, signals)
    np.testing.assert_allclose(actual, expected, rtol=1e-4 * size**0.5)


@given(shapes())
def test_the_gradient_is_the_slope_of_crps(shape):
    random = np.random.default_rng(1)
    weights, rows = random_weights(shape, random).astype(float), random_rows(shape, 5, random)
    signals, step = random_signals(shape, random, 4, 5), 1e-7 * random.normal(size=shape.size())

    def loss(weights):
        scores = crps(forward(shape, weights, rows.features, signals), rows.targets)
        return scores.sum(axis=1) @ rows.importance / 5

    slope = (loss(weights + step) - loss(weights - step)) / 2
    assert gradient(shape, weights, rows, signals) @ step == pytest.approx(slope, rel=1e-3)


def test_crps_of_two_draws_is_the_paired_formula():
    a, b, y = 1.0, 4.0, -2.0
    expected = (abs(a - y) + abs(b - y) - abs(a - b)) / 2
    assert crps(np.array([[[a]], [[b]]]), np.array([[y]])) == pytest.approx(expected)


def test_fixed_signals_fill_their_range_evenly():
    signals = even_signals(METHODS["paper"].shape(1, 1), 256)[:, 0]
    for column in signals.T:
        assert np.abs(np.sort(column) - np.linspace(0, 1, 256)).max() < 0.04
    assert np.abs(np.corrcoef(signals.T) - np.eye(4)).max() < 0.1
