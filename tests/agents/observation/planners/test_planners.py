"""The compiled planners against a plain reading of the paper, plan by plan and whole."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_rel

from benchmarks.baselines import mesa_observation as plain
from teamwire.agents import Observation, ObservationConfig, start
from teamwire.agents.field.geometry import PLANNING
from teamwire.agents.field.grid import empty_grid
from teamwire.agents.observation.planners import BUILT_IN, hill, planner_class
from teamwire.agents.observation.planners.matching import match
from teamwire.agents.observation.planners.planner import Roster, Views
from teamwire.coordinator.studies.batch import run_batch

MASK = 2**64 - 1


def absorb(state, key):
    mixed = (state + key + 0x9E3779B97F4A7C15) & MASK
    mixed = ((mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    mixed = ((mixed ^ (mixed >> 27)) * 0x94D049BB133111EB) & MASK
    return mixed ^ (mixed >> 31)


def mutations(seed, leader, step=0):
    draws = absorb(absorb(absorb(absorb(0, seed), step), leader), PLANNING)
    for iteration in range(hill.ITERATIONS):
        drawn = absorb(draws, iteration)
        yield (drawn >> 42) / 2**22, (drawn >> 21) % 2**21 / 2**21, drawn % 2**21 / 2**21


@st.composite
def situations(draw):
    """Small and large, sparse and crowded, with some points on top of others."""
    observers, targets = draw(st.sampled_from([(12, 24), (1, 5), (9, 3), (70, 130), (60, 55)]))
    config = ObservationConfig.parse(
        {
            "observers": observers,
            "subset_size": observers,
            "targets": targets,
            "width": draw(st.sampled_from([150, 400, 40])),
            "height": draw(st.sampled_from([150, 90])),
            "sensor_range": draw(st.sampled_from([15, 5, 25])),
            "seed": draw(st.integers(0, 2**32)),
        }
    )
    random = np.random.default_rng(config.seed)
    points = random.random((observers + targets, 2)) * (config.width, config.height)
    if draw(st.booleans()):
        copies = random.integers(len(points), size=(2, 3))
        points[copies[0]] = points[copies[1]]
    size = min(observers, draw(st.sampled_from([1, 3, 20, 100])))
    return config, points, sorted(random.choice(observers, size, replace=False).tolist())


def planned(name, config, points, *subsets):
    """The destinations of subsets that are all shown one snapshot."""
    zeros = np.zeros(len(subsets), np.int64)
    roster = Roster(
        runs=zeros,
        seeds=np.full(len(subsets), config.seed, np.uint64),
        leaders=np.array([members[0] for members in subsets]),
        minds=np.arange(len(subsets)),
        taken=zeros,
        shown=zeros,
        starts=np.cumsum([0, *map(len, subsets)]),
        members=np.concatenate(subsets),
    )
    return planner_class(name)(config, len(subsets)).plan(Views(points[None], roster, 0))


@pytest.mark.parametrize("name", BUILT_IN)
@given(situation=situations(), parts=st.integers(1, 9))
@settings(max_examples=10)
def test_subsets_that_share_a_snapshot_plan_as_they_would_apart(name, situation, parts):
    config, points, _ = situation
    subsets = np.array_split(np.arange(config.observers), min(parts, config.observers))
    apart = [planned(name, config, points, members) for members in subsets]
    assert np.array_equal(planned(name, config, points, *subsets), np.concatenate(apart))


@given(situations())
@settings(max_examples=60)
def test_kmeans_finds_the_plain_centres(situation):
    config, points, members = situation
    expected = plain.kmeans(*np.split(points, [config.observers]), members)
    assert planned("kmeans", *situation) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["hill", "combined"])
@given(situation=situations())
def test_the_climber_takes_the_plain_climbers_steps(name, situation):
    config, points, members = situation
    observers, targets = np.split(points, [config.observers])
    first = observers[members] if name == "hill" else plain.kmeans(observers, targets, members)
    field = config.sensor_range, config.width, config.height
    best = plain.climb(
        observers, targets, members, first, *field, mutations(config.seed, members[0])
    )
    expected = plain.match(observers[members], best)
    assert planned(name, *situation) == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 2**32), st.sampled_from([1, 12, 150]), st.sampled_from([1, 3, 12, 1000]))
def test_matching_is_greedy_also_with_ties(seed, count, lattice):
    positions, destinations = (
        np.random.default_rng(seed).integers(lattice, size=(2, count, 2)) * 1.0
    )
    grids = tuple(empty_grid(count, lattice, lattice) for _ in range(2))
    found = match(positions, destinations, np.array([0, count]), grids)
    assert np.array_equal(found, plain.match(positions, destinations))


class PlainMission(plain.Field):
    """Mesa's observers, from the same places, after the same targets and with the same luck."""

    def __init__(self, scenes, seed, **inputs):
        super().__init__(**inputs)
        self.our_seed = seed
        for observer, place in zip(self.observers, scenes[0].observers, strict=True):
            observer.position = observer.destination = place
        for number, target in enumerate(self.targets):
            places = iter([scene.targets[number] for scene in scenes])
            target.step = lambda target=target, to=places: setattr(target, "position", next(to))
            target.step()

    def draws(self, members):
        return mutations(self.our_seed, members[0], self.steps - 1)


@pytest.mark.parametrize(
    ("planner", "size"),
    [("stationary", 3), *product(["kmeans"], [12, 4, 1]), *product(["hill", "combined"], [12, 5])],
)
def test_a_mission_takes_the_course_of_the_plain_one(planner, size):
    inputs = {"planner": planner, "subset_size": size, "steps": 200 if planner == "kmeans" else 30}
    with start(backend="inline", seed=size, **inputs) as mission:
        scenes = [mission.world.scene()]
        while not mission.finished:
            mission.advance(1)
            scenes.append(mission.world.scene())
        ours = mission.results().mean_observed
    theirs = PlainMission(scenes, size, **inputs)
    theirs.run_model()
    assert theirs.positions()[0] == pytest.approx(scenes[-1].observers, abs=1e-6)
    assert theirs.mean_observed == pytest.approx(ours, abs=1e-9)


def test_planners_and_subset_sizes_rank_as_the_manual_says():
    def observed(planner, size):
        config = ObservationConfig.parse({"planner": planner, "subset_size": size})
        return [row["mean_observed"] for row in run_batch(Observation, config, range(40))]

    ranking = [("combined", 12), ("kmeans", 12), ("hill", 12), ("hill", 1)]
    ranking += [("stationary", 12), ("random", 12)]
    for better, worse in pairwise(observed(*each) for each in ranking):
        assert ttest_rel(better, worse, alternative="greater").pvalue < 0.001
