"""The runs behind the reproduction of Luke et al., and the paper's own test applied to them."""

import csv
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ....coordinator.errors import RunError
from ....coordinator.inputs.where import Where
from ....coordinator.studies import statistics
from ....coordinator.studies.grouping import Observations, Runs
from ....coordinator.studies.results_folder import open_results
from ...studies.sweeping import sweep

LEVEL = 0.00005  # each of the paper's tests is at 99.995%
PLANNERS = ("kmeans", "hill", "combined")
BASELINES = ("random", "stationary")
SUBSET_SIZES = (1, 2, 3, 4, 6, 12)
FACTORS: dict[str, tuple[Any, ...]] = {
    "sensor_range": (5, 10, 15, 20, 25),
    "target_speed": (0.1, 0.25, 0.5, 0.75, 0.9),
    "update_every": (5, 10, 20),
}
COSTED_INTERVALS = (5, 10, 20, 40, 80)
OUTPUTS = ("mean_observed", "bytes", "broadcast_bytes")
FULL, QUICK = {"runs": 30, "steps": 1500}, {"runs": 5, "steps": 200}


class Setting(NamedTuple):
    """The inputs that the paper varies, with its values for those that a figure holds still."""

    planner: str = "hill"
    subset_size: int = 12
    update_every: int = 10
    sensor_range: float = 15
    target_speed: float = 0.5


Evidence = dict[str, dict[Setting, Observations]]  # by output


class Verdict(NamedTuple):
    """One cell of the paper's tables: "first" or "second" is the better planner, or "same"."""

    table: int
    first: Setting
    second: Setting
    paper: str
    ours: str

    @property
    def opposite(self) -> bool:
        return {self.paper, self.ours} == {"first", "second"}


def grids() -> dict[str, dict[str, Any]]:
    """The grid of each sweep. They share their seeds, and hardly overlap."""
    smaller = {"planner": PLANNERS[:2], "subset_size": SUBSET_SIZES[:-1]}
    return {
        "tables": {"planner": PLANNERS + BASELINES} | FACTORS,
        "cost": {
            "planner": PLANNERS,
            "subset_size": SUBSET_SIZES,
            "update_every": COSTED_INTERVALS,
        },
    } | {
        name: smaller | {name: [v for v in FACTORS[name] if v != getattr(Setting(), name)]}
        for name in ("sensor_range", "target_speed")
    }


def gather(
    folder: Path, size: dict[str, int], progress: Callable[..., None], where: Where
) -> Evidence:
    """Run the sweeps under `folder`, or finish them, and read them back."""
    runs = {n: size["runs"] * math.prod(map(len, grid.values())) for n, grid in grids().items()}
    evidence: Evidence = {output: {} for output in OUTPUTS}
    before = 0

    def report(done: int, _: int) -> None:
        progress(before + done, sum(runs.values()))

    for name, grid in grids().items():
        fixed = {key: value for key, value in Setting()._asdict().items() if key not in grid}
        study = {"simulation": "observe", "runs": size["runs"], "grid": grid}
        study["fixed"] = fixed | {"steps": size["steps"]}
        summary = sweep(study, folder / name, progress=report, **where.values())
        if summary.failed:
            raise RunError(f"{summary.failed:,} runs failed. The first: {summary.first_error}")
        before += runs[name]
        stored = Runs(open_results(folder / name))
        for output in OUTPUTS:
            for key, group in stored.groups(list(grid), output).items():
                evidence[output][Setting()._replace(**dict(zip(grid, key, strict=True)))] = group
    return evidence


def better(first: Any, second: Any) -> str:
    """Which values have the higher mean by the paper's test: "first", "second" or "same"."""
    difference = statistics.welch(statistics.mean(first), statistics.mean(second))
    if difference.p >= LEVEL:
        return "same"
    return "first" if difference.value > 0 else "second"


def verdicts(observed: dict[Setting, Observations]) -> list[Verdict]:
    """Ours beside the paper's, for each cell of its Tables 1 to 3."""
    lines = (Path(__file__).parent / "data" / "luke-verdicts.csv").read_text("utf-8").splitlines()
    cells = []
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        place = Setting()._replace(**{name: float(row[name]) for name in FACTORS})
        first, second = (place._replace(planner=row[side]) for side in ("first", "second"))
        ours = better(observed[first].values, observed[second].values)
        cells.append(Verdict(int(row["table"]), first, second, row["verdict"], ours))
    return cells
