"""Rebuilds the TeamSim model that ships in the package.

    python -m teamwire.workbench.shipped_model FOLDER

FOLDER keeps the runs, so an interrupted rebuild goes on where it stopped. The new model and its
witness runs replace those in the package's `data` folder.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow

from ..coordinator.errors import RunError
from ..coordinator.inputs.where import Where
from ..coordinator.studies.results_folder import open_results
from ..coordinator.studies.sweep_options import SweepOptions
from ..coordinator.studies.sweeping import run_sweep
from ..learning.fitting.dataset import read_runs
from ..learning.fitting.scoring import score, with_stretched_bands
from ..learning.fitting.training import fit
from ..learning.model import Model
from ..teamsim.simulation import TeamSim
from .experiments.listed import ListedDesign
from .models import team_runs
from .models.questions import SHIPPED_MODEL
from .models.sources import OPERATOR_INPUTS
from .models.team_runs import OUTPUTS, RANGES, WIDER_RANGES, Columns, Setting

INPUTS = list(RANGES)
PART_RUNS = 500
TRAINING_PARTS = 84
NEAR_DEFAULTS = 6  # one part in so many stays near the defaults; the rest span all ranges
TEST_PARTS = 12
PERFECT_TESTS = 4  # one part in so many is on perfect links, with random routing
TEST_REPEATS = 10
CALIBRATION_PARTS = 18
SMALL_CALIBRATIONS = (0, 1)  # of every three parts, these have small teams, which cost little
TRAINING_OPTIONS: dict[str, Any] = {"epochs": 180, "generations": 24, "hidden": "128,128,64,32"}
WITNESSES = SHIPPED_MODEL.with_name("teamsim-witnesses.json")
WITNESS_COUNT = 12

Say = Callable[[str], None]
_TRAINING, _TEST, _CALIBRATION = 1, 2, 4
_SEEDS_A_PURPOSE = 10**9  # keeps every run's seed apart from the small ones that users try
_OVERSHOOT = 0.03  # of each range, at both ends, lands on the end: searches often finish there
_SMALL_TEAM_BIAS = 1.6  # small teams are noisier, and cheaper to run
_PERFECT_LINKS = 0.2  # of the training runs
_FLAWLESS = 0.15  # of the others, the share in which each flaw of the links is absent
_FLAWS = [INPUTS.index(name) for name in ("loss", "latency", "retries")]
# Near the defaults, the chance that an input leaves its own; for the others it is 0.3.
_DEPARTS: dict[str, float] = dict.fromkeys(("members", *WIDER_RANGES, *OPERATOR_INPUTS), 0.7)


def training_settings(part: int) -> list[Setting]:
    """One run each."""
    generator = np.random.default_rng([_TRAINING, part])
    shares = generator.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, (PART_RUNS, len(INPUTS))).clip(0, 1)
    shares[:, INPUTS.index("members")] **= _SMALL_TEAM_BIAS
    shares[:, _FLAWS] *= generator.random((PART_RUNS, 1)) >= _PERFECT_LINKS
    shares[:, _FLAWS] *= generator.random((PART_RUNS, len(_FLAWS))) >= _FLAWLESS
    settings = [team_runs.setting_at(row) for row in shares.tolist()]
    if (part + 1) % NEAR_DEFAULTS:
        return settings
    # Most questions change a few inputs of the default team, which is a far corner of the ranges.
    return [
        {name: setting[name] for name in INPUTS if generator.random() < _DEPARTS.get(name, 0.3)}
        for setting in settings
    ]


def held_out_settings(part: int) -> list[Setting]:
    drawn = team_runs.wide_settings if (part + 1) % PERFECT_TESTS else team_runs.uniform_settings
    return drawn(PART_RUNS // TEST_REPEATS, np.random.default_rng([_TEST, part]))


def calibration_settings(part: int) -> list[Setting]:
    generator = np.random.default_rng([_CALIBRATION, part])
    return team_runs.wide_settings(PART_RUNS, generator, part % 3 in SMALL_CALIBRATIONS)


def training_runs(folder: Path, where: Where, parts: int, say: Say = print) -> Columns:
    return _kept_runs(folder / "training", _TRAINING, training_settings, parts, where, say)


def held_out_runs(folder: Path, where: Where, say: Say = print) -> Columns:
    return _kept_runs(folder / "test", _TEST, held_out_settings, TEST_PARTS, where, say)


def _kept_runs(
    folder: Path,
    purpose: int,
    design: Callable[[int], list[Setting]],
    parts: int,
    where: Where,
    say: Say,
) -> Columns:
    """Simulate the parts that the folder lacks, and return all of them."""
    options, tables = SweepOptions.parse(where.values()), []
    for part in range(parts):
        say(f"The {folder.name} runs: part {part + 1} of {parts}")
        settings, first = design(part), purpose * _SEEDS_A_PURPOSE + part * PART_RUNS
        seeds = np.arange(first, first + PART_RUNS).reshape(len(settings), -1).tolist()
        study = ListedDesign(TeamSim, settings, seeds, RANGES)
        out = folder / f"part-{part:03}"
        if error := run_sweep(study, out, options).first_error:
            raise RunError(f"A run in {out} failed: {error}")
        tables.append(open_results(out).table([*INPUTS, "seed", *OUTPUTS]))
    table = pyarrow.concat_tables(tables)
    return {name: table[name].to_numpy() for name in table.column_names}


def train_model(training: Columns, test: Columns, out: Path, **options: Any) -> Model:
    return fit(
        training,
        INPUTS,
        OUTPUTS,
        out=out,
        test=test,
        hints=team_runs.team_hints(),
        origin=team_runs.team_origin(INPUTS),
        **TRAINING_OPTIONS | options,
    ).model


def recalibrated(model: Model, test: Columns, folder: Path, where: Where) -> Model:
    """The training runs that are held out are too few to size the bands along each input."""
    runs = _kept_runs(
        folder / "calibration", _CALIBRATION, calibration_settings, CALIBRATION_PARTS, where, print
    )
    model = with_stretched_bands(model, read_runs(runs, model))
    return model.revised(scores=score(model, read_runs(test, model)))


def witnesses(training: Columns) -> list[dict[str, Any]]:
    """A few of the training runs, with which a test notices that the simulator has changed."""
    busy = (training["conflicts_detected"] > 0) & (training["bytes"] < 2e7)
    rows = np.flatnonzero(busy)
    return [
        {
            "config": {name: training[name][[row]].tolist()[0] for name in (*INPUTS, "seed")},
            "results": {name: training[name][row].item() for name in OUTPUTS},
        }
        for row in rows[np.linspace(0, len(rows) - 1, WITNESS_COUNT).astype(int)]
    ]


def rebuild(folder: Path, /, *, backend: Literal["ray", "inline"] = "ray") -> None:
    """Simulate the runs into FOLDER, and train the shipped model on them."""
    where = Where.parse({"backend": backend})
    training, test = training_runs(folder, where, TRAINING_PARTS), held_out_runs(folder, where)
    model = train_model(training, test, folder / SHIPPED_MODEL.name, backend=backend)
    model = recalibrated(model, test, folder, where)
    model.save(SHIPPED_MODEL)
    WITNESSES.write_text(json.dumps(witnesses(training), indent=1) + "\n", encoding="utf-8")
    print(f"Wrote {SHIPPED_MODEL}, with an error of {model.card.scores.error:.4f}.")  # pyright: ignore


if __name__ == "__main__":
    import cyclopts

    cyclopts.run(rebuild)
