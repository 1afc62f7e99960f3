"""The reverse search against a simulated grid, over random worlds and budgets of messages."""

import itertools
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from teamwire.coordinator.studies.batch import run_batch
from teamwire.learning import Unreachable
from teamwire.teamsim import TeamSim
from teamwire.workbench import configure
from teamwire.workbench.models.sources import OPERATOR_INPUTS
from teamwire.workbench.models.team_runs import Setting, uniform_settings

WORLDS = 50
SEEDS = 30
THRESHOLDS, RULES, RATES, TTLS = (
    (0, 20, 40, 60, 80),
    ("always", "local"),
    (20, 60, 100),
    range(1, 11),
)
MIDDLE = {"role_threshold": 40, "instantiation_rule": "always", "instantiate_rate": 60}
# The grid is raced: every point runs on 2 seeds, the best 12 on 8, and the best 3 on all 30.
HEATS = ((2, 12), (8, 3))


class World:
    """Runs each setting on each seed at most once."""

    def __init__(self, inputs: Setting) -> None:
        self.inputs = inputs
        self._runs: dict[str, list[tuple[float, float]]] = {}

    def means(self, setting: Setting, seeds: int) -> np.ndarray:
        """The mean reward and messages per agent on the first `seeds` seeds."""
        runs = self._runs.setdefault(json.dumps(setting, sort_keys=True), [])
        rows = run_batch(
            TeamSim, TeamSim.Config.parse(self.inputs | setting), range(len(runs), seeds)
        )
        runs += [(row["reward"], row["messages_per_agent"]) for row in rows]
        return np.mean(runs[:seeds], axis=0)


def grid_search(number: int) -> dict[str, Any]:
    """A world, a budget between the costs of TTL 1 and TTL 10, and the grid's best within it."""
    random = np.random.default_rng([5, number])
    (inputs,) = uniform_settings(1, random)
    world = World({name: inputs[name] for name in inputs if name not in OPERATOR_INPUTS})
    started, cheap = time.process_time(), MIDDLE | {"ttl": 1}
    least = world.means(cheap, SEEDS)[1]

    def cost(setting: Setting, seeds: int) -> float:
        """Messages on a few seeds, corrected by how busy those seeds are."""
        return world.means(setting, seeds)[1] * least / world.means(cheap, seeds)[1]

    budget = least * (cost(MIDDLE | {"ttl": 10}, 2) / least) ** random.uniform(0.1, 1)
    field = []
    for values in itertools.product(THRESHOLDS, RULES, RATES):
        for ttl in TTLS:
            setting = dict(zip(OPERATOR_INPUTS, (*values, ttl), strict=True))
            if cost(setting, HEATS[0][0]) > 1.05 * budget:
                break  # a longer TTL only costs more
            field.append(setting)
    finalists = field
    for seeds, kept in HEATS:
        ranked = sorted(
            finalists, key=lambda s: (cost(s, seeds) > 1.01 * budget, -world.means(s, seeds)[0])
        )
        finalists, field = ranked[:kept], ranked + [s for s in field if s not in ranked]
    within = (s for s in [*field, cheap] if world.means(s, SEEDS)[1] <= budget)
    best = max(itertools.islice(within, HEATS[-1][1]), key=lambda s: world.means(s, SEEDS)[0])
    found = {"best": best, "reward": world.means(best, SEEDS)[0]}
    return found | {"world": world.inputs, "budget": budget, "cpu": time.process_time() - started}


def kept_grid(number: int, folder: Path) -> dict[str, Any]:
    """The grids do not depend on the model, so they are simulated once."""
    file = folder / f"grid-{TeamSim.version}-{number:02}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(grid_search(number)))
    return json.loads(file.read_text())


def compare(folder: Path, simulate: bool, worlds: int = WORLDS) -> None:
    shares, kept, searches, grids = [], 0, [], []
    for number in range(worlds):
        grid = kept_grid(number, folder)
        started, limit = time.process_time(), f"messages_per_agent<={grid['budget']}"
        question = {"maximize": "reward", "require": limit, "set": grid["world"]}
        try:
            answer = configure(**question, simulate=simulate, backend="inline")
        except Unreachable as error:
            answer = error.nearest
        searches.append(time.process_time() - started)
        setting = {name: answer.config[name] for name in OPERATOR_INPUTS}
        reward, messages = World(grid["world"]).means(setting, SEEDS)
        shares.append(reward / grid["reward"] if grid["reward"] else 1.0)
        kept += messages <= grid["budget"]
        grids.append(grid["cpu"])
        print(
            f"  world {number:2}: reward {reward:7.2f}, {shares[-1]:6.1%} of the grid's; "
            f"{messages / grid['budget']:6.1%} of the budget",
            flush=True,
        )
    print(
        f"Reward: {np.mean(shares):.1%} of the grid's best on average, {min(shares):.1%} at worst"
    )
    print(f"Budget kept in {kept} of {worlds} worlds")
    print(f"Search: {np.mean(searches):.3f} CPU-s on average, {max(searches):.3f} at most")
    print(f"Grid: {np.mean(grids):.1f} CPU-s, {sum(grids) / sum(searches):.0f}x the search")
