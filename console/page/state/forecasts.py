"""What the model expects of a configuration, or why it cannot say."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from ....coordinator.errors import InputError
from ....learning.model import Band, Model
from ....workbench.models.held_inputs import NotLearned
from ....workbench.scenarios.orders import known_inputs
from . import words


class Forecast(NamedTuple):
    bands: Mapping[str, Band] = {}
    problem: str = ""
    remedy: str = ""  # commands that make a model which knows


def forecast(model: Model, config: Mapping[str, Any]) -> Forecast:
    return _forecast(model, tuple(config.items()))


def output_label(name: str) -> str:
    return "Bytes a run" if name == "bytes" else words.label(name)


def explained(error: Exception) -> Forecast:
    """Of the remedies, the page offers only a model that knows more."""
    problem = getattr(error, "problem", error)
    return Forecast({}, words.sentence(problem), error.remedy if type(error) is NotLearned else "")


@functools.lru_cache(maxsize=4096)
def _forecast(model: Model, inputs: tuple[tuple[str, Any], ...]) -> Forecast:
    try:
        return Forecast(model.predict(known_inputs(model, dict(inputs))))
    except InputError as error:
        return explained(error)
