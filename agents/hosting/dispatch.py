"""Collects what a block of agents sends in a step, and hands them what has come."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.channels import CAUSE, ENVELOPE, ByteMessages, Channel
from ...coordinator.compiling import kernel
from ...coordinator.contract import Stateful
from ...coordinator.messaging.mail import DST, KIND, SRC
from .. import payloads
from ..kinds import PREFIX, encoded
from .team import Team

MOST_DRAWN = 1000  # messages of one step that a picture shows
_BODY_SIZE = len(ENVELOPE)  # its word, in a message that has nothing but a body
_DRAFT = 4  # entries in `drafts` for one message: sender, receiver, kind and body

Cause = tuple[str, str, int]  # the values of CAUSE


class Dispatch(Stateful[Any]):
    stored = {"drafts": "drafts", "causes": "causes"}

    def __init__(self, team: Team, cast: np.ndarray, channel: Channel) -> None:
        self._team, self._cast, self._channel = team, cast, channel
        self.drafts: list[Any] = []  # flat, since an object for each message would be slow
        self.causes: list[tuple[int, Cause]] = []  # if traced: each from its first message on
        self._pack = payloads.packer()

    def restore(self, state: dict[str, Any]) -> None:
        self.drafts[:], self.causes = state["drafts"], state["causes"]

    def receiver(self, to: Any, kind: Any) -> int:
        return checked_receiver(self._team, self._cast, to, kind)

    def add(self, sender: int, receiver: int, name: Any, fields: dict[str, Any]) -> None:
        kind = self._team.kinds.find(name, "the team")
        self.drafts += (sender, receiver, kind.code, encoded(kind, fields, self._pack))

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
        drafts = np.fromiter(self.drafts, object, len(self.drafts)).reshape(-1, _DRAFT)
        count, causes, self.causes = len(drafts), self.causes, []
        self.drafts.clear()
        records = np.zeros(count, self._channel.record)
        records["src"], records["dst"], records["kind"] = drafts[:, 0], drafts[:, 1], drafts[:, 2]
        if causes:
            firsts, remarks = zip(*causes, strict=True)
            uses = np.diff(firsts, append=count)
            spelled = [(trigger.encode("ascii", "replace"), *rest) for trigger, *rest in remarks]
            for (name, layout), values in zip(CAUSE, zip(*spelled, strict=True), strict=True):
                records[name] = np.array(values, layout).repeat(uses)
        return ByteMessages(records, drafts[:, 3].copy())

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

    def deliver(self, mail: ByteMessages, survey: "Survey", senders: Any) -> None:
        handlers = self.table.take(survey.handlers).tolist()
        decoded = payloads.unpack_each(mail.bodies.tolist(), survey.longest)
        for handler, sender, values in zip(handlers, senders, decoded, strict=False):
            values[0] = sender  # in the place of the kind
            handler(*values)


class Survey(NamedTuple):
    """All that a host needs of an inbox's envelopes. One kernel beats a dozen calls of NumPy."""

    senders: np.ndarray
    handlers: np.ndarray  # places in the flat table
    longest: int  # of the bodies
    drawn: np.ndarray  # (messages, 3): sender, receiver and kind of some, for pictures

    @classmethod
    def of(cls, words: np.ndarray, handlers: Handlers, members: int) -> "Survey":
        each = max(1, MOST_DRAWN // members)
        return cls(*_survey(words, handlers.first, handlers.table.shape[1], each))


@kernel
def _survey(words: np.ndarray, first: int, kinds: int, drawn_each: int) -> Any:
    """Pictures get the first few that each agent reads, a choice that ignores the placement."""
    senders, handlers = words[:, SRC].copy(), np.empty(len(words), np.intp)
    drawn, count = np.empty((min(len(words), MOST_DRAWN), 3), np.int32), 0
    for row in range(len(words)):
        receiver, kind = words[row, DST], words[row, KIND]
        handlers[row] = (receiver - first) * kinds + kind
        if receiver < MOST_DRAWN and (row < drawn_each or words[row - drawn_each, DST] != receiver):
            drawn[count, 0], drawn[count, 1], drawn[count, 2] = senders[row], receiver, kind
            count += 1
    return senders, handlers, words[:, _BODY_SIZE].max(), drawn[:count]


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


def _ignore(*_: Any) -> None:
    pass
