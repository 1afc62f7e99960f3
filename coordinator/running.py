"""Starts a mission of any simulation from one call's options, or runs it to its end."""

from collections.abc import Callable
from typing import Any

from .contract import Simulation
from .engine.changes import Changes
from .engine.mission import Mission
from .engine.result import Result, keeping
from .engine.run_options import parse_options
from .errors import InputError

_WORKBENCH_OPTIONS = {"plot", "scenario", "model", "change"}
Progress = Callable[[int, int], None]  # steps done, and steps in all


def start(
    simulation: type[Simulation[Any]], changes: Changes | None = None, **options: Any
) -> Mission:
    """A live mission, standing before step 0. `options` are its inputs and how to run it."""
    if "scenario" in options:
        raise InputError(
            "A live mission with a `scenario` comes from teamwire.workbench.start_scenario."
        )
    configured, run_options = parse_options(simulation, options)
    if run_options.record is None:
        return Mission(configured, run_options, changes)
    from .records.recorder import RecordedMission

    return RecordedMission(configured, run_options, changes)


def run(
    simulation: type[Simulation[Any]],
    changes: Changes | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Result:
    """Run a whole mission."""
    if _WORKBENCH_OPTIONS & options.keys():
        from importlib.metadata import entry_points

        # The workbench depends on this package, so it registers its runner rather than be imported.
        runner = entry_points(group="teamwire")["run"].load()
        return runner(simulation, changes=changes, progress=progress, **options)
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
        mission.watchers.append(lambda _: progress(mission.step, mission.simulation.config.steps))
