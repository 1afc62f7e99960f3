"""What a model contributes to a search by simulation, where it applies."""

from typing import Any

import numpy as np

from ...coordinator.errors import InputError
from ...learning.experimenting.contenders import Guide
from ...learning.experimenting.outlook import Question
from ...learning.model import Model
from ..models.held_inputs import learned_only
from .subject import Subject


def guide_for(model: Model, subject: Subject, question: Question) -> Guide | None:
    """The model's means, if it learned these very rules and knows all that may be tried."""
    origin, space = model.card.origin, question.space
    name = str(subject.source or subject.simulation.name)
    if not origin or (origin.simulation, origin.version) != (name, subject.simulation.version):
        return None
    if not set(question.outputs) <= model.outputs.keys():
        return None
    free = {each.name for each in space.inputs}
    pinned = {n: value for n, value in subject.config.values().items() if n not in free}
    try:
        start = model.point(learned_only(model, pinned))
        readers: list[Any] = []
        for each, (low, high) in zip(space.inputs, space.ranges, strict=True):
            values = each.choices[int(low) : int(high) + 1] or (low, high)
            ends = [model.point({each.name: v})[model.position(each.name)] for v in values]
            if bool(each.choices) != bool(model.inputs[each.name].choices):
                return None
            readers.append((np.arange(low, high + 1) if each.choices else (low, high), ends))
    except InputError:
        return None

    def guide(points: np.ndarray) -> np.ndarray:
        own = np.tile(start, (len(points), 1))
        for each, at, reader in zip(space.inputs, space.positions, readers, strict=True):
            own[:, model.position(each.name)] = np.interp(points[:, at], *reader)
        return model.means_and_spreads(own, question.outputs)[0]

    return guide
