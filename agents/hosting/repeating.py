"""The command that repeats a run of agents."""

import contextlib
import os
import shlex
from collections.abc import Mapping
from typing import Any

from ...coordinator.origins import file_of, is_built_in


def repeat_command(
    named: type, name: str, config: Any, changes: Mapping[int, Mapping[str, Any]]
) -> str:
    file = file_of(named)
    with contextlib.suppress(ValueError):  # on another drive
        file = min(file, os.path.relpath(file), key=len)
    words = ["teamwire", "run", name if is_built_in(named) else f"{file}:{named.__name__}"]
    declared = config.parameters()
    for input, value in config.values().items():
        if value != declared[input].default or input == "seed":
            words += ["--set", _assignment(input, value)]
    for step, inputs in sorted(changes.items()):
        for input, value in inputs.items():
            words += ["--change", f"{step}:{_assignment(input, value)}"]
    return shlex.join([*words, "--trace", "trace.parquet"])


def _assignment(name: str, value: Any) -> str:
    return f"{name}={'none' if value is None else value}"
