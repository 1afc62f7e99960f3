"""What the model expects of a configuration, or why it cannot say."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from ....coordinator.errors import InputError
from ....learning.model import Band, Model
from ....workbench.scenarios.orders import known_inputs
from ..readings import words


class Forecast(NamedTuple):
    bands: Mapping[str, Band] = {}
    problem: str = ""


def forecast(model: Model | None, config: Mapping[str, Any]) -> Forecast:
    return _forecast(model, tuple(config.items())) if model else Forecast()


@functools.lru_cache(maxsize=4096)
def _forecast(model: Model, inputs: tuple[tuple[str, Any], ...]) -> Forecast:
    try:
        return Forecast(model.predict(known_inputs(model, dict(inputs))))
    except InputError as error:
        return Forecast(problem=words.cause(error))
