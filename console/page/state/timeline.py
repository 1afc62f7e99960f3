"""Turns an overview into charts: thinned lines, events, and each segment's mean and prediction."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ....teamsim.protocol import WINDOW
from . import words
from .overview import Overview

MOST_POINTS = 300  # in a line, however long the mission
MOST_MARKS = 60
SETTLING_STEPS = WINDOW  # TeamSim's measures trail by this much
Bands = Mapping[str, Sequence[float]]  # each measure's predicted mean, low and high
Predictor = Callable[[Mapping[str, Any]], Bands]


class Period(NamedTuple):
    """The steps from one change to the next."""

    number: int
    start: int
    stop: int
    title: str
    detail: str
    settled: int  # the first step that shows nothing of the configuration before
    means: dict[str, float]  # from `settled` on; empty before it
    predicted: Bands


class Span(NamedTuple):
    """The steps that charts show. The mission may not have reached `stop`."""

    start: int
    stop: int

    @classmethod
    def following(cls, step: int, least: int, most: int | None) -> "Span":
        """Grows from `least` steps to `most`, and then moves along."""
        return cls(max(0, step - most) if most else 0, max(least, step))


def segments(
    overview: Overview,
    predictor: Predictor | None,
    settling: int = 0,
    most: int | None = MOST_MARKS,
) -> list[Period]:
    """The latest segments, oldest first. Where events have names, a drift's stages are none."""
    config, turns = dict(overview.first), []
    named = {event.step: event for event in overview.events}
    for step in sorted({0, *overview.changes, *named}):
        change = overview.changes.get(step, {})
        detail, config = words.changes(config, change), config | dict(change)
        if step == 0 or step in named or (detail and not named):
            turns.append((step, detail, config))
    found = []
    for index in range(len(turns))[-most if most else 0 :]:
        (start, detail, config), event = turns[index], named.get(turns[index][0])
        stop = turns[index + 1][0] if index + 1 < len(turns) else overview.step
        settled = start + settling if start or detail else 0
        series = overview.series if stop > settled else {}
        found.append(
            Period(
                number=index + 1,
                start=start,
                stop=stop,
                title=event.label if event else "Changed" if detail else "Start",
                detail=detail,
                settled=settled,
                means={name: float(v[settled:stop].mean()) for name, v in series.items()},
                predicted=(event and event.predicted) or (predictor(config) if predictor else {}),
            )
        )
    return found


def line(values: np.ndarray, span: Span) -> list[list[float]]:
    """Steps and values, as means over bins whose edges stay put while the span moves."""
    width = -(-(span.stop - span.start) // MOST_POINTS) or 1
    first = span.start // width * width
    edges = np.arange(first, len(values), width)
    if not len(edges):
        return [[], []]
    counts = np.diff(edges, append=len(values))
    means = np.add.reduceat(values[first:], edges - first, dtype=float) / counts
    return [(edges + (counts + 1) / 2).tolist(), means.round(2).tolist()]


def bytes_line(overview: Overview, span: Span) -> list[list[float]]:
    """The bytes sent so far, between the ledger's readings."""
    last = overview.sent[-1, 0]
    steps = np.unique(np.linspace(min(span.start, last), last, MOST_POINTS).round())
    first = max(0, int(np.searchsorted(overview.sent[:, 0], span.start)) - 1)
    return [steps.tolist(), np.interp(steps, *overview.sent[first:].T).round().tolist()]


def marks(shown: Sequence[Period], span: Span, numbered: bool = True) -> list[list[Any]]:
    """Each event's step and number."""
    return [
        [segment.start, segment.number if numbered else ""]
        for segment in shown
        if segment.start >= span.start and segment.start > 0
    ]


def measure_chart(
    overview: Overview, name: str, shown: Sequence[Period], span: Span
) -> dict[str, Any]:
    values = overview.series[name]
    return {
        "span": list(span),
        "lines": [line(values, span)],
        "marks": marks(shown, span),
        "values": [words.number(float(values[-1])) if len(values) else "–"],
        "top": overview.measures[name].high,
        "segments": [
            {
                "start": segment.start,
                # The latest prediction stands until the next change.
                "stop": segment.stop if segment is not shown[-1] else span.stop,
                "mean": [segment.settled, segment.stop, segment.means[name]]
                if segment.means
                else None,
                "band": list(segment.predicted.get(name, ())) or None,
            }
            for segment in shown
            if segment.stop >= span.start
        ],
    }
