"""What a search by simulation may spend, and where it runs."""

from typing import Any

from ...coordinator.inputs.config import MAX_SEED
from ...coordinator.inputs.parameters import parameter
from ...coordinator.studies.sweep_options import SweepOptions

DEFAULT_RUNS = 500
FEWEST_RUNS, MOST_RUNS = 16, 100_000
_GROUP = "With --simulate"


class ExperimentOptions(SweepOptions):
    runs: int | None = parameter(
        None,
        f"Runs in all, those that measure the answer included. By default {DEFAULT_RUNS}.",
        low=FEWEST_RUNS,
        high=MOST_RUNS,
        group=_GROUP,
    )
    seconds: float | None = parameter(
        None,
        "Time to spend, instead of a number of runs.",
        unit="s",
        low=1,
        high=10**7,
        group=_GROUP,
    )
    seed: int = parameter(
        0, "Decides the search and every run's seed.", low=0, high=MAX_SEED, group=_GROUP
    )

    def model_post_init(self, context: Any, /) -> None:
        super().model_post_init(context)
        if self.runs and self.seconds:
            raise ValueError("`runs` and `seconds` are two ways to give one budget. Drop one.")
