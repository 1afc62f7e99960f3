"""The inside of a Ray actor: a station that speaks in frames. It outlives a mission."""

import os
import pickle
import threading
import time
from collections import Counter
from typing import Any

import numpy as np
import ray

from ..engine.placement import STRETCH_SECONDS
from ..engine.station import Order, Station
from ..formats import frames
from ..version import VERSION
from .shared_buffers import SharedBuffers, can_share_with

PEER_SECONDS = 60  # a peer that is merely this slow costs one restart, and then gets single ticks
STEPPING = "stepping"  # one thread runs every step, so its freed memory serves the next


class PeerSilent(Exception):
    """A frame from another actor never came."""


class _Epoch:
    """An actor's part in a mission, until that ends or is rolled back."""

    def __init__(self, order: dict[str, Any], actors: list[Any]) -> None:
        self.number, self.index = order["epoch"], order["index"]
        self.peers = {index: actor for index, actor in enumerate(actors) if index != self.index}
        self.neighbours = {
            peer for peer, pid in order["on_this_node"].items() if can_share_with(pid)
        }
        self.frames_for: Counter[int] = Counter()  # by the step in which they are read
        self.stops_before: int | None = None  # the step that an overdue actor will not go on to
        self.buffers = SharedBuffers()
        # The plan comes from the coordinator, as Ray's own pickled calls do.
        self.station = Station(pickle.loads(order["plan"]), self.index, self.buffers.empty_like)
        if order["saved"]:
            self.station.restore(frames.decode(order["saved"]), order["changes"])

    def step(self, step: int, stretch_ends: float | None) -> bytes:
        """Run a step, send its frames, and return the reply with the size of each.

        In a stretch no tick says whom to wait for, so every peer gets a frame, even an empty one.
        All therefore learn in the same step that one of them is overdue.
        """
        self.buffers.begin(step)
        reply, onward = self.station.tick(step)
        if own := onward.pop(self.index, None):
            self.station.mailbox.put(step + 1, self.index, own)
            reply = reply._replace(wakes_at=step + 1)
        sizes, overdue = {}, stretch_ends is not None and time.monotonic() > stretch_ends
        if overdue:
            self.stops_before = step + 1
        for peer in onward if stretch_ends is None else self.peers:
            mail, shared = onward.get(peer, {}), 0
            if peer in self.neighbours:
                mail, shared = self.buffers.refer(mail)
            frame = frames.encode((self.number, step + 1, self.index, overdue, mail))
            self.peers[peer].deliver.remote(frame)
            sizes[peer] = len(frame) + shared
        return frames.encode((tuple(reply), sizes))


class StationActor:
    """Its calls run on threads, so that frames and pings get in while a tick waits or computes."""

    def __init__(self) -> None:
        self._arrived = threading.Condition()
        self._stepping = threading.Lock()
        self._epoch: _Epoch | None = None
        self._bytes_received = 0

    def ping(self) -> dict[str, Any]:
        """Shows that the process is alive, where it is, and what it has been sent."""
        node = ray.get_runtime_context().get_node_id()
        return {"version": VERSION, "node": node, "pid": os.getpid(), "bytes": self._bytes_received}

    def open(self, frame: bytes, actors: list[Any]) -> bytes:
        self.close()
        self._bytes_received = 0
        self._epoch = epoch = _Epoch(self._read(frame), actors)
        return frames.encode(_size(epoch.station.state(0)))

    @ray.method(concurrency_group=STEPPING)
    def tick(self, frame: bytes) -> bytes:
        """Run one step, or a stretch of at most `count`, and answer with a frame for each."""
        number, expected, count, *fields = self._read(frame)
        order = Order(*fields)
        with self._stepping:
            epoch = self._gathered(number, order.step, expected)
            epoch.station.obey(order)
            ends = time.monotonic() + STRETCH_SECONDS if count > 1 else None
            answers = [epoch.step(order.step, ends)]
            for step in range(order.step + 1, order.step + count):
                if self._gathered(number, step, len(epoch.peers)).stops_before == step:
                    break
                answers.append(epoch.step(step, ends))
            return frames.encode(answers)

    @ray.method(num_returns=0)
    def deliver(self, frame: bytes) -> None:
        """Take a frame from a peer."""
        number, step, origin, overdue, mail = self._read(frame)
        with self._arrived:
            if (epoch := self._epoch) and epoch.number == number:
                mail, shared = epoch.buffers.fetch(mail)
                self._bytes_received += shared
                epoch.station.mailbox.put(step, origin, mail)
                epoch.frames_for[step] += 1
                if overdue:
                    epoch.stops_before = step
                self._arrived.notify_all()

    def save(self, frame: bytes) -> bytes:
        number, step, expected = self._read(frame)
        return frames.encode(self._gathered(number, step, expected).station.state(step))

    def account(self, frame: bytes) -> bytes:
        number, step, expected = self._read(frame)
        return frames.encode(self._gathered(number, step, expected).station.account(step))

    def close(self) -> None:
        """End the epoch. This returns once its step has ended too, and the actor is free."""
        with self._arrived:
            self._epoch = None
            self._arrived.notify_all()
        with self._stepping:
            pass

    def _read(self, frame: bytes) -> Any:
        with self._arrived:
            self._bytes_received += len(frame)
        return frames.decode(frame)

    def _gathered(self, number: int, step: int, expected: int) -> _Epoch:
        """The epoch of that number, once the peers' frames for this step are in its mailbox."""
        with self._arrived:
            if (epoch := self._epoch) and epoch.number == number:
                complete = self._arrived.wait_for(
                    lambda: self._epoch is not epoch or epoch.frames_for[step] >= expected,
                    PEER_SECONDS,
                )
                if complete and self._epoch is epoch:
                    for past in [past for past in epoch.frames_for if past < step]:
                        del epoch.frames_for[past]
                    return epoch
        raise PeerSilent(f"a peer's frame for step {step} did not reach it")


def _size(state: Any) -> int:
    if isinstance(state, dict | list):
        return sum(map(_size, state.values() if isinstance(state, dict) else state))
    return state.nbytes if isinstance(state, np.ndarray) else 0
