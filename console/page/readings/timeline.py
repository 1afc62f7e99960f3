"""Turns an overview into charts: thinned lines, events, and each segment beside its prediction."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.engine.changes import ChangeHistory
from . import words
from .overview import Overview

MOST_POINTS = 300  # in a line, however long the mission
MOST_MARKS = 60
Bands = Mapping[str, Sequence[float]]  # each measure's predicted mean, low and high


class Span(NamedTuple):
    """The steps that charts show. The mission may not have reached `stop`."""

    start: int
    stop: int

    @classmethod
    def following(cls, step: int, least: int, most: int | None) -> "Span":
        """Grows from `least` steps to `most`, and then moves along."""
        return cls(max(0, step - most) if most else 0, max(least, step))


class Entry(NamedTuple):
    """An event as it is listed. Those at one step share the number of the segment they begin."""

    number: int
    step: int
    label: str
    detail: str


def entries(overview: Overview) -> list[Entry]:
    """The events of all the steps that have run, oldest first."""
    history, first = ChangeHistory(overview.changes), overview.recording.config
    found = [] if overview.turns and overview.turns[0].step == 0 else [Entry(1, 0, "Start", "")]
    config: dict[str, Any] = {}
    for turn in overview.turns:
        if begins := not found or found[-1].step != turn.step:
            config = first | history.before(turn.step)
        number = (found[-1].number if found else 0) + begins
        found.append(Entry(number, turn.step, turn.label, words.changes(config, turn.settings)))
        config = config | turn.changes
    return found


def line(values: np.ndarray, span: Span) -> list[list[Any]]:
    """Steps and values, as means over bins whose edges stay put while the span moves."""
    width = -(-(span.stop - span.start) // MOST_POINTS) or 1
    first = span.start // width * width
    edges = np.arange(first, len(values), width)
    if not len(edges):
        return [[], []]
    counts = np.diff(edges, append=len(values))
    means = np.add.reduceat(values[first:], edges - first, dtype=float) / counts
    # To five figures, so that a small error still has a line. JSON has no NaN.
    shown = [float(f"{mean:.5g}") if np.isfinite(mean) else None for mean in means.tolist()]
    return [(edges + (counts + 1) / 2).tolist(), shown]


def bytes_line(overview: Overview, span: Span, last: int) -> list[list[float]]:
    """The bytes sent so far, between the ledger's readings up to step `last`."""
    marks = overview.recording.traffic
    start, stop = (bisect.bisect(marks, at, key=lambda m: m.step) for at in (span.start, last))
    places = (
        np.unique(np.linspace(max(0, start - 1), stop - 1, MOST_POINTS).round()) if stop else []
    )
    read = [(0, 0), *((marks[int(at)].step, sum(marks[int(at)].bytes.values())) for at in places)]
    steps = np.unique(np.linspace(min(span.start, last), last, MOST_POINTS).round())
    return [steps.tolist(), np.interp(steps, *np.array(read, float).T).round().tolist()]


def marks(listed: Sequence[Entry], step: int, span: Span, numbered: bool) -> list[list[Any]]:
    """The step and the number of each event that the charts show."""
    numbers = {each.step: each.number for each in listed if max(1, span.start) <= each.step <= step}
    return [[at, number if numbered else ""] for at, number in numbers.items()][-MOST_MARKS:]


def levels(overview: Overview, name: str, span: Span, ahead: Bands) -> list[dict[str, Any]]:
    """Each segment's result and prediction. `ahead` is expected from the latest step on."""
    shown = [each for each in overview.segments if each.stop >= span.start]
    found = [
        {
            "start": each.step,
            "stop": each.stop,
            "mean": [*each.measured, each.actual[name]]
            if each.actual.get(name) is not None and each.stop <= overview.step
            else None,
            "band": list(each.predicted.get(name, ())) or None,
        }
        for each in shown[-MOST_MARKS:]
        if each.step <= overview.step
    ]
    if name in ahead:
        found.append({"start": overview.steps, "stop": None, "mean": None, "band": [*ahead[name]]})
    return found
