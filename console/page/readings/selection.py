"""What a person is looking at: a step, an agent or a message. And when to pause for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ....coordinator.records.recording import Recording
from . import mail, words


class Condition(NamedTuple):
    """`what` is "step", "above" or "below" for a measure, or "sent", "lost" or "logged"."""

    what: str
    name: str = ""  # of the measure, the kind of message or the event; "" for any
    value: float = 0
    agent: int | None = None  # that sends, receives or logs it

    def first_met(self, recording: Recording, start: int, stop: int) -> tuple[int, Any] | None:
        """The first count of steps, above `start` and up to `stop`, with the row that met it."""
        if self.what == "step":
            return (int(self.value), None) if start < self.value <= stop else None
        if self.what in ("above", "below"):
            values = recording.series.get(self.name, np.zeros(0))[max(0, start - 1) : stop]
            holds = values >= self.value if self.what == "above" else values <= self.value
            # It must come true, so that the mission can go on while it stays so.
            crossed = np.flatnonzero(np.diff(holds.astype(int), prepend=[0] * (not start)) > 0)
            return (start + int(crossed[0]) + 1, None) if len(crossed) else None
        row = mail.first(recording, start, stop, self.what, self.name, self.agent)
        return (row["fate_step"] + 1, row) if row else None

    def in_words(self, recording: Recording) -> str:
        if self.what == "step":
            return f"step {self.value:,.0f} is reached"
        if self.what in ("above", "below"):
            measure = recording.measures.get(self.name)
            verb = "rises" if self.what == "above" else "falls"
            return (
                f"{measure.label if measure else self.name} {verb} to {words.setting(self.value)}"
            )
        whose = "" if self.agent is None else f" of agent {self.agent}"
        thing = "an event" if self.what == "logged" else "a message"
        return f"{thing}{f' “{self.name}”' * bool(self.name)}{whose} is {self.what}"


@dataclass
class Selection:
    step: int | None = None  # of a live mission: an earlier one that is on show
    side: int = 0
    agent: int | None = None
    row: mail.Key | None = None  # a message, or a logged event
    event: str | None = None  # the name of logged events
    steered: dict[int, list[int]] = field(default_factory=dict)  # by side: those that a click sends
    hidden: frozenset[str] = frozenset()  # kinds of message
    only_lost: bool = False
    folded: bool = False  # the messages are out of sight
    condition: Condition | None = None
    paused_for: str = ""
    back: list[tuple[Any, ...]] = field(default_factory=list, compare=False)

    def choose(
        self,
        side: int,
        *,
        agent: int | None = None,
        row: mail.Key | None = None,
        event: str | None = None,
    ) -> None:
        before = self.side, self.agent, self.row, self.event
        self.side, self.agent, self.row, self.event = side, agent, row, event
        self.back = [*self.back[-20:], before] if (agent, row, event) != (None,) * 3 else []

    def choose_previous(self) -> None:
        earlier = self.back.pop() if self.back else (self.side, None, None, None)
        self.side, self.agent, self.row, self.event = earlier

    def held(self, side: int, scene: Mapping[str, Any]) -> list[int]:
        """The agents that a click sends, unless a restart or a scenario has taken them back."""
        steered = scene.get("steered", ())
        return [
            each for each in self.steered.get(side, ()) if each < len(steered) and steered[each]
        ]

    def go_to(self, step: int | None) -> None:
        self.step, self.paused_for = step, ""

    def clear(self) -> None:
        """For a new mission, whose messages are others."""
        self.go_to(None)
        self.choose(self.side)

    def pauses_at(self, side: int, recording: Recording, start: int, stop: int) -> int | None:
        """Where the condition is first met, if it is. What met it becomes the choice."""
        condition = self.condition
        if not (
            condition and stop > start and (met := condition.first_met(recording, start, stop))
        ):
            return None
        step, row = met
        if row:
            self.choose(side, row=mail.key_of(row))
        self.paused_for = f"Paused at step {step:,}, where {condition.in_words(recording)}."
        return step
