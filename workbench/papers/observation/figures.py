"""The figures of the reproduction of Luke et al."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from ....coordinator.studies.grouping import Observations
from ...figures.bands import add_legend, draw_band, intervals
from ...figures.style import line_style, panels
from .evidence import (
    BASELINES,
    COSTED_INTERVALS,
    FACTORS,
    PLANNERS,
    SUBSET_SIZES,
    Evidence,
    Setting,
)

NAMES = {
    "kmeans": "K-means",
    "hill": "Hill-climbing",
    "combined": "Combined",
    "random": "Random",
    "stationary": "Stationary",
}
_AXES = {
    "sensor_range": "Sensor range (field units)",
    "target_speed": "Target speed (field units a step)",
    "update_every": "Update interval (steps)",
}
_OBSERVED = "Targets observed (mean, of 24)"
_COSTS = {"bytes": "one snapshot a subset", "broadcast_bytes": "one broadcast for all"}
_SIZE = (3.1, 2.9)


def subset_figure(observed: dict[Setting, Observations], planner: str) -> Figure:
    """Figures 2 to 4 side by side, for one planner."""
    lines = {str(size): Setting(planner, size) for size in SUBSET_SIZES}
    return _factor_figure(observed, lines, "Subset size", NAMES[planner])


def baseline_figure(observed: dict[Setting, Observations]) -> Figure:
    lines = {NAMES[planner]: Setting(planner) for planner in PLANNERS + BASELINES}
    return _factor_figure(observed, lines, "Planner", "Every planner at subset size 12")


def cost_figure(evidence: Evidence) -> Figure:
    """Coverage against bytes, under both ways of sending the snapshot."""
    with panels(len(_COSTS), len(PLANNERS), _SIZE, sharex="row", sharey=True) as (figure, axes):
        places = [(cost, planner) for cost in _COSTS for planner in PLANNERS]
        for ax, (cost, planner) in zip(axes, places, strict=True):
            _draw_costs(ax, evidence, cost, planner)
            ax.set(title=f"{NAMES[planner]}, {_COSTS[cost]}", xscale="log")
            ax.set(xlabel="Bytes sent in a mission", ylabel=_OBSERVED * (planner == PLANNERS[0]))
            ax.xaxis.set(major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter())
            ax.xaxis.set_major_formatter(EngFormatter())
            ax.margins(0.12, 0.08)
        add_legend(figure, axes, "Subset size")
        figure.suptitle("What coverage costs. Numbers give the steps between updates.")
    return figure


def _draw_costs(ax: Any, evidence: Evidence, cost: str, planner: str) -> None:
    for position, size in enumerate(SUBSET_SIZES):
        settings = [Setting(planner, size, interval) for interval in COSTED_INTERVALS]
        sent = intervals([evidence[cost][setting] for setting in settings])[0]
        groups = [evidence["mean_observed"][setting] for setting in settings]
        draw_band(ax, sent, groups, label=str(size), **line_style(position))
        if size == SUBSET_SIZES[-1]:
            for interval, *point in zip(COSTED_INTERVALS, sent, intervals(groups)[0], strict=True):
                ax.annotate(interval, point, (-4, 6), textcoords="offset points", ha="right")


def _factor_figure(
    observed: dict[Setting, Observations], lines: dict[str, Setting], legend: str, title: str
) -> Figure:
    with panels(1, len(FACTORS), _SIZE) as (figure, axes):
        for ax, (factor, values) in zip(axes, FACTORS.items(), strict=True):
            for position, (name, setting) in enumerate(lines.items()):
                groups = [observed[setting._replace(**{factor: value})] for value in values]
                draw_band(ax, values, groups, label=name, **line_style(position))
            ax.set(xlabel=_AXES[factor], xticks=values)
        axes[0].set_ylabel(_OBSERVED)
        add_legend(figure, axes, legend)
        figure.suptitle(title)
    return figure
