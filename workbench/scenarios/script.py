"""Works out what a scenario changes at each step. A rehearsal and a live mission both use it."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...coordinator.contract import Simulation
from ...coordinator.errors import InputError
from ...coordinator.formats.toml_files import keyed
from ...learning.configuring.proposal import Unreachable
from ...learning.model import Model
from .belief import CHECK_STEPS, Meter
from .orders import Orders
from .pilot import Pilot
from .reading import Cue, Scenario

DRIFT_STAGES = 200  # a longer drift moves in this many even stages
MOST_MOMENTS = 10_000
MOST_OUTAGES = 1000  # at one time


class Turn(NamedTuple):
    """What happens before one step. The stages of a drift have no label."""

    step: int
    label: str
    changes: dict[str, Any]
    goal: str | None  # if the model was asked, the output that it was asked about
    drifting: tuple[str, ...] = ()  # the changes that are only stages of a drift

    @property
    def settings(self) -> dict[str, Any]:
        """The changes that are no stages of a drift."""
        return {name: value for name, value in self.changes.items() if name not in self.drifting}


class Script:
    """Call `turn` at each step that `next_step` names, in order.

    With a `meter` it is live, and makes the best of what a person has changed. Without one it
    rehearses, and refuses whatever cannot be done.
    """

    def __init__(
        self,
        scenario: Scenario,
        simulation: Simulation[Any],
        model: Model | None,
        meter: Meter | None = None,
    ) -> None:
        self._source, self._simulation, self._meter = scenario.source, simulation, meter
        self._declared = simulation.Config.parameters()
        self._model, self._orders, self._pilot = model, None, None
        self._starting: dict[int, list[Cue]] = defaultdict(list)
        self._ending: dict[int, list[Cue]] = defaultdict(list)
        self._held: dict[str, tuple[Cue, Any]] = {}  # timed inputs, and their earlier values
        self._outages: dict[int, str] = {}  # by event; 0 is the one without an end
        moments: set[int] = set()
        for cue in scenario.cues:
            with self._blaming(cue):
                moments.update(self._schedule(cue))
                if len(moments) > MOST_MOMENTS:
                    raise InputError(f"A scenario may act at {MOST_MOMENTS:,} steps at most.")
        self._moments = sorted(step for step in moments if step < simulation.config.steps)

    def next_step(self, earliest: int) -> int | None:
        """The first step from `earliest` on at which something may change."""
        at = bisect.bisect_left(self._moments, earliest)
        due = self._moments[at : at + 1]
        if self._pilot and self._meter:
            due.append(earliest + (self._pilot.first_step - earliest) % CHECK_STEPS)
        return min((step for step in due if step < self._simulation.config.steps), default=None)

    def turn(self, step: int, config: Any) -> Turn:
        """`config` holds the inputs as they stand."""
        ending, starting = self._ending.get(step, []), self._starting.get(step, [])
        before, pilot = config.all_values(), self._pilot
        if pilot and self._meter and (step - pilot.first_step) % CHECK_STEPS == 0:
            pilot.belief.observe(step, before, self._meter)
        else:
            pilot = None
        config, given = self._apply(step, config, ending, starting)
        labels = [f"End of: {_label(cue)}" for cue in ending] + [_label(cue) for cue in starting]
        asking = [cue for cue in ending if cue.require] + [c for c in starting if c.reconfigures]
        pinned, goal = {*given, *self._held}, None
        if asking and self._orders and any(self._orders.goal):
            with self._blaming(asking[-1]):
                changes, remark = self._reconfigure(step, config.values(), pinned, self._orders)
                config, goal = self._changed(config, changes), self._orders.subject
            labels += remark
        elif pilot and pilot is self._pilot and self._orders:
            decision = pilot.decide(step, config.values(), pinned)
            if decision:
                config, goal = self._changed(config, decision.changes), self._orders.subject
                labels.append(decision.reason)
        if self._pilot and self._meter and (pilot or asking):
            labels += self._pilot.warnings(config.values())
        orders = None if self._meter else self._orders  # only a rehearsal refuses
        if orders and (broken := orders.broken_bounds(config.values())):
            raise InputError(
                f"In {self._source}: Step {step} breaks the standing limit {broken[0]}. "
                "End the limit first, with `lift` or `until`."
            )
        changes = {name: v for name, v in config.all_values().items() if v != before[name]}
        drifting = tuple(name for name, (cue, _) in self._held.items() if name in cue.drift)
        return Turn(step, "; ".join(labels), changes, goal, drifting)

    def _schedule(self, cue: Cue) -> list[int]:
        if cue.step >= (steps := self._simulation.config.steps):
            raise InputError(f"It comes after the mission's last step. Raise `steps` from {steps}.")
        cue = cue._replace(
            set=keyed(cue.set, self._declared, "the inputs"),
            drift=keyed(cue.drift, self._declared, "the inputs"),
        )
        self._starting[cue.step].append(cue)
        if cue.until is None:
            return [cue.step]
        self._ending[cue.until].append(cue)
        return [cue.step, *(_stages(cue) if cue.drift else ()), cue.until]

    def _apply(
        self, step: int, config: Any, ending: list[Cue], starting: list[Cue]
    ) -> tuple[Any, set[str]]:
        """The inputs after the scripted changes, and the names that the new events set."""
        changes, given = self._drifted(step), set()
        for cue in ending:
            changes |= self._end(cue)
        if changes:
            with self._blaming(ending[0] if ending else self._held[next(iter(changes))][0]):
                config = self._changed(config, changes)
        if sum(cue.states_goal for cue in starting) > 1:
            raise InputError(f"In {self._source}: Two events state a goal at step {step}.")
        for cue in starting:
            with self._blaming(cue):
                for name in (*cue.set, *cue.drift):
                    if name == "outage" and cue.until:
                        continue  # timed outages add up
                    if name in given or name in self._held:
                        raise InputError(f"It changes `{name}` while another event is doing so.")
                    given.add(name)
                config = self._begin(cue, config)
        return config, given

    def _begin(self, cue: Cue, config: Any) -> Any:
        changes = dict(cue.set)
        arrived = self._changed(config, changes | cue.drift).all_values()
        for name in cue.drift:
            ends = (getattr(config, name), arrived[name])
            if not all(type(value) in (int, float) for value in ends):
                if not self._meter:
                    raise InputError(
                        f"`drift` needs a number at both ends, but `{name}` would go from "
                        f"{ends[0]!r} to {ends[1]!r}. Use `set`."
                    )
                ends = (ends[1], ends[1])
            self._held[name] = cue, ends
        if "outage" in changes:
            if self._outages.keys() <= {0}:
                self._outages = {0: config.outage}
            self._outages[cue.number if cue.until else 0] = arrived["outage"]
            if len(self._outages) - 1 > MOST_OUTAGES:
                raise InputError(f"At most {MOST_OUTAGES:,} outages may overlap. Merge some.")
            changes["outage"] = self._outage()
        if cue.until:
            self._held |= {n: (cue, getattr(config, n)) for n in cue.set if n != "outage"}
        if cue.reconfigures:
            if self._model is None:
                raise InputError(
                    "A goal or a limit needs a model, and none ships for this simulation. Train "
                    "one on a sweep, and give it as `model`."
                )
            self._orders = self._orders or Orders(self._model, self._declared)
            self._orders.take(cue)
        config = self._changed(config, changes)
        if cue.autopilot is False:
            self._pilot = None
        elif cue.autopilot and self._orders and not self._pilot:
            measures = self._simulation.measures
            self._pilot = Pilot(self._orders, measures, cue.step, config.values())
        return config

    def _end(self, cue: Cue) -> dict[str, Any]:
        changes = {name: self._held.pop(name)[1] for name in cue.set if name != "outage"}
        for name in cue.drift:
            del self._held[name]
        if self._outages.pop(cue.number, None) is not None:
            changes["outage"] = self._outage()
        if self._orders and cue.require:
            self._orders.expire(cue)
        if cue.autopilot:
            self._pilot = None
        return changes

    def _outage(self) -> str:
        """Outages that overlap add up."""
        return ",".join(filter(str.strip, self._outages.values()))

    def _drifted(self, step: int) -> dict[str, Any]:
        values = {}
        for name, (cue, ends) in self._held.items():
            if name in cue.drift and cue.until and (step in _stages(cue) or step == cue.until):
                share = (step - cue.step) / (cue.until - cue.step)
                value = ends[0] + share * (ends[1] - ends[0]) if share < 1 else ends[1]
                values[name] = round(value) if self._declared[name].kind is int else value
        return values

    def _reconfigure(
        self, step: int, inputs: Mapping[str, Any], pinned: set[str], orders: Orders
    ) -> tuple[dict[str, Any], list[str]]:
        """The model's changes, and a remark if they fall short."""
        try:
            if self._pilot:
                proposal = self._pilot.take_orders(step, inputs, pinned)
                if self._meter:
                    return proposal.changes, []
                if not proposal.meets_limits:  # it may lack only the headroom
                    learned = self._pilot.belief.inputs(inputs)
                    proposal = orders.answer(learned, pinned, orders.goal, margin=0)
            else:
                proposal = orders.answer(inputs, pinned, orders.goal, orders.margin)
        except InputError as error:
            if not self._meter:
                raise
            return {}, [f"nothing was reconfigured: {error.problem.splitlines()[0]}"]
        if proposal.meets_limits:
            return proposal.changes, []
        if not self._meter:
            raise InputError(str(Unreachable(proposal)))
        return proposal.changes, ["the limits cannot be met, and this is the nearest"]

    def _changed(self, config: Any, changes: Mapping[str, Any]) -> Any:
        if changes:
            config = config.changed(changes)
            self._simulation.check(config)
        return config

    @contextmanager
    def _blaming(self, cue: Cue) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            place = f"In {self._source}: Event {cue.number}, at step {cue.step}"
            raise InputError(f"{place}: {error}") from None


def rehearse(scenario: Scenario, simulation: Simulation[Any], model: Model | None) -> None:
    """Go through a scenario without running it, and raise an InputError at its first fault."""
    script, config, step = Script(scenario, simulation, model), simulation.config, -1
    while (step := script.next_step(step + 1)) is not None:
        config = config.changed(script.turn(step, config).changes)


def _stages(cue: Cue) -> range:
    stop = cue.until or cue.step
    stride = -(-(stop - cue.step) // DRIFT_STAGES)
    return range(cue.step + stride, stop, stride)


def _label(cue: Cue) -> str:
    """The event's own label, or what it does."""
    words = [f"set {name}={value}" for name, value in cue.set.items()]
    words += [f"{name} drifts to {value}" for name, value in cue.drift.items()]
    for key in ("maximize", "minimize", "target", "require", "lift", "free"):
        if value := getattr(cue, key):
            words.append(f"{key} {value if isinstance(value, str) else ', '.join(value)}")
    if cue.margin is not None:
        words.append(f"margin {cue.margin}")
    if cue.autopilot is not None:
        words.append(f"autopilot {'on' if cue.autopilot else 'off'}")
    return cue.label or ", ".join(words)
