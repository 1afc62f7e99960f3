"""Draws a results folder: means with confidence bands, or the cloud of a sampled study."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.toml_files import spelled
from ...coordinator.studies.grouping import Key, Names, Observations, Runs, shown
from ...coordinator.studies.results_folder import open_results
from ..figures.bands import add_legend, draw_band, means
from ..figures.style import COLOURS, axis_label, figure_path, line_style, panel_grid, save_figure

MAX_SERIES = 4 * len(COLOURS)
_MOST_PANELS = 12
_MOST_DOTS = 3000
_MOST_LABELS = 40
_BINS = 12
_LOG_SPAN = 30  # an axis is logarithmic when its values span this factor, in growing steps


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


class _Panel(NamedTuple):
    x: str | None
    y: str
    at: dict[str, Any]
    by: str | None


def plot(
    folder: PathLike,
    out: PathLike | None = None,
    *,
    x: str | None = None,
    y: Names = None,
    by: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> Plot:
    """Draw the results `y` against `x`, with a colour for each value of the input `by`.

    What is left out is chosen from the inputs that the study varies. `x` may also be a result,
    such as `bytes`. `set` keeps only the runs with those inputs. With `out`, the figure is saved.
    """
    results = open_results(folder)
    file = None if out is None else figure_path(out, "out")
    runs = Runs(results, set)
    if not (ys := runs.outputs(y)):
        raise InputError(f"{folder} lists no results. Name a column to draw with `y`.")
    x, by, facet = _roles(runs, x, by, len(ys))
    settings = [{facet: level} for level in runs.levels(facet)] if facet else [{}]
    wanted = [_Panel(x or _strongest(runs, y, by), y, at, by) for y in ys for at in settings]
    xs = [panel.x for panel in wanted if panel.x]
    drawn = {by, facet, *(xs if len({*xs}) == 1 else ())}
    # Against another result, each point of the study is a dot of its own.
    pooled = [name for name in runs.varied if name not in drawn and x not in results.outputs]
    notes = [*runs.notes, *runs.missing_values(ys), *_method(runs, xs, pooled)]
    labelled = [name for name in runs.varied if name != by]
    if x in results.outputs and labelled and not runs.sampled:
        notes.append(f"A series has a point for each {', '.join(labelled)}.")
    columns = len(settings) if facet and len(ys) > 1 else _columns(len(wanted))
    size = (6, 4) if len(wanted) == 1 else (3.7, 2.9)
    with panel_grid(len(wanted), columns, size, sharey=len(ys) == 1) as (figure, axes):
        for ax, panel in zip(axes, wanted, strict=True):
            _draw(ax, runs, panel)
        if by:
            add_legend(figure, axes, _label(runs, by))
        notes += runs.identical_groups() if xs else []
        caption = textwrap.fill(" ".join(notes), round(17 * figure.get_figwidth()))
        figure.supxlabel(caption, fontsize=7.5, color="#555555")
    if file:
        save_figure(figure, file, "out")
    return Plot(figure, file, list(dict.fromkeys(xs)), ys, by, facet, pooled, notes)


def _label(runs: Runs, name: str) -> str:
    """The words and unit of a column."""
    column = runs.results.columns[name]
    return axis_label(column.label, column.unit)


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
    free.sort(key=lambda name: (_is_numeric(runs, name), len(runs.levels(name))))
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
        bins = _bins(runs.codes(name))[known]
        counts = np.maximum(np.bincount(bins), 1)
        return float((np.bincount(bins, values[known]) ** 2 / counts).sum())

    return max((name for name in runs.sampled if name != by), key=explained, default=None)


def _draw(ax: Any, runs: Runs, panel: _Panel) -> None:
    x, y = panel.x, panel.y
    if x is None:
        draw = _histogram
    elif x in runs.results.outputs:
        draw = _trade_off
    elif not _is_numeric(runs, x):
        draw = _bars
    else:
        draw = _cloud if x in runs.sampled else _curve
    levels = runs.levels(panel.by) if panel.by else [None]
    for position, level in enumerate(levels):
        at = panel.at | ({panel.by: level} if panel.by else {})
        # Matplotlib hides a label that starts with an underscore.
        style = line_style(position) | {"label": f" {shown(level)}"}
        draw(ax, runs, panel._replace(at=at), style)
    ax.set(xlabel=_label(runs, x or y), ylabel=_label(runs, y) if x else "Runs")
    ax.set_title(", ".join(f"{_label(runs, name)}: {shown(v)}" for name, v in panel.at.items()))


def _series(
    runs: Runs, keys: Sequence[str], column: str, at: Mapping[str, Any]
) -> dict[Key, Observations]:
    """The groups by `keys`, among the runs with the inputs `at`."""
    groups, wanted = runs.groups([*at, *keys], column), tuple(at.values())
    return {key[len(at) :]: group for key, group in groups.items() if key[: len(at)] == wanted}


def _curve(ax: Any, runs: Runs, panel: _Panel, style: dict[str, Any]) -> None:
    x = str(panel.x)
    groups = _series(runs, [x], panel.y, panel.at)
    draw_band(ax, [key[0] for key in groups], list(groups.values()), **style)
    levels: Any = runs.levels(x)
    logarithmic = 0 < _LOG_SPAN * levels[0] <= levels[-1] and np.median(levels) < levels[-1] / 4
    spaced = bool((np.diff(levels) > np.ptp(levels) / 25).all())
    if logarithmic:
        ax.set_xscale("log")
    if len(levels) <= 8 and (logarithmic or spaced):
        ax.set_xticks(levels, list(map(shown, levels)))
        ax.minorticks_off()
    elif runs.results.columns[x].kind == "int" and not logarithmic:
        ax.xaxis.set_major_locator(_whole_ticks())


def _bars(ax: Any, runs: Runs, panel: _Panel, style: dict[str, Any]) -> None:
    levels = runs.levels(str(panel.x))
    groups = _series(runs, [str(panel.x)], panel.y, panel.at)
    series = runs.levels(panel.by) if panel.by else [None]
    # Series stand side by side, so that their bars do not hide one another.
    shift = (series.index(panel.at.get(panel.by or "")) + 0.5) / len(series) / 2 - 0.25
    places = [levels.index(key[0]) + shift for key in groups]
    ax.errorbar(places, *means(list(groups.values())), capsize=3, **style | {"linestyle": ""})
    names = list(map(shown, levels))
    slanted = {"rotation": 30, "ha": "right"} if len("".join(names)) > 30 else {}
    ax.set_xticks(range(len(levels)), names, **slanted)
    ax.set_xlim(-0.5, len(levels) - 0.5)


def _cloud(ax: Any, runs: Runs, panel: _Panel, style: dict[str, Any]) -> None:
    x, y = _dots(ax, runs, panel, style["color"])
    bins = _bins(np.unique(x, return_inverse=True)[1])
    members = [np.flatnonzero(bins == each) for each in np.unique(bins)]
    whole = _series(runs, [], panel.y, panel.at).get(())
    groups = [Observations(each, y[each], bool(whole and whole.identical)) for each in members]
    draw_band(ax, [x[member].mean() for member in members], groups, **style)
    if runs.results.columns[str(panel.x)].kind == "int":
        ax.xaxis.set_major_locator(_whole_ticks())


def _dots(ax: Any, runs: Runs, panel: _Panel, colour: str) -> tuple[np.ndarray, np.ndarray]:
    """Draw some of the sampled points, and return them all."""
    groups = [_series(runs, [], name, panel.at).get(()) for name in (str(panel.x), panel.y)]
    if not (groups[0] and groups[1]):
        return np.zeros(0), np.zeros(0)
    _, in_x, in_y = np.intersect1d(groups[0].units, groups[1].units, True, return_indices=True)
    x, y = groups[0].values[in_x], groups[1].values[in_y]
    ax.scatter(x[:_MOST_DOTS], y[:_MOST_DOTS], 6, colour, alpha=0.25, lw=0, rasterized=True)
    return x, y


def _trade_off(ax: Any, runs: Runs, panel: _Panel, style: dict[str, Any]) -> None:
    if runs.sampled:
        _dots(ax, runs, panel, style["color"])
        ax.plot([], [], **style | {"linestyle": ""})
    else:
        keys = [name for name in runs.varied if name not in panel.at]
        xs, ys = (_series(runs, keys, name, panel.at) for name in (str(panel.x), panel.y))
        both = [key for key in xs if key in ys]
        (x, x_margin), (y, y_margin) = (means([of[key] for key in both]) for of in (xs, ys))
        joined = len(keys) == 1 and _is_numeric(runs, keys[0])
        dashes = {} if joined else {"linestyle": ""}
        ax.errorbar(x, y, y_margin, x_margin, elinewidth=0.8, **style | dashes)
        if len(runs.groups(runs.varied, panel.y)) <= _MOST_LABELS:
            for key, *point in zip(both, x, y, strict=True):
                words = ", ".join(map(shown, key))
                ax.annotate(words, point, (4, -9), textcoords="offset points", size=7.5)
    values = runs.numbers(str(panel.x))
    if 0 < _LOG_SPAN * values.min() <= values.max():
        ax.set_xscale("log")
    elif values.max() >= 100_000:
        ax.xaxis.set_major_formatter(EngFormatter())


def _histogram(ax: Any, runs: Runs, panel: _Panel, style: dict[str, Any]) -> None:
    values = runs.numbers(panel.y)
    edges = np.histogram_bin_edges(values[np.isfinite(values)], "sturges")
    for group in _series(runs, [], panel.y, panel.at).values():
        ax.hist(group.values, edges, color=style["color"], alpha=0.6, label=style["label"])
    ax.yaxis.set_major_locator(_whole_ticks())


def _bins(codes: np.ndarray) -> np.ndarray:
    """Bins of neighbouring values, from each value's rank among the distinct ones."""
    count = min(_BINS, max(2, len(codes) // 8))
    return codes * count // (codes.max(initial=0) + 1)


def _is_numeric(runs: Runs, name: str) -> bool:
    """An input that is sometimes None, for "no limit", has no place on a number line."""
    return runs.results.columns[name].kind in ("int", "float") and None not in runs.levels(name)


def _whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True)


def _columns(count: int) -> int:
    return 2 if count == 4 else 4 if count in (7, 8) else 3


def _method(runs: Runs, xs: list[str], pooled: list[str]) -> list[str]:
    notes = []
    if pooled:
        every = len(pooled) > 4 or {*pooled} & {*xs}
        notes.append(
            f"Pooled over {'the inputs that are not shown' if every else ', '.join(pooled)}."
        )
    dotted = [*runs.results.outputs, *(name for name in runs.sampled if _is_numeric(runs, name))]
    if runs.sampled and {*xs} & {*dotted}:
        limit = f", the first {_MOST_DOTS:,} at most" * (len(runs) > _MOST_DOTS)
        notes.append(f"Dots are sampled points{limit}.")
    if xs and not (runs.sampled and xs[0] in runs.results.outputs):
        notes.append(f"Means with 95% confidence intervals, from {len(runs):,} runs.")
    return notes
