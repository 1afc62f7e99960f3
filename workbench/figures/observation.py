"""The picture of one observation mission: tracks on the field, and coverage over time."""

from typing import Any

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...coordinator.engine.result import Result
from .field import MISSED, OBSERVER, SEEN, Field
from .labels import axis_label
from .style import COLOURS, panels, thinned

TRACK_STEPS = 100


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
    field = Field(axes, config, scene)
    field.show(scene, config.sensor_range)
    for places, colours, width in (
        (tracks.targets, "#AAAAAA", 0.7),
        (tracks.observers, field.colours, 1.1),
    ):
        ways = list(places.swapaxes(0, 1))
        axes.add_collection(LineCollection(ways, colors=colours, lw=width * field.scale))
    axes.set(xlabel=axis_label("x", "units"), ylabel=axis_label("y", "units"))
    axes.set_title(f"The field after {scene.step:,} steps, with the last {len(tracks.targets) - 1}")
    keys = [
        Line2D([], [], **OBSERVER, ls="", color=COLOURS[0], ms=6, label="Observer, by subset"),
        Line2D([], [], **SEEN, label="Observed target"),
        Line2D([], [], **MISSED, label="Missed target"),
    ]
    axes.figure.legend(handles=keys, loc="outside lower left", ncols=3, handletextpad=0.1)


def _draw_coverage(axes: Any, result: Result) -> None:
    observed = result.world.series(0, result.steps)["mean_observed"][0]
    present = result.world.series(0, result.steps).get("mean_present")
    targets, (starts, means) = result.config.targets, thinned(observed)
    axes.plot(starts, means, linewidth=0.9, marker="o" if len(means) == 1 else "")
    if len(observed):
        mean = observed.mean()
        axes.axhline(mean, color=COLOURS[1], linestyle="--", label=f"Mean, {mean:,.2f}")
    if present is None:
        axes.axhline(targets, color=COLOURS[7], linestyle=":", label=f"All {targets:,} targets")
    else:
        starts, means = thinned(present[0])
        axes.plot(starts, means, color=COLOURS[7], linewidth=0.9, zorder=1, label="On the field")
        targets = means.max(initial=1)
    for index, step in enumerate(result.changes):
        axes.axvline(step, color="black", linewidth=0.6, label=None if index else "Inputs changed")
    axes.set(xlabel="Step", ylabel="Targets observed", ylim=(0, 1.05 * targets), title="Coverage")
    axes.legend(loc="best", frameon=True, edgecolor="none")
