"""Collects what a block of agents sends in a step, and hands them what has come."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.channels import CAUSE, ByteMessages, Channel
from ...coordinator.contract import Stateful
from .. import payloads
from ..kinds import PREFIX, Kind, encoded
from .team import Team

_DRAFT = 4  # entries in `drafts` for one message: sender, receiver, kind and body

Cause = tuple[str, str, int]  # the values of CAUSE


class Post(Stateful[Any]):
    stored = {"drafts": "drafts", "causes": "causes"}

    def __init__(self, team: Team, cast: np.ndarray, channel: Channel) -> None:
        self._team, self._cast, self._channel = team, cast, channel
        self.drafts: list[Any] = []  # flat, since an object for each message would be slow
        self.causes: list[tuple[int, Cause]] = []  # if traced: each from its first message on
        self.pack = payloads.packer()
        takers: dict[Any, dict[int, int]] = {}
        self.shortcuts: dict[str, tuple[int, Callable[[Any], Any], int, dict[int, int]]] = {}
        for kind in team.kinds.values():
            handles = tuple(signature is not None for signature in kind.signatures)
            if handles not in takers:
                takers[handles] = {a: a for a in np.flatnonzero(np.array(handles)[cast]).tolist()}
            self.shortcuts[kind.name] = kind.code, _getter(kind), len(kind.fields), takers[handles]

    def state(self) -> dict[str, Any]:
        return {"drafts": self.drafts, "causes": self.causes}

    def receiver(self, to: Any, kind: Any) -> int:
        return checked_receiver(self._team, self._cast, to, kind)

    def add(self, sender: int, receiver: int, name: Any, fields: dict[str, Any]) -> None:
        kind = self._team.kinds.find(name, "the team")
        self.drafts += (sender, receiver, kind.code, encoded(kind, fields, self.pack))

    def because(self, cause: Cause) -> None:
        """Note why the messages that follow are sent."""
        if self.causes and self.causes[-1][0] == self.count():
            self.causes.pop()
        self.causes.append((self.count(), cause))

    def count(self) -> int:
        return len(self.drafts) // _DRAFT

    def senders(self) -> list[int]:
        return self.drafts[::_DRAFT]

    def take(self) -> ByteMessages:
        """The step's messages."""
        count, drafts, causes = self.count(), self.drafts, self.causes
        self.drafts, self.causes = [], []
        records = np.zeros(count, self._channel.record)
        for place, name in enumerate(("src", "dst", "kind")):
            records[name] = np.fromiter(drafts[place::_DRAFT], np.int32, count)
        if causes:
            firsts, remarks = zip(*causes, strict=True)
            uses = np.diff(firsts, append=count)
            spelled = [(trigger.encode("ascii", "replace"), *rest) for trigger, *rest in remarks]
            for (name, layout), values in zip(CAUSE, zip(*spelled, strict=True), strict=True):
                records[name] = np.array(values, layout).repeat(uses)
        return ByteMessages(records, np.fromiter(drafts[_DRAFT - 1 :: _DRAFT], object, count))

    def noting_causes(self, mail: ByteMessages, senders: Sequence[Any]) -> Iterator[Any]:
        """The senders of the mail. Taking the next makes its message the cause of what follows."""
        names = list(self._team.kinds)
        envelopes = mail.records[["sent", "seq", "kind"]].tolist()
        for sender, (sent, seq, kind) in zip(senders, envelopes, strict=True):
            self.because((PREFIX + names[kind], f"{sent}:{sender}:{seq}", -1))
            yield sender


class Handlers(NamedTuple):
    """For each agent of a block and each kind: what takes the sender and the values."""

    table: Any
    first: int

    @classmethod
    def of(cls, team: Team, agents: Sequence[Any], cast: np.ndarray, first: int) -> "Handlers":
        table = np.empty((len(agents), max(1, len(team.kinds))), object)
        for row, (agent, number) in enumerate(zip(agents, cast[first:].tolist(), strict=False)):
            for kind in team.kinds.values():
                table[row, kind.code] = kind.handler(agent, number) or _ignore
        return cls(table, first)

    def without(self, failed: np.ndarray) -> "Handlers":
        table = self.table.copy()
        table[failed] = _ignore
        return Handlers(table, self.first)

    def deliver(self, mail: ByteMessages, senders: Any) -> None:
        records = mail.records
        handlers = self.table[records["dst"] - self.first, records["kind"]].tolist()
        decoded = payloads.unpack_each(mail.bodies.tolist(), int(records["body_size"].max()))
        for handler, sender, values in zip(handlers, senders, decoded, strict=False):
            values[0] = sender  # in the place of the kind
            handler(*values)


def checked_receiver(team: Team, cast: np.ndarray, to: Any, kind: Any) -> int:
    """The number of an agent that handles this kind."""
    agent = checked_agent(to, len(cast))
    receiver = f"agent {agent}, a {team.classes[cast[agent]].__name__},"
    if team.kinds.find(kind, receiver).signatures[cast[agent]] is None:
        raise LookupError(f"{receiver} has no handler for {kind!r}. Give it {PREFIX}{kind}.")
    return agent


def checked_agent(agent: Any, members: int) -> int:
    if not isinstance(agent, int | float | np.number) or agent not in range(members):
        raise LookupError(f"there is no agent {agent!r:.60}. They are numbered 0 to {members - 1}.")
    return int(agent)  # pyright: ignore[reportArgumentType]


def _getter(kind: Kind) -> Callable[[Any], Any]:
    if len(kind.fields) > 1:
        return operator.itemgetter(*kind.fields)
    if not kind.fields:
        return lambda _: ()
    (name,) = kind.fields
    return lambda fields: (fields[name],)


def _ignore(*_: Any) -> None:
    pass
