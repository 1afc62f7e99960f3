"""A block of TeamSim's agents."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..coordinator.arrays import with_room
from ..coordinator.contract import Host, Mail
from ..coordinator.messaging.networks import build_network
from .agent import DESK_FULL, step_agents
from .conditions import build_conditions
from .config import TeamConfig
from .inspection import state_in
from .memory import blank_desk, blank_memory, block_of, rules_of
from .protocol import ADVERT, ADVERTS, SENT, TOKENS, WARMUP
from .routing.leads import Leads
from .routing.own_policy import own_router
from .routing.policies import BUILT_IN
from .routing.router import Roads, leaving
from .setup import build_setup


def router_of(config: TeamConfig) -> tuple[Callable[..., Any], bool]:
    """The router of the configured policy, and whether agents learn leads for it."""
    return BUILT_IN.get(config.routing) or own_router(config.routing.content.load())


class TeamHost(Host[TeamConfig]):
    stored = {"memory": "memory", "leads": "leads", "scene": "conditions"}

    def __init__(self, config: TeamConfig, seed: np.uint64, agents: Any) -> None:
        self.config, self._seed, self._block = config, seed, block_of(agents)
        self.memory = blank_memory(config, len(agents))
        self._route, self._learns = router_of(config)
        self.leads = Leads(config, self._block, self._learns)
        self.conditions = build_conditions(config, seed)
        self._network = build_network(config, seed)
        self._setup = build_setup(config, seed, self._block.ids)
        self._rules = rules_of(config, seed, self._block)
        self._desk = blank_desk(len(agents))

    def configure(self, config: TeamConfig) -> None:
        if config.edges != self.config.edges:
            self._network = build_network(config, self._seed)
            self.leads.forget()
        if config.template_policy != self.config.template_policy:
            self._setup = build_setup(config, self._seed, self._block.ids)
        self.leads.configure(config)
        self.config, self._rules = config, rules_of(config, self._seed, self._block)

    def state_of(self, step: int, agent: int) -> dict[str, str]:
        return state_in(self.memory, self._block.rows[agent], step)

    def step(self, step: int, inbox: Mail) -> tuple[Mail, np.ndarray]:
        now = step + WARMUP
        drafted, desk = self._draft(now, inbox[TOKENS.name]), self._desk
        mail = {}
        if self._learns:
            adverts = inbox[ADVERTS.name]
            mail[ADVERTS.name] = self.leads.exchange(
                now, adverts, self._setup.levels, self._network
            )
        roads = Roads(self._seed, self._block, self._network, self._setup.needs, self.leads.table)
        sent = np.frombuffer(np.empty(drafted, TOKENS.words), TOKENS.record)
        reported, dropped, copies = self._route(now, roads, desk, sent)
        mail[TOKENS.name] = leaving(sent, dropped, copies)
        if self._learns:
            desk.reports[reported] = (SENT, ADVERT, 0, 0, 0, len(mail[ADVERTS.name]))
            reported += 1
        return mail, desk.reports[:reported]

    def _draft(self, now: int, tokens: np.ndarray) -> int:
        """Let the agents act, and return how many messages they have put on the desk."""
        surroundings = (self.memory, self.conditions, self._setup, self._network, self._rules)
        drafted = step_agents(now, tokens, *surroundings, self._desk, False)
        while drafted == DESK_FULL:
            drafts, reports = (with_room(part, len(part) + 1) for part in self._desk[:2])
            self._desk = self._desk._replace(drafts=drafts, reports=reports)
            drafted = step_agents(now, tokens, *surroundings, self._desk, True)
        return drafted


class ThoughtlessHost(TeamHost):
    """Its agents only send blank tokens, which needs every kernel but the slowest to compile."""

    def _draft(self, now: int, tokens: np.ndarray) -> int:
        self._desk = blank_desk(len(self._block.ids))
        drafts = self._desk.drafts[:2]
        drafts["src"], drafts["dst"] = self._block.ids[0], (0, self.config.members - 1)
        return len(drafts)
