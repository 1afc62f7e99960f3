"""A goal as the page's form holds it, and the model's answer to it."""

from dataclasses import dataclass, field
from typing import Any

from ....learning.configuring.proposal import Option, Proposal
from ....learning.model import Model
from . import words

AIMS = {"maximize": "More", "minimize": "Less", "target": "Aim at", "keep": "Limits only"}
RELATIONS = {"<=": "≤", ">=": "≥"}
USUAL_AXES = ("reward", "messages_per_agent")


@dataclass
class GoalForm:
    """What the person has asked for, and the answer."""

    free: list[str]
    output: str
    against: str  # the other axis of the trade-off
    aim: str = "maximize"
    target: str = ""
    limits: list[dict[str, str]] = field(default_factory=list)
    proposal: Proposal | None = None
    label: str = ""  # of the proposal, once it is applied
    chosen: int = 0  # among `options`

    @classmethod
    def usual(cls, model: Model, changeable: list[str]) -> "GoalForm":
        outputs = list(
            dict.fromkeys([*(n for n in USUAL_AXES if n in model.outputs), *model.outputs])
        )
        free = [name for name in changeable if model.inputs[name].free]
        asked = cls(free, outputs[0], outputs[:2][-1])
        asked.add_limit()
        return asked

    @property
    def options(self) -> list[Option]:
        """The proposal, and then the points of its curve."""
        found = self.proposal
        return [Option(found.config, found.predicted), *found.tradeoff] if found else []

    def add_limit(self) -> None:
        self.limits.append({"name": self.against, "relation": "<=", "value": ""})

    def goal(self) -> dict[str, Any]:
        """As `configure` and the autopilot take it. A limit without a value does not count."""
        stated = {"target": f"{self.output}={self.target}", "keep": None}.get(self.aim, self.output)
        require = ["".join(limit.values()) for limit in self.limits if limit["value"].strip()]
        return ({self.aim: stated} if stated else {}) | {"require": require, "free": self.free}

    def in_words(self) -> str:
        output = words.label(self.output).lower()
        aim = {"target": f"{output} of {self.target}", "keep": ""}.get(
            self.aim, f"{AIMS[self.aim]} {output}"
        )
        limits = [
            f"{words.label(each['name'])} {RELATIONS[each['relation']]} {each['value'].strip()}"
            for each in self.limits
            if each["value"].strip()
        ]
        said = ", ".join(filter(None, [aim, *limits]))
        return said[:1].upper() + said[1:]
