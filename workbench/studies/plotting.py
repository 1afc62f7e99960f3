"""Draws a results folder: means with confidence bands, or the cloud of a sampled study."""

import math
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.toml_files import spelled
from ...coordinator.studies.grouping import Names, Runs
from ...coordinator.studies.results_folder import open_results
from ..figures.bands import add_legend
from ..figures.style import COLOURS, figure_path, panel_grid, save_figure
from .marks import MOST_DOTS, Painter, Panel, bins_of
from .scales import Scales
from .terms import Terms, Texts

MAX_SERIES = 4 * len(COLOURS)
_MOST_PANELS = 12
_SIZE = re.compile(r"(\d*\.?\d+)\s*[x×]\s*(\d*\.?\d+)\s*(in|cm|mm|pt)?", re.IGNORECASE)
_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}  # TeX's point
_SMALLEST_PANEL, _LARGEST_FIGURE = 0.9, 50  # inches


class Plot(NamedTuple):
    """A figure, and what it shows."""

    figure: Figure
    file: Path | None
    x: list[str]  # a sampled study may have another for each result
    y: list[str]
    by: str | None
    panels: str | None  # the input that differs from panel to panel
    pooled: list[str]
    notes: list[str]


def plot(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    x: str | None = None,
    y: Names = None,
    by: str | None = None,
    set: Mapping[str, Any] | None = None,
    size: str | tuple[float, float] | None = None,
    label: Texts = None,
    unit: Texts = None,
    log: Names = None,
    limits: Texts = None,
    share: str = "result",
    bare: bool = False,
) -> Plot:
    """Draw the results `y` against `x`, with a colour for each value of the input `by`.

    What is left out is chosen from the inputs that the study varies. `x` may also be a result,
    such as `bytes`. `set` keeps only the runs with those inputs. With `out`, the figure is saved.

    size: of the whole figure, as inches or as text such as "8.5x6cm".
    label, unit, limits: by name, such as {"bytes": "Sent"}, {"bytes": "kB"} and {"y": (0, 24)}.
    log: what is on a logarithmic axis, or "x" or "y", or "none".
    share: which panels have one y scale: those of a "result", "all" or "none".
    bare: leave the notes out of the picture.
    """
    results = open_results(folder)
    file = None if out is None else figure_path(out, "out")
    runs = Runs(results, set)
    if not (ys := runs.outputs(y)):
        raise InputError(f"{folder} lists no results. Name a column to draw with `y`.")
    x, by, facet = _roles(runs, x, by, len(ys) + len(runs.finishing.keys() & ys))
    settings = [{facet: level} for level in runs.levels(facet)] if facet else [{}]
    wanted = [Panel(*axes, at, by) for y in ys for axes in _axes(runs, x, y, by) for at in settings]
    xs = [panel.x for panel in wanted if panel.x]
    drawn = {by, facet, *(xs if len({*xs}) == 1 else ())}
    # Against another result, each point of the study is a dot of its own.
    pooled = [name for name in runs.varied if name not in drawn and x not in results.outputs]
    shown = [*ys, x] if x in results.outputs and x not in ys else ys
    notes = [*runs.notes, *runs.missing_values(shown), *_method(runs, xs, shown, pooled)]
    labelled = [name for name in runs.varied if name != by]
    if x in results.outputs and labelled and not runs.sampled:
        notes.append(f"A series has a point for each {', '.join(labelled)}.")
    terms = Terms(runs, label, unit)
    painter, scales = Painter(runs, terms), Scales(runs, terms, wanted, log, limits, share)
    a_row_each = facet and len(wanted) > len(settings)
    columns, inches = _layout(len(wanted), len(settings) if a_row_each else None, size)
    with panel_grid(len(wanted), columns, inches) as (figure, axes):
        for at, (ax, panel) in enumerate(zip(axes, wanted, strict=True)):
            painter.draw(ax, panel)
            if at % columns and wanted[at - 1].y == panel.y and share != "none":
                ax.set_ylabel("")  # its neighbour has the same
                ax.tick_params(labelleft=False)
        scales.apply(axes)
        if by:
            add_legend(figure, axes, terms.heading(by))
        if size:
            _wrap_to_fit(figure, axes)
        notes += runs.identical_groups() if xs else []
        if not bare:
            caption = textwrap.fill(" ".join(notes), round(17 * figure.get_figwidth()))
            figure.supxlabel(caption, fontsize=7.5, color="#555555")
    if file:
        save_figure(figure, file, "out")
    return Plot(figure, file, list(dict.fromkeys(xs)), ys, by, facet, pooled, notes)


def _axes(runs: Runs, x: str | None, y: str, by: str | None) -> list[tuple[str | None, str]]:
    """A result's x and y; and if some runs did not finish, a panel for how many did."""
    x = x or _strongest(runs, y, by)
    return [(x, y), (x, runs.finishing[y])] if x and y in runs.finishing else [(x, y)]


def _layout(panels: int, columns: int | None, size: Any) -> tuple[int, tuple[float, float]]:
    """How many panels make a row, and the inches of one."""
    if size is None:
        usual = 2 if panels == 4 else 4 if panels in (7, 8) else 3
        return columns or usual, (6, 4) if panels == 1 else (3.7, 2.9)
    width, height = _inches(size)
    options = [columns] if columns else range(1, panels + 1)
    cells = {count: (width / count, height / math.ceil(panels / count)) for count in options}
    best = max(cells, key=lambda count: min(cells[count]))
    if min(cells[best]) < _SMALLEST_PANEL or max(width, height) > _LARGEST_FIGURE:
        raise InputError(
            f"`size` is {width:.3g}x{height:.3g} inches, but must give each of {panels} panels "
            f"{_SMALLEST_PANEL} a side, and be at most {_LARGEST_FIGURE}. Change it, or leave "
            "panels out with `y` or `set`."
        )
    return best, cells[best]


def _wrap_to_fit(figure: Figure, axes: list[Any]) -> None:
    """In small panels, labels would run into those of their neighbours."""
    figure.draw_without_rendering()
    for ax in axes:
        box = ax.get_window_extent()
        for text, side in (
            (ax.title, "width"),
            (ax.xaxis.label, "width"),
            (ax.yaxis.label, "height"),
        ):
            if (excess := getattr(text.get_window_extent(), side) / getattr(box, side)) > 1:
                longest = max(map(len, text.get_text().splitlines()))
                letters = max(1, int(longest / excess))
                text.set_text(textwrap.fill(text.get_text(), letters, break_long_words=False))


def _inches(size: Any) -> tuple[float, float]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    if not (match := _SIZE.fullmatch(text.strip())):
        raise InputError(f"`size` must be such as 3.3x2.4in or 8.5x6cm, not {size!r}.")
    per_inch = _PER_INCH[(match[3] or "in").lower()]
    return float(match[1]) / per_inch, float(match[2]) / per_inch


def _roles(
    runs: Runs, x: str | None, by: str | None, results: int
) -> tuple[str | None, str | None, str | None]:
    """The inputs that go along the axis, into colours and into panels."""
    if x:
        place = f"the varied inputs and the results of {runs.results.folder}"
        x = spelled(x, [*runs.varied, *runs.results.outputs], place)
    named = runs.inputs(by)
    if len(named) > 1 or x in named:
        raise InputError("`by` must name one input, and not the same one as `x`.")
    by = named[0] if named else None
    if by and len(runs.levels(by)) > MAX_SERIES:
        raise InputError(
            f"{by} has more than {MAX_SERIES} values, which is too many colours for `by`. "
            "Give it to `x` instead."
        )
    # Numbers make the best axis, and names the best colours.
    free = [name for name in runs.gridded if name not in (x, by)]
    free.sort(key=lambda name: (runs.is_numeric(name), len(runs.levels(name))))
    if not x and free and not runs.sampled:
        x = free.pop()
    if not by and free and len(runs.levels(free[0])) <= MAX_SERIES:
        by = free.pop(0)
    # A trade-off is read by comparing points, so they stay in one panel.
    fits = free and results * len(runs.levels(free[0])) <= _MOST_PANELS
    fits = fits and x not in runs.results.outputs
    return x, by, free[0] if fits else None


def _strongest(runs: Runs, y: str, by: str | None) -> str | None:
    """The sampled input whose bins explain the most of a result's variance."""

    def explained(name: str) -> float:
        values = runs.numbers(y)
        known = np.isfinite(values)
        bins = bins_of(runs.codes(name))[known]
        counts = np.maximum(np.bincount(bins), 1)
        return float((np.bincount(bins, values[known]) ** 2 / counts).sum())

    return max((name for name in runs.sampled if name != by), key=explained, default=None)


def _method(runs: Runs, xs: list[str], shown: list[str], pooled: list[str]) -> list[str]:
    notes = []
    if pooled:
        every = len(pooled) > 4 or {*pooled} & {*xs}
        notes.append(
            f"Pooled over {'the inputs that are not shown' if every else ', '.join(pooled)}."
        )
    dotted = [*runs.results.outputs, *(name for name in runs.sampled if runs.is_numeric(name))]
    if runs.sampled and {*xs} & {*dotted}:
        limit = f", the first {MOST_DOTS:,} at most" * (len(runs) > MOST_DOTS)
        notes.append(f"Dots are sampled points{limit}.")
    if xs and not (runs.sampled and xs[0] in runs.results.outputs):
        medians = [name for name in shown if name in runs.finishing]
        middles = "Medians" if medians == shown else "Means"
        notes.append(f"{middles} with 95% confidence intervals, from {len(runs):,} runs.")
        if medians:
            notes.append(
                f"For {', '.join(medians)}, medians count a run that did not finish as the "
                "highest; a median or an interval that reaches those runs is not drawn."
            )
    return notes
