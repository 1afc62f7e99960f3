"""A goal as the page's form holds it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ....coordinator.errors import InputError
from ....workbench.experiments.options import DEFAULT_RUNS
from ..readings import words
from .live_mission import Goal

AIMS = {"maximize": "More", "minimize": "Less", "target": "Aim at", "keep": "Limits only"}
RELATIONS = {"<=": "≤", ">=": "≥"}
USUAL_AXES = ("reward", "messages_per_agent")
MOST_LIMITS = 6


@dataclass
class GoalForm:
    outputs: list[str]
    changeable: list[str]
    free: list[str]
    output: str
    against: str  # the other axis of the trade-off
    aim: str = "maximize"
    target: str = ""
    runs: str = str(DEFAULT_RUNS)  # that a search by simulation may spend
    limits: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def usual(cls, outputs: Sequence[str], changeable: list[str], free: list[str]) -> "GoalForm":
        ordered = list(dict.fromkeys([*(name for name in USUAL_AXES if name in outputs), *outputs]))
        price = "bytes" if USUAL_AXES[1] not in outputs and "bytes" in outputs else ordered[:2][-1]
        form = cls(list(outputs), changeable, free, ordered[0], price)
        form.add_limit()
        return form

    @property
    def axes(self) -> list[str] | None:
        """Of the trade-off curve."""
        named = list(dict.fromkeys([self.output, self.against, *self.outputs]))
        return named[:2] if named[1:] else None

    def add_limit(self) -> None:
        if len(self.limits) < MOST_LIMITS:
            self.limits.append({"name": self.against, "relation": "<=", "value": ""})

    def goal(self) -> Goal:
        """A limit without a value does not count."""
        limits = [limit for limit in self.limits if limit["value"].strip()]
        if not limits and self.aim == "keep":
            raise InputError("Give a limit a value, or choose a goal.")
        for typed in [self.target] * (self.aim == "target") + [each["value"] for each in limits]:
            if not is_number(typed):
                raise InputError(f"Give a plain number, such as 100 or 2e6, not {typed[:40]!r}.")
        stated = {"target": f"{self.output}={self.target}", "keep": None}.get(self.aim, self.output)
        require = ["".join(limit.values()) for limit in limits]
        options = ({self.aim: stated} if stated else {}) | {
            "require": require,
            "free": [*self.free],
        }
        return Goal(options, self._in_words(limits))

    def _in_words(self, limits: list[dict[str, str]]) -> str:
        output = words.label(self.output).lower()
        aim = {"target": f"{output} of {self.target}", "keep": ""}.get(
            self.aim, f"{AIMS[self.aim]} {output}"
        )
        bounds = [
            f"{words.label(each['name'])} {RELATIONS[each['relation']]} {each['value'].strip()}"
            for each in limits
        ]
        said = ", ".join(filter(None, [aim, *bounds]))
        return said[:1].upper() + said[1:]


def is_number(typed: str) -> bool:
    try:
        return math.isfinite(float(typed))
    except ValueError:
        return False
