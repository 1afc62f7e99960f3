"""The values in a form: a mission's inputs, and the edits that have not been applied yet."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ....coordinator.contract import Simulation
from ....coordinator.errors import InputError
from ....coordinator.inputs.parameters import Parameter
from ..readings import words

Loader = Callable[[Parameter, str], Any]


class Unloadable(NamedTuple):
    text: str
    fault: str

    def __str__(self) -> str:
        return self.text


class Draft:
    """A bad edit gets an entry in `faults`, and is left out of `values`.

    `checked` turns some inputs into all of them, or raises an InputError.
    """

    def __init__(
        self,
        checked: Callable[[Mapping[str, Any]], dict[str, Any]],
        load: Loader,
        simulation: type[Simulation[Any]],
        given: Mapping[str, Any],
    ) -> None:
        self._checked, self._load = checked, load
        self.parameters: dict[str, Parameter] = {}
        self.edits: dict[str, Any] = {}  # as typed
        self.faults: dict[str, str] = {}
        self.revision = 0
        self.rebase(given, simulation)

    @property
    def changes(self) -> dict[str, Any]:
        """The valid edits that differ from the mission."""
        edited = (name for name in self.parameters if name in self.edits)
        return {
            name: self.values[name]
            for name in edited
            if _identity(self.values[name]) != _identity(self.base[name])
        }

    @property
    def changes_a_fixed_input(self) -> bool:
        return any(self.parameters[name].changes == "fixed" for name in self.changes)

    def rebase(
        self, given: Mapping[str, Any], simulation: type[Simulation[Any]] | None = None
    ) -> None:
        """Start from these inputs, and the defaults of all others."""
        if simulation:
            self.parameters = _on_the_form(simulation)
            # Reloaded code has other loaders, although its inputs may be the same.
            self.declarations = [each._replace(load=None) for each in self.parameters.values()]
            self.edits = {n: edit for n, edit in self.edits.items() if n in self.parameters}
        self.given = dict(given)
        self.base = self._checked(self.given)
        self._review()

    def follow(self, config: Mapping[str, Any]) -> None:
        """Take up what has changed in the mission, whoever changed it."""
        changeable = (name for name, each in self.parameters.items() if each.changes != "fixed")
        if news := {name: config[name] for name in changeable if config[name] != self.base[name]}:
            meant = {*self.changes, *self.faults}  # and not merely touched, and put back
            self.edits = {name: value for name, value in self.edits.items() if name in meant}
            self.rebase(self.given | news)

    def load(self, declared: Parameter, text: str) -> Any:
        """What to `edit` an input to that names a file. It may take long, and changes nothing."""
        try:
            return self._load(declared, text)
        except InputError as error:
            return Unloadable(text, words.sentence(error))

    def read_again(self) -> dict[str, Any]:
        """The edits that name files, as `load` gives them now."""
        edits = [(self.parameters[name], str(edit)) for name, edit in list(self.edits.items())]
        return {each.name: self.load(each, text) for each, text in edits if each.load}

    def edit(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            declared = self.parameters[name]
            if declared.load and type(value) is str:
                value = self.load(declared, value)
            self.edits.pop(name, None)  # the latest edit comes last
            self.edits[name] = value
        self._review()

    def discard(self, only: Mapping[str, Any] | None = None) -> None:
        """Drop all edits, or those that still have these values."""
        dropped = self.edits if only is None else only
        self.edits = {n: v for n, v in self.edits.items() if n not in dropped or dropped[n] != v}
        self._review()

    def _review(self) -> None:
        faults = {n: edit.fault for n, edit in self.edits.items() if isinstance(edit, Unloadable)}
        while True:
            usable = {name: self._meant(name) for name in self.edits if name not in faults}
            try:
                self.values = self._checked(self.given | usable)
                break
            except InputError as error:
                suspects = [name for name in error.about if name in usable] or [*reversed(usable)]
                faults[suspects[0]] = words.sentence(error)
        self.faults = faults
        self.revision += 1

    def _meant(self, name: str) -> Any:
        typed = self.edits[name]
        emptied = isinstance(typed, str) and not typed.strip()
        return None if emptied and self.parameters[name].optional else typed


def _on_the_form(simulation: type[Simulation[Any]]) -> dict[str, Parameter]:
    shown = simulation.presentation
    elsewhere = {*shown.compared, shown.steering and shown.steering.input}
    declared = simulation.Config.parameters().items()
    return {n: each for n, each in declared if n not in elsewhere and each.kind is not object}


def _identity(value: Any) -> tuple[Any, str]:
    """A file that has been edited since it was loaded is another value."""
    return value, getattr(value, "fingerprint", "")
