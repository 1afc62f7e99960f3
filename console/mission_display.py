"""Runs one mission for a command, and shows its results and its bill."""

from typing import Annotated, Any

from cyclopts import Group, Parameter

from ..coordinator.engine.result import OutputError, Result
from ..workbench import missions
from ..workbench.mission_tables import closing_line, tables_of
from .display import note, print_json, print_table, progress_bar
from .options import JsonFlag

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
    for table in tables_of(result):
        print_table(*table)
    print(closing_line(result))
