"""The traffic ledger: what agents said to one another. It holds integers, so parts add up."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..channels import EVERYONE
from ..compiling import Records, in_place_kernel, inlined, natural, one_signature, whole
from ..contract import Simulation
from ..randomness import absorb
from .mail import DST, KIND, RUN, SENT, SEQ, SRC

FATES = ("delivered", "lost", "dropped", "expired", "in_flight")
DELIVERED, LOST, DROPPED, EXPIRED, IN_FLIGHT = range(len(FATES))
LOSSES = ("lost", "dropped")  # the fates that have a cause
ACK_BYTES = np.dtype([("sent", "<i4"), ("seq", "<i4")]).itemsize  # names the message it confirms
MOST_PAIR_GROUPS = 256
_NEVER = -(2**62)

KIND_ACCOUNT = np.dtype(
    [
        ("messages", "<i8"),
        ("bytes", "<i8"),
        ("repeated_bytes", "<i8"),  # what broadcasts would have saved
        ("receptions", "<i8"),
        ("fates", "<i8", (len(FATES),)),
    ]
)
SENDER_ACCOUNT = np.dtype(
    [
        ("messages", "<i8"),
        ("bytes", "<i8"),
        ("peak", "<i8"),  # the most bytes transmitted in one step
        ("step", "<i8"),  # the step that the two counters below belong to
        ("seq", "<i8"),
        ("load", "<i8"),
    ]
)


class Ledger(NamedTuple):
    kinds: Records  # (runs, kinds); the last kind is ACK
    senders: Records  # (runs, agents + 1)
    pairs: np.ndarray  # bytes from each group of 2**pair_shift addresses to each other
    pair_shift: int
    digests: np.ndarray  # (runs,): the sum of all messages' hashes, warm-up included
    causes: np.ndarray  # (runs, the medium's causes): the copies that did not arrive


class Tariff(NamedTuple):
    """How one channel is billed."""

    channel: int
    first_kind: int  # the ledger's column for the channel's kind 0
    kinds: int
    size: int  # without a body
    any_length: bool
    hashed_words: int
    newest_wins: bool
    billed: bool
    broadcast: bool
    receivers: int  # a valid `dst` is below this


class Envelope(NamedTuple):
    """What the ledger reads of a message."""

    run: int
    sent: int
    src: int
    dst: int  # of a broadcast, its sender


def tariffs(simulation: Simulation[Any]) -> dict[str, Tariff]:
    found, first_kind = {}, 0
    for index, channel in enumerate(simulation.channels):
        found[channel.name] = Tariff(
            channel=index,
            first_kind=first_kind,
            kinds=len(channel.kinds),
            size=channel.payload.itemsize,
            any_length=channel.any_length,
            hashed_words=channel.hashed_words,
            newest_wins=channel.newest_wins,
            billed=channel.billed,
            broadcast=channel.broadcast,
            receivers=simulation.agents + channel.to_world,
        )
        first_kind += len(channel.kinds) * channel.billed
    return found


def kinds_of(simulation: Simulation[Any]) -> list[str]:
    """The ledger's kinds, in order."""
    own = [kind for channel in simulation.channels if channel.billed for kind in channel.kinds]
    return [*own, simulation.ack_name]


def open_ledger(simulation: Simulation[Any], causes: int) -> Ledger:
    runs, last_address = len(simulation.seeds), simulation.agents
    shift = (last_address // MOST_PAIR_GROUPS).bit_length()
    groups = (last_address >> shift) + 1
    senders = np.zeros((runs, last_address + 1), SENDER_ACCOUNT)
    senders["step"] = _NEVER
    kinds = np.zeros((runs, len(kinds_of(simulation))), KIND_ACCOUNT)
    pairs = np.zeros((groups, groups), np.int64)
    digests, lost = np.zeros(runs, np.uint64), np.zeros((runs, causes), np.int64)
    return Ledger(kinds, senders, pairs, shift, digests, lost)


def combined(ledgers: Sequence[Ledger]) -> Ledger:
    """The totals of ledgers, each of which covers other senders."""

    def total(arrays: Sequence[np.ndarray], word: Any = np.int64) -> np.ndarray:
        return reduce(np.add, (array.view(word) for array in arrays)).view(arrays[0].dtype)

    kinds, senders, pairs, shifts, digests, causes = zip(*ledgers, strict=True)
    digest = total(digests, np.uint64)
    return Ledger(total(kinds), total(senders), total(pairs), shifts[0], digest, total(causes))


@one_signature
@in_place_kernel
def enter_messages(
    words: np.ndarray,
    step: int,
    senders: tuple[int, int],
    tariff: Tariff,
    ledger: Ledger,
    direct: bool,
) -> tuple[int, int]:
    """Stamp, hash and bill new messages. If `direct`, all but broadcasts are delivered too.

    Return the row of the first message that is wrongly addressed, or -1; and how many broadcasts.
    """
    counted, previous, broadcasts = tariff.billed and step >= 0, (-1, -1), 0
    for row in range(len(words)):
        message = words[row]
        message[SENT] = step
        envelope, kind = envelope_of(message), natural(message[KIND])
        to_everyone = message[DST] == EVERYONE
        if not _well_addressed(message, senders, tariff, len(ledger.digests)):
            return row, 0
        broadcasts += to_everyone
        sender = sender_account(ledger, envelope.run, envelope.src, step)
        message[SEQ] = sender.seq
        ledger.digests[envelope.run] += _message_hash(message, step, sender.seq, tariff)
        sender.seq += 1
        if not counted:
            continue
        kind, size = natural(tariff.first_kind + kind), size_of(message, tariff)
        bill(ledger, envelope, kind, size)
        account = ledger.kinds[envelope.run, kind]
        if tariff.broadcast and not to_everyone:
            account.repeated_bytes += size * (previous == (envelope.run, envelope.src))
            previous = envelope.run, envelope.src
        if direct and not to_everyone:
            account.fates[DELIVERED] += 1
            account.receptions += 1
            add_load(sender, size * (envelope.src != envelope.dst))
    return -1, broadcasts


@inlined
def envelope_of(message: np.ndarray) -> Envelope:
    run, src, dst = natural(message[RUN]), natural(message[SRC]), natural(message[DST])
    return Envelope(run, whole(message[SENT]), src, src if message[DST] == EVERYONE else dst)


@inlined
def size_of(message: np.ndarray, tariff: Tariff) -> int:
    return tariff.size + (message[tariff.hashed_words - 2] if tariff.any_length else 0)


@inlined
def sender_account(ledger: Ledger, run: int, src: int, step: int) -> Any:
    sender = ledger.senders[natural(run), natural(src)]
    same_step = sender.step == step  # as a factor, not a branch: senders come in random runs
    sender.step = step
    sender.seq *= same_step
    sender.load *= same_step
    return sender


@inlined
def bill(ledger: Ledger, envelope: Envelope, kind: int, size: int) -> None:
    """Count one transmission of a message, unless it belongs to the warm-up."""
    if envelope.sent >= 0:
        ledger.kinds[envelope.run, kind].messages += 1
        ledger.kinds[envelope.run, kind].bytes += size
        sender = ledger.senders[envelope.run, envelope.src]
        sender.messages += 1
        sender.bytes += size
        shift = ledger.pair_shift
        ledger.pairs[natural(envelope.src >> shift), natural(envelope.dst >> shift)] += size


@inlined
def add_load(sender: Any, size: int) -> None:
    """Put bytes on the sender's link in this step."""
    sender.load += size
    if sender.step >= 0:
        sender.peak = max(sender.peak, sender.load)


@inlined
def _well_addressed(
    message: np.ndarray, senders: tuple[int, int], tariff: Tariff, runs: int
) -> bool:
    """`natural` makes a negative number huge."""
    return (
        senders[0] <= message[SRC] < senders[1]
        and (natural(message[DST]) < tariff.receivers or (message[DST] == EVERYONE) & tariff.billed)
        and natural(message[KIND]) < tariff.kinds
        and natural(message[RUN]) < runs
    )


@inlined
def _message_hash(message: np.ndarray, sent: int, seq: int, tariff: Tariff) -> Any:
    """Of all but `run`, so that a run's place in its batch does not show.

    The stamps are passed in, since reading them back in pairs would stall the processor.
    """
    folded = _fold(np.uint64(message[natural(tariff.hashed_words - 1)]), sent, message[DST])
    folded = _fold(folded, message[SRC], seq)
    for pair in range((tariff.hashed_words - KIND) // 2):
        folded = _fold(folded, message[KIND + 2 * pair], message[KIND + 2 * pair + 1])
    return absorb(folded, 0)


@inlined
def _fold(folded: Any, low: Any, high: Any) -> Any:
    pair = np.uint32(low) | np.uint64(np.uint32(high)) << np.uint64(32)
    return folded * np.uint64(0xD1342543DE82EF95) + pair
