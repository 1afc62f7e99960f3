"""The picture of a scenario, after Polvichai et al.'s Figure 5: predicted beside actual."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ...coordinator.contract import Measure
from ..scenarios.director import ScenarioResult
from ..scenarios.segments import Segment
from .style import COLOURS, panel_grid, thinned

MOST_LISTED = 6
_SERIES = {"color": "#999999", "linewidth": 0.9}
_ACTUAL = {"color": COLOURS[0], "linewidth": 3.0, "solid_capstyle": "butt"}
_PREDICTED = {"color": COLOURS[1], "linewidth": 1.8, "linestyle": ":"}
_BAND = {"color": COLOURS[1], "alpha": 0.12, "linewidth": 0}


def draw_scenario(result: ScenarioResult) -> Figure:
    series = {name: values[0] for name, values in result.world.series(0, result.steps).items()}
    title = f"{result.title}, seed {result.config.seed}"
    return draw_segments(title, result.simulation.measures, series, result.segments)


def draw_segments(
    title: str,
    measures: Mapping[str, Measure],
    series: Mapping[str, np.ndarray],
    segments: Sequence[Segment],
) -> Figure:
    """A panel for each series, and the list of events beside the last."""
    with panel_grid(len(series) + 1, 3, size=(3.7, 2.8)) as (figure, axes):
        for axis, (name, values) in zip(axes, series.items(), strict=False):
            _draw_measure(axis, name, values, segments)
            label, unit, low, *_ = measures.get(name) or Measure(name)
            axis.set(xlabel="Step", ylabel=unit, xlim=(0, len(values)))
            axis.set_title(label, pad=14)
            axis.set_ylim(bottom=low)
        axes[-1].axis("off")
        listed = axes[-1].text(0, 1, _listed(segments), va="top", linespacing=1.3)
        listed.set_in_layout(False)
        keys: list[Any] = [
            Line2D([], [], **_SERIES, label="Each step"),
            Line2D([], [], **_ACTUAL, label="Actual, drawn over the steps that it covers"),
        ]
        if any(segment.predicted for segment in segments):
            keys.append(Line2D([], [], **_PREDICTED, label="Predicted mean"))
            keys.append(Patch(**_BAND, label="Predicted range of 90% of whole runs"))
        figure.legend(handles=keys, loc="outside lower center", ncols=4 if len(axes) > 2 else 2)
        figure.suptitle(title)
    return figure


def _draw_measure(axis: Any, name: str, values: np.ndarray, segments: Sequence[Segment]) -> None:
    axis.plot(*thinned(values), **_SERIES)
    axis.grid(False, axis="x")
    for number, segment in enumerate(segments, 1):
        axis.axvline(segment.step, color="0.6", linewidth=0.6)
        if number <= MOST_LISTED:
            place = axis.get_xaxis_transform()
            axis.text(segment.step, 1.01, number, transform=place, ha="center", fontsize=7.5)
        axis.plot(segment.measured, [segment.actual[name]] * 2, **_ACTUAL)
        if band := segment.predicted.get(name):
            span = (segment.step, segment.stop)
            axis.fill_between(span, band.low, band.high, **_BAND)
            axis.plot(span, [band.mean] * 2, **_PREDICTED)


def _listed(segments: Sequence[Segment]) -> str:
    lines = []
    for number, segment in enumerate(segments[:MOST_LISTED], 1):
        text = f"{number}. Step {segment.step:,}: {segment.label}"
        lines.append(textwrap.fill(text, 44, subsequent_indent="    ", max_lines=2))
    if len(segments) > MOST_LISTED:
        lines.append(f"and {len(segments) - MOST_LISTED:,} more")
    return "\n".join(lines)
