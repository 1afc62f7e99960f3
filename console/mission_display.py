"""Runs one mission for a command, and shows its results and its bill."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from ..coordinator.engine.result import OutputError, Result
from ..workbench import missions
from .display import cell, note, or_unfinished, print_json, print_senders, print_table, progress_bar
from .options import JsonFlag

if TYPE_CHECKING:
    from ..workbench.scenarios.segments import Segment

SEGMENTS_A_TABLE = 4
_EVENTS = Group("Events", sort_key=-1)


def run_and_show(
    simulation: str,
    /,
    *,
    scenario: Annotated[
        str | None,
        Parameter(
            help="A TOML file of starting inputs and events, or the name of a shipped scenario, "
            "such as figure-4. Other options override its starting inputs.",
            metavar="FILE",
            group=_EVENTS,
        ),
    ] = None,
    change: Annotated[
        list[str] | None,
        Parameter(
            help="Change an input before a step, such as 100:loss=20. May be repeated.",
            metavar="STEP:NAME=VALUE",
            group=_EVENTS,
        ),
    ] = None,
    model: Annotated[
        str | None,
        Parameter(
            help="The model that meets a scenario's goals. For TeamSim, the shipped one by "
            "default.",
            metavar="FILE",
            group=_EVENTS,
        ),
    ] = None,
    plot: Annotated[
        str | None, Parameter(help="Save a picture: PNG, SVG or PDF.", metavar="FILE")
    ] = None,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Its keywords are the options that `observe`, `team` and `run` share."""
    try:
        with progress_bar("Mission", "steps") as progress:
            result = missions.run(
                simulation,
                scenario=scenario,
                change=change,
                model=model,
                plot=plot,
                progress=progress,
                **options,
            )
    except OutputError as error:
        _show_result(error.result, json)
        raise
    _show_result(result, json)
    if plot:
        note(f"Saved the picture in {plot}.")
    if options.get("trace"):
        note(f"Saved the trace in {options['trace']}; `teamwire trace` reads it.")
    if options.get("record"):
        note(f"Saved the recording in {options['record']}; `teamwire replay` plays it.")


def _show_result(result: Result, json: bool) -> None:
    for text in result.notes:
        note(text)
    if json:
        print_json(result.to_dict())
        return
    measures = result.simulation.measures
    if segments := getattr(result, "segments", None):
        _show_segments(getattr(result, "title", ""), segments)
    print_table(
        f"Results of {result.steps:,} steps, seed {result.config.seed}",
        ["", "", ""],
        [
            (name, or_unfinished(value), "" if value is None else measures[name].unit)
            for name, value in result.results.items()
        ],
    )
    print_table("Traffic: what agents said", ["", "Messages", "Bytes"], _traffic_rows(result))
    if "radio" in result.traffic:
        print_table(f"Radio: {result.config.radio}", ["", "", ""], _radio_rows(result))
    if result.simulation.names():
        print_senders(result.traffic.top_senders)
    print_table("Wire: what crossed a process boundary", ["", ""], _wire_rows(result))
    seconds = result.seconds
    print(f"Digest {result.digest}. Start-up {seconds.startup:.2f} s, run {seconds.run:.2f} s.")


def _show_segments(title: str, segments: list["Segment"]) -> None:
    rows = [(each.step, each.label, _changed(each)) for each in segments]
    print_table(title, ["Step", "Event", "Changed"], rows)
    names = list(dict.fromkeys(name for each in segments for name in each.actual))
    footnotes = []
    if not all(each.settled for each in segments):
        footnotes.append("* The segment ended before its event had taken its whole effect.")
    if any(each.predicted for each in segments):
        for first in range(0, len(segments), SEGMENTS_A_TABLE):
            shown = segments[first : first + SEGMENTS_A_TABLE]
            print_table(
                "Predicted / actual, after each event",
                ["Over steps", *map(_span, shown)],
                [(name, *(_pair(each, name) for each in shown)) for name in names],
            )
        if not all(each.predicted for each in segments):
            footnotes.append("? The model was not trained on these inputs.")
    else:
        actual = [(_span(each), *map(or_unfinished, each.actual.values())) for each in segments]
        print_table("After each event", ["Over steps", *names], actual)
    if footnotes:
        print(*footnotes, "", sep="\n")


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


def _traffic_rows(result: Result) -> list[tuple[Any, ...]]:
    traffic = result.traffic
    rows = [(kind, count["messages"], count["bytes"]) for kind, count in traffic.by_kind.items()]
    rows.append(("Total", traffic.messages, traffic.bytes))
    if any(channel.broadcast for channel in result.simulation.channels):
        rows.append(("Total, if one broadcast reaches all", None, traffic.broadcast_bytes))
    if traffic.fates.delivered != traffic.messages:
        rows += [(f"  {fate.replace('_', ' ')}", n, None) for fate, n in traffic.fates.items()]
    return [*rows, ("Busiest sender, in one step", None, traffic.peak_sender_bytes)]


def _radio_rows(result: Result) -> list[tuple[str, Any, str]]:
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


def _wire_rows(result: Result) -> list[tuple[str, Any]]:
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
