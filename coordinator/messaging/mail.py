"""Messages as the engine holds them: rows of 32-bit words, whatever their channel."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..channels import ENVELOPE, ByteMessages, Channel, Mail, Messages, joined
from ..compiling import copy_into, in_place_kernel, inlined, natural, one_signature, whole
from ..contract import Simulation
from ..errors import RunError
from ..origins import is_built_in, source_of
from ..randomness import absorb

RUN, SENT, DST, SRC, SEQ, KIND = range(len(ENVELOPE))
MOST_BODY_BYTES = 2**26
_SWAPS_A_MESSAGE = 8  # an insertion sort that needs more gives way to a general one
Words = dict[str, Messages]  # by channel, with words in the place of records; none is empty
EmptyLike = Callable[[np.ndarray], np.ndarray]


def as_words(mail: Mail, channels: dict[str, Channel], step: int, sender: Any) -> Words:
    """What a world's or a host's method `sender` returned, in arrays that the engine may stamp."""
    words, is_ours = {}, is_built_in(sender)
    try:
        for name, messages in mail.items():
            channel = channels[name]
            records = messages.records if channel.any_length else messages
            if records.dtype != channel.record or records.ndim != 1:
                raise TypeError
            if len(records):
                rows = np.frombuffer(np.ascontiguousarray(records), channel.words)
                # Ours keep none. Words are copied several times as fast as records.
                words[name] = rows = rows if is_ours else rows.copy()
                if channel.any_length:
                    words[name] = _with_bodies(rows, messages.bodies, channel, is_ours)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise RunError(
            f"Step {step} failed in {source_of(sender)}: its mail must be a dict from a channel's "
            f"name ({', '.join(channels)}) to one flat array from that channel's `messages`. A "
            f"`body` must be bytes, at most {MOST_BODY_BYTES >> 20} MiB of them."
        ) from None
    return words


def _with_bodies(
    words: np.ndarray, given: np.ndarray, channel: Channel, is_ours: bool
) -> ByteMessages:
    """Bytes cannot change, so every receiver may be handed the same ones."""
    bodies, count = given.tolist(), len(words)
    if not is_ours and set(map(type, bodies)) != {bytes}:
        bodies = [bytes(memoryview(body)) for body in bodies]
    sizes = np.fromiter(map(len, bodies), np.int64, count)
    together = np.frombuffer(b"".join(bodies), np.uint8)
    if _note_bodies(words, sizes, together, channel.hashed_words - 2) > MOST_BODY_BYTES:
        raise ValueError
    return ByteMessages(words, given if is_ours else np.fromiter(bodies, object, count))


@one_signature
@in_place_kernel
def _note_bodies(words: np.ndarray, sizes: np.ndarray, together: np.ndarray, place: int) -> int:
    """Write each body's size and checksum at `place`, and return the largest size."""
    start = largest = 0
    for row in range(len(words)):
        stop, checksum = start + sizes[row], np.uint64(0)
        for first in range(start, stop, 8):
            word = np.uint64(0)
            for at in range(first, min(first + 8, stop)):
                word = word << np.uint64(8) | np.uint64(together[natural(at)])
            checksum = absorb(checksum, word)
        words[row, place], words[row, place + 1] = sizes[row], checksum >> np.uint64(32)
        start, largest = stop, max(largest, sizes[row])
    return largest


def words_of(messages: Messages) -> np.ndarray:
    return messages.records if type(messages) is ByteMessages else messages


def as_records(messages: Messages, channel: Channel) -> Messages:
    if channel.any_length:
        return ByteMessages(np.frombuffer(messages.records, channel.record), messages.bodies)
    return np.frombuffer(messages, channel.record)


def merged(parts: Sequence[Words]) -> Words:
    if len(parts) == 1 or len(parts := [part for part in parts if part]) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: joined([part[name] for part in parts if name in part]) for name in names}


def split(
    mail: Words, homes: np.ndarray, count: int, empty_like: EmptyLike = np.empty_like
) -> dict[int, Words]:
    """The mail for each of `count` blocks that has any; `homes` gives each agent's block."""
    if count == 1:
        return {0: mail} if mail else {}
    blocks: dict[int, Words] = {}
    for name, messages in mail.items():
        has_bodies, starts = type(messages) is ByteMessages, np.zeros(count + 2, np.uint32)
        words = _numbered(messages) if has_bodies else messages
        grouped = (np.empty_like if has_bodies else empty_like)(words)
        _by_block(words, homes, starts, grouped)
        if has_bodies:
            grouped = _reunited(grouped, messages.bodies)
        for block in np.flatnonzero(starts[1:-1] > starts[:-2]).tolist():
            blocks.setdefault(block, {})[name] = grouped[starts[block] : starts[block + 1]]
    return blocks


def _numbered(messages: ByteMessages) -> np.ndarray:
    """The words, each with its row, by which `_reunited` finds its body after a sort."""
    messages.records[:, -1] = np.arange(len(messages.records), dtype=np.int32)
    return messages.records


def _reunited(words: np.ndarray, bodies: np.ndarray) -> ByteMessages:
    bodies = bodies.take(words[:, -1])
    words[:, -1] = 0  # it depends on the placement
    return ByteMessages(words, bodies)


class Buckets(NamedTuple):
    """A counting sort's bucket for each run and receiver."""

    first: int
    receivers: int
    starts: np.ndarray  # see `_place`


class Sorter:
    """Turns the mail for one reader, the world or a host, into its inbox."""

    def __init__(self, simulation: Simulation[Any], addresses: range, shared: bool = False) -> None:
        """A `shared` medium's mail often comes in order."""
        self._often_sorted = shared
        to_world = addresses.start == simulation.agents
        self._channels = {c.name: c for c in simulation.channels if c.to_world == to_world}
        self._empty = {name: c.messages((), ()) for name, c in self._channels.items()}
        # The world reads for every agent whose body it moves.
        receivers = range(simulation.agents + 1) if to_world else addresses
        starts = np.empty(len(simulation.seeds) * len(receivers) + 2, np.uint32)
        self._buckets = Buckets(receivers.start, len(receivers), starts)

    def inbox(self, mail: Sequence[Words]) -> Mail:
        """Every channel that the reader has, sorted by (run, dst, sent, src, seq)."""
        inbox = self._empty.copy()
        if not mail:
            return inbox
        by_channel: dict[str, list[Messages]] = {}
        for part in mail:
            for name, words in part.items():
                by_channel.setdefault(name, []).append(words)
        for name, parts in by_channel.items():
            if (channel := self._channels[name]).any_length:
                both = joined(parts) if len(parts) > 1 else parts[0]
                messages = _reunited(self._sorted([_numbered(both)]), both.bodies)
            else:
                messages = self._sorted(parts)
            inbox[name] = as_records(messages, channel)
        return inbox

    def _sorted(self, parts: list[np.ndarray]) -> np.ndarray:
        """A counting sort that reads the parts where they lie."""
        buckets, rows, previous, ordered = self._buckets, 0, parts[0], True
        is_ours = self._often_sorted and len(parts) == 1 and previous.base is None
        if is_ours and _is_sorted(previous):
            return previous
        for words in parts:
            ordered &= _count_receivers(words, previous, buckets, rows)
            rows, previous = rows + len(words), words
        grouped, placed = np.empty((rows, previous.shape[1]), previous.dtype), 0
        for words in parts:
            _by_receiver(words, buckets, grouped, placed)
            placed += len(words)
        if ordered or _in_sending_order(grouped, _SWAPS_A_MESSAGE * rows):
            return grouped
        return grouped[np.lexsort([grouped[:, key] for key in (SEQ, SRC, SENT, DST, RUN)])]


class Mailbox:
    """Mail that waits for the step in which it is read."""

    def __init__(self, saved: dict[int, list[Any]] | None = None) -> None:
        self.waiting: dict[int, list[tuple[int, Words]]] = saved or {}

    def put(self, step: int, origin: int, mail: Words) -> None:
        if mail:
            self.waiting.setdefault(step, []).append((origin, mail))

    def take(self, step: int) -> list[Words]:
        """The step's mail in the order of its origins, whatever the order it came in."""
        parts = self.waiting.pop(step, ())
        if len(parts) > 1:
            return [mail for _, mail in sorted(parts, key=lambda part: part[0])]
        return [parts[0][1]] if parts else []

    def postpone(self, step: int, senders: range, delay: int) -> None:
        """Move what `senders` have waiting for this step to a later one."""
        for origin, mail in self.waiting.pop(step, []):
            for name, words in mail.items():
                src = words_of(words)[:, SRC]
                late = (src >= senders.start) & (src < senders.stop)
                for due, chosen in ((step + delay, late), (step, ~late)):
                    if chosen.any():
                        self.put(due, origin, {name: words[chosen]})


@one_signature
@in_place_kernel
def _count_receivers(words: np.ndarray, before: np.ndarray, buckets: Buckets, counted: int) -> bool:
    """Add a part to the rows `counted`, and say whether it goes on in sending order."""
    if not counted:
        for bucket in range(len(buckets.starts)):
            buckets.starts[bucket] = 0
    ordered, previous = True, _sending_key(before[-1] if counted else words[0])
    for row in range(len(words)):
        key = _sending_key(words[row])
        ordered &= previous <= key
        previous = key
        buckets.starts[_receiver(words[row], buckets) + 2] += 1
    return ordered


@one_signature
@in_place_kernel
def _by_receiver(words: np.ndarray, buckets: Buckets, grouped: np.ndarray, placed: int) -> None:
    if not placed:
        _running_total(buckets.starts)
    for row in range(len(words)):
        _place(words, row, _receiver(words[row], buckets), buckets.starts, grouped)


@one_signature
@in_place_kernel
def _in_sending_order(grouped: np.ndarray, swaps: int) -> bool:
    """An insertion sort of each receiver's mail. Say whether that many swaps were enough."""
    for row in range(1, len(grouped)):
        while row and _belongs_before(grouped[row], grouped[row - 1]):
            swaps -= 1
            if swaps < 0:
                return False
            for word in range(grouped.shape[1]):
                later = grouped[row - 1, word]
                grouped[row - 1, word], grouped[row, word] = grouped[row, word], later
            row -= 1
    return True


@one_signature
@in_place_kernel
def _is_sorted(words: np.ndarray) -> bool:
    for row in range(1, len(words)):
        message, before = words[row], words[row - 1]
        if (message[RUN], message[DST]) < (before[RUN], before[DST]):
            return False
        if _belongs_before(message, before):
            return False
    return True


@inlined
def _belongs_before(message: np.ndarray, other: np.ndarray) -> bool:
    return message[DST] == other[DST] and _sending_key(message) < _sending_key(other)


@inlined
def _sending_key(message: np.ndarray) -> tuple[Any, Any]:
    when = (whole(message[RUN]) << 32) + message[SENT]
    return when, (whole(message[SRC]) << 32) + message[SEQ]


@inlined
def _receiver(message: np.ndarray, buckets: Buckets) -> int:
    return natural(message[RUN] * buckets.receivers + message[DST] - buckets.first)


@one_signature
@in_place_kernel
def _by_block(
    words: np.ndarray, blocks: np.ndarray, starts: np.ndarray, grouped: np.ndarray
) -> None:
    for row in range(len(words)):
        starts[natural(blocks[natural(words[row, DST])] + 2)] += 1
    _running_total(starts)
    for row in range(len(words)):
        _place(words, row, natural(blocks[natural(words[row, DST])]), starts, grouped)


@inlined
def _running_total(starts: np.ndarray) -> None:
    total = 0
    for bucket in range(len(starts)):
        total += starts[bucket]
        starts[bucket] = total


@inlined
def _place(
    words: np.ndarray, row: int, bucket: int, starts: np.ndarray, grouped: np.ndarray
) -> None:
    """A step of a stable counting sort.

    A bucket's size is counted two places after it in `starts`. The running total then has its
    next free row one place after it, and once all rows are placed, its start at its own place.
    """
    place = starts[bucket + 1]
    starts[bucket + 1] = place + 1
    copy_into(grouped[place], words[row], words.shape[1])
