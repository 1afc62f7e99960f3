"""Judges a model on held-out runs, and fits its bands and margins to them."""

import math

import numpy as np

from ..columns import Output, encode, scaled_results
from ..model import BAND, Model, Score, Scores, band_quantiles, widening
from ..network import one_thread
from .dataset import Runs
from .refinement import crps

MARGIN_CONFIDENCE = 0.95  # two-sided, so a limit is broken in about 1 case of 40
RUNS_A_SLOPE = 150
_SLOPE_PENALTY, _SMOOTHING = 30.0, 0.1
_MAX_STRETCH = 100.0
_TINY = 1e-6


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean of each column of `values` for each configuration."""
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    return sums / np.bincount(groups)[:, None]


def mean_errors(predicted: np.ndarray, actual: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each output's root mean square error of the predicted mean, less the runs' own noise.

    The noise is measured between the runs of one configuration. Without repeats it stays in.
    """
    counts = np.bincount(groups)[:, None]
    means = _group_means(actual, groups)
    squares = (_group_means(predicted, groups) - means) ** 2
    repeated = counts[:, 0] > 1
    if repeated.any():
        noise = _group_means((actual - means[groups]) ** 2, groups) / np.maximum(counts - 1, 1)
        noise[~repeated] = (noise * counts)[repeated].mean(axis=0)
        squares -= noise
    return np.sqrt(np.maximum(squares.mean(axis=0), 0))


def coverages(
    outputs: tuple[Output, ...], low: np.ndarray, high: np.ndarray, actual: np.ndarray
) -> np.ndarray:
    """The percentage of runs inside each band, leaving out those that tie with it at a bound."""
    floor, ceiling = np.array([output.bounds for output in outputs]).T
    slack = _TINY * (1 + np.abs(actual))
    tied = (np.maximum(actual, low) <= floor + slack) | (
        np.minimum(actual, high) >= ceiling - slack
    )
    inside = (low <= actual) & (actual <= high) & ~tied
    counted = (~tied).sum(axis=0)
    return np.where(counted, 100 * inside.sum(axis=0) / np.maximum(counted, 1), 100.0)


def relative_miss(predicted: np.ndarray, actual: np.ndarray) -> float:
    """The mean distance between them, as a percentage of the actual mean."""
    return float(100 * np.abs(predicted - actual).mean() / actual.mean())


def score(model: Model, runs: Runs) -> Scores:
    outputs, groups = model.card.outputs, runs.configurations()
    actual = scaled_results(outputs, runs.results)
    means, ranked, start = np.empty_like(actual), np.empty_like(actual), 0
    for part in model.draws(runs.points):
        draws = model.clipped(part).T
        rows = slice(start, start := start + draws.shape[1])
        means[rows], ranked[rows] = draws.mean(axis=0), crps(draws, actual[rows])
    forecast = model.forecast(runs.points)
    columns = zip(
        mean_errors(means, actual, groups),
        ranked.mean(axis=0),
        coverages(outputs, forecast.low, forecast.high, runs.results),
        np.median(np.abs(forecast.mean - runs.results), axis=0),
        strict=True,
    )
    return Scores(
        outputs={
            name: Score(error=error, crps=ranking, coverage=coverage, typical_miss=miss)
            for name, (error, ranking, coverage, miss) in zip(model.outputs, columns, strict=True)
        },
        runs=len(groups),
        configurations=int(groups.max()) + 1,
    )


def with_stretched_bands(model: Model, runs: Runs) -> Model:
    """Widen or narrow each band until it holds its share of `runs` (split conformal prediction).

    With runs enough, the stretch varies with the inputs, so that it holds all along each of them.
    """
    quantiles = np.concatenate([band_quantiles(part) for part in model.draws(runs.points)], axis=2)
    actual = scaled_results(model.card.outputs, runs.results).astype(np.float32).T
    features, outputs = encode(model.card.inputs, runs.points), []
    for at, output in enumerate(model.card.outputs):
        (lower, median, upper), truth = quantiles[:, at], actual[at]
        floor, ceiling = model.scaled_bounds[:, at]
        reach = np.where(truth < median, median - lower, upper - median)
        needed = np.abs(truth - median) / np.maximum(reach, _TINY)
        stretch, slopes = 1.0, np.zeros(features.shape[1])
        for _ in range(3):  # which runs tie with the band depends on the stretch
            here = stretch * widening(slopes, features)
            tied = (truth <= floor) & (median - here * (median - lower) <= floor)
            tied |= (truth >= ceiling) & (median + here * (upper - median) >= ceiling)
            if (count := (~tied).sum()) >= RUNS_A_SLOPE * len(slopes):
                slopes = _quantile_slopes(features[~tied], np.log(needed[~tied] + _TINY))
            if count:
                # With few runs, aim higher: a band that errs should err on the wide side.
                share = BAND + math.sqrt(BAND * (1 - BAND) / count) / 2
                left = needed / widening(slopes, features)
                stretch = min(_conformal(left[~tied], share), _MAX_STRETCH)
        found = {"stretch": stretch, "stretch_slopes": tuple(slopes.tolist()) * bool(slopes.any())}
        outputs.append(output.model_copy(update=found))
    return model.revised(outputs=tuple(outputs))


def _quantile_slopes(features: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of the plane that has the band's share of `values` under it: smoothed quantile regression."""
    columns = np.column_stack([np.ones(len(values)), features])
    penalty = np.diag([0.0, *[_SLOPE_PENALTY] * features.shape[1]])
    with one_thread():
        # Newton's steps, but with a bound on the values' density in place of the curvature.
        step = np.linalg.inv(columns.T @ columns / 2 + penalty)
        plane = np.append(np.quantile(values, BAND), np.zeros(features.shape[1]))
        for _ in range(40):
            above = (1 + np.tanh((values - columns @ plane) / _SMOOTHING)) / 2
            plane += step @ (columns.T @ (above - (1 - BAND)) - penalty @ plane)
    return plane[1:]


def with_margins(model: Model, runs: Runs) -> Model:
    """Set the margins that keep a limit on the mean of `runs` at nearly all their configurations.

    Errors are larger where runs vary more, so a margin grows with the model's spread there.
    """
    groups = runs.configurations()
    points = runs.points[np.unique(groups, return_index=True)[1]]
    mean, spread = model.means_and_spreads(points, list(model.outputs))
    usual = np.median(spread, axis=0) + _TINY
    misses = np.abs(
        scaled_results(model.card.outputs, _group_means(runs.results, groups))
        - scaled_results(model.card.outputs, mean)
    ) / (spread + usual)
    outputs = [
        output.model_copy(
            update={"margin": _conformal(miss, MARGIN_CONFIDENCE), "usual_spread": float(typical)}
        )
        for output, miss, typical in zip(model.card.outputs, misses.T, usual, strict=True)
    ]
    return model.revised(outputs=tuple(outputs))


def _conformal(values: np.ndarray, share: float) -> float:
    """The value that a new one stays under with a chance of at least `share`."""
    rank = min(math.ceil((len(values) + 1) * share), len(values))
    return float(np.sort(values)[rank - 1])
