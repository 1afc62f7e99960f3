import numpy as np

from teamwire.learning.fitting.dataset import Runs
from teamwire.learning.fitting.scoring import coverages, with_stretched_bands


def test_with_runs_enough_a_band_holds_all_along_an_input(model):
    """These runs scatter more than the model thinks where workers are few, and less elsewhere."""
    random = np.random.default_rng(0)
    points = np.tile(model.point({}), (4000, 1))
    points[:, 0] = random.integers(1, 13, len(points))
    mean, low, high = model.forecast(points)
    scatter = (high - low) / 3.29 * (4 / points[:, :1]) ** 0.4
    runs = Runs(points, mean + scatter * random.standard_normal(mean.shape), np.ones(len(points)))

    def held(calibrated, rows):
        _, low, high = calibrated.forecast(points[rows])
        return coverages(model.card.outputs, low, high, runs.results[rows])

    few, sloped = points[:, 0] <= 3, with_stretched_bands(model, runs)
    level = with_stretched_bands(model, runs.take(np.arange(300)))
    assert not level.card.outputs[0].stretch_slopes and held(level, few).max() < 85
    assert np.abs(np.array([held(sloped, few), held(sloped, ~few)]) - 90).max() < 3
