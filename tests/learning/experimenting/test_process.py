import numpy as np
import pytest
from scipy import optimize

from teamwire.learning.experimenting.process import Process, Sample, squared_gaps

UNORDERED = np.array([False, True])


def sample(seeds, random):
    places = np.column_stack([random.random(len(seeds)), random.integers(3, size=len(seeds))])
    luck = random.normal(0, 0.5, seeds.max() + 1)[seeds] + random.normal(0, 0.01, len(seeds))
    values = np.sin(3 * places[:, 0]) + 0.3 * (places[:, 1] == 2) + luck
    return Sample(places, seeds, np.ones(len(seeds)), values, np.zeros(len(seeds)))


def learned(seeds):
    process, runs = Process(UNORDERED, 1, 0.1, 2), sample(seeds, np.random.default_rng(0))
    for _ in range(3):
        process.tune(runs)
    process.learn(runs)
    return process


def test_the_gradient_is_that_of_the_posterior():
    random = np.random.default_rng(1)
    runs, process = sample(np.arange(20) // 4, random), Process(UNORDERED, 1, 0.1, 2)
    runs = runs._replace(counts=1 + runs.seeds % 2, blur=random.random(20) / 10)
    gaps, logs = squared_gaps(runs.places, runs.places, UNORDERED), random.normal(-1, 0.3, 6)
    slopes = optimize.approx_fprime(logs, lambda at: process._surprise(at, runs, gaps)[0], 1e-7)
    assert process._surprise(logs, runs, gaps)[1] == pytest.approx(slopes, rel=1e-3, abs=1e-3)


def test_shared_seeds_show_differences_and_only_more_seeds_show_the_level():
    places, random = np.array([[0.1, 0], [0.5, 0]]), np.random.default_rng(2)
    paired, unpaired = learned(np.arange(60) // 15), learned(np.arange(60))
    gaps = [np.diff(each.imagine(places, 200, random)) for each in (paired, unpaired)]
    assert gaps[0].mean() == pytest.approx(np.sin(1.5) - np.sin(0.3), abs=0.04)
    assert 3 * gaps[0].std() < gaps[1].std()
    assert unpaired.run_variance == pytest.approx(0.25, rel=0.4)
    assert paired.expect(places)[1].min() > 0.1
