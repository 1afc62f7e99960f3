"""A mission under way: step it, read its measures, change its inputs. It recovers by itself."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self, TypeVar

import numpy as np

from ..contract import Simulation, World
from ..errors import InputError, RunError
from ..formats import frames
from ..guards.conformance import check_declarations, checked_results, checked_series, own_copy
from ..messaging.ledger import Ledger
from ..messaging.medium import Medium
from .blocks import Blocks, share_agents
from .changes import ChangeHistory, ChangeLog, Changes
from .checkpoints import CannotResume, SaveTimer
from .pacing import Deadlines
from .placement import Placement, StationLost, StretchFailed
from .result import Fields, Result, digest_of, result_values, traffic_of
from .resuming import folder_for, resumable
from .revisions import revisions_of
from .rounds import Engine
from .run_options import RunOptions
from .station import Lateness, StationPlan
from .watchers import Watcher

Outcome = TypeVar("Outcome")
MOST_RESTARTS_IN_A_ROW = 3
WATCH_SECONDS = 0.1


class Mission:
    """A simulation on its hosts, warmed up and standing before step 0. Close it, or use `with`.

    `changes` are made at their steps. `lateness` replays the deadlines that a paced mission missed.
    `running.open_mission` chooses the `placement` and the `watchers` that `options` ask for.
    """

    placement: Placement

    def __init__(
        self,
        simulation: Simulation[Any],
        options: RunOptions,
        placement: type[Placement],
        changes: Changes | None = None,
        lateness: Mapping[int, Lateness] | None = None,
        watchers: Sequence[Watcher] = (),
    ) -> None:
        began = time.perf_counter()
        self.simulation, self.options = simulation, options
        self._watchers: list[Watcher] = []
        self._log = ChangeLog(simulation)
        self._deadlines = Deadlines(options.step_seconds, lateness or {})
        self._reached = -simulation.warmup  # after a rollback, the steps below this are replays
        self._in_place = False  # whether the engine and the stations stand at one step
        self._saved: dict[str, Any] | None = None
        self._folder = self._timer = None
        self._closed = False
        check_declarations(simulation)
        simulation.check(simulation.config)
        self._blank = own_copy(simulation)
        self._log.plan(changes or {}, 0, simulation.config)
        with ExitStack() as self._resources:
            self._open(placement, tracing=any(watcher.reads_messages for watcher in watchers))
            self._seconds = {"startup": time.perf_counter() - began, "run": 0.0}
            self._run_until(max(0, self.step))
            for watcher in watchers:
                self.watch(watcher)
            self._resources = self._resources.pop_all()

    @property
    def step(self) -> int:
        """The next step to run, which is also how many have been run."""
        return self._engine.step

    @property
    def finished(self) -> bool:
        """Whether it has run all its steps, or its world has ended it."""
        is_over = self._in_place and self._engine.is_over
        return is_over or self._reached >= self.simulation.config.steps

    @property
    def interrupted(self) -> bool:
        """Whether a step was left half done. The next call goes back to the checkpoint first."""
        return not self._in_place

    @property
    def changes(self) -> dict[int, dict[str, Any]]:
        """The inputs that changed, or will, before each step."""
        return self._log.by_step

    @property
    def history(self) -> ChangeHistory:
        """The same, to look steps up in."""
        return self._log

    @property
    def lateness(self) -> dict[int, Lateness]:
        """The deadlines that were missed, by step."""
        return self._deadlines.lateness

    @property
    def world(self) -> World[Any]:
        return self._engine.world

    @property
    def medium(self) -> Medium:
        """The shared one, or else the world's own links."""
        return self._engine.outboxes[0].medium

    @property
    def config(self) -> Any:
        """The inputs under which the next step runs."""
        return self._engine.config.changed(self.changes.get(self.step, {}))

    def advance(self, steps: int | None = None) -> None:
        """Run this many steps, or all that remain; never past the mission's end."""
        if steps is not None and (not isinstance(steps, int | np.integer) or steps < 0):
            raise InputError(f"`steps` must be a whole number of at least 0, not {steps!r}.")
        last = self.simulation.config.steps
        self._deadlines.start_clock(self._reached)
        self._run_until(last if steps is None else min(last, self._reached + int(steps)))

    def change(self, **inputs: Any) -> None:
        """Change inputs for every agent at once, before the next step."""
        config = self._recovering(lambda: self._engine.config)
        self._log.plan({self.step: inputs}, self.step, config)

    def watch(self, watcher: Watcher) -> None:
        """Have it follow the mission from here to its close."""
        self._resources.enter_context(watcher.watching(self))
        self._watchers.append(watcher)
        if watcher.reads_messages:
            self._resources.callback(self._hand_over_in_flight, watcher)

    def annotate(self, event: Any) -> None:
        """Tell the watchers of an event, so that a recording keeps it."""
        for watcher in self._watchers:
            watcher.note(event)

    def measures(self) -> Fields:
        """Each measure at the latest step."""
        return Fields({name: v[0] for name, v in self.series(self.step - 1).items() if len(v)})

    def series(self, start: int = 0, stop: int | None = None) -> dict[str, np.ndarray]:
        """Each measure at each step from `start` up to `stop`."""
        series = checked_series(self.simulation, self.world, *self._span(start, stop))
        return {name: values[0].copy() for name, values in series.items()}

    def results(self, start: int = 0, stop: int | None = None) -> Fields:
        """Each result over the steps from `start` up to `stop`; empty if there are none."""
        start, stop = self._span(start, stop)
        found = checked_results(self.simulation, self.world, start, stop) if stop > start else {}
        return result_values(found, 0)

    def ledger(self) -> Ledger:
        """The traffic so far, as arrays."""
        return self._recovering(lambda: self._engine.account()[0])

    def agent_states(self, agents: Sequence[int]) -> dict[int, str]:
        """Each one's state as `inspection.inspected` spells it."""
        parts = self._recovering(lambda: self.placement.agent_states(self.step, agents))
        return {agent: state for part in parts for agent, state in part.items()}

    def traffic(self, ledger: Ledger, run: int = 0) -> Fields:
        """The ledger in plain numbers, with what a shared medium has to add."""
        added = self.medium.summary(run, self.step)
        return Fields(traffic_of(self.simulation, ledger, run) | added)

    def result(self) -> Result:
        """The mission so far."""
        ledger, series = self.ledger(), checked_series(self.simulation, self.world, 0, self.step)
        link_notes = self.simulation.config.link_notes(
            self.simulation.agents, self.simulation.names()
        )
        saving = {"checkpoints": self._timer.seconds} if self._timer else {}
        return Result(
            config=Fields(self.simulation.config.values()),
            changes=dict(self.changes),
            results=self.results(),
            digest=digest_of(self.simulation, ledger, series, 0),
            traffic=self.traffic(ledger),
            wire=Fields(self.placement.wire.summary()),
            seconds=Fields(self._seconds | saving),
            real_time=Fields(self._deadlines.summary()) if self.options.step_seconds else None,
            notes=self._notes + self.simulation.notes() + link_notes,
            simulation=self.simulation,
            world=self.world,
            ledger=ledger,
            sender_columns=self._engine.outboxes[0].medium.sender_columns(0, self.step),
            steps=self.step,
        )

    def save(self) -> None:
        """Make a checkpoint now."""
        self._recovering(self._save)

    def rebuild(self) -> None:
        """Save every part, and go on with new ones made from what was saved, as recovery would."""
        self.save()
        self._set_up_again()

    def close(self) -> None:
        """Finish the files, and hand the actors back for the next mission."""
        self.__exit__(None, None, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        try:
            self._resources.__exit__(*failure)
        finally:
            self._closed = True

    def _span(self, start: int, stop: int | None) -> tuple[int, int]:
        stop = self.step if stop is None else max(0, min(stop, self.step))
        return max(0, min(start, stop)), stop

    def _open(self, placement: type[Placement], tracing: bool) -> None:
        simulation, options, most = self.simulation, self.options, len(self.simulation.groups())
        if options.actors and options.actors > most:
            raise InputError(
                f"`actors` is {options.actors:,}, but this mission has work for at most {most:,}: "
                "one for each subset or agent."
            )
        stations, self._notes = placement.count_stations(simulation, options, most)
        # A paced mission notes who was late by ranges of agents.
        blocks = share_agents(simulation, stations, may_scatter=not options.step_seconds)
        if options.checkpoint:
            blocks = self._resume(options.checkpoint) or blocks
        self.placement = placement(StationPlan(simulation, blocks, tracing), options)
        self._resources.callback(self.placement.close)
        self._set_up_again()
        if options.step_seconds and self.step == 0:
            # Rehearse, so that loading the kernels does not count as a missed deadline.
            self._recovering(lambda: list(self._engine.rounds(1, {}, None)))
            self._set_up_again()

    def _resume(self, folder: str) -> Blocks | None:
        """Take up the folder's checkpoint, if it has one, and return the blocks that it had."""
        self._folder = opened = folder_for(folder, self.simulation, self.changes)
        self._resources.callback(lambda: opened.close(self.finished))
        if not (saved := opened.read()):
            return None
        self._log.plan(saved["changes"], 0, self.simulation.config)
        try:
            saved = resumable(saved, self.simulation, self.changes)
        except CannotResume as reason:
            self._notes.append(f"Ran again from the start, and not from {folder}: {reason}.")
            return None
        self._saved, self._reached = saved, saved["step"]
        self._deadlines.lateness, self._deadlines.decisions = saved["deadlines"]
        self._notes = [f"Resumed from step {max(0, self._reached):,} of {folder}."]
        self._notes += saved.get("notes", [])
        return Blocks(saved["bounds"], saved.get("order"))

    def _run_until(self, until: int) -> None:
        began = time.perf_counter()
        try:
            self._recovering(lambda: self._catch_up(until))
            self._deadlines.wait_for(min(until, self._reached))
        finally:
            self._seconds["run"] += time.perf_counter() - began
        self._let_watchers_look()

    def _let_watchers_look(self) -> None:
        for watcher in self._watchers:
            watcher.now_and_then(self)

    def _catch_up(self, until: int) -> None:
        log, paced = self._log, self._deadlines.is_paced
        judge = self._judge if paced or self.lateness else None
        watch_at = time.perf_counter() + WATCH_SECONDS
        readers = [watcher for watcher in self._watchers if watcher.reads_messages]
        while (step := self._engine.step) < until and not self._engine.is_over:
            stop, fresh = log.next_after(step, until), step >= self._reached
            if fresh:
                for watcher in self._watchers:
                    stop = min(stop, max(step + 1, watcher.next_stop()))
            if fresh and paced:
                self._deadlines.wait_for(step)
                stop = step + 1
            for trace in self._engine.rounds(stop, log.by_step.get(step, {}), judge):
                events = self.world.take_log()
                if fresh:
                    self._reached = self._engine.step
                    for reader in readers:
                        reader.take(trace)
                        reader.take_log(events)
                self.world.raise_if_stopped()
            if not fresh:
                continue
            for watcher in self._watchers:
                if self._reached >= watcher.next_stop():
                    watcher.at_stop(self)
            if time.perf_counter() >= watch_at:
                self._save_if_due()
                self._let_watchers_look()
                watch_at = time.perf_counter() + WATCH_SECONDS
        self._save_if_due()

    def _judge(self, step: int, answered_at: dict[int, float]) -> Lateness:
        if step >= self._reached:
            self._deadlines.note(step, answered_at, self.placement.plan.blocks.bounds)
        return self.lateness.get(step, ())

    def _save_if_due(self) -> None:
        if self._timer and self._timer.is_due() and not self.finished:
            self._save()

    def _save(self) -> None:
        began = time.perf_counter()
        self._saved = {
            "step": self.step,
            "bounds": self.placement.plan.blocks.bounds,
            "order": self.placement.plan.blocks.order,
            "stations": self.placement.save(self.step),
            "engine": frames.encode(self._engine.state()),
            "changes": self.changes,
            "deadlines": (self.lateness, self._deadlines.decisions),
        }
        if self._folder:
            revised = revisions_of(self.simulation, self.changes, self.step)
            self._folder.write(self._saved | {"revisions": list(revised)})
        if self._timer:
            self._timer.saved(time.perf_counter() - began)

    def _recovering(self, work: Callable[[], Outcome]) -> Outcome:
        """Do `work`; if an actor is lost, go back to the checkpoint, catch up, and do it again."""
        if self._closed:
            raise InputError("This mission is closed. Take its `result()` before closing it.")
        in_a_row, lost_at = 0, None
        while True:
            try:
                if not self._in_place:
                    self._roll_back()
                    self._catch_up(self._reached)
                return work()
            except StretchFailed:
                self._in_place = False
            except StationLost as loss:
                in_a_row = in_a_row + 1 if lost_at == self._reached else 1
                lost_at, self._in_place = self._reached, False
                if in_a_row > MOST_RESTARTS_IN_A_ROW:
                    raise RunError(
                        f"An actor was lost {in_a_row} times in a row at step {lost_at}, so the "
                        f"mission was given up. The last cause was {loss}"
                    ) from None
                self.placement.wire.restarts += 1
            except BaseException as error:
                self._in_place = False  # the step is half done; a later call starts from the save
                explain = self.simulation.explain_failure
                if (
                    isinstance(error, RunError)
                    and (better := explain(error, self.changes)) is not error
                ):
                    raise better from None
                raise

    def _set_up_again(self) -> None:
        self._in_place = False
        self._recovering(lambda: None)

    def _roll_back(self) -> None:
        saved = self._saved or {}
        changes = self._log.before(saved.get("step", 0))
        if hasattr(self, "_engine"):  # the last world may have changed the simulation's arrays
            self.placement.plan = self.placement.plan._replace(simulation=own_copy(self._blank))
        self._engine = Engine(self.placement)
        state_bytes = self.placement.open(saved.get("stations"), changes)
        if saved:
            self._engine.restore(frames.decode(saved["engine"]), changes)
        if self._timer is None and (self._folder or self.options.backend != "inline"):
            self._timer = SaveTimer(state_bytes)
        self._in_place = True

    def _hand_over_in_flight(self, reader: Watcher) -> None:
        if self._in_place:
            reader.take(self._recovering(lambda: self._engine.account()[1]))
