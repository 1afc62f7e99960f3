"""Models: python -m benchmarks.learning [PART ...]

`accuracy`, `methods` and `search` first simulate runs, for about 20, 120 and 17 CPU-minutes, and
keep them in build/learning. `generation` needs DEAP and JAX; `small` and `methods`, scikit-learn.
"""

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import threadpoolctl

from teamwire.coordinator.cluster.tasks import InlineTasks, open_tasks
from teamwire.coordinator.inputs.where import Where
from teamwire.learning import fit
from teamwire.learning.fitting.evolution import evolve, first_state
from teamwire.learning.fitting.methods import METHODS
from teamwire.teamsim import TeamSim
from teamwire.workbench import configure, load_model, predict

from . import learning_peers as peers
from .harness import run_parts

KEPT = Path("build/learning")


def seconds(call: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    call()
    return clock() - started


def generation() -> None:
    """One generation of the paper's size on one core, against DEAP and JAX."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # before JAX counts them
    problem = peers.synthetic_problem()
    steps = {("Teamwire", ""): peers.teamwire_step(problem)}
    for batch in (1, 2, 4):
        steps["DEAP", f"NumPy fitness, {batch} at a time"] = peers.deap_step(problem, batch)
    for batch, rows_last in itertools.product((None, 4), (True, False)):
        layout = f"lax.map, {batch or 1} at a time, rows {'last' if rows_last else 'first'}"
        steps["JAX", layout] = peers.jax_step(problem, batch, rows_last)
    with threadpoolctl.threadpool_limits(1):
        rounds = [[seconds(step, time.process_time) for step in steps.values()] for _ in range(16)]
    times = dict(zip(steps, np.median(rounds[1:], axis=0), strict=True))
    for library in ("Teamwire", "DEAP", "JAX"):
        best = min((key for key in times if key[0] == library), key=times.__getitem__)
        ratio = times[best] / times["Teamwire", ""]
        print(f"{library:9} {1000 * times[best]:6.1f} CPU-ms  {ratio:.2f}x  {best[1]}")
    os.sched_setaffinity(0, cores)


def cores() -> None:
    """Training on a Ray that is confined to two cores, against one."""
    times = []
    for count in (1, 2):
        script = f"from benchmarks.learning import time_on_ray; time_on_ray({count})"
        output = subprocess.check_output([sys.executable, "-c", script], text=True)
        times.append([float(word) for word in output.split()])
    for name, one, two in zip(METHODS, *times, strict=True):
        print(
            f"{name}: {1000 * one:.1f} ms a generation on one core, {1000 * two:.1f} on two: ",
            end="",
        )
        print(f"{one / two:.2f}x")


def time_on_ray(count: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
    tasks = open_tasks(Where.parse({}))
    for method, timed in zip(METHODS.values(), (8, 400), strict=True):
        problem = peers.synthetic_problem(method.shape(16, 7), 1000, epochs=2000)
        generations = evolve(method, problem, first_state(method, problem), tasks)
        warm_up = 1 + timed // 4
        laps = [seconds(generations.__next__) for _ in range(warm_up + timed)]
        print(statistics.mean(laps[warm_up:]))


def latency() -> None:
    """A prediction and a search in Python, and the whole command."""
    question = {"members": 300, "ttl": 4}
    laps = [seconds(lambda: predict(set=question)) for _ in range(1000)]
    print(f"predict in Python: {1000 * statistics.median(laps):.2f} ms (target 1)")
    goal = {"maximize": "reward", "require": "messages_per_agent<=100", "set": {"members": 300}}
    for name, extra in (("", {}), (" with a curve", {"tradeoff": "reward,messages_per_agent"})):
        laps = [seconds(lambda: configure(**goal, **extra)) for _ in range(5)]  # noqa: B023
        print(f"configure in Python{name}: {statistics.median(laps):.2f} s (target 0.5)")
    command = [Path(sys.executable).with_name("teamwire"), "predict", "--set", "members=300"]
    laps = [seconds(lambda: subprocess.check_output(command)) for _ in range(7)]
    print(f"teamwire predict: {statistics.median(laps):.2f} s (target 1)")


def small() -> None:
    """Small tables, by five-fold cross-validation."""
    from sklearn import datasets, ensemble, linear_model, model_selection

    wave = np.random.default_rng(0).random((400, 2))
    tables = {
        "diabetes (Efron et al.)": datasets.load_diabetes(return_X_y=True, scaled=False),
        "Friedman 1, noise 1": datasets.make_friedman1(400, noise=1, random_state=0),
        "sin(4a) + b^2": (wave, np.sin(4 * wave[:, 0]) + wave[:, 1] ** 2),
    }
    for title, (features, target) in tables.items():
        folds = model_selection.KFold(5, shuffle=True, random_state=0)
        mean, low, high = bands = np.empty((3, len(target)))
        for seen, unseen in folds.split(features):
            columns = {f"x{at}": column for at, column in enumerate(features[seen].T)}
            model = fit(columns | {"y": target[seen]}, list(columns), ["y"], backend="inline").model
            bands[:, unseen] = np.array(model.forecast(features[unseen]))[..., 0]
        others = [
            model_selection.cross_val_predict(learner, features, target, cv=folds)
            for learner in (
                linear_model.RidgeCV(),
                ensemble.GradientBoostingRegressor(random_state=0),
            )
        ]
        ours, ridge, boosted = (np.sqrt(np.mean((y - target) ** 2)) for y in (mean, *others))
        print(
            f"{title}: RMSE {ours:.3g} (ridge {ridge:.3g}, boosted trees {boosted:.3g}); the band "
            f"holds {np.mean((low <= target) & (target <= high)):.1%} and is "
            f"{np.mean(high - low) / target.std():.3f} standard deviations wide"
        )


def accuracy() -> None:
    """The shipped model on fresh configurations from its whole range, and on its small teams."""
    from teamwire.learning.fitting.dataset import read_runs
    from teamwire.learning.fitting.scoring import score
    from teamwire.workbench.models import team_runs

    model = load_model()
    for small, title in enumerate(("The whole range", "Under 50 members")):
        file = KEPT / f"fresh-{TeamSim.version}-{small}.npz"
        if not file.exists():
            random = np.random.default_rng([6, small])
            settings = team_runs.wide_settings(400, random, bool(small))
            KEPT.mkdir(parents=True, exist_ok=True)
            first_seed = 3 * 10**9 + 10**6 * small
            np.savez(file, **team_runs.simulate_settings(settings, 10, first_seed, InlineTasks()))
        scores = score(model, read_runs(dict(np.load(file)), model))
        print(f"{title}, {scores.configurations} configurations: error {scores.error:.4f}")
        for name, each in scores.outputs.items():
            print(f"  {name:20} {each.error:.4f}  {each.coverage:.1f}% in the band")


def methods() -> None:
    """Each method on the same 36,000 rows and CPU time."""
    from teamwire.workbench import shipped_model
    from teamwire.workbench.models.team_runs import OUTPUTS
    from teamwire.workbench.papers.teamwork import rivals

    inline, folder = Where.parse({"backend": "inline"}), KEPT / f"runs-{TeamSim.version}"
    training = shipped_model.training_runs(folder, inline, 36_000 // shipped_model.PART_RUNS)
    test, entries = shipped_model.held_out_runs(folder, inline), []
    for entry in rivals.compare_methods(training, test, shipped_model.INPUTS, OUTPUTS):
        entries.append(entry)
        band = f", {entry.coverage:.1f}% in the band" if entry.coverage is not None else ""
        print(
            f"{entry.method:40} {entry.seconds:5.1f} CPU-s, error {entry.error:.4f}, "
            f"{entry.error / entries[0].error:.2f}x the default's{band}"
        )


def search() -> None:
    """The model against a simulated grid in 50 worlds. Targets: 97% on average, in 0.5 s."""
    _against_the_grid(simulate=False)


def simulated() -> None:
    """`configure --simulate` against the same grid. Target: 95% in the worst world."""
    _against_the_grid(simulate=True)


def _against_the_grid(simulate: bool) -> None:
    from . import learning_search

    with threadpoolctl.threadpool_limits(1):
        learning_search.compare(KEPT, simulate)


PARTS = (generation, cores, latency, small, accuracy, methods, search, simulated)

if __name__ == "__main__":
    run_parts(PARTS)
