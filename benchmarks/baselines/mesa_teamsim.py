"""TeamSim in idiomatic Mesa: one object an agent, and one object a message."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import mesa

from .teamsim_setup import HORIZON, LIFE, WARMUP, WINDOW, WORK, Inputs, Purpose, Setup

FAN, OWN, MOST_NEW_TOKENS = 6, 8, 16
Kind = IntEnum("Kind", "INFO NOTICE ROLE ACCEPT CONFLICT RELEASE", start=0)
Changes = Mapping[int, Mapping[str, Any]]


class Plan(NamedTuple):
    """Of two plans for one opportunity, the smaller wins."""

    key: int
    start: int
    born: int = 0
    owner: int = 0


class Token(NamedTuple):
    """What a message says. INFO holds a precondition and its onset in the plan's key and start."""

    kind: Kind
    plan: Plan
    role: int = 0
    threshold: int = 0


class Message(NamedTuple):
    src: int
    seq: int
    dst: int
    ttl: int
    token: Token


@dataclass
class Report:
    """What some agents did in one step."""

    sent: Counter[Kind] = field(default_factory=Counter)
    conflicts: int = 0
    started: list[Plan] = field(default_factory=list)
    done: list[tuple[int, Plan, int]] = field(default_factory=list)  # points, plan, role


class Member(mesa.Agent):
    model: "Team"

    def __init__(self, model: "Team", number: int) -> None:
        super().__init__(model)
        self.number = number
        self.levels = model.setup.levels(number)
        self.templates = model.setup.known_templates(number)
        self.onsets: dict[int, int] = {}
        self.sensed: dict[int, int] = {}  # the onset that it last sensed itself
        self.best: dict[int, Plan] = {}
        self.held: dict[tuple[Plan, int], tuple[int, int]] = {}  # when it finishes, and its points
        self.owned: dict[Plan, dict[int, int]] = {}  # who holds each role
        self.seq = 0

    def step(self) -> None:
        self.seq = 0
        self.finish()
        for message in sorted(self.model.mail.pop((self.model.now, self.number), ())):
            self.read(message)
        self.sense()
        self.instantiate()

    def finish(self) -> None:
        now = self.model.now
        for (plan, role), (finishes, points) in list(self.held.items()):
            if finishes == now:
                self.model.report.done.append((points, plan, role))
                del self.held[plan, role]
        for plan in list(self.owned):
            if now >= plan.start + HORIZON + WORK:
                del self.owned[plan]

    def read(self, message: Message) -> None:
        token, now = message.token, self.model.now
        plan = token.plan
        match token.kind:
            case Kind.INFO:
                if now < plan.start + LIFE:
                    self.onsets[plan.key] = plan.start
                    self.pass_on(token, message.ttl)
            case Kind.NOTICE:
                if now < plan.start + HORIZON and self.survives(plan):
                    self.pass_on(token, message.ttl)
            case Kind.ROLE if now < plan.start + HORIZON:
                if not self.survives(plan):
                    self.send(plan.owner, Token(Kind.CONFLICT, plan))
                elif not self.accepts(token):
                    self.pass_on(token, message.ttl)
            case Kind.ACCEPT:
                if plan in self.owned:
                    self.owned[plan][token.role] = message.src
                else:
                    self.send(message.src, Token(Kind.RELEASE, plan, token.role))
            case Kind.CONFLICT:
                self.cancel(plan)
            case Kind.RELEASE:
                self.held.pop((plan, token.role), None)

    def survives(self, plan: Plan) -> bool:
        stored = self.best.get(plan.key)
        if stored is None or stored.start != plan.start:
            self.best[plan.key] = plan
        elif stored < plan:
            return False
        elif plan < stored:
            self.best[plan.key] = plan
            self.cancel(stored)
            lost = [held for held in self.held if held[0] == stored]
            for held in lost:
                del self.held[held]
            if lost:
                self.send(stored.owner, Token(Kind.CONFLICT, stored))
        return True

    def accepts(self, token: Token) -> bool:
        setup, now, plan = self.model.setup, self.model.now, token.plan
        template = plan.key // setup.inputs.preconditions_per_plan
        level = self.levels[setup.role_types[template][token.role]]
        if len(self.held) >= setup.inputs.roles_per_member or level < max(1, token.threshold):
            return False
        self.held[plan, token.role] = (now + WORK, level * (plan.start + HORIZON - now))
        self.send(plan.owner, Token(Kind.ACCEPT, plan, token.role))
        return True

    def cancel(self, plan: Plan) -> None:
        if plan in self.owned:
            self.model.report.conflicts += 1
            for role, holder in sorted(self.owned.pop(plan).items()):
                self.send(holder, Token(Kind.RELEASE, plan, role))

    def sense(self) -> None:
        setup, now = self.model.setup, self.model.now
        for precondition, onset in setup.visible:
            rate = setup.inputs.detection_rate
            if not setup.chance(rate, now, self.number, Purpose.SENSE, precondition):
                continue
            self.sensed[precondition] = onset
            if self.onsets.get(precondition) != onset:
                self.onsets[precondition] = onset
                degree = len(setup.associates[self.number])
                for _ in range(min(MOST_NEW_TOKENS, math.ceil(degree / FAN))):
                    self.pass_on(Token(Kind.INFO, Plan(precondition, onset)), setup.inputs.ttl)

    def instantiate(self) -> None:
        setup, now = self.model.setup, self.model.now
        inputs = setup.inputs
        for template in self.templates:
            opportunity = setup.opportunity(template, self.onsets, now)
            if opportunity is None:
                continue
            key, start, trigger = opportunity
            heard = key in self.best and self.best[key].start == start
            if heard or now >= start + HORIZON or len(self.owned) >= OWN:
                continue
            if inputs.instantiation_rule == "local" and self.sensed.get(trigger) != start:
                continue
            if setup.chance(inputs.instantiate_rate, now, self.number, Purpose.START, template):
                self.start(Plan(key, start, now, self.number))

    def start(self, plan: Plan) -> None:
        setup = self.model.setup
        self.best[plan.key], self.owned[plan] = plan, {}
        self.model.report.started.append(plan)
        if setup.inputs.ttl > 0:
            for associate in setup.associates[self.number]:
                self.send(associate, Token(Kind.NOTICE, plan), setup.inputs.ttl - 1)
        for role in range(setup.inputs.roles_per_plan):
            token = Token(Kind.ROLE, plan, role, setup.inputs.role_threshold)
            self.pass_on(token, plan.start + HORIZON - self.model.now)

    def pass_on(self, token: Token, ttl: int) -> None:
        if ttl > 0:
            setup = self.model.setup
            associates = setup.associates[self.number]
            pick = setup.below(
                len(associates), self.model.now, self.number, Purpose.ROUTE, self.seq
            )
            self.send(associates[pick], token, ttl - 1)

    def send(self, dst: int, token: Token, ttl: int = 0) -> None:
        self.model.report.sent[token.kind] += 1
        self.model.post(self.model.now + 1, Message(self.number, self.seq, dst, ttl, token))
        self.seq += 1


class Team(mesa.Model):
    """The whole team, or the `block` of it that one process holds."""

    def __init__(
        self, changes: Changes | None = None, block: range | None = None, **inputs: Any
    ) -> None:
        super().__init__()
        self.setup = Setup(Inputs(**inputs))
        self.changes = {int(step): change for step, change in (changes or {}).items()}
        self.mail: dict[tuple[int, int], list[Message]] = defaultdict(list)
        self.now, self.report = -1, Report()
        for number in block or range(self.setup.inputs.members):
            Member(self, number)

    def post(self, due: int, message: Message) -> None:
        self.mail[due, message.dst].append(message)

    def step(self) -> None:
        self.now, self.report = self.now + 1, Report()
        if change := self.changes.get(self.now - WARMUP):
            self.setup.change(change)
            for member in self.agents:
                member.templates = self.setup.known_templates(member.number)
        self.setup.advance_world(self.now)
        self.agents.do("step")


class Ledger:
    """Reduces the agents' reports to the mission's results."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.totals: Counter[Any] = Counter()
        self.winners: dict[tuple[int, int], Plan] = {}
        self.paid: dict[tuple[int, int], set[int]] = defaultdict(set)

    def record(self, now: int, reports: list[Report], settling: Iterable[tuple[int, int]]) -> None:
        row: Counter[Any] = Counter()
        for report in reports:
            row.update(report.sent)
            row["conflicts"] += report.conflicts
            for plan in report.started:
                opportunity = plan.key, plan.start
                row["plans"] += opportunity not in self.winners
                self.winners[opportunity] = min(plan, self.winners.get(opportunity, plan))
        done = [role for report in reports for role in report.done]
        for points, plan, role in sorted(done, reverse=True):
            opportunity = plan.key, plan.start
            if plan == self.winners[opportunity] and role not in self.paid[opportunity]:
                self.paid[opportunity].add(role)
                row["points"] += points
        for opportunity in settling:
            row["possible"] += self.inputs.roles_per_plan
            row["paid"] += len(self.paid.pop(opportunity, ()))
        if now >= WARMUP:
            self.totals.update(row)

    def results(self) -> dict[str, float]:
        totals, members = self.totals, self.inputs.members
        scale = WINDOW / self.inputs.steps
        messages = sum(totals[kind] for kind in Kind)
        return {
            "percent_possible": 100 * totals["paid"] / (totals["possible"] or 1),
            "reward": scale * totals["points"] / (100 * HORIZON),
            "messages_per_agent": scale * messages / members,
            "conflicts_detected": scale * totals["conflicts"],
            "plans_instantiated": scale * totals["plans"],
            "conflict_messages": scale * (totals[Kind.CONFLICT] + totals[Kind.RELEASE]),
            "role_messages": scale * (totals[Kind.ROLE] + totals[Kind.ACCEPT]) / members,
            "messages": messages,
        }


class Mission(Team):
    """The whole team with its ledger, in the form that Mesa's batch runner takes."""

    def __init__(self, changes: Changes | None = None, **inputs: Any) -> None:
        super().__init__(changes, **inputs)
        self.ledger = Ledger(self.setup.inputs)
        self.datacollector = mesa.DataCollector({"results": lambda team: team.ledger.results()})

    def step(self) -> None:
        super().step()
        self.ledger.record(self.now, [self.report], self.setup.settling(self.now))
        self.datacollector.collect(self)
        self.running = self.steps < WARMUP + self.setup.inputs.steps


def run(changes: Changes | None = None, **inputs: Any) -> dict[str, float]:
    """The 7 results and `messages` of one mission; `changes` is {mission step: {input: value}}."""
    mission = Mission(changes, **inputs)
    mission.run_model()
    return mission.ledger.results()
