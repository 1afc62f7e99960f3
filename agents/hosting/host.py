"""A block of agents: their mail, timers, steps and walking, in that order."""

from collections import Counter
from types import MethodType
from typing import Any

import numpy as np

from ...coordinator.channels import ByteMessages, Channel, Mail
from ...coordinator.contract import Host, Parts, attributes_of
from ...coordinator.guards.conformance import CODE_FAILED
from ...coordinator.inputs.config import agent_mask
from .. import payloads
from ..agent import Agent
from ..field.bodies import Bodies, network_of
from ..generator import Generator
from ..kinds import PREFIX, encoded
from .dispatch import Dispatch, Handlers, Survey
from .faults import blame, setting_up
from .quick_send import quick_send
from .reports import Report, collect, names_in
from .team import FAILS, MESSAGES, PERCEPTS, SENSED, TOLD, Team
from .timers import Timers


class AgentHost(Host[Any]):
    # Generators come before their agents, and those before all that may refer to them.
    stored = {
        name: name
        for name in (
            *("generators", "agents", "timers", "dispatch", "bodies", "now", "percepts"),
            *("stopped", "failed", "untold", "actions", "breaches", "events"),
        )
    }

    def __init__(
        self, team: Team, config: Any, agents: range, channel: Channel, measures: list[str]
    ) -> None:
        self._team, self._range, self._measures = team, agents, measures
        self._calls_report = any(each.report is not Agent.report for each in team.classes)
        self._is_traced, self._words = "trigger" in channel.fields, channel.words
        self.config, self.now = config, 0
        cast = team.cast(config)
        self.dispatch = Dispatch(team, cast, channel)
        self.timers, self.bodies = Timers(self.dispatch), Bodies(config, agents)
        self.percepts: dict[int, bytes] = {}  # what each agent sensed last
        self.stopped = np.zeros(len(agents), np.bool_)  # by the environment
        self.failed = np.zeros(len(agents), np.bool_)  # that, or by the input `failed`
        self.untold: list[Any] = []  # (agent, body): what a failed agent will be told on its return
        self.actions: list[Any] = []
        self.breaches: list[Any] = []
        self.events: list[Any] = []
        self._sensed: dict[int, Any] | None = None  # this step's percepts, once they are read
        self._may_have_failed = True
        self.generators = Parts(Generator(f"{config.seed} {agent}") for agent in agents)
        supplied = {"config": config, "_Agent__host": self}
        self.agents = Parts(
            team.classes[cast[agent]].__supply__(id=agent, random=generator, **supplied)
            for agent, generator in zip(agents, self.generators, strict=True)
        )
        send = quick_send(team.kinds, cast, self.dispatch.drafts)
        for agent in self.agents:
            if type(agent).send is Agent.send:
                vars(agent)["send"] = MethodType(send, agent)
        self._connect()
        # Taken before any code has run, since `self.step = 0` would hide the method.
        self._all_handlers = Handlers.of(team, self.agents, cast, agents.start)
        self._all_hooks = {
            name: [getattr(agent, name) for agent in self.agents]
            for name in ("start", "step", "resume", "report")
        }
        self._enlist()
        self._because("start")
        with setting_up(team.members()):
            for agent, start in zip(self.agents, self._all_hooks.pop("start"), strict=True):
                agent.__init__()
                start()

    def configure(self, config: Any) -> None:
        rewired = config.edges != self.config.edges
        self.config = self.bodies.config = config
        self._may_have_failed = True
        for agent in self.agents:
            vars(agent)["config"] = config
        if rewired:
            self._connect()

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self._enlist()

    def step(self, step: int, inbox: Mail) -> tuple[Mail, Any]:
        self.now, self._sensed, mail = step, {}, inbox[MESSAGES]
        self.timers.begin(step)
        try:
            if self._may_have_failed or len(inbox[PERCEPTS.name]):
                self._perceive(inbox[PERCEPTS.name])
            drawn = self._read(mail) if len(mail) else b""
            self.timers.fire(self._failed_ids)
            self._because("step")
            for agents_step in self._steps:
                agents_step()
            moved = self.bodies.move(self.failed)
            self._because("report")
            values = collect(self._reporters, self._measures, step) if self._calls_report else None
        except CODE_FAILED as error:
            explanation = blame(error, f"Step {step}")
            raise explanation from (error.__cause__ if explanation is error else error)
        report = Report(
            self._range.start,
            b"" if values is None else values.tobytes(),
            self.bodies.positions.tobytes() if moved else b"",
            drawn,
            self.actions,
            self.breaches,
            self._numbered_events() if self.events else [],
        )
        self.actions, self.breaches, self.events, sent = [], [], [], self.dispatch.take()
        if self._failed_ids:  # such an agent has started, but what it sent then does not leave
            sent = sent[~self.failed[sent.records["src"] - self._range.start]]
        return {MESSAGES: sent}, report

    def reported_names(self, inbox: Mail) -> list[Any]:
        """Try step 0, to see what the agents report."""
        self._calls_report = False
        self.step(0, inbox)
        return [name for report in self._all_hooks["report"] for name in names_in(report())]

    def state_of(self, step: int, agent: int) -> dict[str, Any]:
        row = agent - self._range.start
        attributes = attributes_of(self.agents[row]).items()
        own = {
            name: value
            for name, value in attributes
            if not (name in Agent.__supplied__ or callable(value))
        }
        failure = {"failed": True} if self.failed[row] else {}
        return {"position": self.agents[row].position} | failure | own

    def picture_of(self, step: int, agent: int) -> Any:
        member = self.agents[agent - self._range.start]
        return list(type(member).picture(member)) if callable(type(member).picture) else ()

    def sensed_by(self, agent: int) -> Any:
        if not self._team.environment:
            raise LookupError("there is nothing to sense. Give the class an `environment`.")
        if self._sensed is None:
            raise LookupError("nothing is sensed before step 0. Read self.sensed in `step`.")
        if agent not in self._sensed:
            body = self.percepts.get(agent)
            self._sensed[agent] = payloads.unpack(body) if body else {}
        return self._sensed[agent]

    def act(self, agent: int, action: Any, fields: dict[str, Any]) -> None:
        if not self._team.environment:
            raise LookupError("there is nothing to act on. Give the class an `environment`.")
        kind = self._team.actions.find(action, "the environment")
        self.actions.append((agent, encoded(kind, fields, payloads.pack)))

    def log(self, agent: int, event: Any, fields: dict[str, Any]) -> None:
        if self._is_traced:
            entry = str(event), payloads.as_text(fields), *self.dispatch.causes[-1][1]
            self.events.append((agent, self.dispatch.count(), *entry))

    def _read(self, mail: ByteMessages) -> bytes:
        """Hand out the mail, and return what pictures show of it."""
        words = np.frombuffer(mail.records, self._words)
        survey = Survey.of(words, self._handlers, self.config.members)
        senders = survey.senders.tolist()
        noted = self.dispatch.noting_causes(mail, senders) if self._is_traced else senders
        self._handlers.deliver(mail, survey, noted)
        return survey.drawn.tobytes()

    def _perceive(self, percepts: ByteMessages) -> None:
        """Take what the environment has done: first failures, then senses, and last its words."""
        first, told = self._range.start, self.untold
        envelopes = percepts.records[["dst", "kind"]].tolist()
        for (agent, kind), body in zip(envelopes, percepts.bodies.tolist(), strict=True):
            if kind == TOLD:
                told.append((agent, body))
            elif kind == SENSED:
                self.percepts[agent] = body
            else:
                self.stopped[agent - first], self._may_have_failed = kind == FAILS, True
        if self._may_have_failed:
            self._fail_and_resume()
        self.untold = [entry for entry in told if entry[0] in self._failed_ids]
        for agent, body in told:
            code, *values = payloads.unpack(body)
            self._because(PREFIX + list(self._team.kinds)[code])
            self._handlers.table[agent - first, code](None, *values)  # a failed one's ignore it

    def _fail_and_resume(self) -> None:
        listed = agent_mask(self.config.failed, self._range.stop)[self._range.start :]
        before, self.failed, self._may_have_failed = self.failed, self.stopped | listed, False
        if (before != self.failed).any():
            self._enlist()
            self._because("resume")
            for row in np.flatnonzero(before & ~self.failed).tolist():
                self.timers.resume(self._range[row])
                self._all_hooks["resume"][row]()

    def _enlist(self) -> None:
        """Work out whom to call in a step."""
        failed, hooks = self.failed.tolist(), self._all_hooks
        self._failed_ids = {agent for agent, down in zip(self._range, failed, strict=True) if down}
        self._handlers = self._all_handlers.without(self.failed)
        self._steps = [
            step
            for step, down in zip(hooks["step"], failed, strict=True)
            if not down and getattr(step, "__func__", None) is not Agent.step
        ]
        self._reporters = [
            dict if down else report for report, down in zip(hooks["report"], failed, strict=True)
        ]

    def _connect(self) -> None:
        starts, associates = network_of(self.config)
        numbers = np.arange(self.config.members).astype(object)  # shared, to spare memory
        for agent in self.agents:
            own = associates[starts[agent.id] : starts[agent.id + 1]]
            vars(agent)["neighbours"] = tuple(numbers[own].tolist())

    def _because(self, trigger: str) -> None:
        if self._is_traced:
            self.dispatch.because((trigger, "", -1))

    def _numbered_events(self) -> list[Any]:
        """Each event gets its place among its agent's messages of the step."""
        senders, sent, counted, numbered = self.dispatch.senders(), Counter(), 0, []
        for agent, before, *entry in self.events:
            sent.update(senders[counted:before])
            counted = before
            numbered.append((agent, sent[agent], *entry))
        return numbered
