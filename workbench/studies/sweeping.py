"""Study files, and the call that runs one as a sweep."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.toml_files import read_toml
from ...coordinator.inputs import plugins
from ...coordinator.studies.design import Design
from ...coordinator.studies.sweep_options import SweepOptions
from ...coordinator.studies.sweeping import Progress, SweepSummary, preview_sweep, run_sweep
from ..simulations import BUILT_IN, find_simulation


def sweep(
    study: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    dry_run: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> SweepSummary:
    """Run a study, given as a TOML file or a dict of the same shape, into the folder `out`.

    The same call again does only the runs that are missing or failed. Runs that fail raise
    nothing: look at the summary's `failed`. `options` are `backend`, `address` and `run_seconds`.
    """
    how = SweepOptions.parse(options)
    design = read_design(study)
    folder = None if out is None else Path(out)
    if dry_run:
        return preview_sweep(design, folder)
    if folder is None:
        raise InputError("`out` is needed: name a folder for the results.")
    return run_sweep(design, folder, how, progress)


def read_design(study: PathLike | Mapping[str, Any]) -> Design:
    """The design of a study, with its simulation looked up."""
    if not isinstance(study, Mapping):
        study = read_toml(study, "study")
    # The other keys cannot be checked until the simulation is known.
    named = [value for key, value in study.items() if str(key).strip().lower() == "simulation"]
    if not named or not (isinstance(named[0], str) or callable(named[0])):
        raise InputError(
            'A study starts with `simulation`, before any [section]: simulation = "team", '
            '"observe" or "my_file.py:MySimulation".'
        )
    simulation = find_simulation(named[0])
    built_in = simulation.name in BUILT_IN and simulation is find_simulation(simulation.name)
    source = None if built_in else plugins.loader("teamwire.simulations")(named[0])
    return Design(simulation, study, source)
