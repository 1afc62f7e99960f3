"""Drives a live mission through a scenario, and sets what was predicted beside what happened."""

import copy
from dataclasses import dataclass, field, fields
from typing import Any

from ...coordinator import running
from ...coordinator.contract import Simulation
from ...coordinator.engine.changes import Changes
from ...coordinator.engine.mission import Mission
from ...coordinator.engine.result import Result
from ...coordinator.engine.run_options import parse_options
from ...coordinator.errors import InputError
from ...coordinator.formats.toml_files import keyed
from ...coordinator.records.recording import Event
from ...learning.configuring.goals import Texts
from ...learning.model import Model
from ..models.questions import ModelLike, load_model
from ..simulations import BUILT_IN, find_simulation
from .orders import expected
from .reading import Scenario, ScenarioLike, load_scenario, parse_cue
from .script import Script, Turn, rehearse
from .segments import Segment, segments_of, story_of


@dataclass(frozen=True)
class ScenarioResult(Result):
    title: str = field(default="", repr=False)
    segments: list[Segment] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        segments = [segment.to_dict() for segment in self.segments]
        return super().to_dict() | {"scenario": {"title": self.title, "segments": segments}}


class Director:
    """Call `advance` in place of the mission's own. People may change inputs in between.

    The mission has its starting inputs already; `start_scenario` takes them from the scenario.
    """

    def __init__(self, mission: Mission, scenario: ScenarioLike, model: ModelLike = None) -> None:
        self.mission, self.scenario = mission, load_scenario(scenario)
        self.model = model_for(self.scenario, mission.simulation, model)
        self.events: list[Event] = []
        self.turns: list[Turn] = []  # those with a label
        self._next_step = 0  # all that comes before it has been done
        first = min([mission.step, *(cue.step for cue in self.scenario.cues)])
        standing = copy.copy(mission.simulation)
        standing.config = self._config_before(first + (first == mission.step))
        rehearse(self.scenario, standing, self.model)
        self._script = Script(self.scenario, mission.simulation, self.model, mission.results)
        self._catch_up(standing.config)
        self._act()

    def advance(self, steps: int | None = None) -> None:
        """Run this many steps, or all that remain. How they are split never changes the result."""
        mission, last = self.mission, self.mission.simulation.config.steps
        if steps is not None and (not hasattr(steps, "__index__") or steps < 0):
            raise InputError(f"`steps` must be a whole number of at least 0, not {steps!r}.")
        until = last if steps is None else min(last, mission.step + steps)
        self._act()
        while mission.step < until and not mission.finished:
            due = self._script.next_step(self._next_step)
            mission.advance(min(until, last if due is None else due) - mission.step)
            self._act()

    def segments(self) -> list[Segment]:
        """The mission so far, event by event."""
        return segments_of(self.mission, self.turns, self.model, self.scenario.settle)

    def result(self) -> ScenarioResult:
        """The mission so far, with its segments."""
        result = self.mission.result()
        plain = {each.name: getattr(result, each.name) for each in fields(result)}
        title = self.scenario.title or self.scenario.source
        segments = self.segments()
        self.mission.annotate(story_of(self.turns, segments))
        return ScenarioResult(**plain, title=title, segments=segments)

    def _act(self) -> None:
        mission, due = self.mission, self._script.next_step(self._next_step)
        if due is not None and due < mission.step:
            raise InputError(
                f"The mission was advanced past step {due}, where its scenario acts. Call the "
                "director's `advance`, not the mission's."
            )
        if due == mission.step and not mission.finished:
            turn = self._script.turn(mission.step, mission.config)
            if turn.changes:
                mission.change(**turn.changes)
            if event := self._note(turn, mission.config):
                mission.annotate(event)

    def _note(self, turn: Turn, config: Any) -> Event | None:
        self._next_step = turn.step + 1
        if not turn.label:
            return None
        self.turns.append(turn)
        self.events.append(Event(turn.step, turn.label, {**expected(self.model, config.values())}))
        return self.events[-1]

    def _catch_up(self, config: Any) -> None:
        """Go through the turns that a mission resumed from a checkpoint has behind it."""
        mission = self.mission
        while (step := self._script.next_step(self._next_step)) is not None and step < mission.step:
            turn = self._script.turn(step, config)
            if turn.changes != mission.changes.get(step, {}):
                raise _another_past(step)
            config = config.changed(turn.changes)
            self._note(turn, config)
        if mission.options.checkpoint and self._next_step:
            before = self._config_before(mission.step)
            if before.values() != config.values():
                raise _another_past(mission.step)

    def _config_before(self, step: int) -> Any:
        return self.mission.simulation.config.changed(self.mission.history.before(step))


class Autopilot(Director):
    """Holds a goal from the mission's present step on, however the world drifts."""

    def __init__(
        self,
        mission: Mission,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        target: Texts | dict[str, float] = None,
        require: Texts = None,
        free: Texts = None,
        model: ModelLike = None,
        label: str = "",
    ) -> None:
        goal = {"maximize": maximize, "minimize": minimize, "target": target}
        goal |= {"require": require, "free": free}
        event = {name: value for name, value in goal.items() if value is not None}
        cue = parse_cue(event | {"step": mission.step, "autopilot": True, "label": label})
        super().__init__(mission, Scenario("the autopilot's goal", "Autopilot", cues=(cue,)), model)


def start_scenario(
    scenario: ScenarioLike,
    simulation: Any = None,
    *,
    model: ModelLike = None,
    changes: Changes | None = None,
    **options: Any,
) -> Director:
    """Check a whole scenario, then start its mission. `options` override its starting inputs.

    Close the director's `mission` when you are done.
    """
    loaded = _with_changes(load_scenario(scenario), changes or {})
    if simulation is None and (simulation := (loaded.simulation or "team").lower()) not in BUILT_IN:
        raise InputError(f"{loaded.source} is for {loaded.simulation}. Give it as `simulation`.")
    kind = find_simulation(simulation)
    if loaded.simulation and loaded.simulation.lower() != kind.name.lower():
        raise InputError(f"{loaded.source} is a scenario for {loaded.simulation}, not {kind.name}.")
    try:
        inputs = keyed(loaded.start, kind.Config.parameters(), "[start]")
        configured, run_options = parse_options(kind, inputs | options)
    except InputError as error:
        if options.keys() & error.about:
            raise
        raise InputError(f"In {loaded.source}: {error}", about=error.about) from None
    chosen = model_for(loaded, configured, model)
    rehearse(loaded, configured, chosen)
    # The empty change marks a checkpoint as a scenario's, so that no plain mission resumes it.
    mission = running.start(kind, {0: {}} if run_options.checkpoint else None, **inputs | options)
    try:
        return Director(mission, loaded, chosen)
    except BaseException:
        mission.close()
        raise


def _with_changes(scenario: Scenario, changes: Changes) -> Scenario:
    cues = list(scenario.cues)
    for step, inputs in changes.items():
        cues.append(parse_cue({"step": step, "set": inputs}, len(cues) + 1))
    return scenario._replace(cues=tuple(sorted(cues, key=lambda cue: cue.step)))


def model_for(
    scenario: Scenario, simulation: Simulation[Any] | type[Simulation[Any]], model: ModelLike
) -> Model | None:
    """The one given, the scenario's own, or the one that ships for the simulation."""
    model = scenario.model if model is None else model
    if model is None and simulation.name != "team":
        return None
    loaded = load_model(model)
    origin = loaded.card.origin
    if origin and origin.simulation in BUILT_IN and origin.simulation != simulation.name:
        raise InputError(f"`model` was trained on {origin.simulation}, not {simulation.name}.")
    return loaded


def _another_past(step: int) -> InputError:
    return InputError(
        f"By step {step} this mission has gone another way than its scenario. Start a new "
        "mission, or give `checkpoint` another folder."
    )
