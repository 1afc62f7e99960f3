"""The picture of one observation mission: tracks on the field, and coverage over time."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle

from ...coordinator.result import Result
from .style import COLOURS, axis_label, panels

TRACK_STEPS, MOST_POINTS = 100, 2000
_SUBSET_COLOURS = COLOURS[:6]
_OBSERVER: Any = {"marker": "^", "linestyle": "none"}
_TARGET: Any = {"marker": "o", "linestyle": "none", "color": "black", "markeredgewidth": 0.8}


def draw_observation(result: Result) -> Figure:
    """The field at the mission's end, beside the targets observed at each step."""
    config: Any = result.world.config
    with panels(1, 2, size=(5.2, 4.8), width_ratios=(1, 1.15)) as (figure, (field, coverage)):
        _draw_field(field, result.world)
        _draw_coverage(coverage, result)
        figure.suptitle(
            f"Planner {config.planner}, {config.observers:,} observers in subsets of "
            f"{config.subset_size:,}, seed {config.seed}"
        )
    return figure


def _draw_field(axes: Any, world: Any) -> None:
    config, scene, tracks = world.config, world.scene(), world.tracks(TRACK_STEPS)
    colours = np.array(_SUBSET_COLOURS)[scene.subsets % len(_SUBSET_COLOURS)].tolist()
    scale = float(np.clip((100 / (config.observers + config.targets)) ** 0.4, 0.2, 1))
    walls = [Rectangle((x, y), right - x, top - y) for x, y, right, top in scene.obstacles]
    axes.add_collection(PatchCollection(walls, color="#555555", linewidth=0.3, zorder=2))
    ranges = [Circle(place, config.sensor_range) for place in scene.observers]
    axes.add_collection(PatchCollection(ranges, color=colours, alpha=0.14, linewidth=0))
    ways = list(tracks.targets.swapaxes(0, 1))
    axes.add_collection(LineCollection(ways, colors="#AAAAAA", linewidths=0.7 * scale))
    ways = list(tracks.observers.swapaxes(0, 1))
    axes.add_collection(LineCollection(ways, colors=colours, linewidths=1.1 * scale))
    axes.scatter(*scene.observers.T, c=colours, marker="^", s=45 * scale**2, linewidths=0, zorder=4)
    for shown, face in ((scene.observed, "black"), (~scene.observed, "white")):
        style = _TARGET | {"markersize": 4 * scale, "markeredgewidth": 0.8 * scale}
        axes.plot(*scene.targets[shown].T, **style, markerfacecolor=face, zorder=3, clip_on=False)
    axes.set(xlim=(0, config.width), ylim=(0, config.height), aspect="equal")
    axes.set(xlabel=axis_label("x", "units"), ylabel=axis_label("y", "units"))
    axes.set_title(f"The field after {scene.step:,} steps, with the last {len(ways[0]) - 1}")
    axes.grid(False)
    axes.spines[:].set_visible(True)
    keys = [
        Line2D([], [], **_OBSERVER, color=COLOURS[0], markersize=6, label="Observer, by subset"),
        Line2D([], [], **_TARGET, label="Observed target"),
        Line2D([], [], **_TARGET, markerfacecolor="white", label="Missed target"),
    ]
    axes.figure.legend(handles=keys, loc="outside lower left", ncols=3, handletextpad=0.1)


def _draw_coverage(axes: Any, result: Result) -> None:
    observed, targets = (
        result.world.series(0, result.steps)["mean_observed"][0],
        result.config.targets,
    )
    starts = np.arange(0, len(observed), len(observed) // MOST_POINTS + 1)
    means = np.add.reduceat(observed, starts, dtype=float) / np.diff(starts, append=len(observed))
    axes.plot(starts, means, linewidth=0.9, marker="o" if len(means) == 1 else "")
    if len(observed):
        mean = observed.mean()
        axes.axhline(mean, color=COLOURS[1], linestyle="--", label=f"Mean, {mean:,.2f}")
    axes.axhline(targets, color=COLOURS[7], linestyle=":", label=f"All {targets:,} targets")
    for index, step in enumerate(result.changes):
        axes.axvline(step, color="black", linewidth=0.6, label=None if index else "Inputs changed")
    axes.set(xlabel="Step", ylabel="Targets observed", ylim=(0, 1.05 * targets), title="Coverage")
    axes.legend(loc="best", frameon=True, edgecolor="none")
