"""The traffic ledger: what agents said to one another. It holds integers, so parts add up."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..compiling import Records, in_place_kernel, inlined, natural, one_signature, whole
from ..contract import Simulation
from ..randomness import absorb
from .mail import DST, KIND, RUN, SENT, SEQ, SRC

FATES = ("delivered", "lost", "dropped", "expired", "in_flight")
DELIVERED, LOST, DROPPED, EXPIRED, IN_FLIGHT = range(len(FATES))
ACK_NAME = "ACK"
ACK_BYTES = np.dtype([("sent", "<i4"), ("seq", "<i4")]).itemsize  # names the message it confirms
MOST_PAIR_GROUPS = 256
_NEVER = -(2**62)

KIND_ACCOUNT = np.dtype(
    [
        ("messages", "<i8"),
        ("repeats", "<i8"),  # copies that one broadcast would have saved
        ("fates", "<i8", (len(FATES),)),
    ]
)
SENDER_ACCOUNT = np.dtype(
    [
        ("messages", "<i8"),
        ("bytes", "<i8"),
        ("peak", "<i8"),  # the most bytes transmitted in one step
        ("step", "<i8"),  # the step that the three counters below belong to
        ("seq", "<i8"),
        ("load", "<i8"),
        ("queued", "<i8"),
    ]
)


class Ledger(NamedTuple):
    kinds: Records  # (runs, kinds); the last kind is ACK
    senders: Records  # (runs, agents + 1)
    pairs: np.ndarray  # bytes from each group of 2**pair_shift addresses to each other
    pair_shift: int
    digests: np.ndarray  # (runs,): the sum of all messages' hashes, warm-up included


class Tariff(NamedTuple):
    """How one channel is billed."""

    channel: int
    first_kind: int  # the ledger's column for the channel's kind 0
    kinds: int
    size: int
    billed: bool
    broadcast: bool
    receivers: int  # a valid `dst` is below this


class Envelope(NamedTuple):
    """What the ledger reads of a message."""

    run: int
    sent: int
    src: int
    dst: int


def tariffs(simulation: Simulation[Any]) -> dict[str, Tariff]:
    found, first_kind = {}, 0
    for index, channel in enumerate(simulation.channels):
        found[channel.name] = Tariff(
            channel=index,
            first_kind=first_kind,
            kinds=len(channel.kinds),
            size=channel.payload.itemsize,
            billed=channel.billed,
            broadcast=channel.broadcast,
            receivers=simulation.agents + channel.to_world,
        )
        first_kind += len(channel.kinds) * channel.billed
    return found


def kind_sizes(simulation: Simulation[Any]) -> dict[str, int]:
    """The ledger's kinds in order, with the bytes of one message."""
    billed = [channel for channel in simulation.channels if channel.billed]
    return {kind: c.payload.itemsize for c in billed for kind in c.kinds} | {ACK_NAME: ACK_BYTES}


def open_ledger(simulation: Simulation[Any]) -> Ledger:
    runs, last_address = len(simulation.seeds), simulation.agents
    shift = (last_address // MOST_PAIR_GROUPS).bit_length()
    groups = (last_address >> shift) + 1
    senders = np.zeros((runs, last_address + 1), SENDER_ACCOUNT)
    senders["step"] = _NEVER
    kinds = np.zeros((runs, len(kind_sizes(simulation))), KIND_ACCOUNT)
    pairs = np.zeros((groups, groups), np.int64)
    return Ledger(kinds, senders, pairs, shift, np.zeros(runs, np.uint64))


def combined(ledgers: Sequence[Ledger]) -> Ledger:
    """The totals of ledgers, each of which covers other senders."""

    def total(arrays: Sequence[np.ndarray], word: Any = np.int64) -> np.ndarray:
        return reduce(np.add, (array.view(word) for array in arrays)).view(arrays[0].dtype)

    kinds, senders, pairs, shifts, digests = zip(*ledgers, strict=True)
    return Ledger(total(kinds), total(senders), total(pairs), shifts[0], total(digests, np.uint64))


@one_signature
@in_place_kernel
def enter_messages(
    words: np.ndarray,
    step: int,
    senders: tuple[int, int],
    tariff: Tariff,
    ledger: Ledger,
    direct: bool,
) -> int:
    """Stamp, hash and bill new messages; `direct` ones, on perfect links, are delivered too.

    Return the row of the first message that is wrongly addressed, or -1.
    """
    counted, previous = tariff.billed and step >= 0, (-1, -1)
    for row in range(len(words)):
        message = words[row]
        message[SENT] = step
        envelope, kind = envelope_of(message), natural(message[KIND])
        if not _well_addressed(envelope, kind, senders, tariff, len(ledger.digests)):
            return row
        sender = sender_account(ledger, envelope, step)
        message[SEQ] = sender.seq
        ledger.digests[envelope.run] += _message_hash(message, envelope, sender.seq)
        sender.seq += 1
        if not counted:
            continue
        kind = natural(tariff.first_kind + kind)
        bill(ledger, envelope, kind, tariff.size)
        if tariff.broadcast:
            ledger.kinds[envelope.run, kind].repeats += previous == (envelope.run, envelope.src)
            previous = envelope.run, envelope.src
        if direct:
            book_fate(ledger, envelope, kind, DELIVERED)
            carry(sender, tariff.size * (envelope.src != envelope.dst))
    return -1


@inlined
def envelope_of(message: np.ndarray) -> Envelope:
    run, src, dst = natural(message[RUN]), natural(message[SRC]), natural(message[DST])
    return Envelope(run, whole(message[SENT]), src, dst)


@inlined
def sender_account(ledger: Ledger, envelope: Envelope, step: int) -> Any:
    sender = ledger.senders[envelope.run, envelope.src]
    same_step = sender.step == step  # as a factor, not a branch: senders come in random runs
    sender.step = step
    sender.seq *= same_step
    sender.load *= same_step
    sender.queued *= same_step
    return sender


@inlined
def bill(ledger: Ledger, envelope: Envelope, kind: int, size: int) -> None:
    """Count one transmission of a message, unless it belongs to the warm-up."""
    if envelope.sent >= 0:
        ledger.kinds[envelope.run, kind].messages += 1
        sender = ledger.senders[envelope.run, envelope.src]
        sender.messages += 1
        sender.bytes += size
        shift = ledger.pair_shift
        ledger.pairs[natural(envelope.src >> shift), natural(envelope.dst >> shift)] += size


@inlined
def book_fate(ledger: Ledger, envelope: Envelope, kind: int, fate: int) -> None:
    if envelope.sent >= 0:
        ledger.kinds[envelope.run, kind].fates[fate] += 1


@inlined
def carry(sender: Any, size: int) -> None:
    """Put bytes on the sender's link in this step."""
    sender.load += size
    if sender.step >= 0:
        sender.peak = max(sender.peak, sender.load)


@inlined
def _well_addressed(
    envelope: Envelope, kind: int, senders: tuple[int, int], tariff: Tariff, runs: int
) -> bool:
    """What was negative in the message is huge in its envelope."""
    return (
        senders[0] <= envelope.src < senders[1]
        and envelope.dst < tariff.receivers
        and kind < tariff.kinds
        and envelope.run < runs
    )


@inlined
def _message_hash(message: np.ndarray, envelope: Envelope, seq: int) -> Any:
    """Of all but `run`, so that a run's place in its batch does not show.

    The stamps are passed in, since reading them back in pairs would stall the processor.
    """
    folded = _fold(np.uint64(message[natural(len(message) - 1)]), envelope.sent, envelope.dst)
    folded = _fold(folded, envelope.src, seq)
    for pair in range((len(message) - KIND) // 2):
        folded = _fold(folded, message[KIND + 2 * pair], message[KIND + 2 * pair + 1])
    return absorb(folded, 0)


@inlined
def _fold(folded: Any, low: Any, high: Any) -> Any:
    pair = np.uint32(low) | np.uint64(np.uint32(high)) << np.uint64(32)
    return folded * np.uint64(0xD1342543DE82EF95) + pair
