"""One mission of any simulation, with its picture: what `observe`, `team` and `run` do."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..coordinator import running
from ..coordinator.engine.changes import Changes
from ..coordinator.engine.result import Result, keeping
from ..coordinator.errors import InputError
from ..coordinator.formats.files import PathLike
from .notebooks import as_html
from .simulations import find_simulation

if TYPE_CHECKING:
    from .models.questions import ModelLike
    from .scenarios.reading import ScenarioLike


def run(
    simulation: Any,
    *,
    scenario: "ScenarioLike | None" = None,
    model: "ModelLike" = None,
    plot: PathLike | None = None,
    change: Sequence[str] | None = None,
    changes: Changes | None = None,
    progress: running.Progress | None = None,
    **options: Any,
) -> Result:
    """Run "team", "observe" or your own simulation, and save its picture in `plot`.

    With a `scenario`, the result also has `segments`; `model` then predicts and meets goals.
    `change` spells `changes` as the command line does: ["100:loss=20"].
    """
    if change and changes:
        raise InputError("Give `change` or `changes`, not both.")
    changes = _parse_changes([change] if isinstance(change, str) else change) if change else changes
    if plot is not None:
        _check_picture(plot, options)
    if scenario is not None:
        from .scenarios.director import start_scenario

        director = start_scenario(scenario, simulation, model=model, changes=changes, **options)
        with director.mission as mission:
            running.report_progress(mission, progress)
            director.advance()
            result = director.result()
            running.close_with(mission, result)
    elif model is not None:
        raise InputError("`model` serves a scenario's goals, so give a `scenario` too.")
    else:
        result = running.run(find_simulation(simulation), changes, progress, **options)
    result = dataclasses.replace(result, as_html=as_html)
    if plot is not None:
        from .figures.mission import plot_mission

        with keeping(result, plot):
            plot_mission(result, plot)
    return result


def _parse_changes(texts: Sequence[str]) -> Changes:
    changes: dict[int, dict[str, str]] = {}
    for text in texts:
        match = re.fullmatch(r"\s*(\d{1,19})\s*:\s*([\w-]+)\s*=(.*)", str(text), re.ASCII)
        if not match:
            raise InputError(f"`change` takes STEP:NAME=VALUE, such as 100:loss=20, not {text!r}.")
        changes.setdefault(int(match[1]), {})[match[2].replace("-", "_")] = match[3].strip()
    return changes


def _check_picture(plot: PathLike, options: dict[str, Any]) -> None:
    from .figures.style import figure_path

    picture = figure_path(plot).resolve()
    for other in ("record", "trace"):
        if options.get(other) and Path(options[other]).resolve() == picture:
            raise InputError(f"`plot` and `{other}` name the same file. Give each its own.")
