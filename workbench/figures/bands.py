"""Groups of runs as lines in confidence bands, and a legend for panels of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...coordinator.studies.grouping import Observations

LEVEL = 0.05  # bands and bars are 95% intervals
_NARROW_INCHES = 5
_CHARACTERS_AN_INCH = 14


def add_legend(figure: Figure, axes: Sequence[Any], title: str) -> None:
    """One legend for all panels: beside them, or above them if the figure is narrow."""
    handles = {
        name: handle
        for ax in axes
        for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    place: dict[str, Any] = {"loc": "outside right upper"}
    if (inches := figure.get_figwidth()) < _NARROW_INCHES:
        entry = max(map(len, handles), default=0) / _CHARACTERS_AN_INCH + 0.35  # with its line
        rows = math.ceil(len(handles) / max(1, int(inches / entry)))
        place = {"loc": "outside upper center", "ncols": math.ceil(len(handles) / max(1, rows))}
        place |= {"handlelength": 1.5, "handletextpad": 0.2, "columnspacing": 0.8, "borderpad": 0}
    figure.legend(handles.values(), handles.keys(), title=title, **place)


def intervals(groups: Sequence[Observations]) -> np.ndarray:
    """The groups' middles, lows and highs. One that did not finish is NaN, and is not drawn."""
    figures = np.array([group.interval(LEVEL) for group in groups]).reshape(-1, 3).T
    return np.where(np.isfinite(figures), figures, np.nan)


def error_bars(groups: Sequence[Observations]) -> tuple[np.ndarray, np.ndarray]:
    """The middles, and how far their intervals reach down and up."""
    middle, low, high = intervals(groups)
    return middle, np.abs([middle - low, high - middle])


def draw_band(ax: Any, x: Any, groups: Sequence[Observations], **style: Any) -> None:
    """A line through the groups' middles, in its confidence band."""
    middle, low, high = intervals(groups)
    ax.plot(x, middle, **style)
    ax.fill_between(x, low, high, color=style["color"], alpha=0.2, lw=0)
