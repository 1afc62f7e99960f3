"""Messages as the engine holds them: rows of 32-bit words, whatever their channel."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..compiling import copy_into, in_place_kernel, inlined, natural, one_signature, whole
from ..contract import ENVELOPE, Channel, Mail, Simulation
from ..errors import RunError
from ..origins import is_built_in, source_of

RUN, SENT, DST, SRC, SEQ, KIND = range(len(ENVELOPE))
Words = dict[str, np.ndarray]  # a channel's name, and its messages; never an empty array
EmptyLike = Callable[[np.ndarray], np.ndarray]


def as_words(mail: Mail, channels: dict[str, Channel], step: int, sender: Any) -> Words:
    """What a world's or a host's method `sender` returned, in arrays that the engine may stamp."""
    words, own = {}, np.ascontiguousarray if is_built_in(sender) else np.array  # ours keep none
    try:
        for name, messages in mail.items():
            channel = channels[name]
            if messages.dtype != channel.record or messages.ndim != 1:
                raise TypeError
            if len(messages):
                words[name] = np.frombuffer(own(messages), channel.words)
    except (AttributeError, KeyError, TypeError):
        raise RunError(
            f"Step {step} failed in {source_of(sender)}: its mail must be a dict from a channel's "
            f"name ({', '.join(channels)}) to one flat array from that channel's `messages`."
        ) from None
    return words


def as_records(words: np.ndarray, channel: Channel) -> np.ndarray:
    return np.frombuffer(words, channel.record)


def merged(parts: Sequence[Words]) -> Words:
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: np.concatenate([part[name] for part in parts if name in part]) for name in names}


def split(
    mail: Words, bounds: Sequence[int], empty_like: EmptyLike = np.empty_like
) -> dict[int, Words]:
    """The mail for each block of agents that has any; block i is bounds[i] to bounds[i + 1]."""
    if len(bounds) == 2:
        return {0: mail} if mail else {}
    blocks: dict[int, Words] = {}
    for name, words in mail.items():
        grouped, starts = empty_like(words), np.zeros(len(bounds) + 1, np.uint32)
        _by_block(words, _blocks_by_agent(tuple(bounds)), starts, grouped)
        for block in np.flatnonzero(starts[1:-1] > starts[:-2]).tolist():
            blocks.setdefault(block, {})[name] = grouped[starts[block] : starts[block + 1]]
    return blocks


class Buckets(NamedTuple):
    """A counting sort's bucket for each run and receiver."""

    first: int
    receivers: int
    starts: np.ndarray  # see `_place`


class Sorter:
    """Turns the mail for one reader, the world or a host, into its inbox."""

    def __init__(self, simulation: Simulation[Any], addresses: range) -> None:
        to_world = addresses.start == simulation.agents
        self._channels = {c.name: c for c in simulation.channels if c.to_world == to_world}
        self._empty = {name: np.zeros(0, c.record) for name, c in self._channels.items()}
        # The world reads for every agent whose body it moves.
        receivers = range(simulation.agents + 1) if to_world else addresses
        starts = np.empty(len(simulation.seeds) * len(receivers) + 2, np.uint32)
        self._buckets = Buckets(receivers.start, len(receivers), starts)

    def inbox(self, mail: Sequence[Words]) -> Mail:
        """Every channel that the reader has, sorted by (run, dst, sent, src, seq)."""
        inbox = self._empty.copy()
        by_channel: dict[str, list[np.ndarray]] = {}
        for part in mail:
            for name, words in part.items():
                by_channel.setdefault(name, []).append(words)
        for name, parts in by_channel.items():
            inbox[name] = as_records(self._sorted(parts), self._channels[name])
        return inbox

    def _sorted(self, parts: list[np.ndarray]) -> np.ndarray:
        """A counting sort that reads the parts where they lie."""
        buckets, rows, previous = self._buckets, 0, parts[0]
        for words in parts:
            if not _count_receivers(words, previous, buckets, rows):
                words = np.concatenate(parts)
                order = np.lexsort([words[:, key] for key in (SEQ, SRC, SENT, RUN)])
                return self._sorted([words[order]])
            rows, previous = rows + len(words), words
        grouped, placed = np.empty((rows, previous.shape[1]), previous.dtype), 0
        for words in parts:
            _by_receiver(words, buckets, grouped, placed)
            placed += len(words)
        return grouped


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
                late = (words[:, SRC] >= senders.start) & (words[:, SRC] < senders.stop)
                for due, chosen in ((step + delay, late), (step, ~late)):
                    if chosen.any():
                        self.put(due, origin, {name: words[chosen]})


@one_signature
@in_place_kernel
def _count_receivers(words: np.ndarray, before: np.ndarray, buckets: Buckets, counted: int) -> bool:
    """Add a part to the rows `counted`, and say whether it goes on in sending order."""
    for bucket in range(0 if counted else len(buckets.starts)):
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


@inlined
def _sending_key(message: np.ndarray) -> tuple[Any, Any]:
    when = (whole(message[RUN]) << 32) + message[SENT]
    return when, (whole(message[SRC]) << 32) + message[SEQ]


@inlined
def _receiver(message: np.ndarray, buckets: Buckets) -> int:
    return natural(message[RUN] * buckets.receivers + message[DST] - buckets.first)


@functools.lru_cache(8)
def _blocks_by_agent(bounds: tuple[int, ...]) -> np.ndarray:
    return np.repeat(np.arange(len(bounds) - 1, dtype=np.uint32), np.diff(bounds))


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
    copy_message(words, row, grouped, place)


@inlined
def copy_message(source: np.ndarray, row: int, target: np.ndarray, place: Any) -> None:
    copy_into(target[place], source[row], min(source.shape[1], target.shape[1]))
