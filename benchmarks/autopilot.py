"""Reconfiguring in mid-mission: the ten scenarios, the autopilot, and what recording costs.

Run `python -m benchmarks.autopilot [scenarios|lag|autopilot|steady|recording]`.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import run_parts, timed
from teamwire import workbench
from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.learning.fitting.scoring import relative_miss
from teamwire.teamsim import TeamSim
from teamwire.workbench.scenarios import trials

SEEDS = range(30)


def scenarios() -> None:
    """Whether each reconfiguration moved its goal's measure the way that was predicted."""
    agreeing, segments = [], []
    for name in trials.shipped(drifting=False):
        runs = trials.run_seeds(name, SEEDS, InlineTasks())
        for each in trials.reconfigurations(runs):
            agreeing.append(each.agrees)
            print(
                f"{name:15} step {each.step:3} {each.measure:20} predicted {each.predicted:+9.1f}, "
                f"actual {each.actual:+9.1f} ± {each.standard_error:.1f}"
                + "  WRONG SIGN"
                * (not each.agrees)
            )
        segments += trials.mean_run(runs).segments
    print(f"The predicted sign in {sum(agreeing)} of {len(agreeing)}, over {len(SEEDS)} seeds.")
    _print_errors(segments)


def lag() -> None:
    """The same errors with the events twice as far apart, and twice as long to settle."""
    segments = []
    for name in trials.shipped(drifting=False):
        scenario = workbench.load_scenario(name)
        cues = tuple(cue._replace(step=2 * cue.step) for cue in scenario.cues)
        slower = scenario._replace(start=scenario.start | {"steps": 500}, cues=cues, settle=100)
        segments += trials.mean_run(trials.run_seeds(slower, SEEDS, InlineTasks())).segments
    _print_errors(segments)


def _print_errors(segments: list) -> None:
    for measure in TeamSim.measures:
        error = relative_miss(*trials.outcomes(segments, measure))
        print(f"{measure:20} error {error:.1f}% in {len(segments)} segments")


def autopilot() -> None:
    """Steps over budget under the autopilot, as a share of those of a fixed configuration."""
    for name in trials.shipped(drifting=True):
        budget, arms = trials.fly(name, SEEDS, InlineTasks())
        piloted, fixed, _ = arms.values()
        ratio = piloted.over_budget / fixed.over_budget
        print(f"{name}: budget {budget:g}, {len(SEEDS)} seeds, ratio {ratio:.2f}")
        for title, arm in arms.items():
            print(
                f"  {title:26} {arm.over_budget:6.1f} steps over, reward {arm.reward:5.1f}, "
                f"{arm.reconfigurations:.1f} reconfigurations"
            )


def steady() -> None:
    """How often the autopilot acts when nothing drifts."""
    scenario = workbench.load_scenario("drift-clearing")
    runs = trials.run_seeds(scenario._replace(cues=scenario.cues[:1]), SEEDS, InlineTasks())
    made = [len(run.segments) - 1 for run in runs]
    print(f"In a steady world: {sum(made) / len(made):.1f} reconfigurations, at most {max(made)}.")


def recording() -> None:
    """CPU time of an inline mission with `record`, as a multiple of the time without."""
    cases = [("team", {}), ("team", {"members": 2000, "density": 0.3}), ("observe", {})]
    cases.append(("observe", {"observers": 300, "targets": 600, "width": 750, "height": 750}))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "mission.rec")
        for simulation, inputs in cases:
            plain = _cpu(simulation, inputs)
            recorded = _cpu(simulation, inputs | {"record": file})
            print(
                f"{simulation} {inputs}: {1000 * plain:.0f} ms, recorded {1000 * recorded:.0f} ms "
                f"({recorded / plain:.2f}x), {file.stat().st_size / 1000:,.0f} kB"
            )


def _cpu(simulation: str, options: dict) -> float:
    return timed(lambda: workbench.run(simulation, backend="inline", **options))


PARTS = (scenarios, lag, autopilot, steady, recording)

if __name__ == "__main__":
    run_parts(PARTS)
