"""Draws one panel of a sweep: a curve, bars, a cloud, a trade-off or a histogram."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...coordinator.studies.grouping import Key, Observations, Runs
from ..figures.bands import draw_band, error_bars
from ..figures.style import line_style
from .terms import Terms

MOST_DOTS = 3000
_MOST_LABELS = 40
_BINS = 12
Style = dict[str, Any]


class Panel(NamedTuple):
    x: str | None
    y: str
    at: dict[str, Any]  # the inputs that all its runs have
    by: str | None


class Painter:
    """Draws in the units of `terms`."""

    def __init__(self, runs: Runs, terms: Terms) -> None:
        self._runs, self._terms = runs, terms

    def draw(self, ax: Any, panel: Panel) -> None:
        runs, terms, x, by = self._runs, self._terms, panel.x, panel.by
        if x is None:
            draw = self._histogram
        elif x in runs.results.outputs:
            draw = self._trade_off
        elif not runs.is_numeric(x):
            draw = self._bars
        else:
            draw = self._cloud if x in runs.sampled else self._curve
        for position, level in enumerate(runs.levels(by) if by else [None]):
            # Matplotlib hides a label that starts with an underscore.
            style = line_style(position) | {"label": f" {terms.value(by or '', level)}"}
            draw(ax, panel._replace(at=panel.at | ({by: level} if by else {})), style)
        if x:
            ax.set(xlabel=self._heading(x), ylabel=self._heading(panel.y))
        else:
            ax.set(xlabel=terms.heading(panel.y), ylabel="Runs")
        settings = (f"{terms.heading(n)}: {terms.value(n, v)}" for n, v in panel.at.items())
        ax.set_title(", ".join(settings))

    def _heading(self, name: str) -> str:
        return self._terms.heading(name) + ", median" * (name in self._runs.finishing)

    def _series(self, keys: Sequence[str], column: str, panel: Panel) -> dict[Key, Observations]:
        """The groups by `keys`, among the panel's runs."""
        fixed, size = tuple(panel.at.values()), self._terms.size(column)
        return {
            key[len(fixed) :]: group._replace(values=group.values / size)
            for key, group in self._runs.groups([*panel.at, *keys], column).items()
            if key[: len(fixed)] == fixed
        }

    def _curve(self, ax: Any, panel: Panel, style: Style) -> None:
        groups = self._series([x := str(panel.x)], panel.y, panel)
        places = np.array([key[0] for key in groups]) / self._terms.size(x)
        draw_band(ax, places, list(groups.values()), **style)

    def _bars(self, ax: Any, panel: Panel, style: Style) -> None:
        levels = self._runs.levels(x := str(panel.x))
        groups = self._series([x], panel.y, panel)
        series = self._runs.levels(panel.by) if panel.by else [None]
        # Series stand side by side, so that their bars do not hide one another.
        shift = (series.index(panel.at.get(panel.by or "")) + 0.5) / len(series) / 2 - 0.25
        places = [levels.index(key[0]) + shift for key in groups]
        ax.errorbar(
            places, *error_bars(list(groups.values())), capsize=3, **style | {"linestyle": ""}
        )
        names = [self._terms.value(x, level) for level in levels]
        slanted = {"rotation": 30, "ha": "right"} if len("".join(names)) > 30 else {}
        ax.set_xticks(range(len(levels)), names, **slanted)
        ax.set_xlim(-0.5, len(levels) - 0.5)

    def _cloud(self, ax: Any, panel: Panel, style: Style) -> None:
        x, y = self._dots(ax, panel, style["color"])
        if whole := self._series([], panel.y, panel).get(()):
            bins = bins_of(np.unique(x, return_inverse=True)[1])
            members = [np.flatnonzero(bins == each) for each in np.unique(bins)]
            groups = [whole._replace(units=each, values=y[each]) for each in members]
            draw_band(ax, [x[member].mean() for member in members], groups, **style)

    def _dots(self, ax: Any, panel: Panel, colour: str) -> tuple[np.ndarray, np.ndarray]:
        """Draw some of the sampled points, and return them all."""
        xs, ys = (self._series([], name, panel).get(()) for name in (str(panel.x), panel.y))
        if not (xs and ys):
            return np.zeros(0), np.zeros(0)
        _, in_x, in_y = np.intersect1d(xs.units, ys.units, True, return_indices=True)
        x, y = xs.values[in_x], ys.values[in_y]
        ax.scatter(x[:MOST_DOTS], y[:MOST_DOTS], 6, colour, alpha=0.25, lw=0, rasterized=True)
        return x, y

    def _trade_off(self, ax: Any, panel: Panel, style: Style) -> None:
        runs = self._runs
        if runs.sampled:
            self._dots(ax, panel, style["color"])
            ax.plot([], [], **style | {"linestyle": ""})
            return
        keys = [name for name in runs.varied if name not in panel.at]
        xs, ys = (self._series(keys, name, panel) for name in (str(panel.x), panel.y))
        both = [key for key in xs if key in ys]
        (x, x_bars), (y, y_bars) = (error_bars([of[key] for key in both]) for of in (xs, ys))
        joined = len(keys) == 1 and runs.is_numeric(keys[0])
        dashes = {} if joined else {"linestyle": ""}
        ax.errorbar(x, y, y_bars, x_bars, elinewidth=0.8, **style | dashes)
        if len(runs.groups(runs.varied, panel.y)) <= _MOST_LABELS:
            for key, *point in zip(both, x, y, strict=True):
                words = ", ".join(map(self._terms.value, keys, key))
                ax.annotate(words, point, (4, -9), textcoords="offset points", size=7.5)

    def _histogram(self, ax: Any, panel: Panel, style: Style) -> None:
        values = self._runs.numbers(panel.y) / self._terms.size(panel.y)
        edges = np.histogram_bin_edges(values[np.isfinite(values)], "sturges")
        for group in self._series([], panel.y, panel).values():
            finished = group.values[np.isfinite(group.values)]
            ax.hist(finished, edges, color=style["color"], alpha=0.6, label=style["label"])
        ax.yaxis.set_major_locator(whole_ticks())


def bins_of(codes: np.ndarray) -> np.ndarray:
    """Bins of neighbouring values, from each value's rank among the distinct ones."""
    count = min(_BINS, max(2, len(codes) // 8))
    return codes * count // (codes.max(initial=0) + 1)


def whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True)
