"""The report's sections on other ways to learn the model, and on the one that ships."""

import numpy as np

from ....learning.fitting.dataset import read_runs
from ....learning.fitting.scoring import score
from ....learning.model import Model, Scores
from ....teamsim.simulation import TeamSim
from ... import shipped_model
from ...figures.style import COLOURS, panels
from ...models.questions import load_model
from ...models.team_runs import OUTPUTS, PAPER_INPUTS, SMALL_TEAM, Columns, uniform_settings
from ..report import Report
from . import rivals
from .lab import Lab, Summary

TIE = 0.05  # errors within this share of each other are not told apart by one seed


def _test_runs(lab: Lab) -> Columns:
    if lab.quick:
        settings = uniform_settings(lab.sizes.comparison_rows // 12, np.random.default_rng(4))
        return lab.simulate("Test runs", settings, 3, seed=10**6)
    return shipped_model.held_out_runs(lab.folder / f"runs-{TeamSim.version}", lab.where, lab.say)


def methods_compared(report: Report, lab: Lab) -> Summary:
    rows, test = lab.sizes.comparison_rows, _test_runs(lab)
    if lab.quick:
        inputs = PAPER_INPUTS
        settings = uniform_settings(rows, np.random.default_rng(3))
        training = lab.simulate("Training runs", settings, 1, seed=0)
    else:
        inputs, parts = shipped_model.INPUTS, rows // shipped_model.PART_RUNS
        folder = lab.folder / f"runs-{TeamSim.version}"
        training = shipped_model.training_runs(folder, lab.where, parts, lab.say)
    entries = []
    lab.say("Comparing methods")
    generations = lab.sizes.default_generations
    for entry in rivals.compare_methods(training, test, inputs, OUTPUTS, generations=generations):
        entries.append(entry)
        lab.say(f"Compared: {entry.method}")
    errors = {entry.method: entry.error for entry in entries}
    entries.sort(key=lambda entry: entry.error)

    report.heading("The comparison that the paper leaves open")
    report.paragraph(
        f"Each method learned the same {rows:,} runs, with one seed and "
        "the default method's CPU time as its allowance. Error is the root mean square error of "
        f"the predicted mean on {len(test['seed']):,} runs of other configurations, less those "
        "runs' own noise. It is in standard deviations of each output, after taking log(1 + y) of "
        "all but the percentage."
    )
    report.paragraph(_verdict(entries[0], errors))
    with panels(size=(7, 0.45 * len(entries) + 0.7)) as (figure, (axis,)):
        bars = axis.barh([e.method for e in entries], [e.error for e in entries], color=COLOURS[0])
        axis.bar_label(bars, fmt="%.3f", padding=3)
        axis.invert_yaxis()
        axis.margins(x=0.12)
        axis.set_xlabel("Error on unseen configurations (less is better)")
    report.figure(figure, "Equal data, equal CPU time.")
    report.table(
        ["Method", "CPU (s)", "Error", "CRPS", "Runs in the 90% band (%)"],
        [["" if cell is None else cell for cell in entry] for entry in entries],
        "scikit-learn's models give no band. A method that stops improving uses less than its time."
        if rivals.has_scikit_learn()
        else "Install teamwire[compare] to add scikit-learn's tree, boosted trees and MLP.",
    )
    keys = {rivals.DEFAULT: "default", rivals.GRADIENT: "gradient_alone", rivals.PAPER: "paper"}
    keys |= {rivals.TREE: "tree", rivals.BOOSTED: "boosted_trees", rivals.MLP: "mlp"}
    return {f"error_{keys[method]}": error for method, error in errors.items()}


def _verdict(winner: rivals.Entry, errors: dict[str, float]) -> str:
    default, alone = errors[rivals.DEFAULT], errors[rivals.GRADIENT]
    if abs(default - alone) <= TIE * max(default, alone):
        evolution = "Evolution adds nothing that one seed can show to gradient steps alone"
    elif default < alone:
        evolution = "Evolution improves on gradient steps alone"
    else:
        evolution = "Gradient steps alone beat the same steps with evolution"
    return (
        f"The lowest error is {winner.error:.3f}: {winner.method}. {evolution} "
        f"({default:.3f} with it, {alone:.3f} without). Evolution without gradient steps, which is "
        f"the paper's method, reaches {errors[rivals.PAPER]:.3f}."
    )


def scores_by_group(model: Model, test: Columns) -> dict[str, Scores]:
    """A model's scores on all test runs, and on the groups that users ask about."""
    runs = read_runs(test, model)
    perfect = test["loss"] + test["latency"] + test["retries"] == 0
    small = test["members"] < SMALL_TEAM
    groups = {
        "All": np.ones(len(small), bool),
        "Perfect links": perfect,
        "Other links": ~perfect,
        f"Under {SMALL_TEAM} members": small,
        f"{SMALL_TEAM} or more members": ~small,
    }
    return {title: score(model, runs.take(rows)) for title, rows in groups.items() if rows.any()}


def shipped_accuracy(report: Report, lab: Lab) -> Summary:
    model = load_model()
    groups = scores_by_group(model, _test_runs(lab))
    report.heading("The shipped model")
    report.paragraph(
        f"It learned {model.card.training['rows']:,} runs by the default method. On "
        f"{groups['All'].configurations:,} configurations that it never saw, its error is "
        f"{groups['All'].error:.3f}."
    )
    rows = [
        [
            name,
            *(
                f"{s.outputs[name].error:.3f} ({s.outputs[name].coverage:.0f}%)"
                for s in groups.values()
            ),
        ]
        for name in model.outputs
    ]
    rows.append(["All outputs", *(f"{scores.error:.3f}" for scores in groups.values())])
    rows.append(["Configurations", *(f"{scores.configurations:,}" for scores in groups.values())])
    report.table(
        ["Output", *groups],
        rows,
        "Error, and in brackets the runs inside the 90% band, ties at a bound aside.",
    )
    return {"shipped_error": groups["All"].error}
