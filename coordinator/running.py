"""Puts a mission together from one call's options: its engine, its placement and its records."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .contract import Simulation
from .engine.changes import Changes
from .engine.mission import Mission
from .engine.placement import InlinePlacement
from .engine.result import Result, keeping
from .engine.run_options import RunOptions, parse_options
from .engine.station import Lateness
from .engine.watchers import NowAndThen, Watcher
from .guards.conformance import check_declarations, refuse_inputs_named

Progress = Callable[[int, int], None]  # steps done, and steps in all


def open_mission(
    simulation: Simulation[Any],
    options: RunOptions,
    changes: Changes | None = None,
    lateness: Mapping[int, Lateness] | None = None,
    watchers: Sequence[Watcher] = (),
) -> Mission:
    """What `options` do not ask for is not imported, since each takes a while."""
    records: list[Watcher] = []
    if options.record is not None:
        from .records.recorder import RecordingFile

        records.append(RecordingFile(options, simulation))
    if options.trace or any(watcher.reads_messages for watcher in (*records, *watchers)):
        simulation = copy.copy(simulation)
        simulation.is_traced = True
    if options.trace:
        from .records.tracing import TraceWriter

        check_declarations(simulation)
        records.insert(0, TraceWriter(options.trace, simulation))
    if options.backend == "ray":
        from .cluster.ray_placement import RayPlacement

        return Mission(simulation, options, RayPlacement, changes, lateness, [*records, *watchers])
    return Mission(simulation, options, InlinePlacement, changes, lateness, [*records, *watchers])


def as_simulation(named: Any) -> type[Simulation[Any]]:
    """A class that is not one itself, such as an Agent, may say which simulation runs it."""
    return named.__simulation__() if hasattr(named, "__simulation__") else named


def start(simulation: type[Any], changes: Changes | None = None, **options: Any) -> Mission:
    """A live mission, standing before step 0. `options` are its inputs and how to run it."""
    simulation = as_simulation(simulation)
    refuse_inputs_named(("simulation", "changes", "progress"), simulation)
    return open_mission(*parse_options(simulation, options), changes)


def run(
    simulation: type[Any],
    changes: Changes | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Run a whole mission."""
    with start(simulation, changes, **options) as mission:
        report_progress(mission, progress)
        mission.advance()
        return close_with(mission, mission.result())


def close_with(mission: Mission, result: Result) -> Result:
    """Finish a mission's files. If one fails, the OutputError carries `result`."""
    with keeping(result, "the mission's files"):
        mission.close()
    return result


def report_progress(mission: Mission, progress: Progress | None) -> None:
    if progress:
        mission.watch(NowAndThen(lambda _: progress(mission.step, mission.simulation.config.steps)))
