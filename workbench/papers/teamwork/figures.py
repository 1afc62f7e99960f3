"""The report's sections on the paper's Figures 2 and 3, and on what a longer TTL buys."""

import itertools
from typing import Any

import numpy as np

from ....coordinator.formats.tables import read_table
from ....coordinator.studies import statistics
from ....learning.fitting.scoring import coverages, relative_miss
from ....learning.model import Model
from ....teamsim.simulation import TeamSim
from ...figures.bands import LEVEL
from ...figures.labels import axis_label
from ...figures.style import COLOURS, line_style, panels
from ...models.questions import load_model
from ...models.team_runs import PAPER_INPUTS, PAPER_OUTPUTS, SMALL_TEAM, Columns, uniform_settings
from ..report import Report
from .lab import Lab, Summary

DENSITIES = (1, 4, 7, 10)
POLICIES = (30, 65, 100)
FIGURE_2_MEASURES = ("reward", "messages_per_agent", "conflicts_detected")
SMALL_TEAM_WEIGHT = 4
TTLS = (0, 1, 2, 3, 4, 5, 7, 10)
NEARLY_ALL = 0.95
TTL_WORLDS = {
    "Detection 11%, as in the paper's Figure 4": {},
    "Detection 3%": {"detection_rate": 3},
}


def _label(name: str) -> str:
    return axis_label(TeamSim.measures[name].label)


def _points(model: Model, columns: Columns) -> np.ndarray:
    return model.points(read_table(columns), model.point({}), extrapolate=True)


def _means(model: Model, columns: Columns) -> Columns:
    return dict(zip(model.outputs, model.forecast(_points(model, columns)).mean.T, strict=True))


def figure_2(report: Report, lab: Lab) -> Summary:
    members, repeats = lab.sizes.grid_members, lab.sizes.grid_runs
    varied = ("density", "template_policy", "members")
    grid: list[dict[str, Any]] = [
        dict(zip(varied, values, strict=True))
        for values in itertools.product(DENSITIES, POLICIES, members)
    ]
    reference = lab.simulate("Figure 2, grid", grid, repeats, seed=0)
    count = len(grid) * repeats
    settings = uniform_settings(count, np.random.default_rng(2))
    scattered = lab.simulate("Figure 2, random runs", settings, 1, seed=count)
    sources = {
        "Reference grid": reference,
        "Model of the grid": _means(lab.train("Figure 2", reference, varied), reference),
        "Model of random runs": _means(lab.train("Figure 2", scattered, PAPER_INPUTS), reference),
        "Shipped model": _means(load_model(), reference),
    }
    shape = (len(DENSITIES), len(POLICIES), len(members), repeats)
    curves = {
        title: {name: source[name].reshape(shape).mean(axis=(1, 3)) for name in FIGURE_2_MEASURES}
        for title, source in sources.items()
    }
    with panels(3, len(sources), size=(2.9, 2.5), sharex=True, sharey="row") as (figure, axes):
        for axis, (name, title) in zip(
            axes, itertools.product(FIGURE_2_MEASURES, sources), strict=True
        ):
            for at, density in enumerate(DENSITIES):
                label = f"Density {density}%"
                axis.plot(members, curves[title][name][at], label=label, **line_style(at))
            axis.set(xlabel="Team members", ylabel=_label(name))
            axis.set_title(title if name == FIGURE_2_MEASURES[0] else "")
            axis.label_outer()
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)

    actual = curves.pop("Reference grid")
    misses = {
        title: [relative_miss(curve[name], actual[name]) for name in FIGURE_2_MEASURES]
        for title, curve in curves.items()
    }
    close, far, shipped = (float(np.mean(row)) for row in misses.values())
    report.heading("Figure 2: a reference grid, and models of it")
    report.paragraph(
        f"The grid varies team size, network density and template policy over {len(grid)} "
        f"configurations, {count:,} runs in all. One model learned those runs. Another learned as "
        "many runs at random values of all 16 inputs. Both use the default method. The paper finds "
        f"the first model the closer; here they miss the grid's curves by {close:.0f}% and "
        f"{far:.0f}%, so that {'holds' if close < far else 'does not hold'}. The shipped model, "
        f"which learned far more random runs and none of these, misses by {shipped:.0f}%."
    )
    report.figure(figure, "Means over the runs and the three template policies.")
    report.table(
        ["Model", *map(_label, FIGURE_2_MEASURES)],
        [(title, *row) for title, row in misses.items()],
        "Mean distance from the grid's curves, as a percentage of their mean height. It includes "
        "the grid's own sampling noise.",
    )
    return {"grid_model_miss_percent": close, "random_model_miss_percent": far}


def figure_3(report: Report, lab: Lab) -> Summary:
    members, repeats = np.array(lab.sizes.scenario_members), lab.sizes.scenario_runs
    settings = [{"members": size} for size in members.tolist()]
    runs = lab.simulate("Figure 3", settings, repeats, seed=0)
    fresh = lab.simulate("Figure 3, fresh runs", settings, repeats, seed=len(settings) * repeats)
    weights = np.where(runs["members"] < SMALL_TEAM, SMALL_TEAM_WEIGHT, 1).tolist()
    models = {
        "Default method": lab.train("Figure 3", runs, ["members"]),
        "The paper's method": lab.train("Figure 3", runs, ["members"], method="paper"),
        "The paper's method, small teams weighted": lab.train(
            "Figure 3", runs, ["members"], method="paper", weights=weights
        ),
    }
    actual = np.column_stack([fresh[name] for name in PAPER_OUTPUTS])
    samples = {"Simulator": actual.T.reshape(len(PAPER_OUTPUTS), len(members), repeats)}
    means, points = {"Simulator": samples["Simulator"].mean(axis=2)}, members[:, None].astype(float)
    for title, model in list(models.items())[:2]:
        samples[title], means[title] = model.sample(points, repeats), model.forecast(points).mean.T
    with panels(len(PAPER_OUTPUTS), 3, size=(3.4, 1.9), sharex=True, sharey="row") as (
        figure,
        axes,
    ):
        cells = itertools.product(enumerate(PAPER_OUTPUTS), samples)
        for axis, ((row, name), title) in zip(axes, cells, strict=True):
            axis.plot(members, samples[title][row], ".", color="#AAAAAA", markersize=2)
            axis.plot(members, means[title][row], ".", color="black")
            axis.set(xlabel="Team members", ylabel=_label(name).replace(" ", "\n", 1))
            axis.set_title("" if row else title)
            axis.label_outer()

    rows = [(title, *_fit_to(model, fresh, actual, repeats)) for title, model in models.items()]
    (_, _, _, ours), (_, plain, _, theirs), (_, weighted, _, _) = rows
    report.heading("Figure 3: the spread between runs")
    report.paragraph(
        f"Only the team's size varies, with {repeats} runs at each of {len(members)} sizes. The "
        "network's random inputs are meant to reproduce the spread of those runs. Trained as the "
        f"paper describes, for {lab.sizes.paper_generations:,} generations, its 90% band holds "
        f"{theirs:.0f}% of fresh runs, because squared error is least when the random inputs are "
        f"ignored. The default method's band holds {ours:.0f}%. The paper suggests more weight for "
        f"teams under {SMALL_TEAM} members. A weight of {SMALL_TEAM_WEIGHT} takes its miss there "
        f"from {plain:.1f}% to {weighted:.1f}%."
    )
    report.figure(figure, "Grey dots are single runs or a model's draws; black dots are the means.")
    report.table(
        ["Model", f"Miss under {SMALL_TEAM} members (%)", "Miss on the rest (%)", "In band (%)"],
        rows,
        "On fresh runs at the same sizes, averaged over the seven measures. A miss is the mean "
        "distance from the runs' means as a percentage of their height, sampling noise included.",
    )
    return {"default_band_percent": ours, "paper_band_percent": theirs}


def _fit_to(model: Model, runs: Columns, actual: np.ndarray, repeats: int) -> list[float]:
    """The miss on small teams, the miss on the rest, and the share of runs in the band."""
    forecast = model.forecast(_points(model, runs))
    means = actual.reshape(-1, repeats, actual.shape[1]).mean(axis=1)
    predicted, small = forecast.mean[::repeats], runs["members"][::repeats] < SMALL_TEAM
    misses = [
        np.mean(
            [
                relative_miss(*pair)
                for pair in zip(predicted[part].T, means[part].T, strict=True)
                if pair[1].any()
            ]
        )
        for part in (small, ~small)
    ]
    inside = coverages(model.card.outputs, forecast.low, forecast.high, actual).mean()
    return [float(value) for value in (*misses, inside)]


def reward_against_ttl(report: Report, lab: Lab) -> Summary:
    repeats, model = lab.sizes.ttl_runs, load_model()
    report.heading("Reward against TTL alone")
    report.paragraph(
        "The paper treats a longer TTL as reward that is bought with messages, but its Figure 4 "
        "changes other inputs at the same time. Here only the TTL changes, in a team of 200, on "
        f"the same {repeats} seeds. The trade-off exists if the best TTL beats TTL 0 in a paired "
        f"t-test (p < 0.05), and ends at the first TTL that earns {NEARLY_ALL:.0%} of the best."
    )
    summary, rows = {}, []
    with panels(1, 2) as (figure, (gains, costs)):
        for at, (title, world) in enumerate(TTL_WORLDS.items()):
            runs = [lab.simulate(f"TTL {ttl}", [world | {"ttl": ttl}], repeats, 0) for ttl in TTLS]
            reward, messages = (
                np.array([each[name] for each in runs]) for name in ("reward", "messages_per_agent")
            )
            known = [ttl for ttl in TTLS if ttl >= model.inputs["ttl"].low]
            predicted = [model.predict(world | {"ttl": ttl}) for ttl in known]
            for axis, name, values in (
                (gains, "reward", reward),
                (costs, "messages_per_agent", messages),
            ):
                half = [statistics.mean(each).margin(LEVEL) for each in values]
                axis.errorbar(TTLS, values.mean(axis=1), half, label=title, **line_style(at))
                means = [bands[name].mean for bands in predicted]
                axis.plot(known, means, ":", color=COLOURS[at])
                axis.set(xlabel="TTL (hops)", ylabel=_label(name))
            last = _last_paying_step(reward)
            report.paragraph(_ttl_verdict(title, last, reward.mean(axis=1), messages.mean(axis=1)))
            rows.append((title, *reward.mean(axis=1).tolist()))
            summary[f"ttl_pays_up_to_at_detection_{runs[0]['detection_rate'][0]:g}"] = TTLS[last]
        figure.legend(*gains.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    report.figure(figure, "Means with 95% confidence intervals. Dotted lines: the shipped model.")
    report.table(["World", *(f"TTL {ttl}" for ttl in TTLS)], rows, "Mean reward.")
    return summary


def _last_paying_step(reward: np.ndarray) -> int:
    """The position of the first TTL that earns nearly the best reward; 0 if no TTL gains."""
    means = reward.mean(axis=1)
    gain = statistics.paired(reward[means.argmax()], reward[0])
    if gain.value <= gain.margin(LEVEL):
        return 0
    return int(np.argmax(means >= NEARLY_ALL * means.max()))


def _ttl_verdict(title: str, last: int, reward: np.ndarray, messages: np.ndarray) -> str:
    if last == 0:
        return f"{title}: the trade-off does not show. No TTL earns more than TTL {TTLS[0]}."
    verdict = (
        f"{title}: the trade-off exists up to TTL {TTLS[last]}. From TTL {TTLS[0]} to there, "
        f"reward goes from {reward[0]:.1f} to {reward[last]:.1f}, and messages per agent from "
        f"{messages[0]:.0f} to {messages[last]:.0f}."
    )
    if last < len(TTLS) - 1:
        verdict += (
            f" Past it there is little to gain: TTL {TTLS[-1]} earns {reward[-1]:.1f} for "
            f"{messages[-1]:.0f} messages."
        )
    return verdict
