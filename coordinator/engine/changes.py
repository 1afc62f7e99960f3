"""A mission's changes of inputs, past and planned."""

import bisect
from collections.abc import Mapping
from typing import Any

from ..contract import Simulation
from ..errors import InputError
from ..inputs.config import RunConfig

Changes = Mapping[int, Mapping[str, Any]]  # a step, and the inputs that change before it


class ChangeLog:
    def __init__(self, simulation: Simulation[Any]) -> None:
        self._simulation = simulation
        self.by_step: dict[int, dict[str, Any]] = {}
        self._steps: list[int] = []

    def plan(self, changes: Changes, step: int, config: RunConfig) -> None:
        """Add changes, all or none, checked against `config` as it stands before `step`."""
        planned, last = dict(self.by_step), config.steps - 1
        if not isinstance(changes, Mapping) or not all(
            isinstance(c, Mapping) for c in changes.values()
        ):
            raise InputError('`changes` must map steps to inputs, such as {100: {"loss": 20}}.')
        for when, inputs in changes.items():
            if not str(when).isdecimal() or int(when) > last:
                raise InputError(f"A change must be at a step from 0 to {last}, not {when!r}.")
            planned[int(when)] = planned.get(int(when), {}) | dict(inputs)
        steps = sorted(planned)
        for when in steps[bisect.bisect_left(steps, step) :]:
            config = config.changed(planned[when])
            self._simulation.check(config)
            planned[when] = {name: config.values()[name] for name in planned[when]}
        self.by_step, self._steps = {when: planned[when] for when in steps}, steps

    def next_after(self, step: int, latest: int) -> int:
        """The next step that has a change, or `latest` if that is sooner."""
        position = bisect.bisect_right(self._steps, step)
        return min(latest, self._steps[position]) if position < len(self._steps) else latest

    def before(self, step: int) -> dict[str, Any]:
        """All that had changed when the mission stood before `step`."""
        earlier = self._steps[: bisect.bisect_left(self._steps, step)]
        return {name: value for when in earlier for name, value in self.by_step[when].items()}
