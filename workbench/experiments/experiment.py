"""One search by simulation, from the question as it was asked to the measured answer."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...coordinator.inputs.plugins import code_fingerprint
from ...coordinator.studies.guarded_runs import stop_child
from ...coordinator.version import VERSION
from ...learning.configuring.goals import Texts, parse_goal, with_axes
from ...learning.configuring.space import Space
from ...learning.experimenting.campaign import Campaign, Choice
from ...learning.experimenting.outlook import Question
from ...learning.model import Model
from .bench import Bench, Progress, results
from .finding import Finding, Measured, MeasuredLimit, MeasuredOption
from .guidance import guide_for
from .journal import Journal
from .options import MOST_RUNS, ExperimentOptions
from .subject import Subject

FRESH_SEEDS = 10 * MOST_RUNS  # those that measure start here, far past any that chose
_ALWAYS_MEASURED = ("messages", "bytes")


class Experiment:
    """Checks the whole question when it is made, so that no run is wasted."""

    def __init__(
        self,
        subject: Subject,
        wish: Mapping[str, Any],
        free: Texts,
        tradeoff: Texts,
        margin: float,
        model: Model,
        own_model: bool,
    ) -> None:
        """`wish` has the arguments of `parse_goal`. The user's own model says what is usual."""
        self._subject = subject
        goal = parse_goal(subject.domain(), **wish)
        goal, axes = with_axes(subject.domain(), goal, tradeoff)
        known = [
            each for each in model.inputs.values() if own_model and each.name in subject.declared
        ]
        names = subject.free_inputs(free, [each.name for each in known if each.free])
        learned = {each.name: (each.low, each.high) for each in known if not each.choices}
        spans = {
            name: subject.span(name, goal.bounds, learned.get(name))
            for name in names
            if subject.declared[name].kind in (int, float)
        }
        stuck = [name for name, (low, high) in spans.items() if low == high]
        bounded = {bound.name for bound in goal.bounds}
        names = [name for name in names if name not in stuck or name in bounded]
        domain = subject.domain({name: spans[name] for name in spans if name in names})
        space = Space(domain, domain.point({}), names, goal.bounds)
        self.question = Question(space, goal, axes, margin)
        self._guide = guide_for(model, subject, self.question)

    def conduct(
        self,
        options: ExperimentOptions,
        out: Path | None = None,
        progress: Progress | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Finding:
        question, subject = self.question, self._subject
        journal = Journal(self._identity(options), out)
        bench = Bench(subject, question, options, journal, progress, cancelled)
        try:
            choice = self._choose(bench, options.seed)
            (winner,) = self._measure(bench, choice.point[None], 0, choice.runs)
            curve = self._measure(bench, choice.curve, choice.runs, choice.curve_runs)
        finally:
            stop_child()
        if out:
            bench.keep(out)
        journal.close()
        space, goal, before = question.space, question.goal, subject.config.values()
        free = [each.name for each in space.inputs]
        assured = choice.assured or [None] * len(goal.limits)
        limits = [
            MeasuredLimit.of(limit, winner.measured[limit.name], own)
            for limit, own in zip(goal.limits, assured, strict=True)
        ]
        return Finding(
            simulation=str(subject.source or subject.simulation.name),
            config=winner.config,
            measured=winner.measured,
            free=free,
            changes={n: winner.config[n] for n in free if winner.config[n] != before.get(n)},
            searched={
                each.name: each.choices[int(low) : int(high) + 1]
                or (each.value(low), each.value(high))
                for each, (low, high) in zip(space.inputs, space.ranges, strict=True)
            },
            limits=limits,
            targets=goal.targets,
            axes=list(question.axes),
            tradeoff=curve,
            runs=bench.spent,
            measured_runs=choice.runs,
            outputs={each.name: each for each in subject.outputs},
            given=[name for name in subject.given if name in winner.config],
            notes=self._notes(bench, limits) + self._edges(bench.setting(choice.point)),
        )

    def _identity(self, options: ExperimentOptions) -> list[Any]:
        """All that decides the course of the search, and the results of its runs."""
        subject, (space, *wishes) = self._subject, self.question
        simulation, config = subject.simulation, subject.config
        code = code_fingerprint(simulation), subject.source and subject.source.fingerprint
        rules = VERSION, simulation.name, simulation.version, simulation(config).revisions(config)
        guided = self._guide and self._guide(space.start[None]).tolist()
        budget = options.runs, options.seconds, options.seed
        inputs = config.values(), config.fingerprint(), space.positions, space.ranges
        return [rules, code, inputs, wishes, guided, budget]

    def _choose(self, bench: Bench, seed: int) -> Choice:
        space = self.question.space
        start = space.nearest_to_start()
        if not space.inputs or not self.question.outputs:  # there is nothing to learn
            self._subject.parsed(bench.setting(start))
            return Choice(start, [], bench.budget(), start[None][:0], 0)
        campaign = Campaign(self.question, bench, self._guide, seed)
        if not campaign.can_run():
            self._subject.parsed(bench.setting(start))  # says why not
        return campaign.choose()

    def _measure(
        self, bench: Bench, points: np.ndarray, first: int, runs: int
    ) -> list[MeasuredOption]:
        if not len(points):
            return []
        seeds = [range(FRESH_SEEDS + first, FRESH_SEEDS + first + runs)] * len(points)
        names = [*self._subject.measures, *_ALWAYS_MEASURED, *self.question.outputs]
        names, options = list(dict.fromkeys(names)), []
        for point, rows in zip(points, bench.rows(points, seeds, "measuring"), strict=True):
            config = self._subject.parsed(bench.setting(point)).values()
            del config["seed"]
            measured = map(Measured.of, results(rows, names).T)
            options.append(MeasuredOption(config, dict(zip(names, measured, strict=True))))
        return options

    def _notes(self, bench: Bench, limits: list[MeasuredLimit]) -> list[str]:
        notes = ["The search started from the model's predictions."] * bool(self._guide)
        if not self.question.space.inputs:
            notes.append("No input was free, so the runs only measured. List some as free.")
        if bench.resumed:
            notes.append(f"Resumed: {bench.resumed:,} of the runs had been made before.")
        if bench.errors:
            notes.append(
                f"{len(bench.errors):,} runs failed, and counted as worse than any other. "
                f"The first: {bench.errors[0]}"
            )
        notes += [
            f"The measured mean is past {check.limit} by less than its own error; the search's "
            "runs put it within. More `runs` narrow both, and a larger `margin` keeps further off."
            for check in limits
            if check.met and not check.limit.holds(check.measured)
        ]
        return notes + self._subject.simulation(self._subject.config).notes()

    def _edges(self, setting: dict[str, Any]) -> list[str]:
        """A note for each input that ended at the top of its range, but could have gone on."""
        space, bounded = self.question.space, {bound.name for bound in self.question.goal.bounds}
        return [
            f"{name} is at the end of the range that was searched. To look further, give a limit "
            f'such as "{name}<={2 * high:g}".'
            for each, (_, high) in zip(space.inputs, space.ranges, strict=True)
            if not each.choices
            and (name := each.name) not in bounded
            and setting[name] == high > 0
            and self._subject.accepts(setting | {name: each.value(2 * high)})
        ]
