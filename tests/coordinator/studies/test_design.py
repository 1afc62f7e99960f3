import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from teamwire.coordinator.errors import InputError
from teamwire.coordinator.studies.design import Design
from tests.dice import Dice


def seeds_of(**study):
    design = Design(Dice, study)
    return [design.seeds(point, np.arange(design.runs)) for point in range(design.points)]


def test_a_grid_has_every_combination():
    design = Design(
        Dice, {"fixed": {"own": 2}, "grid": {"sides": [3, 4], "colour": ["Red", "blue"]}}
    )
    assert {(c.sides, c.colour, c.own) for c in design.configs()} == {
        (sides, colour, 2) for sides in (3, 4) for colour in ("red", "blue")
    }


@hypothesis.given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 2**63 - 1))
def test_seeds_are_shared_across_the_grid_and_nowhere_else(runs, points, seed):
    sample = {"points": points, "method": "random", "ranges": {"shift": [0, 1]}}
    seeds = seeds_of(runs=runs, seed=seed, grid={"sides": [2, 3]}, sample=sample)
    assert seeds[0::2] == seeds[1::2]
    assert len(np.unique(seeds)) == runs * points
    assert np.max(seeds) < 10**15


def test_more_runs_keep_the_first_seeds_and_another_seed_shares_none():
    assert seeds_of(runs=50)[0][:20] == seeds_of(runs=20)[0]
    assert not set(seeds_of(runs=1000)[0]) & set(seeds_of(runs=1000, seed=1)[0])


def test_the_order_of_keys_changes_no_point():
    def configs(order):
        grid = {"own": [1, 2], "colour": ["red", "blue"]}
        ranges = {"shift": [0, 1], "sides": [2, 9]}
        sample = {"points": 3, "method": "random", "ranges": dict(order(ranges.items()))}
        return list(Design(Dice, {"grid": dict(order(grid.items())), "sample": sample}).configs())

    assert configs(list) == configs(reversed)


def test_sobol_points_fill_the_declared_ranges_evenly():
    configs = list(Design(Dice, {"sample": {"points": 2048}}).configs())
    assert np.bincount([c.sides for c in configs]).tolist() == [0, 0, 512, 512, 512, 512]
    assert sum(c.colour == "red" for c in configs) == 1024
    assert set(np.histogram([c.shift for c in configs], 2048, (0, 10))[0]) == {1}


def test_only_inputs_that_are_not_set_are_sampled_by_default():
    study = {"fixed": {"sides": 9}, "grid": {"colour": ["red"]}, "sample": {"points": 2}}
    assert Design(Dice, study).ranges == {"shift": [0, 10]}


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"rnus": 3}, "Did you mean `runs`"),
        ({"sides": 3}, r"`sides` is an input. Put it under \[fixed\]"),
        ({"runs": 0}, "`runs` must be a whole number from 1"),
        ({"runs": True}, "`runs` must be a whole number"),
        ({"grid": [1]}, r"\[grid\] must be a table"),
        ({"grid": {"sdes": [2]}}, "Did you mean `sides`"),
        ({"grid": {"sides": []}}, "`sides` in .grid. must be a list of at least one"),
        ({"grid": {"sides": 3}}, "`sides` in .grid. must be a list"),
        ({"grid": {"sides": [3, 1]}}, "`sides` must be a whole number from 2"),
        ({"grid": {"sides": [3, 2.5]}}, "`sides` must be a whole number"),
        ({"grid": {"colour": ["red", "RED"]}}, "`colour` lists red more than once"),
        ({"grid": {"seed": [1, 2]}}, "`seed` cannot be in"),
        ({"fixed": {"runs": 2}}, "`runs` cannot be in"),
        ({"fixed": {"sides": [2, 3]}}, r"Move its list to \[grid\]"),
        ({"fixed": {"shift": float("nan")}}, "`shift` must be a number"),
        ({"fixed": {"sides": 2}, "grid": {"Sides": [3]}}, r"in \[fixed\] and \[grid\]"),
        ({"grid": {"shift": [0, 50], "sides": [9, 2]}}, "Where shift = 50.0, sides = 2: "),
        ({"sample": {}}, "needs `points`"),
        ({"sample": {"points": 2, "ranges": {}}}, "needs `ranges`"),
        ({"sample": {"points": 2, "method": "sobel"}}, "one of sobol, random"),
        ({"sample": {"points": 2, "ranges": {"sides": [5, 3]}}}, "low below high"),
        ({"sample": {"points": 2, "ranges": {"sides": [2, 3.5]}}}, "a whole number"),
        ({"sample": {"points": 2, "ranges": {"shift": [0, 101]}}}, "from -100 to 100"),
        ({"sample": {"points": 1, "ranges": {"colour": ["red", "green"]}}}, "one of red, blue"),
    ],
)
def test_a_bad_study_is_told_its_key_and_the_rule(study, message):
    with pytest.raises(InputError, match=message):
        list(Design(Dice, study).configs())


def test_a_huge_grid_is_refused_without_being_built():
    grid = {name: list(range(2, 1002)) for name in ("sides", "steps", "latency", "jitter")}
    with pytest.raises(InputError, match="1,000,000,000,000 points"):
        Design(Dice, {"grid": grid})
