"""A team's world with the user's `Environment` in it."""

from typing import Any

import numpy as np

from ...coordinator.channels import Mail
from ...coordinator.contract import LogEvent, Parts
from .. import payloads
from ..environment import Environment
from ..field.bodies import scattered
from ..field.sight import Lookout
from ..generator import Generator
from ..kinds import check_encoding, encoded
from .dispatch import checked_agent, checked_receiver
from .faults import blaming, setting_up
from .reports import Report, collect, names_in
from .team import FAILS, PERCEPTS, RETURNS, SENSED, TOLD, Team
from .world import MISSION_TIME, AgentWorld, TeamScene

MOST_GONE = 2000  # places of removed things that pictures show
_NOTHING = payloads.pack({})


class EnvironmentWorld(AgentWorld):
    stored = AgentWorld.stored | {
        name: name
        for name in ("parts", "stopped", "outgoing", "percepts", "over", "shown", "gone", "early")
    }

    def __init__(self, team: Team, config: Any, *more: Any) -> None:
        super().__init__(team, config, *more)
        kind: Any = team.environment
        self._random = Generator(f"{config.seed} environment")
        self._own = [name for name in self._measures[len(self._reported) :] if name != MISSION_TIME]
        self._shared: Environment = kind.__supply__(
            config=config, random=self._random, _Environment__world=self, things={}
        )
        shared = self._shared
        self.parts = Parts([self._random, shared])
        self.stopped, self.over = np.zeros(config.members, np.bool_), False
        self.outgoing: list[tuple[int, int, bytes]] = []  # agent, kind of percept, and body
        self.percepts = [_NOTHING] * config.members  # what each agent sensed last
        self.shown: dict[Any, Any] = {}  # the things after the latest step
        self.gone: list[Any] = []
        self._calls_report = True
        self._agents_lookout = self._things_lookout = None
        self._handlers = [action.handler(shared, 0) for action in team.actions.values()]
        self._step, self._sense, self._report = shared.step, shared.sense, shared.report
        self._is_over = shared.is_over
        with setting_up(team.members()):
            start = shared.start
            shared.__init__()
            start()
            self._note_things()
        self.early, self._events = self._events, []

    def configure(self, config: Any) -> None:
        self.config = vars(self._shared)["config"] = config

    def send(self, step: int) -> Mail:
        if self.early:
            self._events, self.early = [LogEvent(*event) for event in self.early], []
        with blaming(f"Step {step}"):
            self._let_sense()
        outgoing, self.outgoing = self.outgoing, []
        if not outgoing:
            return {}
        agents, kinds, bodies = zip(*outgoing, strict=True)
        percepts = PERCEPTS.messages(self.config.members, agents, kind=kinds, body=bodies)
        return {PERCEPTS.name: percepts}

    def reported_names(self, report: Report) -> list[str]:
        """Try the rest of step 0, to see what the environment reports."""
        self._calls_report = False
        self.advance(0, 1, {}, [report])
        return names_in(self._report())

    def results(self, start: int, stop: int) -> dict[str, np.ndarray]:
        results = super().results(start, stop)
        if MISSION_TIME in results and not (self.over and stop == self.now):
            results[MISSION_TIME] = np.full(1, np.nan)
        return results

    def is_over(self) -> bool:
        return self.over

    def failed(self) -> np.ndarray:
        return super().failed() | self.stopped

    def scene(self) -> TeamScene:
        return (
            super()
            .scene()
            ._replace(things=_points(self.shown), gone=np.array(self.gone).reshape(-1, 2))
        )

    def random_place(self) -> tuple[float, float]:
        config, seed = self.config, self._random.getrandbits(62)
        x, y = scattered(1, config.width, config.height, seed, self._terrain)[0].tolist()
        return x, y

    def things_in_sight(self, agent: int, reach: float | None) -> dict[Any, Any]:
        things = self._shared.things
        names, lookout = self._things_lookout or (list(things), self._lookout(_points(things)))
        return {names[at]: things[names[at]] for at in self._seen(lookout, agent, reach)}

    def agents_in_sight(self, agent: int, reach: float | None) -> dict[int, Any]:
        self._agents_lookout = self._agents_lookout or self._lookout(self.positions)
        others = [at for at in self._seen(self._agents_lookout, agent, reach) if at != agent]
        return dict(zip(others, map(tuple, self.positions[others].tolist()), strict=True))

    def tell(self, agent: Any, kind: Any, fields: dict[str, Any]) -> None:
        receiver = checked_receiver(self._team, self._cast, agent, kind)
        self.outgoing.append(
            (receiver, TOLD, encoded(self._team.kinds[kind], fields, payloads.pack))
        )

    def set_failed(self, agent: Any, failed: bool) -> None:
        agent = checked_agent(agent, self.config.members)
        if self.stopped[agent] != failed:
            self.stopped[agent] = failed
            self.outgoing.append((agent, FAILS if failed else RETURNS, b""))

    def log(self, event: Any, fields: dict[str, Any]) -> None:
        if self._is_traced:
            entry = str(event), payloads.as_text(fields)
            self._events.append(LogEvent(self.now, self.config.members, 0, *entry))

    def breach(self, what: str, agents: list[int]) -> None:
        self._breaches.setdefault(what, []).extend(agents)

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._agents_lookout = None

    def _react(self, step: int, reports: list[Report]) -> None:
        self._agents_lookout = None
        actions = [action for report in reports for action in report.actions]
        with blaming(f"Step {step}"):
            for agent, body in sorted(actions, key=lambda action: action[0]):
                code, *values = payloads.unpack(body)
                self._handlers[code](agent, *values)  # pyright: ignore[reportOptionalCall]
            self._step()
            self._note_things()
            if self._calls_report:
                first, own = len(self._reported), collect([self._report], self._own, step)
                self.history[step, first : first + len(own)] = own
            self.over = bool(self._is_over())
        if MISSION_TIME in self._measures:
            self.history[step, self._measures.index(MISSION_TIME)] = step + 1

    def _let_sense(self) -> None:
        """Only what has changed goes to the hosts."""
        things, is_default = self._shared.things, type(self._shared).sense is Environment.sense
        if is_default and not things and self.percepts.count(_NOTHING) == len(self.percepts):
            return
        self._things_lookout = list(things), self._lookout(_points(things))
        for agent in np.flatnonzero(~self.failed()).tolist():
            body = check_encoding(self._sense(agent), f"what agent {agent} senses")
            if body != self.percepts[agent]:
                self.percepts[agent] = body
                self.outgoing.append((agent, SENSED, body))
        self._things_lookout = None

    def _note_things(self) -> None:
        things = self._shared.things
        if things or self.shown:
            places = _points(things).tolist()
            self.gone += [place for name, place in self.shown.items() if name not in things]
            del self.gone[:-MOST_GONE]
            self.shown = dict(zip(things, map(tuple, places), strict=True))

    def _lookout(self, points: np.ndarray) -> Lookout:
        return Lookout(points, self.config.width, self.config.height, self._terrain)

    def _seen(self, lookout: Lookout, agent: Any, reach: float | None) -> list[int]:
        x, y = self.positions[checked_agent(agent, self.config.members)].tolist()
        return lookout.seen_from(x, y, self.config.sensor_range if reach is None else reach)


def _points(things: Any) -> np.ndarray:
    try:
        points = np.array(list(things.values()), float).reshape(len(things), 2)
        if np.isfinite(points).all():
            return points
    except (AttributeError, TypeError, ValueError):
        pass
    raise TypeError("self.things must be a dict that gives each thing's place, as (x, y).")
