"""Figures of a model: its fit, a trade-off curve, and what its inputs do."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from ...learning.columns import Input, Output
from ...learning.configuring.proposal import Proposal
from ...learning.fitting.dataset import Runs
from ...learning.model import Model
from ...learning.sensitivity import Explanation, Response
from ..experiments.finding import Finding
from .labels import axis_label
from .style import COLOURS, panel_grid, panels

MAX_OUTPUTS = 24
MAX_DOTS = 1500
TOP_INPUTS = 6
CURVES = 3
_COLUMNS = 4


def _label(column: Input | Output) -> str:
    return axis_label(column.name, column.unit)


def _use_scale(axis: Any, output: Output, which: str = "y") -> None:
    """Space an axis as the model spaces this output, with plain numbers for ticks."""
    if output.scale.offset:
        getattr(axis, f"set_{which}scale")("symlog", linthresh=output.scale.offset, linscale=0.5)
        ticks = getattr(axis, f"{which}axis")
        ticks.set_major_formatter(EngFormatter(sep="") if output.scale.offset >= 1 else "{x:.3g}")
        ticks.set_minor_locator(NullLocator())


def fit_figure(model: Model, runs: Runs) -> Figure:
    """Each held-out run against the mean that was predicted for it."""
    shown = runs.take(np.random.default_rng(0).permutation(len(runs.points))[:MAX_DOTS])
    forecast, scores = model.forecast(shown.points), model.card.scores
    outputs = model.card.outputs[:MAX_OUTPUTS]
    dots = {"s": 4 if len(shown.points) > 300 else 14, "linewidths": 0, "alpha": 0.7}
    size = (3.2, 3.2) if len(outputs) > 1 else (4.8, 4.6)
    with panel_grid(len(outputs), _COLUMNS, size) as (figure, axes):
        for at, (axis, output) in enumerate(zip(axes, outputs, strict=True)):
            actual, mean = shown.results[:, at], forecast.mean[:, at]
            inside = (forecast.low[:, at] <= actual) & (actual <= forecast.high[:, at])
            axis.scatter(actual[inside], mean[inside], label="inside its 90% band", **dots)
            axis.scatter(actual[~inside], mean[~inside], label="outside it", marker="s", **dots)
            ends = [min(actual.min(), mean.min()), max(actual.max(), mean.max())]
            axis.plot(ends, ends, color="black", linewidth=0.7)
            if ends[1] > 30 * (ends[0] + (output.scale.offset or 0)):
                _use_scale(axis, output, "x")
                _use_scale(axis, output, "y")
            title = _label(output)
            if scores:
                score = scores.outputs[output.name]
                title += f"\nerror {score.error:.3f}, {score.coverage:.0f}% in band"
            axis.set(title=title, xlabel="Actual, one run", ylabel="Predicted mean")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
        figure.suptitle("Runs of configurations that the model never saw")
    return figure


def tradeoff_figure(outputs: Mapping[str, Output], answer: "Proposal | Finding") -> Figure:
    """The best that one output can be at each level of another, with the answer marked."""
    gain, price = answer.axes
    if isinstance(answer, Proposal):
        own, spread, title = answer.predicted, "90% of single runs", "Proposal"
    else:
        own, spread, title = answer.measured, "95% interval of the mean", "Answer"
    levels = np.array([option[1][price].mean for option in answer.tradeoff], float)
    gains = np.array([option[1][gain][:3] for option in answer.tradeoff], float).reshape(-1, 3)
    mean, low, high = gains[np.argsort(levels)].T
    levels = np.sort(levels)
    with panels(size=(6.4, 4.2)) as (figure, (axis,)):
        axis.fill_between(levels, low, high, alpha=0.15, linewidth=0, label=spread)
        axis.plot(levels, mean, marker="o", label="Best mean")
        chosen = np.array([own[price].mean, own[gain].mean], float)
        axis.plot(*chosen, "*", markersize=14, color=COLOURS[1], label=title)
        for limit in (check.limit for check in answer.limits if check.limit.name in answer.axes):
            line = axis.axvline if limit.name == price else axis.axhline
            line(limit.value, color="black", linestyle="--", linewidth=1, label=str(limit))
        axis.set(xlabel=_label(outputs[price]), ylabel=_label(outputs[gain]))
        axis.legend()
    return figure


def explanation_figure(model: Model, explanation: Explanation) -> Figure:
    """A row for each output: its leading Sobol indices, and its response to the strongest."""
    outputs = model.card.outputs[:MAX_OUTPUTS]
    curves = min(CURVES, len(explanation.influence[outputs[0].name]))
    with panels(len(outputs), 1 + curves, size=(3.3, 2.4)) as (figure, axes):
        for row, output in enumerate(outputs):
            bars, *others = axes[row * (1 + curves) : (row + 1) * (1 + curves)]
            leading = dict(list(explanation.influence[output.name].items())[:TOP_INPUTS])
            alone, total = 100 * np.array(list(leading.values())).T
            bars.barh(list(leading), total, color=COLOURS[5], label="With its interactions")
            bars.barh(list(leading), np.minimum(alone, total), label="Alone", color=COLOURS[0])
            bars.invert_yaxis()
            bars.set(xlabel="Share of the variance (%)", xlim=(0, 100))
            bars.set_title(_label(output), fontweight="bold")
            for axis, name in zip(others, leading, strict=False):
                _draw_response(axis, explanation.responses[output.name][name])
                axis.set(xlabel=_label(model.inputs[name]))
                if axis is not others[0]:
                    axis.sharey(others[0])
            others[0].set_ylabel(axis_label(output.name))
        handles = [*axes[0].get_legend_handles_labels()[0], *axes[1].get_legend_handles_labels()[0]]
        figure.legend(handles=handles, loc="outside upper center", ncols=4)
    return figure


def _draw_response(axis: Any, response: Response) -> None:
    (values, mean, low, high), colour = response, COLOURS[0]
    if isinstance(values[0], str):
        axis.vlines(values, low, high, color=colour, alpha=0.2, lw=10, label="90% of single runs")
        axis.plot(values, mean, "o", color=colour, label="Mean")
        axis.margins(x=0.4)
    else:
        axis.fill_between(
            values, low, high, color=colour, alpha=0.2, linewidth=0, label="90% of single runs"
        )
        axis.plot(values, mean, color=colour, label="Mean")
