"""TeamSim's world: it reduces agents' reports to a row of integers a step, then to outputs."""

from typing import Any, NamedTuple

import numpy as np

from ..coordinator.arrays import with_room
from ..coordinator.compiling import Records, in_place_kernel, inlined, one_signature
from ..coordinator.contract import Mail, Measure, World
from ..coordinator.randomness import hundredths
from .conditions import (
    NO_OPPORTUNITY,
    Preconditions,
    advance_conditions,
    build_conditions,
    opportunity,
)
from .config import TeamConfig
from .protocol import (
    ACCEPT,
    CANCELLED,
    CONFLICT,
    DONE,
    HORIZON,
    NEVER,
    RELEASE,
    ROLE,
    STARTED,
    WARMUP,
    WINDOW,
    WORK,
)

_RATE = f"per {WINDOW} steps"
MEASURES = {
    "percent_possible": Measure("Percentage possible", "%", 0, 100),
    "reward": Measure("Reward", _RATE, 0),
    "messages_per_agent": Measure("Messages per agent", _RATE, 0),
    "conflicts_detected": Measure("Conflicts detected", _RATE, 0),
    "plans_instantiated": Measure("Plans instantiated", _RATE, 0),
    "conflict_messages": Measure("Conflict resolution messages", _RATE, 0),
    "role_messages": Measure("Role allocation messages", f"per agent and {WINDOW} steps", 0),
}
_COUNTERS = (
    "settled",  # opportunities
    "settled_roles",  # of those, that were paid
    "points",
    "messages",
    "cancelled",
    "started",
    "conflict_messages",
    "role_messages",
)
ROW = np.dtype([(counter, "<i8") for counter in _COUNTERS])
# `born` and `owner` name the winning plan, which is the only one that is paid.
OPPORTUNITY = np.dtype([("start", "<i4"), ("born", "<i4"), ("owner", "<i4")])
PAYMENT = np.dtype([("step", "<i4"), ("points", "<i4")])


class Accounts(NamedTuple):
    opportunities: Records  # by key: the latest
    payments: Records  # by key and role


class TeamWorld(World[TeamConfig]):
    stored = {"scene": "conditions", "accounts": "accounts", "rows": "rows"}

    def __init__(self, config: TeamConfig, seed: np.uint64) -> None:
        keys = config.templates * config.preconditions_per_plan
        self._seed = seed
        self.conditions = build_conditions(config, seed)
        self.accounts = Accounts(
            np.zeros(keys, OPPORTUNITY), np.zeros((keys, config.roles_per_plan), PAYMENT)
        )
        self.accounts.opportunities["start"] = NEVER
        self.rows = np.zeros(4 * WARMUP, ROW)  # from the start of the warm-up
        self.configure(config)

    def configure(self, config: TeamConfig) -> None:
        self.config, self._rate = config, hundredths(config.precondition_rate)

    def advance(self, step: int, stop: int, inbox: Mail, reports: list[np.ndarray]) -> None:
        now = step + WARMUP
        self.rows = with_room(self.rows, now + 1)
        for position, report in enumerate(reports):
            opening = position == 0
            _enter(
                now,
                opening,
                report,
                self.rows,
                self.accounts,
                self.conditions,
                self._seed,
                self._rate,
            )

    def series(self, start: int, stop: int) -> dict[str, np.ndarray]:
        running = np.cumsum(self._counters(start - WINDOW, stop), axis=0)
        return self._outputs((running[WINDOW:] - running[:-WINDOW])[np.newaxis], WINDOW)

    def results(self, start: int, stop: int) -> dict[str, np.ndarray]:
        return self._outputs(self._counters(start, stop).sum(axis=0, keepdims=True), stop - start)

    def _counters(self, start: int, stop: int) -> np.ndarray:
        return self.rows[WARMUP + start : WARMUP + stop].view((np.int64, (len(_COUNTERS),)))

    def _outputs(self, sums: np.ndarray, steps: int) -> dict[str, np.ndarray]:
        total = {counter: sums[..., column] for column, counter in enumerate(_COUNTERS)}
        rate, members = WINDOW / steps, self.config.members
        possible = np.maximum(1, self.config.roles_per_plan * total["settled"])
        return {
            "percent_possible": 100 * total["settled_roles"] / possible,
            "reward": rate * total["points"] / (100 * HORIZON),
            "messages_per_agent": rate * total["messages"] / members,
            "conflicts_detected": rate * total["cancelled"],
            "plans_instantiated": rate * total["started"],
            "conflict_messages": rate * total["conflict_messages"],
            "role_messages": rate * total["role_messages"] / members,
        }


@one_signature
@in_place_kernel
def _enter(
    now: int,
    opening: bool,
    reports: np.ndarray,
    rows: np.ndarray,
    accounts: Accounts,
    scene: Preconditions,
    seed: Any,
    precondition_rate: int,
) -> None:
    """Add one host's reports to the step's row; the first host's are `opening`."""
    row = rows[now]
    if opening:
        advance_conditions(scene, seed, now, precondition_rate)
        _settle(now, row, accounts)
        _open_opportunities(now, accounts, scene)
    for index in range(len(reports)):
        entry = reports[index]
        if entry.event == DONE:
            winner = accounts.opportunities[entry.key]
            if (entry.born, entry.owner) == (winner.born, winner.owner):
                row.points += _pay(accounts.payments[entry.key, entry.role], entry.amount, now)
        elif entry.event == STARTED:
            row.started += _enter_plan(accounts.opportunities[entry.key], entry.born, entry.owner)
        elif entry.event == CANCELLED:
            row.cancelled += 1
        else:
            row.messages += entry.amount
            row.conflict_messages += entry.amount * (entry.key in (CONFLICT, RELEASE))
            row.role_messages += entry.amount * (entry.key in (ROLE, ACCEPT))


@inlined
def _enter_plan(winner: Any, born: int, owner: int) -> bool:
    """Keep the plan with the smaller (born, owner), and return whether it is the first one."""
    is_first = winner.born == NEVER
    if is_first or (born, owner) < (winner.born, winner.owner):
        winner.born, winner.owner = born, owner
    return is_first


@inlined
def _pay(payment: Any, points: int, now: int) -> int:
    """A role is paid in the first step it is done, at that step's highest points."""
    if payment.step != NEVER and payment.step != now:
        return 0
    added = max(0, points - payment.points)
    payment.step = now
    payment.points += added
    return added


@inlined
def _settle(now: int, row: Any, accounts: Accounts) -> None:
    for key in range(len(accounts.opportunities)):
        if now == accounts.opportunities[key].start + HORIZON + WORK:
            row.settled += 1
            for role in range(accounts.payments.shape[1]):
                row.settled_roles += accounts.payments[key, role].step != NEVER


@inlined
def _open_opportunities(now: int, accounts: Accounts, scene: Preconditions) -> None:
    for template in range(len(scene.templates)):
        key, start = opportunity(scene, template, now)
        if key != NO_OPPORTUNITY and start == now:
            accounts.opportunities[key].start, accounts.opportunities[key].born = now, NEVER
            for role in range(accounts.payments.shape[1]):
                accounts.payments[key, role].step, accounts.payments[key, role].points = NEVER, 0
