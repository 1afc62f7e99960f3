import numpy as np
import pytest

from teamwire.coordinator import running
from teamwire.coordinator.studies.batch import run_batch, run_together
from teamwire.workbench.simulations import find_simulation
from tests.dice import Dice, Table
from tests.paths import ROOT

Gossip = find_simulation(f"{ROOT}/examples/gossip.py:Gossip")


class TakesNoSeeds(Gossip):
    def __init__(self, config):
        super().__init__(config)


class ClaimsBatches(Gossip):
    def largest_batch(self):
        return 4


class DropsSeeds(Dice):
    def __init__(self, config, seeds=None):
        super().__init__(config)


class MixesSeeds(Dice):
    def world(self):
        return Table(self.config, self.seeds + np.uint64(self.config.seed))


class SpellsItsSeed(Dice):
    def world(self):
        return Table(self.config, self.seeds + np.uint64(len(f"{self.config.values()['seed']}")))


@pytest.mark.parametrize(
    "simulation", [Gossip, TakesNoSeeds, ClaimsBatches, DropsSeeds, MixesSeeds, SpellsItsSeed]
)
def test_each_row_is_the_single_run_of_its_seed(simulation):
    seeds = [5, 60, 700]
    rows = run_batch(simulation, simulation.Config.parse({"steps": 1}), seeds)
    singles = [running.run(simulation, backend="inline", steps=1, seed=seed) for seed in seeds]
    assert [(row["seed"], row["digest"]) for row in rows] == [
        (run.config.seed, run.digest) for run in singles
    ]
    assert len({row["digest"] for row in rows}) == 3


def test_a_simulation_that_reads_only_its_seeds_still_runs_as_a_batch():
    assert len(run_together(Dice, Dice.Config.parse({"loss": 5, "latency": 1}), [1, 2])) == 2
