"""Configuring by simulation: python -m benchmarks.simulate [tpe|opening]

`tpe` needs Optuna, and keeps its side in build/simulate, since that does not depend on Teamwire's.
"""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from teamwire.coordinator.studies import statistics
from teamwire.learning import Unreachable
from teamwire.workbench import configure
from teamwire.workbench.experiments import bench

from .harness import run_parts
from .questions import Question, Setting, question

KEPT = Path("build/simulate")
QUESTIONS, OUR_RUNS, TPE_RUNS = 30, 150, 300
RACERS, RACE_SEEDS = 6, 10  # TPE's second answer spends this part of its runs on its best trials
TRUE_SEEDS = range(10**6, 10**6 + 200)
OPENING = {
    "maximize": "reward",
    "require": "bytes<=2e7",
    "set": {"members": 400, "latency": 2, "loss": 5, "retries": 2},
}


def ours(asked: Question, seed: int) -> Any:
    try:
        return configure(
            simulation=asked.simulation,
            maximize=asked.measure,
            require=f"bytes<={asked.budget}",
            set=asked.pinned,
            runs=OUR_RUNS,
            seed=seed,
            backend="inline",
        )
    except Unreachable as error:
        return error.nearest


def by_tpe(asked: Question, searched: dict[str, Any], seed: int) -> dict[str, Setting]:
    """Each trial is one run on a new seed, with the budget as Optuna's constraint."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    trials = []
    for number in range(TPE_RUNS):
        trial = study.ask()
        setting = {name: _suggested(trial, name, values) for name, values in searched.items()}
        earned, spent = asked.means(setting, range(number, number + 1))
        trial.set_constraint("bytes", spent / asked.budget - 1)
        study.tell(trial, earned)
        trials.append((setting, earned, spent))

    def ranked(tried: list[Any]) -> list[Setting]:
        order = sorted(tried, key=lambda each: (max(each[2], asked.budget), -each[1]))
        return list({json.dumps(each[0]): each[0] for each in order}.values())

    racers = ranked(trials[: TPE_RUNS - RACERS * RACE_SEEDS])[:RACERS]
    seeds = range(TPE_RUNS, TPE_RUNS + RACE_SEEDS)
    raced = ranked([(setting, *asked.means(setting, seeds)) for setting in racers])
    return {"TPE": ranked(trials)[0], "TPE and a race": raced[0]}


def _suggested(trial: Any, name: str, values: Any) -> Any:
    """From the same ranges, and on the same scales, as Teamwire's search."""
    if isinstance(values[0], str):
        return trial.suggest_categorical(name, values)
    suggest = trial.suggest_int if isinstance(values[0], int) else trial.suggest_float
    return suggest(
        name, *values, log=values[1] - values[0] >= 16 and 0 < 4 * values[0] <= values[1]
    )


def tpe() -> None:
    """150 runs in all against 300 of Optuna's TPE, by each answer's mean on 200 other seeds."""
    outcomes = []
    for number in range(QUESTIONS):
        asked, file = question(number), KEPT / f"tpe-{number:02}.json"
        finding = ours(asked, number)
        if not file.exists():
            answers = by_tpe(asked, finding.searched, number)
            KEPT.mkdir(parents=True, exist_ok=True)
            truths = {
                name: [*asked.means(each, TRUE_SEEDS), each] for name, each in answers.items()
            }
            file.write_text(json.dumps(truths))
        setting = {name: finding.config[name] for name in finding.free}
        truths = {"Teamwire": asked.means(setting, TRUE_SEEDS)} | json.loads(file.read_text())
        earned, spent = np.array([truth[:2] for truth in truths.values()], float).T
        kept = spent <= asked.budget
        best = earned[kept].max() if kept.any() else earned.max()
        outcomes.append((earned / best if best else np.ones(len(kept)), kept))
        each = (f"{e:8.2f} at {s / asked.budget:4.0%}" for e, s in zip(earned, spent, strict=True))
        print(f"  {number:2} {asked.kind:12}", *each, flush=True)
    shares, kept = np.array(outcomes).transpose(1, 2, 0)
    print("As shares of the best of the three answers that keeps its limit:")
    for name, own, keeps in zip(truths, shares, kept, strict=True):
        lead = statistics.paired(shares[0], own)
        print(
            f"{name:15} mean {own.mean():.1%}, median {np.median(own):.1%}, worst {own.min():.1%}; "
            f"limit kept in {keeps.sum():.0f} of {QUESTIONS}; Teamwire leads by "
            f"{lead.value:+.1%} ± {lead.margin(0.05):.1%}"
        )


def opening() -> None:
    """400 agents on slow, lossy links under 20 MB, on a Ray that is yet to start."""
    began, in_runs, real = time.perf_counter(), [], bench.missing_runs

    def timed_runs(design: Any, done: Any, tasks: Any, run_seconds: Any) -> Any:
        for outcome in real(design, done, tasks, run_seconds):
            in_runs.append(outcome.seconds / tasks.workers)
            yield outcome

    bench.missing_runs = timed_runs
    finding: Any = configure(simulate=True, **OPENING)
    seconds = time.perf_counter() - began
    print(finding.changes, *(f"{name} {finding.measured[name]}" for name in ("reward", "bytes")))
    outside = seconds - sum(in_runs)
    print(f"{finding.runs} runs in {seconds:.1f} s (target 30)")
    print(f"Outside the runs: {outside:.1f} s, or {outside / seconds:.0%} (target 25%)")


PARTS = (tpe, opening)

if __name__ == "__main__":
    run_parts(PARTS)
