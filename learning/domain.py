"""The inputs and outputs that a question may name, whether a model or a simulation answers it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..coordinator.errors import InputError, suggest
from ..coordinator.formats.tables import column_key
from .columns import Input, Output, Value


class Domain:
    """Turns configurations into points, which are rows of numbers, and back."""

    noun = "simulation"  # what messages call it
    ranges_are = "that can be searched"

    def __init__(self, inputs: Sequence[Input], outputs: Sequence[Output]) -> None:
        self.inputs = {declared.name: declared for declared in inputs}
        self.outputs = {declared.name: declared for declared in outputs}
        self.by_position = tuple(inputs)
        self._positions = {column_key(name): at for at, name in enumerate(self.inputs)}
        self._defaults = np.array([each.number(each.default) for each in inputs], float)

    def has_input(self, name: str) -> bool:
        return name in self.inputs or column_key(name) in self._positions

    def position(self, name: str) -> int:
        """An input's place in a point."""
        at = self._positions.get(name)  # spares the usual spelling a regular expression
        at = self._positions.get(column_key(name)) if at is None else at
        if at is None:
            if column_key(name) in map(column_key, self.outputs):
                raise InputError(f"`{name}` is an output of the {self.noun}, not an input.")
            raise InputError(
                f"The {self.noun} has no input `{name}`.", remedy=suggest(name, self.inputs)
            )
        return at

    def point(self, values: Mapping[str, Any], extrapolate: bool = False) -> np.ndarray:
        """`values`, checked, with the defaults for the other inputs."""
        point = self._defaults.copy()
        for name, value in values.items():
            at = self.position(name)
            declared = self.by_position[at]
            point[at] = number = declared.number(value)
            declared.check(number, extrapolate)
        return point

    def config(self, point: np.ndarray) -> dict[str, Value]:
        """Every input's value at a point."""
        pairs = zip(self.by_position, point.tolist(), strict=True)
        return {declared.name: declared.value(number) for declared, number in pairs}
