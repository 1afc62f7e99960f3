"""The command that repeats a mission, with every intervention."""

import shlex
from collections.abc import Mapping
from typing import Any

from ....coordinator.inputs.config import RunConfig
from ..readings import words
from ..readings.overview import Overview
from .launcher import USUAL_SIMULATIONS
from .workspace import Workspace


def command(workspace: Workspace, overview: Overview) -> str:
    launcher, scenario = workspace.launcher, workspace.scenario
    first, steps = overview.simulation.config, overview.steps
    inputs = {name: value for name, value in vars(first).items() if name in first.model_fields_set}
    inputs.pop("steps", None)
    if steps:
        inputs["steps"] = steps
    options: dict[str, Any] = {}
    if scenario and _is_all_scripted(workspace, overview):
        scripted = {name: _spelled(value) for name, value in scenario.start.items()}
        inputs = {n: value for n, value in inputs.items() if scripted.get(n) != _spelled(value)}
        options = {"scenario": scenario.source} | launcher.own_model(workspace.simulation)
        changes: Mapping[int, Mapping[str, Any]] = {}
    else:  # a change at the latest step has had no effect yet
        changes = {step: each for step, each in overview.changes.items() if step < steps}
    declared = launcher.options.parameters()
    # The page lowers `actors` to fit the team, and a command would not.
    where = {n: v for n, v in launcher.options.values().items() if v != declared[n].default}
    where.pop("actors", None)

    has_own_command = workspace.source in USUAL_SIMULATIONS
    arguments = ["teamwire", *["run"] * (not has_own_command), str(workspace.source)]
    for name, value in (options | inputs | where).items():
        if name in inputs and not (has_own_command or name in RunConfig.parameters()):
            arguments += ["--set", f"{name}={_spelled(value)}"]
        else:
            arguments += _option(name, value)
    for step, changed in changes.items():
        for name, value in changed.items():
            arguments += ["--change", f"{step}:{name}={_spelled(value)}"]
    return shlex.join(arguments)


def _is_all_scripted(workspace: Workspace, overview: Overview) -> bool:
    """Whether the scenario alone gives these steps. It must have begun all its events."""
    cues = workspace.scenario.cues if workspace.scenario else ()
    return not overview.intervened and overview.steps > max([0, *(cue.step for cue in cues)])


def _option(name: str, value: Any) -> list[str]:
    flag, spelled = "--" + name.replace("_", "-"), _spelled(value)
    joined = isinstance(value, bool) or spelled.startswith("-")
    return [f"{flag}={spelled}"] if joined else [flag, spelled]


def _spelled(value: Any) -> str:
    return "none" if value is None else words.setting(value)
