"""One tab's missions of one simulation, and all that a person can do to them.

A reload finds them as they were. What is refused raises an InputError, and changes nothing.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ....coordinator.errors import InputError
from ....workbench.scenarios.reading import Scenario
from ....workbench.simulations import find_simulation
from ..readings import words
from ..readings.overview import Overview
from .draft import Draft
from .goal_form import GoalForm
from .inquiry import Inquiry
from .launcher import Kind, Launcher
from .live_mission import Goal, LiveMission
from .runner import Controls, Runner
from .sides import Sides

ENDLESS_STEPS = 1_000_000
STUCK_SECONDS = 2  # at one piece of work, after which a person may stop it
BY_HAND, STEERED = "Changed by hand", "Steered by hand"


class Workspace:
    def __init__(self, launcher: Launcher, name: str) -> None:
        self.launcher, self.source = launcher, launcher.sources[name]
        self.simulation: Kind = launcher.simulations[name]
        self.controls = Controls()
        self.runner = Runner(self.controls)
        self.scenario: Scenario | None = None
        self.goal: Goal | None = None  # that the autopilot holds
        self.notice = ""  # what a restart could not keep
        self.closed = self._reading = False
        self.model = launcher.model(self.simulation)
        self.first = dict(launcher.inputs[name])  # the inputs that the missions started from
        self.sides = Sides(launcher, self.simulation, self.first)
        self.draft = Draft(self._checked, launcher.load, self.simulation, self.first)
        self.inquiry = Inquiry(self.draft)
        self._in_turn = asyncio.Lock()  # an action waits for the restart before it

    @property
    def overviews(self) -> tuple[Overview, ...]:
        return self.runner.overviews

    @property
    def steps(self) -> int:
        """How many have run."""
        return min((each.steps for each in self.overviews), default=0)

    @property
    def starting(self) -> bool:
        return self._reading or self.runner.starting

    @property
    def is_stuck(self) -> bool:
        return self.runner.busy_seconds > STUCK_SECONDS

    @property
    def must_restart(self) -> bool:
        """Whether the edits need a new mission. Before the first step, its warm-up takes them."""
        over = bool(self.runner.failure) or self.runner.finished
        return self.steps == 0 or over or self.draft.changes_a_fixed_input

    def keep_up(self) -> None:
        """Let the form take up what has changed in the missions."""
        if not self.starting and self.overviews:
            self.draft.follow(self.overviews[0].config)
        self.inquiry.review()

    async def run(self, running: bool) -> None:
        await self._take_first_edits()
        self.controls.selection.go_to(None)
        self.runner.run(running)

    async def step(self) -> None:
        """Forward through the steps that have run, and then on."""
        selection = self.controls.selection
        if (shown := selection.step) is not None:
            selection.go_to(shown + 1 if shown + 1 < self.steps else None)
            return
        await self._take_first_edits()
        await asyncio.wrap_future(self.runner.step())

    async def step_back(self) -> None:
        if self.runner.running:
            await asyncio.wrap_future(self.runner.run(False))
        selection = self.controls.selection
        if self.steps:
            selection.go_to(max(0, (self.steps if selection.step is None else selection.step) - 1))

    def stop(self, reason: str = "") -> None:
        """Give up the missions, even in code that never returns. Their steps stay on show."""
        stuck, self.runner = self.runner, Runner(self.controls)
        self.runner.overviews = stuck.overviews
        doing = "while it was being set up" if stuck.starting else f"after {self.steps:,} steps"
        self.runner.failure = reason or (
            f"You stopped it {doing}, when it had not answered for {stuck.busy_seconds:.0f} s."
        )
        stuck.close()

    async def restart(self) -> None:
        """New missions with the inputs in the form, and with every file read anew."""
        async with self._in_turn:
            await self._restart()

    async def apply(self, label: str = BY_HAND) -> None:
        """Give the edits to the missions under way, or to new ones."""
        async with self._in_turn:
            draft, edits = self.draft, dict(self.draft.edits)
            if draft.faults or not (changes := draft.changes):
                return
            self.inquiry.applied()
            if self.must_restart:
                await self._restart()
                return

        def change(missions: Sequence[LiveMission]) -> None:
            for mission in (each.mission for each in missions):  # all take it, or none does
                mission.simulation.check(mission.config.changed(changes))
            for each in missions:
                each.change(label, changes)

        await self._use(change)
        draft.discard(edits)

    async def checked_scenario(self, name: str | None) -> tuple[Scenario | None, dict[str, Any]]:
        """What to `follow`: a scenario, or none, and its starting inputs. The seed stays."""
        launcher, given = self.launcher, self.draft.given | self.draft.changes
        if name is None:
            return None, {each: value for each, value in given.items() if each != "steps"}
        scenario = await asyncio.to_thread(launcher.scenario_at, name)
        kept = {"seed": given["seed"]} if self._has_own_seed(given) else {}
        inputs = asyncio.to_thread(launcher.starting_inputs, scenario, self.simulation, kept)
        return scenario, await inputs

    async def follow(self, scenario: Scenario | None, inputs: dict[str, Any]) -> None:
        """Start over with a scenario, or without one."""
        async with self._in_turn:
            if scenario:
                self.sides.take(inputs)
                self.goal = None
            self.scenario, self.first = scenario, inputs
            self.inquiry.withdraw()
            self.draft.discard()
            await self._restart(inputs)

    async def compare(self, side: int, name: str, typed: str) -> bool:
        """Give one side an input of its own. If it is taken, all start over, in the same world."""
        async with self._in_turn:
            offer = self.simulation, self.draft.given | self.draft.changes, side, name, typed
            if taken := await asyncio.to_thread(self.sides.offer, *offer):
                await self._restart()
            return taken

    async def find_by_simulation(self, form: GoalForm) -> None:
        """For the first side, and for missions as long as a command would run."""
        given = self.sides.inputs(self.draft.given | self.draft.changes)[0]
        await self.inquiry.simulate(form, self.source, given, self.launcher.options)

    async def hold(self, goal: Goal | None) -> None:
        """Hand the mission to the autopilot, give that another goal, or take the mission back."""
        if goal:
            self.inquiry.withdraw()
            await self._take_first_edits()
        if goal or not self.runner.failure:
            await self._use(lambda missions: missions[0].hold(goal))
        self.goal = goal

    async def steer(self, side: int, order: Callable[[Any, Any], str], label: str) -> None:
        """`order` is worked out between two steps, so that quick clicks build on each other."""
        async with self._in_turn:
            pass
        await self._use(lambda missions: missions[side].steer(label, order))

    def close(self) -> Any:
        self.closed = True
        self.inquiry.cancel()
        return self.runner.close()

    async def _use(self, work: Callable[[Sequence[LiveMission]], Any]) -> None:
        self.controls.selection.go_to(None)
        await asyncio.wrap_future(self.runner.use(work))
        self.keep_up()

    async def _take_first_edits(self) -> None:
        async with self._in_turn:
            if self.steps == 0 and self.draft.changes:
                self.inquiry.applied()
                await self._restart()

    async def _restart(self, inputs: dict[str, Any] | None = None) -> None:
        draft, launcher = self.draft, self.launcher
        orders = [each.orders for each in self.overviews] if self.steps == 0 else []
        if self.is_stuck:
            self.stop()
        self._reading = True
        try:
            kind = await asyncio.to_thread(find_simulation, self.source)
            draft.edit(await asyncio.to_thread(draft.read_again))
            taken = {name: edit for name, edit in draft.edits.items() if name not in draft.faults}
            standing = self.first if self.scenario else draft.given
            first = (standing if inputs is None else inputs) | draft.changes
            first = await asyncio.to_thread(launcher.loaded, kind, first)
            await asyncio.to_thread(self.sides.read_again, kind, first)
            self.model = launcher.model(kind, self.scenario)
            simulations = [kind(config) for config in self._configs(kind, first)]
        except words.FAILURES as error:
            self.stop(f"It could not be restarted. {words.sentence(error)}")
            return
        finally:
            self._reading = False
        self.simulation, self.first, self.notice = kind, first, ""
        draft.discard(taken)
        draft.rebase(first, kind)
        self.controls.selection.clear()
        self.runner.open(self._missions(simulations, orders))

    def _missions(self, simulations: list[Any], orders: list[str]) -> Iterator[LiveMission]:
        """It runs in the runner's thread, and keeps the autopilot and the orders given early."""
        for side, simulation in enumerate(simulations):
            options = self.launcher.placed(simulation)
            yield (started := LiveMission(simulation, options, self.model))
            if self.scenario:
                started.follow(self.scenario)
            if self.goal:
                goal, self.goal = self.goal, None
                with self._noting("The autopilot is off."):
                    started.hold(goal)
                    self.goal = goal
            if orders[side:] and orders[side]:
                with self._noting("Your steering was dropped."):
                    started.steer(STEERED, lambda *_, side=side: orders[side])

    @contextlib.contextmanager
    def _noting(self, loss: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.notice = f"{loss} {words.sentence(error)}"

    def _has_own_seed(self, given: Mapping[str, Any]) -> bool:
        scripted = self.scenario.start.get("seed") if self.scenario else None
        return "seed" in given and str(given["seed"]) != str(scripted)

    def _configs(self, kind: Kind, inputs: Mapping[str, Any]) -> list[Any]:
        """Each mission's inputs, if all the missions can take those of the form."""
        configs = []
        for each in self.sides.inputs(inputs):
            config = kind.Config.parse(each)
            if not (self.scenario or "steps" in each) and kind.presentation.is_endless(config):
                config = kind.Config.parse(each | {"steps": ENDLESS_STEPS})
            kind(config).check(config)
            configs.append(config)
        return configs

    def _checked(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return dict(vars(self._configs(self.simulation, inputs)[0]))
