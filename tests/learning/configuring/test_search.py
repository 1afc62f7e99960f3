import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamwire.coordinator.errors import InputError
from teamwire.learning import Limit, Unreachable, parse_goal, propose
from tests.learning.factory import true_means


def ask(model, maximize=None, minimize=None, target=None, require=None, **options):
    return propose(model, parse_goal(model, maximize, minimize, target, require), **options)


@pytest.fixture(scope="module")
def everything(model):
    """The model's forecast for every valid configuration."""
    axes = (range(1, 13), np.arange(101) / 100, range(2), range(3))
    return model.forecast(np.array(list(itertools.product(*axes))))


@settings(max_examples=10)
@given(st.floats(18, 60))
def test_the_search_finds_what_an_exhaustive_one_does(model, everything, budget):
    proposal = ask(model, "made", require=f"cost<={budget}", margin=0)
    best = everything.mean[everything.mean[:, 1] <= budget, 0].max()
    assert proposal.predicted["made"].mean > 0.997 * best
    assert proposal.predicted["cost"].mean <= budget


def test_the_margin_keeps_the_true_mean_within_the_limit(model):
    budgets = np.linspace(20, 50, 12)
    costs = [true_means(**ask(model, "made", require=f"cost<={b}").config)["cost"] for b in budgets]
    assert (costs <= budgets).all()
    assert np.mean(budgets - costs) < 2


def test_only_free_inputs_change_and_only_to_valid_values(model):
    proposal = ask(model, "made", set={"shift": "night"}, free="workers,pace", require="workers<7")
    assert proposal.config["workers"] == 6
    assert isinstance(proposal.config["workers"], int)
    assert proposal.config["pace"] == round(proposal.config["pace"], 2)
    assert proposal.config["pace"] == pytest.approx(0.6, abs=0.1)
    assert proposal.config["shift"] == "night"
    assert proposal.config["paint"] == model.inputs["paint"].default


def test_a_mix_weighs_its_outputs(model):
    # made - cost/2 peaks where 5 / sqrt(workers) = 1.5, and made - cost where it is 3.
    assert ask(model, "made - 0.5*cost").config["workers"] >= 8
    assert ask(model, "made", "cost").config["workers"] <= 4
    assert ask(model, minimize="cost").config["workers"] == 1


def test_targets_are_hit(model):
    predicted = ask(model, target={"made": 42, "cost": 29}).predicted
    assert (predicted["made"].mean, predicted["cost"].mean) == pytest.approx((42, 29), abs=0.7)


def test_an_aim_far_out_of_reach_still_pulls_the_right_way(model):
    most = ask(model, "cost").predicted["cost"].mean
    assert ask(model, target="cost=1e300").predicted["cost"].mean == pytest.approx(most, abs=0.5)


def test_limits_alone_ask_for_the_least_change(model):
    current = {"workers": 10, "pace": 0.5, "shift": "day", "paint": "red"}
    assert ask(model, require="cost<=60", current=current).changes == {}
    assert ask(model, require="workers<=4", current=current).changes == {"workers": 4}
    assert ask(model, require="cost<=42.5", current=current).changes == {"workers": 8}


def test_an_impossible_limit_is_named_with_the_nearest(model, everything):
    with pytest.raises(Unreachable, match="cost<=5 cannot be met") as failure:
        ask(model, "made", require=["cost<=5", "made>=1"])
    assert "made>=1" not in str(failure.value)
    nearest = failure.value.nearest.predicted["cost"].mean
    assert nearest == pytest.approx(everything.mean[:, 1].min(), abs=0.3)


def test_the_trade_off_curve_is_the_front(model, everything):
    curve = ask(model, tradeoff="made,cost").tradeoff
    means = np.array([[band.mean for band in option.predicted.values()] for option in curve])
    assert len(curve) >= 10
    assert (np.diff(means, axis=0) > 0).all()
    for made, cost in means:
        assert made > 0.99 * everything.mean[everything.mean[:, 1] <= cost + 1e-4, 0].max()


def test_goals_are_read_as_people_type_them(model):
    goal = parse_goal(model, " 2 MADE-cost/4 + 1e-1*made", require=["2 < Workers ≤ 5", "9>=cost"])
    assert goal.mix == {"made": 2.1, "cost": -0.25}
    assert goal.bounds == [Limit("workers", ">", 2), Limit("workers", "<=", 5)]
    assert goal.limits == [Limit("cost", "<=", 9)]


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({}, "State a goal"),
        ({"maximize": "__import__('os').getcwd()"}, "takes an output"),
        ({"maximize": "made*cost"}, "takes an output"),
        ({"maximize": "made/0"}, "takes an output"),
        ({"maximize": "1e308*made"}, "takes an output"),
        ({"maximize": ""}, "takes an output"),
        ({"maximize": "mode"}, "Did you mean `made`"),
        ({"maximize": "made", "minimize": "made"}, "add up to 0"),
        ({"maximize": "made", "target": "cost=3"}, "cannot be combined"),
        ({"target": "cost"}, "OUTPUT=NUMBER"),
        ({"require": "cost"}, "takes one limit"),
        ({"require": "cost<=1,5"}, "plain number"),
        ({"require": "2<cost<5" + " " * 2000 + "0"}, "plain number"),
        ({"require": "cost=30"}, "`target` cost=30"),
        ({"require": "shift<day"}, "has choices"),
        ({"require": "workers>=20"}, "No value of workers"),
        ({"require": "workers<=2", "set": {"workers": 5}}, "stays at 5"),
        ({"maximize": "made", "set": {"pace": 0.5}, "free": "pace"}, "both `set` and `free`"),
        ({"maximize": "made", "tradeoff": "made"}, "two outputs"),
        ({"maximize": "made", "margin": -1}, "`margin` must"),
    ],
)
def test_bad_goals_are_named(model, question, message):
    with pytest.raises(InputError, match=message):
        ask(model, **question)
