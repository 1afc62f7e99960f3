"""The comparison that Polvichai et al. leave open: ways to learn one table in equal CPU time.

The default method runs first, and its CPU time is every other method's allowance. All run in
the calling process on one thread, on the same rows and features, and stop on the same held-out
rows. The methods that use a clock give slightly different errors from run to run.
"""

import copy
import importlib.util
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl

from ....coordinator.formats.tables import read_table
from ....learning.fitting import dataset
from ....learning.fitting.scoring import mean_errors
from ....learning.fitting.training import TrainingOptions, as_rows, fit
from ....learning.model import Model
from ...models.team_runs import Columns, team_hints

DEFAULT = "Default: evolution with gradient steps"
GRADIENT = "Gradient steps without evolution"
PAPER = "The paper's method"
TREE, BOOSTED, MLP = "Regression tree", "Boosted trees", "MLP, 64 and 64 units"

Predictor = Callable[[np.ndarray], np.ndarray]


class Entry(NamedTuple):
    """One method's result on the test runs. Those without a band have no CRPS or coverage."""

    method: str
    seconds: float  # of CPU
    error: float
    crps: float | None = None
    coverage: float | None = None


class Split(NamedTuple):
    features: np.ndarray
    targets: np.ndarray
    tuning_features: np.ndarray
    tuning_targets: np.ndarray

    def loss(self, predict: Predictor) -> float:
        return float(np.mean((predict(self.tuning_features) - self.tuning_targets) ** 2))


def has_scikit_learn() -> bool:
    return importlib.util.find_spec("sklearn") is not None


def compare_methods(
    training: Columns, test: Columns, inputs: list[str], outputs: list[str], **options: Any
) -> Iterator[Entry]:
    """Yield each method's result; scikit-learn's only if it is installed."""

    def ours(name: str, **changes: Any) -> tuple[Entry, Model]:
        started = time.process_time()
        model = fit(
            training, inputs, outputs, test=test, hints=team_hints(), backend="inline", **changes
        ).model
        seconds, scores = time.process_time() - started, model.card.scores
        assert scores is not None
        crps, coverage = np.mean([(s.crps, s.coverage) for s in scores.outputs.values()], axis=0)
        return Entry(name, seconds, scores.error, float(crps), float(coverage)), model

    default, model = ours(DEFAULT, **options)
    yield default
    settings = TrainingOptions.parse(options)
    preset = settings.preset()
    alone = {  # one individual takes as many steps as the whole population did
        "population": 1,
        "generations": preset.generations * preset.population,
        "epochs": settings.epochs * preset.population,
    }
    yield ours(GRADIENT, **options | alone)[0]

    ours(PAPER, method="paper", generations=1)  # loads its kernel
    brief, longer_probe = (ours(PAPER, method="paper", generations=n)[0].seconds for n in (1, 41))
    generation = max(longer_probe - brief, longer_probe / 20) / 40
    generations = max(1, round((default.seconds - brief) / generation))
    yield ours(PAPER, method="paper", generations=generations)[0]

    if has_scikit_learn():
        yield from _scikit_learn_entries(model, training, test, default.seconds)


def _scikit_learn_entries(
    model: Model, training: Columns, test: Columns, allowance: float
) -> Iterator[Entry]:
    import sklearn.ensemble  # noqa: F401 (its thread pool must exist before it can be limited)

    def arrays(runs: dataset.Runs) -> tuple[np.ndarray, np.ndarray]:
        return as_rows(model, runs)[:2]

    table, testing = read_table(training), dataset.read_runs(test, model)
    seed = int(model.card.training["seed"] or 0)
    tuning, rest = dataset.split(table, dataset.read_runs(table, model), seed, [dataset.TUNING])
    split, (features, targets) = Split(*arrays(rest), *arrays(tuning)), arrays(testing)
    for name, learn in ((TREE, _trees), (BOOSTED, _boosted_trees), (MLP, _perceptron)):
        started = time.process_time()
        with threadpoolctl.threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            predict = learn(split, allowance)
            seconds = time.process_time() - started
            predicted = predict(features).clip(*model.scaled_bounds)
        errors = mean_errors(predicted, targets, testing.configurations())
        yield Entry(name, seconds, float(np.sqrt(np.mean(errors**2))))


def _for_each_output(
    split: Split, allowance: float, learn: Callable[[Split, float], Predictor]
) -> Predictor:
    count = split.targets.shape[1]
    predictors = [
        learn(
            split._replace(
                targets=split.targets[:, at], tuning_targets=split.tuning_targets[:, at]
            ),
            allowance / count,
        )
        for at in range(count)
    ]
    return lambda features: np.column_stack([predict(features) for predict in predictors])


def _trees(split: Split, allowance: float) -> Predictor:
    """Stands in for the paper's C4.5. It tries leaf sizes, and needs less than its allowance."""
    from sklearn.tree import DecisionTreeRegressor

    def learn(one: Split, seconds: float) -> Predictor:
        deadline, trees = time.process_time() + seconds, []
        for leaf in (10, 20, 5, 40):
            tree = DecisionTreeRegressor(min_samples_leaf=leaf, random_state=0)
            trees.append(tree.fit(one.features, one.targets).predict)
            if time.process_time() > deadline:
                break
        return min(trees, key=one.loss)

    return _for_each_output(split, allowance, learn)


def _boosted_trees(split: Split, allowance: float) -> Predictor:
    """As many trees as the allowance buys, unless the held-out rows stop improving first."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    def grown(one: Split, trees: int) -> tuple[Predictor, float]:
        started = time.process_time()
        booster: Any = HistGradientBoostingRegressor(
            learning_rate=0.05,
            max_iter=trees,
            max_features=0.5,
            early_stopping=True,  # pyright: ignore[reportArgumentType]
            n_iter_no_change=100,
            random_state=0,
        )
        booster.fit(one.features, one.targets, X_val=one.tuning_features, y_val=one.tuning_targets)
        return booster.predict, time.process_time() - started

    def learn(one: Split, seconds: float) -> Predictor:
        # Two short trials, which the allowance is not charged for, tell what a tree costs.
        setup, hundred = grown(one, 1)[1], grown(one, 101)[1]
        per_tree = max(hundred - setup, hundred / 10) / 100
        return grown(one, max(50, round(seconds / per_tree)))[0]

    return _for_each_output(split, allowance, learn)


def _perceptron(split: Split, allowance: float) -> Predictor:
    """Adam on squared error, at a rate that falls in stages; the best on held-out rows is kept."""
    from sklearn.neural_network import MLPRegressor

    rates, started = (3e-3, 1e-3, 3e-4, 1e-4), time.process_time()
    network: Any = MLPRegressor(
        hidden_layer_sizes=(64, 64), max_iter=5, warm_start=True, alpha=1e-3
    )
    network.set_params(random_state=np.random.RandomState(0))
    best, least = network, np.inf
    while (share := (time.process_time() - started) / allowance) < 1:
        network.set_params(
            learning_rate_init=rates[int(share * len(rates))], n_iter_no_change=10**9
        )
        network.fit(split.features, split.targets)
        if (loss := split.loss(network.predict)) < least:
            best, least = copy.deepcopy(network), loss
    return best.predict
