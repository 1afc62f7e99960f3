"""A simulation as a search sees it: what is pinned, what may vary and how far, and its outputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...coordinator.contract import Simulation
from ...coordinator.errors import InputError
from ...coordinator.inputs import plugins
from ...coordinator.inputs.config import RunConfig
from ...coordinator.inputs.parameters import Loaded, Parameter
from ...coordinator.origins import is_built_in
from ...coordinator.studies.batch import columns
from ...learning.columns import Input, Output, Scale
from ...learning.configuring.goals import Limit, Texts, known_name, split_names
from ...learning.domain import Domain
from ..models.sources import OPERATOR_INPUTS
from ..simulations import BUILT_IN, find_simulation
from .listed import ListedDesign

# What each paper's experiments vary. Of other simulations, the user's own inputs are free.
USUALLY_FREE = {"team": OPERATOR_INPUTS, "observe": ("planner", "subset_size", "update_every")}
FREE_AMONG_PEERS = ("planner", "share_rule", "update_every")  # which have no subsets
WINDOW = 10  # without a range of its own, an input is searched within this factor of its value
_VAST = 100  # valid values that reach this many times an input's own are no range to search
_LOGARITHMIC = 4  # a positive range that spans this factor
_HALVINGS = 20
_TRUTHS = ("false", "true")

Span = tuple[float, float]


class Subject:
    """`start` is where the search sets out from, and `pinned` says which of those values stay."""

    def __init__(self, named: Any, start: Mapping[str, Any], pinned: Sequence[str]) -> None:
        self.simulation: type[Simulation[Any]] = find_simulation(named)
        name = self.simulation.name
        self.is_built_in = name in BUILT_IN and self.simulation is find_simulation(name)
        self.source = None if self.is_built_in else plugins.loader("teamwire.simulations")(named)
        declared = self.simulation.Config.parameters()
        given = {self._known(name): value for name, value in start.items()}
        given.pop("seed", None)
        self.config = self._checked(given)
        # As parsed, so that each file is read once.
        self.given = {name: getattr(self.config, name) for name in given}
        self.pinned = [self._known(name) for name in pinned]
        self.declared = {name: each for name, each in declared.items() if name != "seed"}
        self.measures = self.simulation(self.config).measures
        found = columns(self.simulation, self.config)
        self.outputs = [
            Output(name=name, scale=Scale(), unit=getattr(self.measures.get(name), "unit", ""))
            for name, kind in found.items()
            if name not in declared and kind is not str
        ]

    def free_inputs(self, free: Texts, usual: Sequence[str] = ()) -> list[str]:
        """Those that `free` lists. By default, the `usual` ones or else the simulation's."""
        if free is None:
            listed = self.is_built_in and USUALLY_FREE.get(self.simulation.name)
            if listed and getattr(self.config, "sharing", "") == "peers":
                listed = FREE_AMONG_PEERS
            usual = usual or listed or self._own()
            return [name for name in usual if name not in self.pinned]
        chosen = list(dict.fromkeys(map(self._known, split_names(free))))
        for name in chosen:
            if name in self.pinned:
                raise InputError(f"{name} is in both `set` and `free`. Drop it from one.")
            if name not in self.declared or not _is_searchable(self.declared[name]):
                raise InputError(
                    f"{name} is not a number or a choice that a search can vary. Take it out of "
                    "`free`, and ask once for each value, with `set`."
                )
        return chosen

    def domain(self, spans: Mapping[str, Span] = {}) -> Domain:
        """Every input that a limit can name. `spans` has the range of each free number."""
        inputs = [
            _described(each, getattr(self.config, name), spans.get(name))
            for name, each in self.declared.items()
            if _is_searchable(each)
        ]
        return Domain(inputs, self.outputs)

    def span(self, name: str, bounds: Sequence[Limit], learned: Span | None = None) -> Span:
        """The range to search. A limit in `bounds` sets its end, also beyond the usual one."""
        declared, value = self.declared[name], getattr(self.config, name)
        lowest = -math.inf if declared.low is None else declared.low
        highest = math.inf if declared.high is None else declared.high
        low, high = learned or declared.sample or _usual_span(lowest, highest, value)
        own = [bound for bound in bounds if bound.name == name]
        floors = [float(each.value) for each in own if not each.relation.startswith("<")]
        ceilings = [float(each.value) for each in own if not each.relation.startswith(">")]
        if floors and not ceilings and max(floors) >= high:
            high = max(abs(max(floors)), 1) * WINDOW
        if ceilings and not floors and min(ceilings) <= low:
            low = lowest
        # `Space` narrows the range to the limits, so here they only widen it.
        low = min([low, *floors]) if low > -math.inf else max(floors, default=low)
        high = max([high, *ceilings]) if high < math.inf else min(ceilings, default=high)
        if math.isinf(high - low):
            raise InputError(
                f'{name} has no usual range to search. Give one, as in `require` "1<={name}<=50".'
            )
        low, high = max(low, lowest), min(high, highest)
        if declared.kind is int:
            low, high = math.ceil(low), math.floor(high)
        if value is not None and low <= value <= high and not own:
            low, high = (self._reach(name, value, end) for end in (low, high))
        return low, high

    def parsed(self, setting: Mapping[str, Any]) -> RunConfig:
        """The configuration with these free inputs, if the simulation can run it."""
        return self._checked(self.given | dict(setting))

    def accepts(self, setting: Mapping[str, Any]) -> bool:
        try:
            self.parsed(setting)
        except InputError:
            return False
        return True

    def design(
        self,
        settings: Sequence[dict[str, Any]],
        seeds: Sequence[Sequence[int]],
        free: Sequence[Input],
        seed: int,
    ) -> ListedDesign:
        ranges = {
            each.name: each.choices or (each.value(each.low), each.value(each.high))
            for each in free
        }
        fixed = {name: value for name, value in self.given.items() if name not in ranges}
        return ListedDesign(
            self.simulation, settings, seeds, ranges, self.source, fixed=fixed, seed=seed
        )

    def _checked(self, values: Mapping[str, Any]) -> RunConfig:
        config = self.simulation.Config.parse(values)
        self.simulation(config).check(config)
        return config

    def _known(self, name: str) -> str:
        return known_name(name, self.simulation.Config.parameters(), "input", "simulation")

    def _own(self) -> list[str]:
        """Of the user's own inputs, those that an operator may change; else all but the world's."""
        bases = [base for base in self.simulation.Config.__mro__[1:] if is_built_in(base)]
        inherited = {name for base in bases for name in getattr(base, "model_fields", ())}
        own = [
            each
            for name, each in self.declared.items()
            if name not in (*inherited, "members") and _is_searchable(each)
        ]
        return [each.name for each in own if each.changes == "team"] or [
            each.name for each in own if each.changes != "world"
        ]

    def _reach(self, name: str, good: float, end: float) -> float:
        """How far toward `end` the simulation lets an input go from a `good` value."""
        if self.accepts({name: end}):
            return end
        for _ in range(_HALVINGS):
            middle = (good + end) / 2
            middle = round(middle) if self.declared[name].kind is int else float(f"{middle:.4g}")
            good, end = (middle, end) if self.accepts({name: middle}) else (good, middle)
        return good


def _is_searchable(declared: Parameter) -> bool:
    return bool(declared.choices) or declared.kind in (bool, int, float)


def _usual_span(lowest: float, highest: float, value: float | None) -> Span:
    """The valid values, if they make a range; else a window about the input's own."""
    if highest - lowest <= _VAST * max(abs(value or 0), 1):
        return lowest, highest
    if not value:
        return lowest, math.inf
    return min(value / WINDOW, value * WINDOW), max(value / WINDOW, value * WINDOW)


def _described(declared: Parameter, value: Any, span: Span | None) -> Input:
    facts: dict[str, Any] = {"name": declared.name, "unit": declared.unit}
    if declared.choices or declared.kind is bool:
        word = _TRUTHS[value] if declared.kind is bool else str(value)
        choices = [str(each) for each in declared.choices or _TRUTHS]
        choices += [word] * isinstance(value, Loaded)  # the user's own, beside the built-in ones
        choices += ["none"] * (len(choices) == 1)
        default = word if word in choices else choices[0]
        return Input(
            **facts,
            default=default,
            low=0,
            high=len(choices) - 1,
            choices=tuple(choices),
            decimals=0,
        )
    whole = declared.kind is int
    low, high = span or (value or 0, value or 0)
    high = max(high, low + max(1, abs(low)) * (low == high))  # a range needs two ends
    default = np.clip(high if value is None else value, low, high).item()
    return Input(
        **facts,
        default=int(default) if whole else float(default),
        low=low,
        high=high,
        decimals=0 if whole else declared.decimals,
        whole=whole,
        scales=(Scale(offset=0.0 if 0 < _LOGARITHMIC * low <= high else None),),
    )
