"""Configuring by simulation, mostly on a mill whose true means are known."""

import itertools
import json
import shlex

import numpy as np
import pytest

from teamwire.console.main import run
from teamwire.coordinator import InputError, RunError, open_results
from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.coordinator.studies import sweep_tasks
from teamwire.learning import Limit, Unreachable
from teamwire.teamsim import simulate
from teamwire.workbench import Cancelled, NotLearned, configure, load_model, train
from teamwire.workbench.experiments.finding import Measured, MeasuredLimit
from tests.workbench.experiments import mill
from tests.workbench.experiments.mill import Mill, true_means

BUDGET = {"maximize": "made", "require": "cost<=25"}
SMALL_TEAM = {"members": 12, "preconditions": 20, "preconditions_per_plan": 2}


@pytest.fixture
def unguarded(monkeypatch):
    """The mill runs in this process, and each run is noted."""
    made = []

    def together(simulation, config, seeds, _):
        made.extend((config.pace, config.hands, config.fuel, seed) for seed in seeds)
        try:
            return sweep_tasks.run_together(simulation, config, seeds)
        except RunError as error:
            return str(error)

    monkeypatch.setattr(sweep_tasks, "run_guarded", together)
    return made


pytestmark = pytest.mark.usefixtures("unguarded")


def ask(runs=40, **question):
    return configure(simulation=Mill, runs=runs, backend="inline", **question)


def best_made(budget):
    settings = itertools.product(np.linspace(0, 1, 201), range(1, 13), ("coal", "wood"))
    means = [true_means(*setting) for setting in settings]
    return max(each["made"] for each in means if each["cost"] <= budget)


@pytest.mark.parametrize(("seed", "budget"), [(0, 12), (1, 25), (2, 40)])
def test_it_finds_nearly_the_best_and_the_limit_truly_holds(seed, budget):
    finding = ask(120, maximize="made", require=f"cost<={budget}", seed=seed)
    truth = true_means(**finding.config)
    assert truth["cost"] <= budget and truth["made"] > 0.94 * best_made(budget)
    assert finding.free == ["pace", "hands", "fuel"]


def test_it_spends_its_runs_exactly_and_measures_on_seeds_that_chose_nothing(unguarded):
    steps = []
    finding = ask(47, progress=lambda *step: steps.append(step), **BUDGET)
    assert finding.runs == len(set(unguarded)) == len(unguarded) == 47
    chosen, fresh = unguarded[: -finding.measured_runs], unguarded[-finding.measured_runs :]
    assert not {each[-1] for each in chosen} & {each[-1] for each in fresh}
    assert {each[:-1] for each in fresh} == {tuple(finding.config[n] for n in finding.free)}
    assert len({each[-1] for each in chosen}) < len(chosen)  # some were paired
    mean, low, high, _ = finding.measured["made"]
    assert low < true_means(**finding.config)["made"] < high and mean == (low + high) / 2
    assert steps == sorted(steps, key=lambda step: step[0]) and steps[-1] == (47, 47, "measuring")
    assert {step[2] for step in steps} == {"surveying", "exploring", "racing", "measuring"}


def test_one_seed_gives_one_answer_on_any_number_of_workers(monkeypatch):
    alone = ask(**BUDGET)
    monkeypatch.setattr(InlineTasks, "workers", 3)
    assert ask(**BUDGET) == alone != ask(seed=1, **BUDGET)


@pytest.mark.ray
def test_ray_gives_the_answer_of_one_process():
    question = {"maximize": "reward", "require": "bytes<=4e5", "set": SMALL_TEAM, "runs": 24}
    assert configure(**question) == configure(backend="inline", **question)


@pytest.mark.parametrize("budget", [{"runs": 40}, {"runs": None, "seconds": 1}])
def test_it_goes_on_after_an_interruption_and_repeats_no_run(unguarded, cache, budget):
    def interrupt(done, total, phase):
        if done > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ask(progress=interrupt, **budget, **BUDGET)
    (journal,) = cache.glob("teamwire/*")
    journal.write_text(journal.read_text() + '\n["torn')
    with pytest.raises(Cancelled):
        ask(cancelled=lambda: len(unguarded) > 14, **budget, **BUDGET)
    resumed = ask(**budget, **BUDGET)
    assert len(unguarded) == len(set(unguarded)) == resumed.runs
    assert "Resumed" in resumed.notes[0] and not journal.exists()
    assert budget.get("seconds") or resumed == ask(**BUDGET)


def test_its_runs_are_a_results_folder(tmp_path, unguarded):
    finding = ask(60, out=tmp_path / "runs", **BUDGET)
    table = open_results(tmp_path / "runs").table(["pace", "hands", "fuel", "seed", "made"])
    assert sorted(tuple(row.values())[:4] for row in table.to_pylist()) == sorted(unguarded)
    fresh = table["made"].to_numpy()[-finding.measured_runs :]
    assert fresh.mean() == finding.measured["made"].mean
    assert ask(60, out=tmp_path / "runs", **BUDGET) == finding and len(unguarded) == 60
    with pytest.raises(InputError, match="another question"):
        ask(61, out=tmp_path / "runs", **BUDGET)
    model = train(tmp_path / "runs", generations=1, hidden="8", backend="inline").model
    assert set(model.inputs) == set(finding.free)


def test_a_curve_is_measured_and_near_the_true_one(tmp_path):
    finding = ask(160, tradeoff="made,cost", plot=tmp_path / "curve.svg")
    truths = [true_means(**option.config) for option in finding.tradeoff]
    assert len(truths) >= 6 and truths[-1]["cost"] > 5 * truths[0]["cost"]
    assert np.median([each["made"] / best_made(each["cost"] + 0.01) for each in truths]) > 0.93
    assert finding.runs == 160 and (tmp_path / "curve.svg").stat().st_size


def test_targets_mixes_and_the_least_change():
    assert true_means(**ask(target="made=30").config)["made"] == pytest.approx(30, rel=0.1)
    assert ask(maximize="made - 20*cost").config["hands"] == 1
    assert ask(require="cost<=60", current={"hands": 6}).changes == {}
    assert ask(16, require="hands<=2").changes == {"hands": 2}


def test_a_run_that_does_not_finish_is_worse_than_any_that_does():
    finding = ask(80, minimize="hours", set={"jams_above": 0.6}, free="pace")
    assert 0.4 < finding.config["pace"] <= 0.6 and finding.measured["hours"].mean
    with pytest.raises(Unreachable, match="did not finish in 4 of 4") as failure:
        ask(16, maximize="made", require="hours<=1e9", set={"jams_above": -1})
    assert failure.value.nearest.measured["hours"] == Measured(None, None, None, 4)


def test_runs_that_fail_are_avoided_and_named():
    finding = ask(60, maximize="made", set={"breaks_above": 0.6})
    assert finding.config["pace"] <= 0.6 and "the belt broke" in " ".join(finding.notes)
    with pytest.raises(RunError, match=r"(?s)All of the first.*the belt broke"):
        ask(maximize="made", set={"breaks_above": -1})


def test_a_limit_that_nothing_meets_is_named_with_the_nearest():
    with pytest.raises(Unreachable, match="meets cost<=1") as failure:
        ask(maximize="made", require="cost<=1")
    assert failure.value.nearest.config["hands"] == 1


def test_a_limit_is_met_unless_the_measure_contradicts_the_search():
    limit = Limit("cost", "<=", 10)
    verdicts = [
        MeasuredLimit.of(limit, Measured(mean, mean - 1, mean + 1), assured).met
        for mean, assured in [(9.9, 12), (10.5, 9.9), (10.5, 10.1), (11.5, 9)]
    ]
    assert verdicts == [True, True, False, False]


def test_ranges_come_from_the_inputs_the_simulation_and_the_limits():
    finding = ask(
        16, maximize="made", free="hands,lit,stock", set={"benches": 7}, require="stock<=9"
    )
    assert finding.searched == {"hands": (1, 7), "lit": ("false", "true"), "stock": (1, 9)}
    assert ask(16, maximize="made", free="benches").searched == {"benches": (4, 120)}
    finding = ask(30, maximize="made", free="hands,benches", require="benches<=6")
    assert finding.config["hands"] <= finding.config["benches"] <= 6


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"maximize": "mad"}, "The simulation has no output 'mad'. Did you mean `made`"),
        ({"maximize": "made", "free": "stock"}, "stock has no usual range"),
        ({"maximize": "made", "free": "outage"}, "not a number or a choice"),
        ({"maximize": "made", "free": "pace", "set": {"pace": 1}}, "in both"),
        ({"maximize": "made", "require": "hands>=40"}, "No value of hands"),
        ({"maximize": "made", "require": "benches<=3"}, "benches stays at 12"),
        ({"maximize": "made", "require": "hands>=9", "set": {"benches": 8}}, "each have a bench"),
        ({"maximize": "made", "seconds": 5}, "Drop one"),
        ({"maximize": "made", "verify": 5}, "Drop `verify`"),
        ({}, "State a goal"),
    ],
)
def test_a_bad_question_is_refused_before_any_run(unguarded, question, message):
    with pytest.raises(InputError, match=message):
        ask(**question)
    assert not unguarded


def test_a_model_guides_the_search_only_under_the_rules_and_inputs_that_it_learned():
    def is_guided(model=None, **values):
        question = {"maximize": "reward", "set": SMALL_TEAM | values, "backend": "inline"}
        return "started from the model" in " ".join(configure(model, runs=16, **question).notes)

    origin = load_model().card.origin
    older = load_model().revised(origin=origin.model_copy(update={"version": 1}))
    assert [is_guided(latency=2), is_guided(steps=20), is_guided(older)] == [True, False, False]
    with pytest.raises(InputError, match="version 1 of the simulation"):
        configure(older, maximize="reward", verify=2)


def test_a_question_that_no_model_covers_is_simulated_and_says_so(capsys, monkeypatch):
    monkeypatch.setattr("teamwire.workbench.experiments.bench.DEFAULT_RUNS", 16)
    pins = SMALL_TEAM | {"jitter": 1, "steps": 20}
    line = "configure --maximize reward --backend inline --json"
    assert run([*line.split(), *(f"--set={name}={value}" for name, value in pins.items())]) == 0
    out, err = capsys.readouterr()
    answer = json.loads(out)
    assert "jitter = 1" in err and "by simulation" in err and answer["runs"] == 16
    assert set(answer["measured"]["reward"]) == {"mean", "low", "high"}
    assert simulate(backend="inline", **answer["config"]).config.jitter == 1
    with pytest.raises(NotLearned):
        configure(maximize="reward", set=pins, simulate=False)


def test_the_command_runs_a_users_file_in_a_guarded_process(capsys, monkeypatch):
    monkeypatch.undo()
    line = f"configure --simulation {mill.__file__}:Mill --tradeoff made,cost --runs 24"
    assert run(shlex.split(f"{line} --require cost<=30 --backend inline")) == 0
    shown = capsys.readouterr().out
    assert all(words in shown for words in ("after 24 runs", "fresh seeds", "Trade-off", "sacks"))
