"""The report's sections on reconfiguration: Figures 4 and 5, the ten scenarios, the autopilot."""

import itertools
from typing import Any

import numpy as np

from ....coordinator.contract import Measure
from ....learning.fitting.scoring import relative_miss
from ....teamsim.simulation import TeamSim
from ...figures.scenario import draw_segments
from ...figures.style import COLOURS, panel_grid
from ...scenarios import trials
from ...scenarios.reading import load_scenario
from ...scenarios.segments import TEAM_SETTLE, Segment
from ..report import Cell, Report
from .lab import Lab, Summary

SEEDS, QUICK_SEEDS = 30, 3
# Figure 4 of Polvichai et al.: the inputs that differ between its columns, and its predictions.
PAPER_SETTINGS = {
    "role_threshold": (50, 40, 40, 10),
    "instantiation_rule": ("always", "always", "always", "local"),
    "instantiate_rate": (30, 70, 40, 90),
    "ttl": (3, 9, 2, 2),
}
PAPER_PREDICTIONS = {
    "percent_possible": (89, 91, 88, 85),
    "reward": (76, 85, 75, 81),
    "messages_per_agent": (230, 302, 265, 242),
    "conflicts_detected": (116, 145, 117, 79),
    "plans_instantiated": (25, 28, 22, 16),
    "conflict_messages": (365, 490, 370, 240),
    "role_messages": (24, 25, 21, 18),
}
EVENT_STEPS = (0, 25, 100, 175)  # the paper gives none; these leave each effect time to settle


def _seeds(lab: Lab) -> range:
    return range(QUICK_SEEDS if lab.quick else SEEDS)


def _span(segment: Segment) -> str:
    return f"{segment.measured[0]}–{segment.measured[1] - 1}"


def _number(value: float, sign: str = "") -> str:
    return f"{value:{sign},.{0 if abs(value) >= 100 else 1}f}"


def figure_4(report: Report, lab: Lab) -> Summary:
    lab.say("Figure 4")
    first, *later = [
        {name: values[column] for name, values in PAPER_SETTINGS.items()} for column in range(4)
    ]
    events = [{"step": step, "set": s} for step, s in zip(EVENT_STEPS[1:], later, strict=True)]
    runs = trials.run_seeds({"start": first, "event": events}, _seeds(lab), lab.tasks)
    segments = trials.mean_run(runs).segments
    rows: list[list[Any]] = [[name, "", *map(str, v)] for name, v in PAPER_SETTINGS.items()]
    rows.append(["Steps of the actual values", "", *map(_span, segments)])
    like_paper, like_model = [], []
    for name, paper in PAPER_PREDICTIONS.items():
        predicted = [segment.predicted[name].mean for segment in segments]
        actual = [segment.actual[name] for segment in segments]
        rows.append([TeamSim.measures[name].label, "the paper's model", *map(str, paper)])
        rows.append(["", "our model", *map(_number, predicted)])
        rows.append(["", "actual", *map(_number, actual)])
        like_paper += (np.diff(paper) * np.diff(actual) > 0).tolist()
        like_model += (np.diff(predicted) * np.diff(actual) > 0).tolist()
    report.heading("Figure 4: four configurations in one mission")
    report.paragraph(
        "A team of 200 takes the paper's four configurations in turn. The paper's values are its "
        "model's predictions, not measurements, and TeamSim's constants were fitted to them, so "
        "agreement with them is a fit and no validation. An effect lags its change by up to "
        f"{TEAM_SETTLE} steps, so each actual value covers the steps from {TEAM_SETTLE} after a "
        f"change up to the next one, and is a mean over {len(runs)} seeds. Of the "
        f"{len(like_paper)} changes between columns, {sum(like_paper)} go the way that the paper "
        f"predicts, and {sum(like_model)} the way that our model does."
    )
    headers = ["", "", *(f"From step {step}" for step in EVENT_STEPS)]
    report.table(headers, rows, "The other twelve inputs are the paper's throughout.")
    return {"figure_4_changes": len(like_paper), "figure_4_changes_like_paper": sum(like_paper)}


def figure_5(report: Report, lab: Lab) -> Summary:
    lab.say("Figure 5")
    runs = trials.run_seeds("figure-4", _seeds(lab), lab.tasks)
    mean = trials.mean_run(runs)
    report.heading("Figure 5: the same mission, reconfigured by the model")
    report.paragraph(
        "Here the operator makes the paper's requests, and the reverse search chooses each "
        "configuration. The last request may also change the density, since the first has already "
        "found what the paper's four inputs can give. To repeat it: "
        "teamwire team --scenario figure-4 --plot figure-5.png"
    )
    report.table(
        ["Step", "Request", "Changed"],
        [(str(each.step), each.label, _changes(each)) for each in mean.segments],
    )
    for title, run, caption in (
        ("One mission, seed 0", runs[0], "Each step's value covers the 50 steps before it."),
        (f"The mean of {len(runs)} missions", mean, "The bands are still those of single runs."),
    ):
        report.figure(draw_segments(title, TeamSim.measures, run.series, run.segments), caption)
    return {}


def _changes(segment: Segment) -> str:
    return ", ".join(f"{name} = {value}" for name, value in segment.changes.items())


def ten_scenarios(report: Report, lab: Lab) -> Summary:
    signs, values, agreeing, segments = [], [], [], []
    for name in trials.shipped(drifting=False):
        lab.say(f"Scenario {name}")
        runs = trials.run_seeds(name, _seeds(lab), lab.tasks)
        for each in trials.reconfigurations(runs):
            agreeing.append(each.agrees)
            actual = f"{_number(each.actual, '+')} ± {_number(each.standard_error)}"
            moves = _number(each.predicted, "+"), actual
            verdict = Cell("same", "good") if each.agrees else Cell("opposite", "bad")
            measure = TeamSim.measures.get(each.measure, Measure("Bytes")).label
            signs.append([name, str(each.step), each.label, measure, *moves, verdict])
        for each in trials.mean_run(runs).segments:
            both = (
                f"{each.predicted[m].mean:,.0f}/{each.actual[m]:,.0f}" for m in TeamSim.measures
            )
            values.append([name * (each.step == 0), _span(each), *both])
            segments.append(each)
    pairs = {name: trials.outcomes(segments, name) for name in TeamSim.measures}
    errors = {name: relative_miss(*found) for name, found in pairs.items()}

    report.heading("Ten scenarios")
    report.paragraph(
        "The paper tried ten missions of 250 steps, and describes two; the other eight are ours. "
        f"Each ran on {len(_seeds(lab))} seeds. In {sum(agreeing)} of the {len(agreeing)} "
        "reconfigurations, the mean change in the goal's measure has the predicted sign. A change "
        "runs from the segment before the request to the one after it, each taken from "
        f"{TEAM_SETTLE} steps after its event; the first follows the warm-up, and counts whole. "
        "Percentage possible is counted only as opportunities settle, so it lags for longer than "
        "that, which adds to its error."
    )
    report.table(
        ["Scenario", "Step", "Request", "Measure", "Predicted change", "Actual change", "Sign"],
        signs,
        "Actual changes are means over the seeds, with their standard errors.",
    )
    report.figure(
        _draw_pairs(pairs, errors),
        f"Each of the {len(values)} segments. An error is the mean distance between predicted and "
        "actual, as a share of the mean actual value; it includes the seeds' own noise.",
    )
    labels = [measure.label for measure in TeamSim.measures.values()]
    values.append(["Error", "", *(f"{error:.1f}%" for error in errors.values())])
    report.table(["Scenario", "Steps", *labels], values, "Predicted/actual, in every segment.")
    summary = {"reconfigurations": len(agreeing), "with_the_predicted_sign": sum(agreeing)}
    return summary | {f"percent_error_in_{name}": round(e, 1) for name, e in errors.items()}


def _draw_pairs(pairs: dict[str, np.ndarray], errors: dict[str, float]) -> Any:
    with panel_grid(len(pairs), 4, size=(2.8, 2.8)) as (figure, axes):
        for axis, (name, found) in zip(axes, pairs.items(), strict=False):
            top = 1.05 * np.max(found)
            axis.plot([0, top], [0, top], color="0.6", linewidth=0.8)
            axis.plot(*found, "o", color=COLOURS[0], alpha=0.7, clip_on=False)
            axis.set(xlabel="Predicted", ylabel="Actual", xlim=(0, top), ylim=(0, top))
            axis.set_title(f"{TeamSim.measures[name].label}\nerror {errors[name]:.1f}%")
    return figure


def autopilot(report: Report, lab: Lab) -> Summary:
    names, seeds = trials.shipped(drifting=True), _seeds(lab)
    if lab.quick:
        names, seeds = names[:1], seeds[:2]
    flights = {
        name: trials.fly(name, seeds, lab.tasks, lambda arm, name=name: lab.say(f"{name}, {arm}"))
        for name in names
    }
    rows, ratios = [], []
    with panel_grid(len(names), 2, size=(5.2, 3.0)) as (figure, axes):
        for axis, (name, (budget, arms)) in zip(axes, flights.items(), strict=False):
            for colour, (title, arm) in zip(itertools.cycle(COLOURS), arms.items(), strict=False):
                low, high = np.percentile(arm.spending, [5, 95], axis=0)
                axis.fill_between(range(len(low)), low, high, color=colour, alpha=0.15, linewidth=0)
                axis.plot(arm.spending.mean(axis=0), color=colour, label=title)
                figures = (arm.over_budget, arm.reward, arm.reconfigurations)
                rows.append([name * (title == trials.ARMS[0]), title, *map(_number, figures)])
            axis.axhline(budget, color="black", linestyle="--", linewidth=1, label="Budget")
            axis.set(title=load_scenario(name).title, xlabel="Step", ylabel="Messages per agent")
            axis.set_ylim(bottom=0)
            piloted, fixed, _ = arms.values()
            ratios.append(piloted.over_budget / fixed.over_budget)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    report.heading("Beyond the paper: an autopilot")
    report.paragraph(
        "The world drifts for 1,000 steps, and the team is to earn the most reward on a budget of "
        "messages. The autopilot is not told of the drift. Beside it are two fixed configurations "
        "from the reverse search: the best for the starting conditions, from which the autopilot "
        "sets out, and the best for the worst moment, which takes foresight. The autopilot is over "
        f"budget in at most {max(ratios):.0%} as many steps as the first."
    )
    report.figure(figure, f"The mean of {len(seeds)} seeds, and the range that holds 90% of them.")
    report.table(
        ["Scenario", "Flown by", "Steps over budget", "Reward", "Reconfigurations"],
        rows,
        "Means over the seeds. A step is over budget if the 50 steps up to it are.",
    )
    return {"autopilot_steps_over_budget_ratio": round(max(ratios), 3)}
