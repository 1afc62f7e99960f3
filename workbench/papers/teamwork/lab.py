"""What every section of the teamwork report works with: sizes, runs and models."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ....coordinator.cluster.tasks import InlineTasks, open_tasks
from ....coordinator.inputs.where import Where
from ....learning.fitting.training import fit
from ....learning.model import Model
from ...models.team_runs import PAPER_OUTPUTS, Columns, Setting, simulate_settings, team_hints

Summary = dict[str, Any]


class Sizes(NamedTuple):
    """How much work the report does."""

    grid_members: tuple[int, ...]
    grid_runs: int
    scenario_members: tuple[int, ...]  # at least 20, which a model needs
    scenario_runs: int
    ttl_runs: int
    default_generations: int | None
    paper_generations: int
    comparison_rows: int


FULL = Sizes(
    grid_members=(10, 25, 50, 100, 150, 200, 275, 350, 425, 500),
    grid_runs=10,
    scenario_members=(*range(10, 50, 2), *range(50, 501, 10)),
    scenario_runs=30,
    ttl_runs=30,
    default_generations=None,
    paper_generations=3000,
    comparison_rows=36_000,
)
QUICK = Sizes(
    grid_members=(10, 50, 100, 200),
    grid_runs=2,
    scenario_members=(*range(10, 50, 3), *range(50, 201, 10)),
    scenario_runs=5,
    ttl_runs=6,
    default_generations=10,
    paper_generations=200,
    comparison_rows=400,
)


class Lab:
    """`say` tells the user what is under way; `folder` may keep runs that are slow to make."""

    def __init__(
        self, folder: Path, sizes: Sizes, where: Where, say: Callable[[str], None]
    ) -> None:
        self.folder, self.sizes, self.where, self.say = folder, sizes, where, say
        self.quick = sizes is not FULL

    @functools.cached_property
    def tasks(self) -> InlineTasks:
        return open_tasks(self.where)

    def simulate(self, what: str, settings: Sequence[Setting], runs: int, seed: int) -> Columns:
        """`runs` rows for each setting, on the seeds from `seed` up."""
        total = len(settings) * runs
        return simulate_settings(
            settings,
            runs,
            seed,
            self.tasks,
            lambda done: self.say(f"{what}: run {done} of {total}"),
        )

    def train(self, what: str, runs: Columns, inputs: Sequence[str], **options: Any) -> Model:
        paper = options.get("method") == "paper"
        return fit(
            runs,
            inputs,
            PAPER_OUTPUTS,
            hints=team_hints(),
            generations=self.sizes.paper_generations if paper else self.sizes.default_generations,
            progress=lambda done, total, _: self.say(f"{what}: generation {done} of {total}"),
            **self.where.values() | options,
        ).model
