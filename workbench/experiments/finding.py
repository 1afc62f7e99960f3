"""The answer of a search by simulation, with what fresh seeds measured of it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.studies import statistics
from ...learning.columns import Output
from ...learning.configuring.goals import Limit

LEVEL = 0.05  # an interval misses the true mean with this chance


class Measured(NamedTuple):
    """An output's mean with its 95% interval. It has none if any run failed or did not finish."""

    mean: float | None
    low: float | None
    high: float | None
    unfinished: int = 0  # such runs

    @classmethod
    def of(cls, values: np.ndarray) -> "Measured":
        if unfinished := int(np.isnan(values).sum()):
            return cls(None, None, None, unfinished)
        estimate = statistics.mean(values)
        if math.isnan(margin := estimate.margin(LEVEL)):  # a single run
            return cls(estimate.value, None, None)
        return cls(estimate.value, estimate.value - margin, estimate.value + margin)


class MeasuredOption(NamedTuple):
    config: dict[str, Any]
    measured: dict[str, Measured]


class MeasuredLimit(NamedTuple):
    """How a finding stands to one limit on an output."""

    limit: Limit
    measured: float | None  # the mean
    assured: float | None  # the search's own estimate, moved toward the limit by its margin
    met: bool

    @classmethod
    def of(cls, limit: Limit, measured: Measured, assured: float | None) -> "MeasuredLimit":
        """A mean just past the limit is chance, if the search's many more runs keep clear of it."""
        if measured.mean is None:
            return cls(limit, None, assured, False)
        nearest = measured.low if limit.sign > 0 else measured.high
        is_chance = all(each is not None and limit.holds(each) for each in (assured, nearest))
        return cls(limit, measured.mean, assured, bool(limit.holds(measured.mean)) or is_chance)


@dataclasses.dataclass(frozen=True)
class Finding:
    """The answer to a goal, from runs of the simulation."""

    simulation: str
    config: dict[str, Any]  # every input of the simulation but the seed
    measured: dict[str, Measured]
    free: list[str]
    changes: dict[str, Any]  # the free inputs that differ from where the search started
    searched: dict[str, Sequence[Any]]  # each free input's choices, or the ends of its range
    limits: list[MeasuredLimit]
    targets: dict[str, float]
    axes: list[str]  # the two outputs of the trade-off curve, if one was asked for
    tradeoff: list[MeasuredOption]
    runs: int  # all that were spent
    measured_runs: int  # of the answer, on seeds that played no part in the choice
    outputs: dict[str, Output]
    given: list[str]  # the inputs that the question set
    notes: list[str] = dataclasses.field(compare=False)
    reason: str = ""  # why no model answered, unless simulation was asked for

    @property
    def meets_limits(self) -> bool:
        return all(check.met for check in self.limits)

    def shortfall(self) -> str:
        """Which limits it does not meet, and what to do about that."""
        sentences = [
            f"No configuration that was tried meets {check.limit}"
            f"{' together with the other limits' if len(self.limits) > 1 else ''}: the nearest "
            + (
                f"measured {check.measured:,.4g}."
                if check.measured is not None
                else f"did not finish in {self.measured[check.limit.name].unfinished} of "
                f"{self.measured_runs} runs."
            )
            for check in self.limits
            if not check.met
        ]
        return f"{' '.join(sentences)} Loosen it, list more inputs in `free`, or give more `runs`."

    def to_json(self) -> dict[str, Any]:
        answer = _option_json(MeasuredOption(self.config, self.measured))
        answer |= {"runs": self.runs, "measured_runs": self.measured_runs}
        answer |= {"simulation": self.simulation, "free": self.free, "searched": self.searched}
        answer["limits"] = [check._asdict() | {"limit": str(check.limit)} for check in self.limits]
        if self.axes:
            answer["tradeoff"] = [_option_json(option) for option in self.tradeoff]
        return answer | {"notes": [self.reason] * bool(self.reason) + self.notes}


def _option_json(option: MeasuredOption) -> dict[str, Any]:
    measured = {
        name: {key: value for key, value in each._asdict().items() if key != "unfinished" or value}
        for name, each in option.measured.items()
    }
    return {"config": option.config, "measured": measured}
