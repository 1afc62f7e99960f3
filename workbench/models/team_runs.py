"""TeamSim runs at random configurations, as the shipped model and the paper's report need them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...coordinator.cluster.tasks import InlineTasks
from ...coordinator.inputs.parameters import Parameter
from ...coordinator.studies.batch import run_batch
from ...learning.fitting.dataset import Hint
from ...learning.model import Origin
from ...teamsim.simulation import TeamSim
from .sources import OPERATOR_INPUTS, TRAFFIC_OUTPUT, input_hint

DECLARED: dict[str, Parameter] = TeamSim.Config.parameters()
PAPER_INPUTS = [
    *("members", "templates", "roles_per_member", "preconditions", "preconditions_per_plan"),
    *("roles_per_plan", "template_policy", "capability_types", "percent_capable"),
    *("precondition_rate", "detection_rate", "density", *OPERATOR_INPUTS),
]
# What the shipped model knows beside those: two ends of a range, or choices.
WIDER_RANGES: dict[str, Any] = {
    "loss": (0, 30),
    "latency": (0, 5),
    "retries": (0, 3),
    "routing": ("random", "informed"),
}
RANGES: dict[str, Any] = {name: DECLARED[name].sample for name in PAPER_INPUTS} | WIDER_RANGES
PAPER_OUTPUTS = list(TeamSim.measures)
OUTPUTS = [*PAPER_OUTPUTS, TRAFFIC_OUTPUT]
SMALL_TEAM = 50  # the paper's model fitted poorly below this many members
RUNS_A_TASK = 50

Columns = dict[str, np.ndarray]
Setting = dict[str, Any]


def setting_at(shares: Sequence[float]) -> Setting:
    """The first inputs of `RANGES`, each at its share of its range."""
    setting = {}
    for (name, span), share in zip(RANGES.items(), shares, strict=False):
        declared = DECLARED[name]
        levels = span if declared.choices else None
        if declared.kind is int:
            levels = range(span[0], span[1] + 1)
        if levels:
            setting[name] = levels[min(int(share * len(levels)), len(levels) - 1)]
        else:
            setting[name] = float(span[0] + share * (span[1] - span[0]))
    return setting


def uniform_settings(count: int, generator: np.random.Generator) -> list[Setting]:
    """The paper's 16 inputs, which leaves the links perfect."""
    return [setting_at(row.tolist()) for row in generator.random((count, len(PAPER_INPUTS)))]


def wide_settings(count: int, generator: np.random.Generator, small: bool = False) -> list[Setting]:
    """Uniform over all that the shipped model knows, or over its small teams."""
    settings = [setting_at(row.tolist()) for row in generator.random((count, len(RANGES)))]
    if small:
        sizes = generator.integers(RANGES["members"][0], SMALL_TEAM, count).tolist()
        settings = [each | {"members": size} for each, size in zip(settings, sizes, strict=True)]
    return settings


def simulate_settings(
    settings: Sequence[Setting],
    runs: int,
    first_seed: int,
    tasks: InlineTasks,
    progress: Callable[[int], None] | None = None,
) -> Columns:
    """`runs` rows for each setting, in order, each with a seed of its own.

    `progress` is told how many runs are done.
    """
    size = max(1, RUNS_A_TASK // runs)
    calls = [
        (settings[start : start + size], runs, first_seed + start * runs)
        for start in range(0, len(settings), size)
    ]
    parts = {}
    for position, part in tasks.stream(_simulate, calls):
        parts[position] = part
        if progress:
            progress(min(len(parts) * size, len(settings)) * runs)
    return {name: np.concatenate([parts[at][name] for at in sorted(parts)]) for name in parts[0]}


def _simulate(settings: Sequence[Setting], runs: int, first_seed: int) -> Columns:
    rows = []
    for setting in settings:
        seeds = range(first_seed + len(rows), first_seed + len(rows) + runs)
        rows += run_batch(TeamSim, TeamSim.Config.parse(setting), seeds)
    names = [*RANGES, "seed", *OUTPUTS]
    return {name: np.array([row[name] for row in rows]) for name in names}


def team_hints() -> dict[str, Hint]:
    hints = {name: input_hint(each, name in OPERATOR_INPUTS) for name, each in DECLARED.items()}
    for name, measure in TeamSim.measures.items():
        hints[name] = Hint(low=measure.low, high=measure.high, declared=True, unit=measure.unit)
    return hints | {TRAFFIC_OUTPUT: Hint(low=0, declared=True)}


def team_origin(inputs: Sequence[str]) -> Origin:
    held = {name: each.default for name, each in DECLARED.items() if name not in (*inputs, "seed")}
    return Origin(simulation="team", version=TeamSim.version, fixed=held)
