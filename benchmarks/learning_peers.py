"""One generation of the paper's genetic algorithm, in Teamwire, DEAP and JAX.

Each does the same work in float32: it draws 5,000 of 36,000 rows, scores 1,000 networks of
20-16-8-7 units on them, keeps 500, and breeds 500 by uniform crossover and mutation.
"""

from collections.abc import Callable

import numpy as np

from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.learning.fitting.evolution import MUTATION_SIZE, evolve, first_state
from teamwire.learning.fitting.methods import METHODS, PAPER_ROWS, Problem
from teamwire.learning.fitting.refinement import Rows

PAPER = METHODS["paper"]
SHAPE = PAPER.shape(16, 7)
KEPT = PAPER.population // 2
Step = Callable[[], object]


def synthetic_problem(shape=SHAPE, generations: int = 10**6, epochs: float = 0) -> Problem:  # noqa: ANN001
    random = np.random.default_rng(0)
    features = random.standard_normal((40_000, shape.inputs), np.float32)
    targets = np.tanh(features @ random.standard_normal((shape.inputs, shape.outputs)) / 4)
    targets = (targets + random.normal(0, 0.2, targets.shape)).astype(np.float32)
    unbounded = np.full(shape.outputs, np.inf, np.float32)
    rows = Rows(features, targets, np.ones(len(features), np.float32), -unbounded, unbounded)
    training, tuning = rows.take(np.arange(36_000)), rows.take(np.arange(36_000, 40_000))
    return Problem(shape, training, tuning, 0, generations, epochs)


def teamwire_step(problem: Problem) -> Step:
    return evolve(PAPER, problem, first_state(PAPER, problem), InlineTasks()).__next__


def layers_of(population):  # noqa: ANN001, ANN201 (NumPy's or JAX's arrays)
    """Each layer's weights as (individuals, units, feeds), and its biases."""
    start = 0
    for rows, units in SHAPE.layers():
        matrix = population[:, start : start + rows * units].reshape(-1, rows, units)
        yield matrix[:, :-1].transpose(0, 2, 1), matrix[:, -1, :, None]
        start += rows * units


def numpy_fitness(
    population: np.ndarray, inputs: np.ndarray, targets: np.ndarray, batch: int
) -> np.ndarray:
    """Rows lie along the last axis, and `batch` individuals at a time stay in the cache."""
    # sigmoid(x) = (1 + tanh(x / 2)) / 2; the constants are folded into the weights beforehand.
    (w1, b1), (w2, b2), (w3, b3) = layers_of(population)
    b2, b3 = b2 + w2.sum(2, keepdims=True) / 2, b3 + w3.sum(2, keepdims=True) / 2
    layers = [(w1 / 2, b1 / 2), (w2 / 4, b2 / 2), (w3 / 2, b3)]
    layers = [(np.ascontiguousarray(weights), biases) for weights, biases in layers]
    fitness = np.empty(len(population))
    for start in range(0, len(population), batch):
        part, values = slice(start, start + batch), inputs
        for at, (weights, biases) in enumerate(layers):
            values = weights[part] @ values
            values += biases[part]
            if at < 2:
                np.tanh(values, out=values)
        values -= targets
        misses = values.reshape(len(values), -1)
        fitness[part] = np.vecdot(misses, misses)
    return fitness / inputs.shape[1]


def deap_step(problem: Problem, batch: int) -> Step:
    """DEAP's individuals, selection and cloning, with NumPy in place of its per-gene operators."""
    from deap import base, creator, tools

    if not hasattr(creator, "Network"):
        creator.create("LeastError", base.Fitness, weights=(-1.0,))
        creator.create("Network", np.ndarray, fitness=creator.LeastError)
    random, toolbox, rows = np.random.default_rng(0), base.Toolbox(), problem.training
    population = [creator.Network(each) for each in first_state(PAPER, problem).population.weights]

    def step() -> None:
        sample = rows.take(random.choice(len(rows.targets), PAPER_ROWS, replace=False))
        signals = random.random((SHAPE.random_inputs, PAPER_ROWS), np.float32)
        inputs = np.ascontiguousarray(np.vstack([sample.features.T, signals]))
        fitness = numpy_fitness(np.array(population), inputs, sample.targets.T.copy(), batch)
        for individual, error in zip(population, fitness.tolist(), strict=True):
            individual.fitness.values = (error,)
        survivors = tools.selBest(population, KEPT)
        children = list(map(toolbox.clone, tools.selRandom(survivors, KEPT)))
        for child, father in zip(children, tools.selRandom(survivors, KEPT), strict=True):
            np.putmask(child, random.random(len(child)) < 0.5, father)
            mutated = random.integers(len(child), size=round(PAPER.mutation * len(child)))
            child[mutated] += random.normal(0, MUTATION_SIZE, len(mutated))
        population[:] = survivors + children

    return step


def jax_step(problem: Problem, batch: int | None, rows_last: bool) -> Step:
    """The whole generation as one compiled function; `batch` individuals are mapped at a time."""
    import jax
    import jax.numpy as jnp

    features, targets = jnp.array(problem.training.features), jnp.array(problem.training.targets)

    @jax.jit
    def generation(population, chosen, key):  # noqa: ANN001, ANN202
        signal, parent, coin, place, size = jax.random.split(key, 5)
        signals = jax.random.uniform(signal, (PAPER_ROWS, SHAPE.random_inputs))
        inputs, truth = jnp.hstack([features[chosen], signals]), targets[chosen]
        if rows_last:
            inputs, truth = inputs.T, truth.T

        def error(layers):  # noqa: ANN001, ANN202
            values = inputs
            for at, (weights, biases) in enumerate(layers):
                values = weights @ values + biases if rows_last else values @ weights.T + biases.T
                values = jax.nn.sigmoid(values) if at < 2 else values
            return jnp.sum((values - truth) ** 2)

        fitness = jax.lax.map(error, list(layers_of(population)), batch_size=batch)
        survivors = population[jnp.argsort(fitness)[:KEPT]]
        mothers, fathers = survivors[jax.random.randint(parent, (2, KEPT), 0, KEPT)]
        children = jnp.where(jax.random.bernoulli(coin, 0.5, mothers.shape), mothers, fathers)
        count = round(PAPER.mutation * children.size)
        mutated = jax.random.randint(place, (count,), 0, children.size)
        children = (
            children.ravel().at[mutated].add(MUTATION_SIZE * jax.random.normal(size, (count,)))
        )
        return jnp.vstack([survivors, children.reshape(KEPT, -1)])

    random = np.random.default_rng(0)
    population = jnp.array(first_state(PAPER, problem).population.weights)

    def step() -> None:
        nonlocal population
        chosen = random.choice(len(targets), PAPER_ROWS, replace=False)
        key = jax.random.key(random.integers(2**31))
        population = generation(population, chosen, key).block_until_ready()

    return step
