"""Target observation's pictures, for live missions and replays: the field, coverage and bytes."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from ..state import words
from ..state.overview import Overview
from ..state.timeline import Span, bytes_line, line, marks, segments
from ..widgets.feed import Chart
from ..widgets.parts import box, text

COVERAGE, PRESENT = "mean_observed", "mean_present"
_LEGEND = {
    "observer": "Observer and its range, by subset",
    "destination": "Destination",
    "observed": "Observed target",
    "missed": "Missed target",
}


def field_picture(overview: Overview, chosen: Collection[int] = ()) -> dict[str, Any]:
    scene, config = overview.scene, overview.config
    size = [float(config["width"]), float(config["height"])]
    decimals = 4 - round(math.log10(max(size)))  # finer than a pixel

    def points(rows: np.ndarray) -> list[list[float]]:
        return rows.reshape(-1, 2).astype(float).round(decimals).tolist()

    return {
        "step": overview.step,
        "size": size,
        "range": float(config["sensor_range"]),
        "radio": config.get("radio_range"),
        "observers": points(scene.observers),
        "destinations": points(scene.destinations),
        "subsets": scene.subsets.tolist(),
        "steered": scene.steered.tolist(),
        "targets": [None if math.isnan(x) else [x, y] for x, y in points(scene.targets)],
        "observed": scene.observed.tolist(),
        "obstacles": scene.obstacles.reshape(-1, 4),
        "chosen": sorted(chosen),
    }


def score(overview: Overview) -> str:
    """Such as "19 of 24 observed"."""
    values, targets = overview.series[COVERAGE], overview.config["targets"]
    if len(present := overview.series.get(PRESENT, [])):
        targets = int(present[-1])
    return f"{values[-1]:,.0f} of {targets:,} observed" if len(values) else f"{targets:,} targets"


def field_legend() -> None:
    with box("legend field-legend"):
        for key, meaning in _LEGEND.items():
            text(meaning, "span", f"key {key}")


class CoverageCharts:
    """Coverage and bytes over time, with a line for each mission."""

    def __init__(self) -> None:
        with box("charts pair"):
            self._coverage = Chart(heading="Coverage", unit="targets observed; mean so far")
            self._bytes = Chart(heading="Bytes", unit="sent so far")

    def show(self, overviews: Sequence[Overview], span: Span) -> None:
        events = [mark for each in overviews for mark in marks(segments(each, None), span, False)]
        series = [each.series[COVERAGE] for each in overviews]
        present = overviews[0].series.get(PRESENT)
        top = overviews[0].config["targets"] if present is None else int(present.max(initial=1))
        shared = {"span": list(span), "marks": events}
        self._coverage.show(
            shared
            | {
                "lines": [line(values, span) for values in series],
                "values": [f"{values.mean():,.2f}" if len(values) else "–" for values in series],
                "top": top,
            }
        )
        self._bytes.show(
            shared
            | {
                "lines": [bytes_line(each, span) for each in overviews],
                "values": [words.size(each.sent[-1, 1]) for each in overviews],
                "dashed": True,  # equal subsets send equal bytes, and one line would hide the other
            }
        )
