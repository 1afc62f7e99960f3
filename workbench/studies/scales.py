"""The scales of a sweep's figure: which are logarithmic or shared, their ends and their ticks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter, StrMethodFormatter

from ...coordinator.errors import InputError
from ...coordinator.formats.toml_files import keyed
from ...coordinator.studies.grouping import Names, Runs, listed
from .marks import Panel, whole_ticks
from .terms import Terms

SHARING = ("result", "all", "none")
_LOG_SPAN = 30  # an axis is logarithmic when its values span this factor, in growing steps
_MOST_MARKED_LEVELS = 8


class Scales:
    """`log` and `limits` name what is on an axis, or say "x" or "y" for all that is on one."""

    def __init__(
        self,
        runs: Runs,
        terms: Terms,
        panels: Sequence[Panel],
        log: Names,
        limits: Mapping[str, Any] | None,
        share: str,
    ) -> None:
        self._runs, self._terms, self._panels, self._share = runs, terms, panels, share
        if share not in SHARING:
            raise InputError(f"`share` must be one of {', '.join(SHARING)}, not {share!r}.")
        xs, ys = [p.x or p.y for p in panels], [p.y for p in panels if p.x]
        self._meanings = {"x": xs, "y": ys} | {name: [name] for name in (*xs, *ys)}
        named = [name for name in listed(log) if name.lower() != "none"]
        self._log = set(self._by_column(dict.fromkeys(named), "log")) if listed(log) else None
        self._limits = {n: _ends(n, ends) for n, ends in self._by_column(limits, "limits").items()}
        for name in sorted(self._log or ()):
            if (self._values(name) < 0).any() or not self._values(name).any():
                raise InputError(f"{name} is negative or always 0, so leave it out of `log`.")
            if min(self._limits.get(name, [1])) <= 0 < self._values(name).min():
                raise InputError(f"{name} is in `log`, so its `limits` must be above 0.")
        if share == "all" and len({self._is_log(y, "y") for y in ys}) > 1:
            raise InputError("Panels that `share` one scale must all be in `log`, or none.")

    def apply(self, axes: Sequence[Any]) -> None:
        """Call it once the panels are drawn."""
        leaders: dict[str, Any] = {}
        for ax, panel in zip(axes, self._panels, strict=True):
            leader = leaders.setdefault("" if self._share == "all" else panel.y, ax)
            if leader is not ax and self._share != "none":
                ax.sharey(leader)
        for ax, panel in zip(axes, self._panels, strict=True):
            if not panel.x or self._is_number_line(panel.x):
                self._set(ax, "x", panel.x or panel.y)
            if panel.x:
                self._set(ax, "y", panel.y)

    def _by_column(self, given: Mapping[str, Any] | None, option: str) -> dict[str, Any]:
        place = f"`{option}`, which takes what is on an axis"
        found = keyed(given or {}, self._meanings, place)
        columns = {name: value for key, value in found.items() for name in self._meanings[key]}
        if words := [name for name in columns if not self._is_number_line(name)]:
            raise InputError(
                f"Not all values of {words[0]} are numbers, so it takes no `{option}`."
            )
        return columns

    def _is_number_line(self, name: str) -> bool:
        return name not in self._runs.varied or self._runs.is_numeric(name)

    def _values(self, name: str) -> np.ndarray:
        """The distinct ones, ascending, as they are shown."""
        values = self._runs.numbers(name)
        return np.unique(values[np.isfinite(values)]) / self._terms.size(name)

    def _is_log(self, name: str, axis: str) -> bool:
        if self._log is not None:
            return name in self._log
        values = self._values(name)
        if axis == "y" or name in self._runs.sampled or not self._panels[0].x or not len(values):
            return False
        lowest = min([values[0], *self._limits.get(name, ())])
        grows = name not in self._runs.gridded or np.median(values) < values[-1] / 4
        return bool(lowest > 0 and _LOG_SPAN * values[0] <= values[-1] and grows)

    def _set(self, ax: Any, which: str, name: str) -> None:
        axis, values, is_log = (
            getattr(ax, f"{which}axis"),
            self._values(name),
            self._is_log(name, which),
        )
        set_scale = getattr(ax, f"set_{which}scale")
        if is_log and values[0] == 0:
            set_scale("symlog", linthresh=values[1], linscale=0.5)  # a straight stretch from 0
        elif is_log:
            set_scale("log")
            if values[-1] < 1000 * values[0]:  # powers of ten alone would leave it almost bare
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_minor_formatter(NullFormatter())
        if values.max(initial=0) >= 100_000:
            axis.set_major_formatter(EngFormatter())
        elif is_log:
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
        is_whole = self._runs.columns[name].kind == "int" and self._terms.size(name) == 1
        if name in self._runs.gridded and _can_mark_each(values, is_log):
            levels = self._runs.levels(name)
            axis.set_ticks(values, [self._terms.value(name, level) for level in levels])
            axis.minorticks_off()
        elif name in self._runs.varied and is_whole and not is_log:
            axis.set_major_locator(whole_ticks())
        if name in self._runs.gridded:  # also the levels at which there is nothing to draw
            ax.update_datalim([(level, 1) for level in values], updatey=False)
        ax.autoscale(axis=which)
        if name in self._limits:
            ax.set(**{f"{which}lim": self._limits[name]})


def _can_mark_each(levels: np.ndarray, is_log: bool) -> bool:
    spaced = (np.diff(levels) > np.ptp(levels) / 25).all()
    return len(levels) <= _MOST_MARKED_LEVELS and bool(is_log or spaced)


def _ends(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given.split(":") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not (math.isfinite(low - high) and low < high):
        raise InputError(f"`limits` of {name} must be LOW:HIGH, such as 0:24, not {given!r}.")
    return low, high
