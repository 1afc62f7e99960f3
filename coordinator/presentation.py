"""How the control room presents a simulation. None of it bears on a result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

Scene = Mapping[str, Any]  # the fields of a world's `scene`, with `subsets` and `steered`


class Steering(Protocol):
    """Turns a person's clicks on the field into values of the text input named `input`."""

    input: str

    def taken_over(self, config: Any, scene: Scene, agents: Sequence[int]) -> str: ...

    def sent(self, config: Any, scene: Scene, agents: Sequence[int], x: float, y: float) -> str: ...

    def shown(self, config: Any, scene: Scene) -> Scene:
        """The scene with the orders that were given since its step."""
        ...


class Presentation(NamedTuple):
    """What a simulation asks of the control room, in its attribute `presentation`."""

    title: str = ""  # by default, the simulation's name
    # Whether a mission whose `steps` were not given runs until it is paused.
    is_endless: Callable[[Any], bool] = lambda _: False
    # Inputs in which two missions side by side may differ, each with the second's first value.
    # None starts the two alike.
    compared: Mapping[str, Any] = {}
    steering: Steering | None = None
    recent_steps: int = 500  # that the charts span
