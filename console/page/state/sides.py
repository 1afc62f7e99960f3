"""Missions side by side. They share the form, but for the inputs that are compared."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..readings import words
from .launcher import Kind, Launcher


class Refusal(NamedTuple):
    name: str
    typed: str
    sentence: str


def letters_of(kind: Kind) -> list[str]:
    """A simulation that compares nothing has one side, which needs no name."""
    return ["A", "B"] if kind.presentation.compared else [""]


class Sides:
    def __init__(self, launcher: Launcher, kind: Kind, given: Mapping[str, Any]) -> None:
        self._launcher, self._compared = launcher, kind.presentation.compared
        self.letters = letters_of(kind)
        self.own: list[dict[str, Any]] = [{} for _ in self.letters]
        self.refusals: dict[int, Refusal] = {}  # the latest of each side
        for name, rival in self._compared.items():
            declared = kind.Config.parameters()[name]
            if rival is not None:
                named = [*([given[name]] if name in given else []), *launcher.offers.get(name, [])]
                values = dict.fromkeys([*named, declared.default, rival])
                for own, value in zip(self.own, values, strict=False):
                    own |= launcher.loaded(kind, {name: value})
        self.take(given)

    def inputs(self, shared: Mapping[str, Any]) -> list[dict[str, Any]]:
        common = {name: value for name, value in shared.items() if name not in self._compared}
        return [common | own for own in self.own]

    def take(self, inputs: Mapping[str, Any]) -> None:
        """Starting inputs go to every side, but a rival stays as it is."""
        self.refusals = {}
        for name, rival in self._compared.items():
            for own in self.own if rival is None else self.own[:1]:
                if name in inputs:
                    own[name] = inputs[name]
                elif rival is None:
                    own.pop(name, None)

    def offer(
        self, kind: Kind, shared: Mapping[str, Any], side: int, name: str, typed: str
    ) -> bool:
        """Whether the side took the value. If not, `refusals` says why."""
        try:
            value = self._launcher.loaded(kind, {name: typed})
            config = kind.Config.parse(self.inputs(shared)[side] | value)
            kind(config).check(config)
        except words.FAILURES as error:
            self.refusals[side] = Refusal(name, typed, words.sentence(error))
            return False
        self.own[side][name] = getattr(config, name)
        self.refusals.pop(side, None)
        return True

    def read_again(self, kind: Kind, shared: Mapping[str, Any]) -> None:
        """Read each side's files anew. One that was refused may have been mended."""
        refusals, self.refusals = self.refusals, {}
        for side, (name, typed, _) in refusals.items():
            if kind.Config.parameters()[name].load:
                self.offer(kind, shared, side, name, typed)
        self.own = [self._launcher.loaded(kind, own) for own in self.own]
