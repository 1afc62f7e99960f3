"""A mission's result as tables, which the terminal and notebooks both show."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # every command imports this module, and most need neither
    from ..coordinator.engine.result import Result
    from .scenarios.segments import Segment

SEGMENTS_A_TABLE = 4


class ResultTable(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Any]]
    footnotes: Sequence[str] = ()


def tables_of(result: "Result") -> Iterator[ResultTable]:
    measures = result.simulation.measures
    if segments := getattr(result, "segments", None):
        yield from _segment_tables(getattr(result, "title", ""), segments)
    results = [
        (name, or_unfinished(value), "" if value is None else measures[name].unit)
        for name, value in result.results.items()
    ]
    title = f"Results of {result.steps:,} steps, seed {result.config.seed}"
    yield ResultTable(title, ["", "", ""], results)
    yield ResultTable("Traffic: what agents said", ["", "Messages", "Bytes"], _traffic_rows(result))
    if "radio" in result.traffic:
        yield ResultTable(f"Radio: {result.config.radio}", ["", "", ""], _radio_rows(result))
    if result.simulation.names():
        yield senders_table(result.traffic.top_senders)
    yield ResultTable("Wire: what crossed a process boundary", ["", ""], _wire_rows(result))


def closing_line(result: "Result") -> str:
    seconds = result.seconds
    return f"Digest {result.digest}. Start-up {seconds.startup:.2f} s, run {seconds.run:.2f} s."


def senders_table(senders: Sequence[dict[str, Any]]) -> ResultTable:
    columns = senders[0] if senders else ("sender", "messages", "bytes")
    rows = [list(sender.values()) for sender in senders]
    return ResultTable("Top senders", [column.title() for column in columns], rows)


def or_unfinished(result: float | None) -> float | str:
    return "did not finish" if result is None else result


def cell(value: Any) -> str:
    """A value as people like to read it."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.2f}" if abs(value) >= 1 else f"{value:.3g}"


def _segment_tables(title: str, segments: list["Segment"]) -> list[ResultTable]:
    rows = [(each.step, each.label, _changed(each)) for each in segments]
    tables = [ResultTable(title, ["Step", "Event", "Changed"], rows)]
    names = list(dict.fromkeys(name for each in segments for name in each.actual))
    footnotes = []
    if not all(each.settled for each in segments):
        footnotes.append("* The segment ended before its event had taken its whole effect.")
    if any(each.predicted for each in segments):
        for first in range(0, len(segments), SEGMENTS_A_TABLE):
            shown = segments[first : first + SEGMENTS_A_TABLE]
            pairs = [(name, *(_pair(each, name) for each in shown)) for name in names]
            headers = ["Over steps", *map(_span, shown)]
            tables.append(ResultTable("Predicted / actual, after each event", headers, pairs))
        if not all(each.predicted for each in segments):
            footnotes.append("? The model was not trained on these inputs.")
    else:
        actual = [(_span(each), *map(or_unfinished, each.actual.values())) for each in segments]
        tables.append(ResultTable("After each event", ["Over steps", *names], actual))
    return [*tables[:-1], tables[-1]._replace(footnotes=footnotes)]


def _changed(segment: "Segment") -> str:
    return ", ".join(
        f"{name}={'none' if v in ('', None) else v}" for name, v in segment.changes.items()
    )


def _span(segment: "Segment") -> str:
    return f"{segment.measured[0]}-{segment.measured[1] - 1}{'' if segment.settled else '*'}"


def _pair(segment: "Segment", name: str) -> str:
    band, actual = segment.predicted.get(name), segment.actual.get(name)
    if name not in segment.actual:
        return ""
    shown = or_unfinished(actual) if actual is None else _short(actual)
    return f"{_short(band.mean) if band else '?'} / {shown}"


def _short(value: float) -> str:
    if abs(value) >= 1e6:
        return f"{value / 1e6:,.1f}M"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _traffic_rows(result: "Result") -> list[tuple[Any, ...]]:
    traffic = result.traffic
    rows = [(kind, count["messages"], count["bytes"]) for kind, count in traffic.by_kind.items()]
    rows.append(("Total", traffic.messages, traffic.bytes))
    if any(channel.broadcast for channel in result.simulation.channels):
        rows.append(("Total, if one broadcast reaches all", None, traffic.broadcast_bytes))
    if traffic.fates.delivered != traffic.messages:
        rows += [(f"  {fate.replace('_', ' ')}", n, None) for fate, n in traffic.fates.items()]
    return [*rows, ("Busiest sender, in one step", None, traffic.peak_sender_bytes)]


def _radio_rows(result: "Result") -> list[tuple[str, Any, str]]:
    traffic, radio = result.traffic, result.traffic.radio
    rows = [
        ("Length of the mission", sum(radio.seconds.values()), "s"),
        ("Airtime", radio.airtime_s, "s"),
        ("Channel busy", 100 * radio.busy_share, "%"),
        ("Energy", radio.joules, "J"),
        ("  of the hungriest radio", radio.most_joules, "J"),
        *((f"Delay, {name}", ms, "ms") for name, ms in radio.delay_ms.items() if ms is not None),
        ("Received", traffic.receptions, "copies"),
    ]
    causes = traffic.causes.items()
    return rows + [(f"Missed: {cause.replace('_', ' ')}", n, "copies") for cause, n in causes]


def _wire_rows(result: "Result") -> list[tuple[str, Any]]:
    wire = result.wire
    rows: list[tuple[str, Any]] = [("Nothing: it all ran in one process", None)]
    if wire.processes:
        rows = [("Actor processes", wire.processes), ("Frames", wire.frames), ("Bytes", wire.bytes)]
        if wire.cross_node_bytes:
            rows += [("  between nodes", wire.cross_node_bytes), ("Nodes", wire.nodes)]
        trips = wire.round_trip_ms
        rows.append((f"Round trip, ms ({', '.join(trips)})", ", ".join(map(cell, trips.values()))))
        rows.append(("Restarts", wire.restarts))
    if paced := result.real_time:
        rows.append(("Missed deadlines", f"{paced.misses:,} of {paced.decisions:,}"))
    return rows
