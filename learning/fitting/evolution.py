"""The genetic algorithm: develop every individual on tasks, keep the better half, and breed."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...coordinator.cluster.tasks import InlineTasks
from ..network import one_thread, random_weights
from .methods import (
    BIRTH,
    BREED,
    START_DECAYS,
    START_RATE,
    Method,
    Population,
    Problem,
    generator,
    judge,
)

MUTATION_SIZE = 0.2
HABIT_MUTATION_SIZE = 0.15  # small, since selection favours whatever pays in the short run


class State(NamedTuple):
    """A training between two generations: all that it needs to go on."""

    population: Population
    generation: int  # how many are done
    finished: bool
    best: np.ndarray  # the weights that did best on the tuning rows
    best_loss: float
    best_error: float


def first_state(method: Method, problem: Problem) -> State:
    random = generator(problem.seed, 0, BIRTH)
    founders = 1 if method.crossover == "average" else method.population
    weights = np.array([random_weights(problem.shape, random) for _ in range(founders)])
    weights = np.repeat(weights, method.population // founders, axis=0)
    decays = np.geomspace(*START_DECAYS, method.population)
    habits = np.log(np.column_stack([np.full_like(decays, START_RATE), decays]))
    return State(Population(weights, habits), 0, False, weights[0], math.inf, math.inf)


def evolve(method: Method, problem: Problem, state: State, tasks: InlineTasks) -> Iterator[State]:
    """Yield the state after each generation. It does not depend on the number of workers."""
    shared = tasks.share(problem)
    edges = np.linspace(0, method.population, min(tasks.workers, method.population) + 1)
    parts = [slice(*pair) for pair in itertools.pairwise(edges.astype(int))]
    while not state.finished:
        weights, habits = state.population
        # One object for all the tasks costs Ray less than a slice for each.
        everyone = tasks.share(state.population)
        calls = [(shared, state.generation, everyone, part) for part in parts]
        refined, scores = zip(*tasks.map(method.develop, calls), strict=True)
        if refined[0] is not None:
            weights = np.concatenate(refined)
        fitness = np.concatenate(scores)
        ranking = np.argsort(fitness, kind="stable")

        done = state.generation + 1
        finished = bool(done >= problem.generations or fitness[ranking[0]] <= method.good_enough)
        if finished or state.generation % method.judged_every == 0:
            state = _with_champion(method, problem, state, weights[ranking[0]])
        random = generator(problem.seed, state.generation, BREED)
        population = breed(method, Population(weights, habits), ranking, random)
        state = state._replace(population=population, generation=done, finished=finished)
        yield state


def _with_champion(method: Method, problem: Problem, state: State, weights: np.ndarray) -> State:
    with one_thread():
        ranked, error = judge(problem.shape, weights, problem.tuning)
    loss = ranked if method.learns_spread else error
    if loss < state.best_loss:
        return state._replace(best=weights.copy(), best_loss=loss, best_error=error)
    return state


def breed(
    method: Method, population: Population, ranking: np.ndarray, random: np.random.Generator
) -> Population:
    """The better half, then as many children, each of two different survivors."""
    kept = (len(ranking) + 1) // 2
    births = len(ranking) - kept
    mothers = random.integers(kept, size=births)
    fathers = (mothers + random.integers(1, max(2, kept), size=births)) % kept
    order = ranking[np.concatenate([np.arange(kept), mothers])]
    weights, habits = population.weights.take(order, axis=0), population.habits[order]

    children, gaps = weights[kept:], weights.take(fathers, axis=0)
    gaps -= children
    if method.crossover == "uniform":
        coins = np.frombuffer(random.bytes(gaps.size // 8 + 1), np.uint8)
        gaps *= np.unpackbits(coins, count=gaps.size).reshape(gaps.shape)
    else:
        gaps *= 0.5
    children += gaps
    mutated = random.integers(max(1, children.size), size=round(method.mutation * children.size))
    children.ravel()[mutated] += MUTATION_SIZE * random.standard_normal(len(mutated), np.float32)

    habits[kept:] += (habits[fathers] - habits[kept:]) / 2
    habits[kept:] += random.normal(0, HABIT_MUTATION_SIZE, (births, 2))
    return Population(weights, habits)
