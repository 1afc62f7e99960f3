"""A study whose points and seeds were chosen by a program."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...coordinator.contract import Simulation
from ...coordinator.inputs.parameters import Loaded
from ...coordinator.studies.design import Design


class ListedDesign(Design):
    """Each of `settings` runs on its own list of `seeds`, and all those lists are equally long.

    `study` gives `fixed` and `seed`, if any. `ranges` spans what the settings vary.
    """

    def __init__(
        self,
        simulation: type[Simulation[Any]],
        settings: Sequence[dict[str, Any]],
        seeds: Sequence[Sequence[int]],
        ranges: Mapping[str, Any],
        source: Loaded | None = None,
        **study: Any,
    ) -> None:
        self._settings, self._seeds = settings, seeds
        if ranges:
            study["sample"] = {"points": len(settings), "ranges": dict(ranges)}
        super().__init__(simulation, study | {"runs": len(seeds[0])}, source)

    def settings(self) -> Iterator[dict[str, Any]]:
        return iter(self._settings)

    def seeds(self, point: int, replications: np.ndarray) -> list[int]:
        return [self._seeds[point][at] for at in replications.tolist()]

    def described(self) -> dict[str, Any]:
        study = super().described()
        if self.ranges:
            study["sample"]["method"] = "listed"
        return study
