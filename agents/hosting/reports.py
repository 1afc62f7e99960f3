"""What a host tells the world after a step, and the numbers that `report` methods give."""

from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import RunError
from ...coordinator.origins import source_of
from .faults import who


class Report(NamedTuple):
    """Arrays go as bytes, which a frame copies fastest."""

    first: int  # of the host's agents
    values: bytes  # (measures, agents)
    positions: bytes  # (agents, 2), if any has moved
    heard: bytes  # (messages, 3): sender, receiver and kind of some that were read, for pictures
    actions: list[Any]  # (agent, body)
    breaches: list[Any]  # (agent, what)
    events: list[Any]  # (agent, seq of its next message, event, fields, *cause)


def collect(reporters: Sequence[Callable[[], Any]], names: Sequence[str], step: int) -> np.ndarray:
    """Call each, and return all their values name by name, with NaN where one gave none."""
    rows = [report() for report in reporters]
    try:
        cells = [row[name] for name in names for row in rows]
        values = np.frombuffer(array("d", cells))
        if sum(map(len, rows)) == len(cells) and np.isfinite(values).all():
            return values
    except (LookupError, TypeError, ValueError, OverflowError):
        pass
    rows = [_checked(*each, names, step) for each in zip(rows, reporters, strict=True)]
    return np.array([row.get(name) for name in names for row in rows], float)


def names_in(report: Any) -> list[str]:
    """`collect` says what is wrong with any other report."""
    return [name for name in report if isinstance(name, str)] if isinstance(report, dict) else []


def _checked(row: Any, report: Any, names: Sequence[str], step: int) -> dict[str, Any]:
    def fault(problem: str) -> RunError:
        place = source_of(report.__func__)
        return RunError(f"Step {step}: {who(report.__self__)} failed in {place}: {problem}.")

    if row is None:
        return {}
    if not isinstance(row, dict):
        raise fault(f"report must return a dict of numbers by name, not {row!r:.60}")
    for name, value in row.items():
        if name not in names:
            raise fault(
                f"it reports {name!r}, which was not known at the start. Report it from the first "
                "step on, as None until it has a value"
            )
        is_number = (
            isinstance(value, int | float | np.integer | np.floating | np.bool_)
            and abs(value) < 1e308
        )
        if value is not None and not is_number:
            raise fault(f"it reports {value!r:.60} as {name}. Give a number, or None for no value")
    return row
