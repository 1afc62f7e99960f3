"""The one style of every figure, and how a figure is saved. Nothing here touches pyplot."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure

from ...coordinator.formats.files import PathLike, replacing, writable

FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's palette, which colour-blind readers can tell apart; markers repeat the message.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^Dv<>P"
_DASHES = ("-", "--", ":", "-.")
_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.formatter.limits": (-4, 7),
    "axes.formatter.useoffset": False,
    "figure.titlesize": 11,
    "font.size": 9,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "text.parse_math": False,  # a user's dollar signs stay text
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "teamwire",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.2, 3.2), **options: Any
) -> Iterator[tuple[Figure, list[Any]]]:
    """Yield a figure and its axes, row by row, each `size` inches. Draw inside the block."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(columns * size[0], rows * size[1]), layout="constrained")
        yield figure, list(np.ravel(figure.subplots(rows, columns, **options)))


@contextmanager
def panel_grid(
    count: int, most_columns: int, size: tuple[float, float], **options: Any
) -> Iterator[tuple[Figure, list[Any]]]:
    """Like `panels`, for so many axes in rows of at most `most_columns`."""
    rows, columns = math.ceil(count / most_columns), min(count, most_columns)
    with panels(rows, columns, size, **options) as (figure, axes):
        for spare in axes[count:]:
            spare.remove()
        yield figure, axes[:count]


def thinned(series: np.ndarray, most: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """Steps and values to draw: means of so many stretches at most, since more would not show."""
    starts = np.arange(0, len(series), max(1, math.ceil(len(series) / most)))
    sums = np.add.reduceat(series, starts, dtype=float)
    return starts, sums / np.diff(starts, append=len(series))


def line_style(position: int) -> dict[str, Any]:
    """The colour, marker and dashes of the series at this position."""
    lap, place = divmod(position, len(COLOURS))
    return {"color": COLOURS[place], "marker": MARKERS[place], "linestyle": _DASHES[lap % 4]}


def figure_path(path: PathLike, option: str = "plot") -> Path:
    """Check, before any work is done, that a figure can be saved at the path `option` gives."""
    return writable(path, option, FORMATS)


def save_figure(figure: Figure, path: PathLike, option: str = "plot") -> Path:
    """Save as PNG, SVG or PDF, by the file's suffix."""
    file = figure_path(path, option)
    with replacing(file) as partial:
        render(figure, partial, file.suffix[1:].lower())
    return file


def render(figure: Figure, target: Path | IO[bytes], format: str) -> None:
    """Write a figure in the house style; the same figure gives the same bytes."""
    with matplotlib.rc_context(_STYLE):
        figure.savefig(target, format=format, dpi=150, metadata=_UNDATED.get(format))
