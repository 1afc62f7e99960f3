"""Orders for a shared medium: offers by sender, and a broadcast's copies as they are read."""

import numpy as np

from ..channels import Messages
from ..compiling import Records, in_place_kernel, natural, one_signature, whole
from .mail import RUN, SENT, SEQ, SRC, words_of
from .tickets import EVENT, Held


def by_sender(messages: Messages, addresses: int) -> Messages:
    """The medium must see one order, however the senders are placed."""
    if _is_by_sender(words := words_of(messages)):
        return messages
    return messages[np.argsort(words[:, RUN] * addresses + words[:, SRC], kind="stable")]


@one_signature
@in_place_kernel
def _is_by_sender(words: np.ndarray) -> bool:
    for row in range(1, len(words)):
        if (words[row, RUN], words[row, SRC]) < (words[row - 1, RUN], words[row - 1, SRC]):
            return False
    return True


class CopySorter:
    """Sorts the few messages, not their many copies, which an inbox then takes as they are."""

    def __init__(self, runs: int, addresses: int) -> None:
        self._starts = np.empty((runs, addresses), np.uint32)
        self._make_room(0)

    def sorted(self, held: Held, events: Records) -> Records:
        if len(events) >= len(self._keys):
            self._make_room(2 * len(events))
        count = _find_messages(held, events, self._keys, self._firsts, self._starts)
        order = self._keys[:count].argsort()
        _by_receiver(held, events, self._firsts, order, self._starts, self._sorted)
        return self._sorted[: len(events)]

    def _make_room(self, copies: int) -> None:
        self._keys, self._firsts = np.empty((2, copies), np.int64)
        self._sorted = np.empty(copies, EVENT)


@one_signature
@in_place_kernel
def _find_messages(
    held: Held, events: Records, keys: np.ndarray, firsts: np.ndarray, starts: np.ndarray
) -> int:
    """Note where each message's copies begin, and where each receiver's will. Count the former."""
    count, ticket, run = 0, -1, 0
    for row in range(len(starts)):
        for address in range(starts.shape[1]):
            starts[row, address] = 0
    for row in range(len(events)):
        if events[row].ticket != ticket:
            ticket = whole(events[row].ticket)
            message = held.words[held.tickets[natural(ticket)].start :]
            # Keys that overflow only leave more for the inbox to sort.
            keys[count] = (whole(message[SENT]) << 38) + (whole(message[SRC]) << 15) + message[SEQ]
            firsts[count], run = row, natural(message[RUN])
            count += 1
        starts[run, natural(events[row].receiver)] += 1
    firsts[count], total = len(events), 0
    for row in range(len(starts)):
        for address in range(starts.shape[1]):
            starts[row, address], total = total, total + starts[row, address]
    return count


@one_signature
@in_place_kernel
def _by_receiver(
    held: Held,
    events: Records,
    firsts: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    sorted_events: Records,
) -> None:
    for message in order:
        first, stop = natural(firsts[message]), natural(firsts[message + 1])
        places = starts[held.words[held.tickets[events[first].ticket].start + RUN]]
        for row in range(first, stop):
            receiver = natural(events[row].receiver)
            sorted_events[places[receiver]] = events[row]
            places[receiver] += 1
