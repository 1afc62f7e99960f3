"""The inside of a Ray actor: a station that speaks in frames. It outlives a mission."""

import os
import pickle
import threading
from collections import Counter
from typing import Any

import numpy as np
import ray

from . import frames
from .errors import RunError
from .station import Layout, Order, Station
from .version import VERSION

PEER_SECONDS = 60  # a peer's frame was sent before the tick was, so it is long overdue by then


class PeerSilent(Exception):
    """A frame from another actor never came."""


class StationActor:
    """Its calls run on threads, so that frames and pings get in while a tick waits or computes."""

    def __init__(self) -> None:
        self._arrived = threading.Condition()
        self._epoch: int | None = None  # it differs in another mission, and after a rollback
        self._station: Station | None = None
        self._index = 0
        self._peers: list[Any] = []
        self._frames_for: Counter[int] = Counter()
        self._bytes_received = 0

    def ping(self) -> dict[str, Any]:
        """Shows that the process is alive, where it is, and what it has been sent."""
        node = ray.get_runtime_context().get_node_id()
        return {"version": VERSION, "node": node, "pid": os.getpid(), "bytes": self._bytes_received}

    def open(self, frame: bytes, peers: list[Any]) -> bytes:
        self.close()
        self._bytes_received = 0
        order = self._read(frame)
        # It comes from the coordinator, as Ray's own pickled calls do.
        layout: Layout = pickle.loads(order["layout"])
        station = Station(layout, order["index"])
        if order["saved"]:
            station.restore(frames.decode(order["saved"]), order["changes"])
        with self._arrived:
            self._epoch, self._station = order["epoch"], station
            self._index, self._peers = order["index"], peers
        return frames.encode(_size(station.state()))

    def tick(self, frame: bytes) -> bytes:
        """Run `count` steps, and answer with each one's reply and the sizes of its frames."""
        epoch, expected, count, *fields = self._read(frame)
        order, answers = Order(*fields), []
        station, index, peers = (
            self._gathered(epoch, order.step, expected),
            self._index,
            self._peers,
        )
        station.obey(order)
        for step in range(order.step, order.step + count):
            reply, onward = station.tick(step)
            station.mailbox.put(step + 1, index, onward.pop(index, {}))
            # Within a stretch no tick says whom to wait for, so silence is an empty frame.
            goes_on = step + 1 < order.step + count
            sizes = {}
            for peer in [p for p in range(len(peers)) if p != index] if goes_on else onward:
                attached: list[np.ndarray] = []
                tokens = frames.encode((epoch, step + 1, index, onward.get(peer, {})), attached)
                peers[peer].deliver.remote(tokens, *attached)
                sizes[peer] = frames.size_of(tokens, attached)
            answers.append(_encode_reply((tuple(reply), sizes)))
            if goes_on:
                self._gathered(epoch, step + 1, len(sizes))
        return frames.encode(answers)

    def deliver(self, frame: bytes, *attached: np.ndarray) -> None:
        """Take a frame from a peer."""
        epoch, step, origin, mail = self._read(frame, *attached)
        with self._arrived:
            if self._station and epoch == self._epoch:
                self._station.mailbox.put(step, origin, mail)
                self._frames_for[step] += 1
                self._arrived.notify_all()

    def save(self, frame: bytes) -> bytes:
        return _encode_reply(self._gathered(*self._read(frame)).state())

    def account(self, frame: bytes) -> bytes:
        epoch, step, expected = self._read(frame)
        return frames.encode(self._gathered(epoch, step, expected).account(step))

    def close(self) -> None:
        with self._arrived:
            self._epoch = self._station = None
            self._frames_for.clear()
            self._arrived.notify_all()

    def _read(self, frame: bytes, *attached: np.ndarray) -> Any:
        with self._arrived:
            self._bytes_received += frames.size_of(frame, attached)
        return frames.decode(frame, attached)

    def _gathered(self, epoch: int, step: int, expected: int) -> Station:
        """The station, once the peers' frames for this step are in its mailbox."""
        with self._arrived:
            complete = self._arrived.wait_for(
                lambda: self._epoch != epoch or self._frames_for[step] >= expected, PEER_SECONDS
            )
            if not complete or self._epoch != epoch or self._station is None:
                raise PeerSilent(f"a frame for step {step} did not reach actor {self._index}")
            self._frames_for.pop(step - 1, None)
            return self._station


def _encode_reply(value: Any) -> bytes:
    try:
        return frames.encode(value)
    except TypeError as error:
        raise RunError(f"A host's report or state cannot leave its actor: {error}.") from None


def _size(state: Any) -> int:
    if isinstance(state, dict):
        return sum(map(_size, state.values()))
    return state.nbytes if isinstance(state, np.ndarray) else 0
