"""Panels that live views and replays both show: measures, events, segments and traffic."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ....coordinator.contract import Measure
from ....coordinator.messaging.ledger import Ledger
from ..state import words
from ..state.overview import Overview, Traffic
from ..state.timeline import Bands, Period, Span, measure_chart
from ..widgets.feed import Cell, Chart, Links, Readout, Table
from ..widgets.parts import box, card, hint, text

NO_BANDS: Bands = {}
EVENTS_LISTED, SEGMENTS_COMPARED = 30, 4
LINKS_DRAWN, LINKS_LISTED, WIRES_LISTED = 150, 6, 8
_LEGEND = {
    "line": "Each step",
    "mean": "Its mean",
    "predicted": "Predicted; 90% of runs",
    "whatif": "What if",
}


class Measures:
    """A chart for each measure, as in Figure 5 of Polvichai et al., and the list of events."""

    def __init__(self, measures: Mapping[str, Measure], without: Collection[str] = ()) -> None:
        with box("charts"):
            self._charts = {
                name: Chart(heading=each.label, unit=each.unit) for name, each in measures.items()
            }
            with card("Events", "events"):
                self._events = Events()
                with box("legend"):
                    for key, meaning in _LEGEND.items():
                        if key not in without:
                            text(meaning, "span", f"key {key}")

    def show(
        self,
        overview: Overview,
        shown: Sequence[Period],
        span: Span,
        whatif: Bands = NO_BANDS,
        now: Bands = NO_BANDS,
    ) -> None:
        for name, chart in self._charts.items():
            data = measure_chart(overview, name, shown, span) | {"step": overview.step}
            if name in whatif:
                shift = words.shift(now[name][0], whatif[name][0]) if name in now else ""
                data |= {"whatif": list(whatif[name]), "shift": shift, "ahead": True}
            chart.show(data)
        self._events.show(shown)


class Events:
    def __init__(self) -> None:
        self._table = Table().classes("plain")

    def show(self, shown: Sequence[Period]) -> None:
        rows = [
            [
                Cell(str(each.number), tone="badge"),
                Cell(each.title, each.detail, "wide"),
                Cell(f"step {each.start:,}", tone="quiet"),
            ]
            for each in reversed(shown[-EVENTS_LISTED:])
        ]
        self._table.fill([], rows)


class Segments:
    """What each configuration did, beside what the model said that it would."""

    def __init__(self, settling: int) -> None:
        with card("Actual beside predicted", "segments"):
            self._table = Table()
            hint(
                f"Actual is the mean of the chart's line, from {settling} steps after its event "
                "on. A band holds 90% of whole runs, not of single steps, so a short segment "
                "often falls outside it."
            )

    def show(self, overview: Overview, shown: Sequence[Period]) -> None:
        shown = shown[-SEGMENTS_COMPARED:][::-1]
        headers: list[Any] = ["Measure"]
        for each in shown:
            steps = f"steps {each.settled:,}–{each.stop:,}" if each.means else "not yet"
            headers += [
                Cell(f"Actual {each.number}", steps),
                Cell("Predicted", "and its band", "left"),
            ]
        rows = [
            [measure.label, *(cell for each in shown for cell in _comparison(each, name))]
            for name, measure in overview.measures.items()
        ]
        self._table.fill(headers, rows)


def _comparison(segment: Period, name: str) -> tuple[Cell, Cell]:
    actual, band = segment.means.get(name), segment.predicted.get(name)
    shown = Cell("–" if actual is None else words.number(actual), tone="total")
    if not band:
        return shown, Cell("none", tone="left quiet")
    return shown, Cell(words.number(band[0]), words.band(name, *band[1:]), "left forecast")


class TrafficPanel:
    """Traffic by kind; for a live mission also by link, between agents and between processes."""

    def __init__(self, live: bool) -> None:
        self._shown, self._live = None, live
        with box("traffic"):
            with card("Traffic by kind"):
                self._kinds, self._fates = Table(), Readout().classes("hint")
            if live:
                with card("Traffic by link", "by-link"), box("beside"):
                    self._ring, self._links = Links(), Table()
                with card("Between processes"):
                    self._wire = Table()

    def show(self, traffic: Traffic) -> None:
        if traffic is self._shown:
            return
        self._shown = traffic
        kinds = traffic.by_kind
        most = max([1, *(kind["bytes"] for kind in kinds.values())])
        rows: list[list[Any]] = [
            [
                Cell(name, bar=round(kind["bytes"] / most, 3)),
                f"{kind['messages']:,}",
                words.size(kind["bytes"]),
            ]
            for name, kind in kinds.items()
        ]
        messages, sent = (sum(each[n] for each in kinds.values()) for n in ("messages", "bytes"))
        total = f"First {traffic.step:,} steps", f"{messages:,}", words.size(sent)
        rows.append([Cell(each, tone="total") for each in total])
        self._kinds.fill(["Kind", "Messages", "Bytes"], rows)
        self._fates.show(fates(traffic))
        if self._live and traffic.ledger:
            self._show_links(traffic.ledger)
            self._show_wire(traffic.wire)

    def _show_links(self, ledger: Ledger) -> None:
        groups = ((ledger.senders.shape[1] - 2) >> ledger.pair_shift) + 1  # without the world
        pairs = ledger.pairs[:groups, :groups]
        senders, receivers = np.nonzero(pairs * ~np.eye(groups, dtype=bool))
        sizes = pairs[senders, receivers]
        busiest = np.argsort(-sizes, kind="stable")[:LINKS_DRAWN]
        links = np.column_stack([senders, receivers, sizes])[busiest].tolist()
        most, sent = sizes.max(initial=1).item(), pairs.sum(axis=1)
        self._ring.show(
            {
                "senders": (sent / sent.max(initial=1)).round(2).tolist(),
                "links": [[*ends, round(size / most, 2)] for *ends, size in links],
            }
        )

        def agents(group: int) -> str:
            first, last = group << ledger.pair_shift, ((group + 1) << ledger.pair_shift) - 1
            last = min(last, ledger.senders.shape[1] - 2)
            return f"{first}–{last}" if last > first else str(first)

        rows = [
            [Cell(f"{agents(sender)} → {agents(receiver)}", bar=size / most), words.size(size)]
            for sender, receiver, size in links[:LINKS_LISTED]
        ]
        self._links.fill(["Busiest agents", "Bytes"], rows, "Nothing has been sent yet.")

    def _show_wire(self, wire: Mapping[str, Any]) -> None:
        links = sorted(wire["links"], key=lambda link: -link["bytes"])[:WIRES_LISTED]
        rows: list[list[Any]] = [
            [
                Cell(
                    f"{link['sender']} → {link['receiver']}",
                    "between nodes" if link["cross_node"] else "",
                    bar=link["bytes"] / links[0]["bytes"],
                ),
                f"{link['frames']:,}",
                words.size(link["bytes"]),
            ]
            for link in links
        ]
        if trip := wire["round_trip_ms"].get("p50"):
            summary = "Median round trip", "", f"{words.number(trip)} ms"
            rows.append([Cell(each, tone="total") for each in summary])
        if wire["restarts"]:
            rows.append(["Recoveries from a lost actor", "", f"{wire['restarts']:,}"])
        nothing = "Nothing crosses a process boundary, because this mission runs inline."
        self._wire.fill(["Link", "Frames", "Bytes"], rows, nothing)


def fates(traffic: Traffic) -> str:
    """What became of the messages, unless all were delivered."""
    counts = {fate.replace("_", " "): count for fate, count in traffic.fates.items() if count}
    if counts.keys() <= {"delivered"}:
        return ""
    return ", ".join(f"{count:,} {fate}" for fate, count in counts.items())
