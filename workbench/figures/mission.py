"""The picture of one mission: its measures over time, and who talked to whom."""

import functools
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...agents.hosting.world import MISSION_TIME, AgentWorld
from ...coordinator.engine.result import Result
from ...coordinator.formats.files import PathLike
from .agents import draw_agents, panels_beside_a_field
from .observation import draw_observation
from .style import COLOURS, panel_grid, save_figure, thinned

MOST_NAMES = 40  # that fit along an axis


def plot_mission(result: Result, path: PathLike) -> None:
    """Save the picture of a mission as PNG, SVG or PDF."""
    save_figure(figure_of(result), path)


def figure_of(result: Result) -> Figure:
    if hasattr(result, "segments"):
        from .scenario import draw_scenario

        return draw_scenario(result)  # pyright: ignore[reportArgumentType]
    return (draw_observation if result.simulation.name == "observe" else _draw_measures)(result)


def _draw_measures(result: Result) -> Figure:
    measures, series = result.simulation.measures, result.world.series(0, result.steps)
    has_field = isinstance(result.world, AgentWorld)
    series.pop(MISSION_TIME if has_field else "", None)  # it only counts the steps
    grid = panels_beside_a_field if has_field else functools.partial(panel_grid, most_columns=3)
    with grid(len(series) + 2, size=(4.0, 2.9)) as (figure, axes):
        if has_field:
            draw_agents(axes.pop(0), result)
        for axis, (name, values) in zip(axes, series.items(), strict=False):
            axis.plot(*thinned(values[0]), color=COLOURS[0], marker="o" * (result.steps == 1))
            for step in result.changes:
                axis.axvline(step, color="0.5", linestyle=":", linewidth=1)
            label, unit, low, *_ = measures[name]
            axis.set(title=label, xlabel="Step", ylabel=unit)
            axis.set_ylim(bottom=low)
        _draw_kinds(axes[-2], result)
        _draw_pairs(axes[-1], result)
        traffic = result.traffic
        figure.suptitle(
            f"{result.simulation.agents:,} agents, seed {result.config.seed}: "
            f"{traffic.messages:,} messages, {traffic.bytes:,} bytes"
        )
    return figure


def _draw_kinds(axis: Any, result: Result) -> None:
    kinds = result.traffic.by_kind
    axis.barh(list(kinds), [kind["bytes"] / 1000 for kind in kinds.values()], color=COLOURS[0])
    axis.set(title="Traffic by kind", xlabel="kB")
    axis.invert_yaxis()
    axis.grid(False, axis="y")


def _draw_pairs(axis: Any, result: Result) -> None:
    pairs, group = result.ledger.pairs, 2**result.ledger.pair_shift
    if isinstance(result.world, AgentWorld) and group == 1:  # its world has no messages
        pairs = pairs[: result.simulation.agents, : result.simulation.agents]
    edge = len(pairs) * group - 0.5
    image = axis.imshow(
        np.ma.masked_equal(pairs, 0),
        norm=LogNorm(max(1, pairs[pairs > 0].min(initial=pairs.max())), max(2, pairs.max())),
        cmap="viridis_r",
        extent=(-0.5, edge, edge, -0.5),
        interpolation="nearest",
    )
    broadcasts = isinstance(result.world, AgentWorld) and group == 1 and pairs.diagonal().any()
    receiver = "Receiver" + "; a broadcast is on the diagonal" * bool(broadcasts)
    axis.set(title="Who talked to whom", xlabel=receiver, ylabel="Sender")
    axis.grid(False)
    names = result.simulation.names()
    for side, rotation in ((axis.xaxis, 90), (axis.yaxis, 0)):
        side.set_major_locator(MaxNLocator("auto", integer=True))
        if names and len(names) <= MOST_NAMES and group == 1:
            style = {"size": min(9, 160 / len(names)), "rotation": rotation, "parse_math": False}
            side.set_ticks(range(len(names)), [name[:12] for name in names], **style)
    unit = "bytes" if group == 1 else f"bytes, in groups of {group} agents"
    axis.figure.colorbar(image, label=unit, format="{x:,.0f}").minorticks_off()
