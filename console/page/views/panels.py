"""The panels below the field: measures, events, segments and traffic."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ....coordinator.contract import Measure
from ....coordinator.messaging.ledger import Ledger
from ....workbench.scenarios.segments import Segment
from ..readings import timeline, words
from ..readings.overview import Overview, Traffic
from ..readings.timeline import Bands, Entry, Span
from ..widgets.feed import Cell, Chart, Legend, Readout, Table
from ..widgets.parts import box, card

EVENTS_LISTED, LINKS_LISTED, WIRES_LISTED = 200, 8, 8


class Charts:
    """A chart for each measure, as in Figure 5 of Polvichai et al., and the list of events."""

    def __init__(self, measures: Mapping[str, Measure], letters: Sequence[str]) -> None:
        self._measures, self._letters = measures, letters
        with box(f"charts of-{min(len(measures), 3)}"):
            self._charts = {
                name: Chart(heading=each.label, unit=each.unit) for name, each in measures.items()
            }
            self._bytes = Chart(heading="Bytes", unit="sent so far")
            with card("Events", "events"):
                self._events, self._legend = Table().classes("plain"), Legend()

    def show(
        self,
        overviews: Sequence[Overview],
        listed: Sequence[Sequence[Entry]],
        span: Span,
        now: Bands,
        edited: Bands,
    ) -> None:
        first, is_alone = overviews[0], len(overviews) == 1
        marks = [m for each in listed for m in timeline.marks(each, first.step, span, is_alone)]
        shared = {"span": list(span), "marks": marks, "step": first.step}
        for name, chart in self._charts.items():
            series = [each.series[name] for each in overviews]
            data = shared | {
                "lines": [timeline.line(values, span) for values in series],
                "values": [words.number(float(each[-1])) if len(each) else "–" for each in series],
                "top": self._top(first, name),
                "segments": timeline.levels(first, name, span, now) if is_alone else [],
            }
            if name in edited:
                shift = words.shift(now[name][0], edited[name][0]) if name in now else ""
                data |= {"whatif": list(edited[name]), "shift": shift, "ahead": True}
            chart.show(data)
        sent = [sum(kind["bytes"] for kind in each.traffic.by_kind.values()) for each in overviews]
        lines = [timeline.bytes_line(each, span, each.traffic.step) for each in overviews]
        # Two sides may send equal bytes, and one line would hide the other.
        self._bytes.show(shared | {"lines": lines, "values": [*map(words.size, sent)], "dashed": 1})
        self._show_events(listed, first.step)
        keys = {"line": "Each step"} | ({"mean": "Actual"} if is_alone and first.segments else {})
        if is_alone and (now or any(each.predicted for each in first.segments)):
            keys["predicted"] = "Predicted; 90% of runs"
        self._legend.fill(keys | ({"whatif": "What if"} if edited else {}))

    def _top(self, overview: Overview, name: str) -> Any:
        measure = self._measures[name]
        top = overview.config.get(measure.high_input, measure.high)
        return top if isinstance(top, int | float) else None

    def _show_events(self, listed: Sequence[Sequence[Entry]], step: int) -> None:
        """What happened to every side is listed once."""
        sides: dict[tuple[Any, ...], list[str]] = {}
        for letter, entries in zip(self._letters, listed, strict=True):
            for place, entry in enumerate(entries):
                key = entry[1:] if letter else (*entry[1:], place)
                if entry.step <= step:
                    sides.setdefault(key, []).append(letter or str(entry.number))
        rows = [
            [
                Cell("".join(dict.fromkeys(badges)), tone="badge"),
                Cell(label, detail, "wide"),
                Cell(f"step {at:,}", tone="quiet"),
            ]
            for (at, label, detail, *_), badges in sorted(sides.items(), key=lambda s: s[0][0])
        ]
        self._events.fill([], rows[::-1][:EVENTS_LISTED])


class SegmentTable:
    """The results of the whole mission and after each event, beside what the model said."""

    def __init__(self, letter: str) -> None:
        self._rows: dict[tuple[int, int, int], list[Any]] = {}
        self._recording = None
        with card(f"Results of {letter}" if letter else "Results", "segments"):
            self._table, self._note = Table().classes("tall"), Readout().classes("hint")

    def show(self, overview: Overview, listed: Sequence[Entry]) -> None:
        if overview.recording is not self._recording:
            self._recording, self._rows = overview.recording, {}
        measures, numbers = overview.recording.measures, {each.step: each.number for each in listed}
        segments = [each for each in overview.segments if each.step < overview.step]
        predicts = any(each.predicted for each in segments)
        if len(segments) == 1 and not predicts and segments[0].measured[0] == 0:
            segments = []  # it is the whole mission
        names = list(dict.fromkeys([*overview.results, *(n for s in segments for n in s.actual)]))
        self._rows = {
            (key := (each.step, each.stop, len(names))): self._rows.get(key)
            or _segment_row(each, numbers.get(each.step, 0), names)
            for each in reversed(segments)
        }
        whole = [Cell("Whole mission", f"steps 0–{overview.steps - 1:,}", "total")]
        for name in names:
            result = words.number(overview.results[name]) if name in overview.results else ""
            whole.append(Cell(result, tone="total"))
        headers = [
            measures[name].label if name in measures else words.output(name) for name in names
        ]
        newest_first = [*self._rows.values()]
        rows = [whole, *newest_first[:1]] if overview.results else []
        empty = "This recording holds no results." if overview.steps else "No step has run yet."
        self._table.fill(["", *headers], rows, empty, settled=newest_first[1:])
        notes = [
            "Green is what the model predicted, with the band of 90% of whole runs."
        ] * predicts
        if not all(each.settled for each in segments):
            notes.append("* Its second half, since the event has not taken its whole effect.")
        self._note.show(" ".join(notes))


def _segment_row(segment: Segment, number: int, names: Sequence[str]) -> list[Any]:
    start, stop = segment.measured
    steps = f"steps {start:,}–{stop - 1:,}{'' if segment.settled else '*'}"
    cells = [Cell(f"{number}. {segment.label}", steps, "named")]
    for name in names:
        band = segment.predicted.get(name)
        expected = f"{words.measure(name, band[0])} ({words.band(name, *band[1:])})" if band else ""
        actual = words.measure(name, segment.actual[name]) if name in segment.actual else ""
        cells.append(Cell(actual, expected, "forecast"))
    return cells


class TrafficPanel:
    """Traffic by kind and by fate; for a live mission also between agents and between processes."""

    def __init__(self, letter: str, is_live: bool) -> None:
        self._shown, self._is_live, of = None, is_live, f" of {letter}" if letter else ""
        with box("traffic"):
            with card(f"Traffic{of} by kind", "by-kind"):
                self._kinds = Table()
            with card(f"Fates{of}", "fates"):
                self._fates = Table()
            if is_live:
                with card(f"Busiest links{of}"):
                    self._links = Table()
                with card(f"Between {of and f'{letter}’s '}processes", "wire"):
                    self._wire = Table()

    def show(self, overview: Overview) -> None:
        if (traffic := overview.traffic) is self._shown:
            return
        self._shown, kinds = traffic, traffic.by_kind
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
        unknown = "This recording holds the fates only at its end."
        self._fates.fill([], _fates(traffic), unknown if messages else "Nothing has been sent yet.")
        if self._is_live and traffic.ledger:
            self._show_links(traffic.ledger)
            self._show_wire(traffic.wire)

    def _show_links(self, ledger: Ledger) -> None:
        world, shift = ledger.senders.shape[1] - 1, ledger.pair_shift
        pairs = ledger.pairs * ~np.eye(*ledger.pairs.shape, dtype=bool)
        busiest = np.argsort(-pairs, axis=None, kind="stable")[:LINKS_LISTED]

        def agents(group: int) -> str:
            first, last = group << shift, min(((group + 1) << shift) - 1, world - 1)
            return "world" if first >= world else f"{first}–{last}" if last > first else str(first)

        most = max(1, pairs.max(initial=0).item())
        rows = [
            [Cell(f"{agents(sender)} → {agents(receiver)}", bar=size / most), words.size(size)]
            for sender, receiver in np.column_stack(np.unravel_index(busiest, pairs.shape)).tolist()
            if (size := pairs[sender, receiver].item())
        ]
        self._links.fill(["Agents", "Bytes"], rows, "Nothing has gone to one receiver yet.")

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


def _fates(traffic: Traffic) -> list[list[Any]]:
    """Messages by fate, copies by the cause of their loss, and a radio's bill."""
    rows: list[list[Any]] = [
        [words.label(fate), f"{count:,}"] for fate, count in traffic.fates.items() if count
    ]
    rows += [
        [Cell(f"Cause: {words.label(cause).lower()}", tone="quiet"), f"{count:,} copies"]
        for cause, count in traffic.causes.items()
    ]
    if radio := traffic.radio:
        rows += [
            ["Channel busy", f"{words.number(100 * radio['busy_share'])}%"],
            ["Airtime", f"{words.number(radio['airtime_s'])} s"],
            ["Energy", f"{words.number(radio['joules'])} J"],
        ]
    return rows
