"""A mission's changes of inputs, past and planned, and what they make of the inputs at a step."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..contract import ConfigT, Simulation
from ..errors import InputError
from ..inputs.config import RunConfig

Changes = Mapping[int, Mapping[str, Any]]  # a step, and the inputs that change before it


class ChangeHistory:
    """Changes in the order of their steps. Neither a new one nor a look-up goes through all."""

    def __init__(self, changes: Changes | None = None) -> None:
        self.by_step: dict[int, dict[str, Any]] = {}
        self._steps: list[int] = []
        self._steps_of: dict[str, list[int]] = defaultdict(list)  # by input
        self.add(changes or {})

    def add(self, changes: Changes) -> None:
        """At a step that has changes already, the new ones go on top."""
        in_order = True
        for step in sorted(changes):
            if step not in self.by_step:
                in_order = in_order and not (self._steps and step < self._steps[-1])
                bisect.insort(self._steps, step)
            earlier = self.by_step.get(step, {})
            for name in changes[step].keys() - earlier.keys():
                bisect.insort(self._steps_of[name], step)
            self.by_step[step] = earlier | dict(changes[step])
        if not in_order:
            self.by_step = {step: self.by_step[step] for step in self._steps}

    def before(self, step: int) -> dict[str, Any]:
        """All that had changed when the mission stood before `step`."""
        return {
            name: self.by_step[steps[earlier - 1]][name]
            for name, steps in self._steps_of.items()
            if (earlier := bisect.bisect_left(steps, step))
        }

    def between(self, start: int, stop: int) -> dict[int, dict[str, Any]]:
        """The changes from `start` up to `stop`."""
        first, last = (bisect.bisect_left(self._steps, step) for step in (start, stop))
        return {step: self.by_step[step] for step in self._steps[first:last]}

    def next_after(self, step: int, latest: int) -> int:
        """The next step that has a change, or `latest` if that is sooner."""
        position = bisect.bisect_right(self._steps, step)
        return min(latest, self._steps[position]) if position < len(self._steps) else latest


def applied(
    config: ConfigT, changes: Changes, *, load: bool = True
) -> Iterator[tuple[int, ConfigT]]:
    """Each step that has a change, and what `config` has become by then."""
    for step in sorted(changes):
        config = config.changed(changes[step], load=load)
        yield step, config


class ChangeLog(ChangeHistory):
    """A history that takes only changes which the simulation accepts."""

    def __init__(self, simulation: Simulation[Any]) -> None:
        super().__init__()
        self._simulation = simulation

    def plan(self, changes: Changes, step: int, config: RunConfig) -> None:
        """Add changes, all or none, checked against `config` as it stands before `step`."""
        new = _by_step(changes, config.steps)
        ahead = self.between(step, config.steps)  # the new ones may make any of these invalid
        ahead |= {when: ahead.get(when, {}) | inputs for when, inputs in new.items()}
        tidied = {}
        for when, after in applied(config, ahead):
            self._simulation.check(after)
            values = after.all_values()
            tidied[when] = {name: values[name] for name in ahead[when]}
        self.add(tidied)


def _by_step(changes: Any, steps: int) -> dict[int, dict[str, Any]]:
    """As a user gave them, whose steps may be text."""
    if not (isinstance(changes, Mapping) and all(isinstance(c, Mapping) for c in changes.values())):
        raise InputError('`changes` must map steps to inputs, such as {100: {"loss": 20}}.')
    found: dict[int, dict[str, Any]] = {}
    for when, inputs in changes.items():
        if not str(when).isdecimal() or int(when) >= steps:
            raise InputError(f"A change must be at a step from 0 to {steps - 1}, not {when!r}.")
        found[int(when)] = found.get(int(when), {}) | dict(inputs)
    return found
