"""What a user asks of a configuration, parsed from text. Nothing here is evaluated as code."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...coordinator.errors import InputError, suggest
from ...coordinator.formats.tables import column_key
from ..columns import MAX_MAGNITUDE
from ..domain import Domain

MAX_TEXT = 2000
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RELATION = re.compile(r"(<=|>=|==|<|>|=|≤|≥)")
_SYNONYMS = {"==": "=", "≤": "<=", "≥": ">="}
_MIRRORED = {"<=": ">=", ">=": "<=", "<": ">", ">": "<", "=": "="}
_LIMIT_EXAMPLE = 'such as "messages_per_agent<=100" or "2<=ttl<=5"'
NO_GOAL = "State a goal with `maximize`, `minimize`, `target` or `require`."

Texts = str | Sequence[str] | None


class Limit(NamedTuple):
    """A bound on an input, or on an output's mean."""

    name: str
    relation: str  # <=, <, >=, >, or for an input, =
    value: float | str  # text only for an input's choice

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:.12g}"
        return f"{self.name}{self.relation}{value}"

    @property
    def sign(self) -> int:
        """1 for an upper bound, -1 for a lower one."""
        return 1 if self.relation.startswith("<") else -1

    def holds(self, value: Any) -> Any:
        if self.relation == "=":
            return value == self.value
        room = self.sign * (float(self.value) - value)
        return room >= 0 if self.relation.endswith("=") else room > 0


class Goal(NamedTuple):
    """A weighted sum of means to maximize, or values to aim at, under limits."""

    mix: dict[str, float]
    targets: dict[str, float]
    limits: list[Limit]  # on outputs
    bounds: list[Limit]  # on inputs

    @property
    def outputs(self) -> list[str]:
        """Those that it names: its aims first."""
        return [*self.mix, *self.targets, *(limit.name for limit in self.limits)]

    def under(self, limits: Collection[Limit], domain: Domain) -> "Goal":
        """The same aims, under other limits on the domain's outputs and inputs."""
        return self._replace(
            limits=[limit for limit in limits if limit.name in domain.outputs],
            bounds=[limit for limit in limits if limit.name in domain.inputs],
        )


def parse_goal(
    model: Domain,
    maximize: str | None = None,
    minimize: str | None = None,
    target: Texts | Mapping[str, Any] = None,
    require: Texts = None,
) -> Goal:
    """Read a goal as the command line spells it."""
    mix = _parse_mix(model, maximize, "maximize") if maximize is not None else {}
    if minimize is not None:
        for name, weight in _parse_mix(model, minimize, "minimize").items():
            mix[name] = mix.get(name, 0) - weight
    if mix and not any(mix.values()):
        raise InputError("The weights in `maximize` and `minimize` add up to 0. Change one.")
    if isinstance(target, Mapping):
        target = [f"{name}={value}" for name, value in target.items()]
    targets = dict(_parse_target(model, text) for text in _listed(target))
    if mix and targets:
        raise InputError(
            "`target` cannot be combined with `maximize` or `minimize`. State it with `require`."
        )
    limits = [limit for text in _listed(require) for limit in _parse_limits(model, text)]
    return Goal(mix, targets, [], []).under(limits, model)


def with_axes(domain: Domain, goal: Goal, tradeoff: Texts) -> tuple[Goal, dict[str, int]]:
    """The goal, and each output of its trade-off curve, with 1 if more of it is better.

    The goal tells. Where it is silent, the first is a gain and the second is its price.
    """
    if tradeoff is None:
        if not any(goal):
            raise InputError(NO_GOAL)
        return goal, {}
    pair = [known_name(n, domain.outputs, "output", domain.noun) for n in split_names(tradeoff)]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise InputError("`tradeoff` takes two outputs, such as reward,messages_per_agent.")
    wishes = {limit.name: -limit.sign for limit in goal.limits}
    wishes |= {name: int(math.copysign(1, weight)) for name, weight in goal.mix.items()}
    first = wishes.get(pair[0], -wishes.get(pair[1], -1))
    if not goal.mix and not goal.targets:
        goal = goal._replace(mix={pair[0]: first})
    return goal, {pair[0]: first, pair[1]: wishes.get(pair[1], -first)}


def split_names(listed: Texts) -> list[str]:
    """The names in a list, or in text with commas between them."""
    texts = listed.split(",") if isinstance(listed, str) else listed or ()
    return [str(name).strip() for name in texts if str(name).strip()]


def known_name(name: str, known: Iterable[str], role: str, owner: str = "model") -> str:
    """The owner's own spelling of `name`."""
    spellings = {column_key(each): each for each in known}
    if column_key(name) not in spellings:
        raise InputError(
            f"The {owner} has no {role} {name.strip()[:60]!r}.",
            remedy=suggest(name, spellings.values()),
        )
    return spellings[column_key(name)]


def _listed(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else [str(text) for text in texts or ()]


def _number(text: str) -> float | None:
    text = text.strip()
    if len(text) < 100 and re.fullmatch(rf"[-+]?{_NUMBER}", text) and math.isfinite(float(text)):
        return float(text)
    return None


def _parse_mix(domain: Domain, text: str, option: str) -> dict[str, float]:
    """A sum such as "reward - 0.1*messages_per_agent". Names may hold spaces and hyphens."""
    keys = sorted(map(column_key, domain.outputs), key=len, reverse=True)
    spellings = "|".join(r"[\s_-]+".join(map(re.escape, key.split("_"))) for key in keys)
    term = re.compile(
        rf"([-+]?) ?(?:({_NUMBER}) ?\*? ?)?({spellings})(?: ?([*/]) ?({_NUMBER}))? ?(?=[-+]|$)"
    )
    rest, mix = " ".join(str(text).casefold().split()), {}
    while rest or not mix:
        match = term.match(rest) if len(rest) <= MAX_TEXT else None
        weight = _weight(*match.group(1, 2, 4, 5)) if match else math.nan
        if not match or not abs(weight) <= MAX_MAGNITUDE:
            word = re.fullmatch(r"(?:[-+ *.\d]*)([a-z]\w*) ?(?:[-+].*)?", rest[:MAX_TEXT])
            if word:
                known_name(word[1], domain.outputs, "output", domain.noun)
            raise InputError(
                f"`{option}` takes an output, or a weighted sum of outputs such as "
                f'"reward - 0.1*messages_per_agent", not {str(text)[:80]!r}.'
            )
        name = known_name(match[3], domain.outputs, "output", domain.noun)
        mix[name] = mix.get(name, 0.0) + weight
        rest = rest[match.end() :]
    return mix


def _weight(sign: str, before: str | None, operator: str | None, after: str | None) -> float:
    factor = float(after or 1)
    if operator == "/":
        factor = 1 / factor if factor else math.nan
    return float(sign + (before or "1")) * factor


def _parse_target(domain: Domain, text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    number = _number(value)
    if not name.strip() or number is None:
        raise InputError(f"`target` takes OUTPUT=NUMBER, such as reward=80, not {text[:80]!r}.")
    return known_name(name, domain.outputs, "output", domain.noun), number


def _parse_limits(domain: Domain, text: str) -> list[Limit]:
    parts = [_SYNONYMS.get(part, part).strip() for part in _RELATION.split(text)]
    if len(parts) == 5 and _number(parts[0]) is not None:
        pieces = [(parts[2], _MIRRORED[parts[1]], parts[0]), tuple(parts[2:])]
    elif len(parts) == 3 and _number(parts[0]) is not None and _number(parts[2]) is None:
        pieces = [(parts[2], _MIRRORED[parts[1]], parts[0])]
    elif len(parts) == 3:
        pieces = [tuple(parts)]
    else:
        raise InputError(f"`require` takes one limit, {_LIMIT_EXAMPLE}, not {text[:80]!r}.")
    return [_limit(domain, *piece) for piece in pieces]


def _limit(domain: Domain, name: str, relation: str, text: str) -> Limit:
    name = known_name(name, [*domain.outputs, *domain.inputs], "input or output", domain.noun)
    declared = domain.inputs.get(name)
    if declared and declared.choices:
        if relation != "=":
            raise InputError(
                f"`{name}` has choices, not an order, so `require` takes only = on it."
            )
        return Limit(name, relation, declared.value(declared.number(text)))
    number = _number(text)
    if number is None:
        raise InputError(
            f"`require` compares {name} with a plain number, {_LIMIT_EXAMPLE}, not {text[:60]!r}."
        )
    if relation == "=" and not declared:
        raise InputError(
            f"A mean is never exactly {number:g}. Use <= or >= in `require`, or aim at it with "
            f"`target` {name}={number:g}."
        )
    return Limit(name, relation, number)
