"""Groups of runs as lines in confidence bands, and a legend for panels of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...coordinator.studies.grouping import Observations

LEVEL = 0.05  # bands and bars are 95% intervals


def add_legend(figure: Figure, axes: Sequence[Any], title: str) -> None:
    """One legend for all panels, beside them."""
    handles = {
        name: handle
        for ax in axes
        for handle, name in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles.keys(), title=title, loc="outside right upper")


def means(groups: Sequence[Observations]) -> tuple[np.ndarray, np.ndarray]:
    """Each group's mean, and half the width of its confidence interval."""
    estimates = [group.mean() for group in groups]
    return np.array([e.value for e in estimates]), np.array([e.margin(LEVEL) for e in estimates])


def draw_band(ax: Any, x: Any, groups: Sequence[Observations], **style: Any) -> None:
    """A line through the groups' means, in its confidence band."""
    middle, margin = means(groups)
    ax.plot(x, middle, **style)
    ax.fill_between(x, middle - margin, middle + margin, color=style["color"], alpha=0.2, lw=0)
