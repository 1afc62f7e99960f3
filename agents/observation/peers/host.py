"""The peers' minds. Each reads its mail, looks around, talks, and a step after an update plans."""

import functools
import itertools
from typing import Any

import numpy as np

from ....coordinator.channels import EVERYONE, ByteMessages, Mail
from ....coordinator.compiling import Records, in_place_kernel, inlined, one_signature
from ....coordinator.contract import Host
from ...field.geometry import field_of
from ..config import SHARE_RULES, ObservationConfig
from ..messages import Encoding, PeerChannels
from ..patches import patches_of
from ..planners import planner_class
from ..planners.planner import Roster, Views
from ..subsets import orders
from .pictures import Manners, Pictures, blank_pictures, foresee, hear, look_around, speak
from .rules import Periodic, Rule, Situation, Surprise, take_turns
from .searching import redirect_idle
from .tokens import format_of, token_type
from .world import is_shown


class Peers(Host[ObservationConfig]):
    """A block of observers. Each knows only its own senses and its own mail."""

    stored = {name: name for name in ("pictures", "looked", "neglect", "rule", "planner")}

    def __init__(
        self, config: ObservationConfig, seeds: np.ndarray, channels: PeerChannels, agents: range
    ) -> None:
        self._seeds, self._channels, self._agents = seeds, channels, agents
        self._encoding, self._format = Encoding(config), format_of(config)
        self._token = token_type(config)
        self._hear, self._speak = _kernels_for(self._token)
        self._shown, self._patches = is_shown(config, len(seeds)), patches_of(config)
        minds, bodies = len(seeds) * len(agents), config.observers + config.targets
        self.pictures, self.looked = blank_pictures(minds, bodies), -1
        self.planner = planner_class(config.planner)(config, minds)
        self.rule = _rule_class(config.share_rule)(config, seeds, agents)
        patches = len(self._patches.is_open) * self.planner.needs_help_searching
        self.neglect = np.ones((minds, patches), np.float32)
        self._unclaimed = np.zeros(patches, np.float32)
        self._chosen, self._turns = np.zeros((minds, bodies), np.bool_), np.zeros(minds, np.bool_)
        self._positions = np.zeros((minds, bodies, 2))
        self._wards = np.zeros((config.observers, 3))
        self._lists = np.zeros((6, minds + 1), np.int64)
        self._members, self._run_seeds = np.zeros(2 * minds, np.int64), np.zeros(minds, np.uint64)
        self.configure(config)

    def configure(self, config: ObservationConfig) -> None:
        self.config = config
        self.planner.configure(config)
        self.rule.configure(config)
        self._free = np.ones(config.observers, np.bool_)
        self._free[list(config.steering())] = False
        self._manners = Manners(
            field=field_of(config),
            first=self._agents.start,
            size=len(self._agents),
            subset_size=config.subset_size,
            reach=float(config.view or 0),
            noise=float(config.sensor_noise),
            ttl=config.hops,
            talk_every=config.talk_every,
            tolerance=float(config.tolerated_miss),
            coast=float(config.coast),
            forget_after=config.forget_after,
            command_lasts=2 * config.update_every + config.latency + config.jitter,
        )

    def next_event(self, step: int) -> int:
        return step + 1 + -step % self.config.update_every

    def step(self, step: int, inbox: Mail) -> tuple[Mail, np.ndarray | None]:
        mail = self._converse(step, inbox["sightings"], inbox["senses"])
        if step == 0 or (step - 1) % self.config.update_every:
            return mail, None
        foresee(self.pictures, self._positions, self._wards, step, self.looked, self._manners)
        return mail | self._plan(step), self._report(step) if self._shown else None

    def state_of(self, step: int, agent: int) -> dict[str, Any]:
        observers, mind = self.config.observers, agent - self._agents.start
        known = np.isfinite(self.pictures.known["x"][mind])
        ages = step - self.pictures.known["step"][mind]
        fresh = np.flatnonzero(known & (ages <= self.config.forget_after)).tolist()
        return {
            "Targets that it knows, and how old that is": {
                body - observers: int(ages[body]) for body in fresh if body >= observers
            },
            "Teammates likewise": {body: int(ages[body]) for body in fresh if body < observers},
        }

    def picture_of(self, step: int, agent: int) -> np.ndarray | tuple[()]:
        """The targets, as it foresaw them when it last planned."""
        points = self._positions[agent - self._agents.start, self.config.observers :]
        return points if self._positions.any() else ()

    def _converse(self, step: int, heard: ByteMessages, sensed: np.ndarray) -> Mail:
        pictures, manners, may_talk = self.pictures, self._manners, False
        if not len(heard) and not len(sensed):
            return {}
        if len(heard):
            tokens = np.frombuffer(b"".join(heard.bodies.tolist()), self._token)
            may_talk = self._hear(pictures, heard.records, tokens, manners, self._format)
        if len(sensed):
            self.looked, may_talk = step, True
            look_around(pictures, sensed, step, manners)
            take_turns(self._turns, pictures.talked, step, manners)
        count = 0
        if may_talk:
            situation = Situation(step, self.looked, pictures, self._turns, manners)
            self.rule.choose(situation, self._chosen)
            count = np.count_nonzero(self._chosen)
        messages = np.zeros(count, self._channels.sightings.record)
        tokens = np.zeros(count, self._token)
        said = self._speak(
            pictures, self._turns, self._chosen, step, manners, self._format, messages, tokens
        )
        if not said:
            return {}
        messages, text = messages[:said], tokens.tobytes()
        messages["dst"] = EVERYONE
        ends = itertools.accumulate(messages["body_size"].tolist(), initial=0)
        bodies = [text[start:stop] for start, stop in itertools.pairwise(ends)]
        return {"sightings": ByteMessages(messages, np.fromiter(bodies, object, said))}

    def _plan(self, step: int) -> Mail:
        runs, leaders, minds, taken, shown, starts = self._lists
        roster = Roster(runs, self._run_seeds, leaders, minds, taken, shown, starts, self._members)
        known = self.pictures, self._positions, self._free, self._seeds
        count = _muster(roster, *known, step, self._manners)
        if not count:
            return {}
        by_view = (array[:count] for array in roster[:6])
        roster = Roster._make([*by_view, starts[: count + 1], self._members[: starts[count]]])
        views = Views(self._positions, roster, step, self.pictures.known, self.looked)
        destinations = self.planner.plan(views)
        if self.config.idle == "search" and self.planner.needs_help_searching:
            searched = self.neglect, self._unclaimed, self._patches
            redirect_idle(destinations, views, *searched, self._manners)
        return orders(roster, self._encoding.encode(destinations), self._channels)

    def _report(self, step: int) -> np.ndarray:
        """By observer and body: x, y and the age."""
        report = np.empty((*self._positions.shape[:2], 3), np.float32)
        _describe(report, self._positions, self.pictures.known, step)
        return report


def _rule_class(name: str) -> type[Rule]:
    if name in SHARE_RULES:
        return Periodic if name == "periodic" else Surprise
    from .own_rule import OwnRule

    return OwnRule


@functools.cache
def _kernels_for(token: np.dtype) -> tuple[Any, Any]:
    return one_signature(hear), one_signature(speak)


@one_signature
@in_place_kernel
def _muster(
    roster: Roster,
    pictures: Pictures,
    positions: np.ndarray,
    free: np.ndarray,
    seeds: np.ndarray,
    step: int,
    manners: Manners,
) -> int:
    """List who plans for whom, and count the views.

    A leader plans for the members that are in its picture. One that hears no command plans alone.
    """
    count = 0
    for mind in range(len(positions)):
        run, own = mind // manners.size, manners.first + mind % manners.size
        stop = roster.starts[count]
        for member in _charges(own, step - pictures.commanded[mind], manners):
            if free[member] and not np.isnan(positions[mind, member, 0]):
                roster.members[stop] = member
                stop += 1
        if stop > roster.starts[count]:
            roster.runs[count], roster.seeds[count], roster.leaders[count] = run, seeds[run], own
            roster.minds[count], roster.shown[count], roster.taken[count] = mind, mind, step
            count += 1
            roster.starts[count] = stop
    return count


@one_signature
@in_place_kernel
def _describe(report: np.ndarray, positions: np.ndarray, known: Records, step: int) -> None:
    for mind in range(len(report)):
        for body in range(report.shape[1]):
            x, y = positions[mind, body, 0], positions[mind, body, 1]
            report[mind, body, 0], report[mind, body, 1] = x, y
            report[mind, body, 2] = np.nan if np.isnan(x) else step - known[mind, body].step


@inlined
def _charges(own: int, since_command: int, manners: Manners) -> range:
    if own % manners.subset_size == 0:
        return range(own, min(own + manners.subset_size, manners.field.observers))
    return range(own, own + (since_command > manners.command_lasts))
