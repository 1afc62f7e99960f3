"""The two presets of the genetic algorithm, and what each does to an individual in a generation."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from ..network import Shape, even_signals, forward, one_thread, random_signals
from .refinement import BATCH_ROWS, Rows, crps, refine

RANDOM_INPUTS = 4
PAPER_ROWS = 5000
TUNING_DRAWS = 16
MIN_STEPS = 36  # of gradient in a generation, however small the table
START_RATE = 0.06
START_DECAYS = (1.0, 4.0)  # the first individuals' weight decays span these
_JUDGED_AT_ONCE = 128

# Keys of the random streams, beside the seed and the generation.
BIRTH, SAMPLE, REFINE, BREED = range(4)


class Population(NamedTuple):
    """One row an individual."""

    weights: np.ndarray
    habits: np.ndarray  # the logarithms of its learning rate and its weight decay


class Problem(NamedTuple):
    """What stays the same throughout a training. It is put in Ray's object store once."""

    shape: Shape
    training: Rows
    tuning: Rows
    seed: int
    generations: int
    epochs: float


# The refined weights of some individuals, if they changed, and their fitness: less is better.
Developed = tuple[np.ndarray | None, np.ndarray]


class Method(NamedTuple):
    """A preset."""

    develop: Callable[[Problem, int, Population, slice], Developed]
    hidden: tuple[int, ...]
    activation: Literal["sigmoid", "silu"]
    random_range: tuple[float, float]
    layers_after_random: int | None  # hidden ones; None feeds the random inputs to the first
    population: int
    generations: int
    # Averaging two networks makes sense only if they descend from one.
    crossover: Literal["uniform", "average"]
    mutation: float  # the share of a child's weights that are changed
    good_enough: float  # a fitness that ends the training
    judged_every: int  # generations between looks at the held-out rows
    learns_spread: bool

    def shape(self, inputs: int, outputs: int) -> Shape:
        first = max(0, len(self.hidden) - (self.layers_after_random or len(self.hidden)))
        return Shape(
            inputs, self.hidden, outputs, self.activation, RANDOM_INPUTS, self.random_range, first
        )


def generator(seed: int, generation: int, purpose: int, individual: int = 0) -> np.random.Generator:
    """Random numbers that do not depend on which process asks for them, or when."""
    return np.random.default_rng([seed, generation, purpose, individual])


def judge(shape: Shape, weights: np.ndarray, rows: Rows) -> tuple[float, float]:
    """The weighted CRPS, and the root mean square error of the mean, over rows and outputs."""
    signals, sums = even_signals(shape, TUNING_DRAWS), np.zeros(2)
    for start in range(0, len(rows.targets), _JUDGED_AT_ONCE):
        features, targets, importance = (part[start : start + _JUDGED_AT_ONCE] for part in rows[:3])
        draws = forward(shape, weights, features, signals).clip(rows.floor, rows.ceiling)
        losses = np.array([crps(draws, targets), (draws.mean(axis=0) - targets) ** 2])
        sums += losses.mean(axis=2) @ importance
    ranked, squared = sums / len(rows.targets)
    return float(ranked), float(np.sqrt(squared))


def score_on_fresh_rows(
    problem: Problem, generation: int, population: Population, part: slice
) -> Developed:
    """The paper's generation: all individuals are scored on one new sample of the rows."""
    from .squared_error import squared_errors  # the default method needs no numba

    random = generator(problem.seed, generation, SAMPLE)
    count = len(problem.training.targets)
    rows = problem.training.take(random.choice(count, min(count, PAPER_ROWS), replace=False))
    signals = random_signals(problem.shape, random, len(rows.targets))
    return None, squared_errors(problem.shape, population.weights[part], rows, signals)


def refine_and_score(
    problem: Problem, generation: int, population: Population, part: slice
) -> Developed:
    """The default generation: each individual takes gradient steps, then faces held-out rows."""
    batches = problem.epochs * len(problem.training.targets) / BATCH_ROWS
    steps = max(MIN_STEPS, round(batches / problem.generations))
    schedule = 1 - (generation + np.arange(steps) / steps) / problem.generations
    individuals = Population(population.weights[part], population.habits[part])
    refined, fitness = np.empty_like(individuals.weights), np.empty(len(individuals.weights))
    with one_thread():
        for at, (weights, habits) in enumerate(zip(*individuals, strict=True)):
            rate, decay = np.exp(habits).tolist()
            random = generator(problem.seed, generation, REFINE, part.start + at)
            refined[at] = refine(
                problem.shape, weights, problem.training, rate * schedule, decay, random
            )
            fitness[at] = judge(problem.shape, refined[at], problem.tuning)[0]
    return refined, fitness


METHODS = {
    "default": Method(
        develop=refine_and_score,
        hidden=(96, 96, 48, 32),
        activation="silu",
        random_range=(-1.7, 1.7),  # about a variance of 1, like the features
        layers_after_random=2,
        population=4,
        generations=20,
        crossover="average",
        mutation=0.0,
        good_enough=0.0,
        judged_every=1,
        learns_spread=True,
    ),
    "paper": Method(
        develop=score_on_fresh_rows,
        hidden=(16, 8),
        activation="sigmoid",
        random_range=(0.0, 1.0),
        layers_after_random=None,
        population=1000,
        generations=10_000,
        crossover="uniform",
        mutation=0.02,
        good_enough=0.05,
        judged_every=50,
        learns_spread=False,
    ),
}
