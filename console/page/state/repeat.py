"""The command that repeats a mission, with every intervention."""

import shlex
from collections.abc import Mapping
from typing import Any

from . import words
from .overview import Overview


def command(overview: Overview, where: Mapping[str, Any]) -> str:
    """`where` holds the options that say where it runs."""
    options = {name: overview.first[name] for name in overview.given if name != "steps"}
    options |= {"steps": overview.step} if overview.step else {}
    arguments = ["teamwire", overview.simulation]
    for name, value in (options | dict(where)).items():
        flag, spelled = "--" + name.replace("_", "-"), _spelled(value)
        joined = isinstance(value, bool) or spelled.startswith("-")
        arguments += [f"{flag}={spelled}"] if joined else [flag, spelled]
    for step, inputs in overview.changes.items():
        if step < overview.step:  # a later one has had no effect yet
            for name, value in inputs.items():
                arguments += ["--change", f"{step}:{name}={_spelled(value)}"]
    return shlex.join(arguments)


def _spelled(value: Any) -> str:
    return "none" if value is None else words.setting(value)
