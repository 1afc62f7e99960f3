"""The inside of a Ray actor: a station that speaks in frames. It outlives a mission."""

import os
import pickle
import threading
import time
from typing import Any, NamedTuple

import numpy as np
import ray

from ..engine.placement import STRETCH_SECONDS
from ..engine.station import Order, Station
from ..formats import frames
from ..version import VERSION
from .shared_buffers import LARGE_BYTES, SharedBuffers, can_share_with

PEER_SECONDS = 60  # a peer that is merely this slow costs one restart, and then gets single ticks
STEPPING = "stepping"  # one thread runs every step, so its freed memory serves the next


class PeerSilent(Exception):
    """A frame from another actor never came."""


class Tick(NamedTuple):
    """The head of every call in an epoch, with the peers' frames for its step."""

    epoch: int
    step: int
    direct: int  # how many of those frames come straight from a peer
    relayed: list[bytes]


class _Epoch:
    """An actor's part in a mission, until that ends or is rolled back."""

    def __init__(self, order: dict[str, Any], actors: list[Any]) -> None:
        self.number, self.index, self.relays = order["epoch"], order["index"], order["relays"]
        self.peers = {index: actor for index, actor in enumerate(actors) if index != self.index}
        self.neighbours = {
            peer for peer, pid in order["on_this_node"].items() if can_share_with(pid)
        }
        self.delivered: dict[int, list[Any]] = {}  # decoded frames, by the step that they precede
        self.is_overdue = False  # whether any actor is, so that the stretch ends
        self.buffers = SharedBuffers()
        # The plan comes from the coordinator, as Ray's own pickled calls do.
        self.station = Station(pickle.loads(order["plan"]), self.index, self.buffers.empty_like)
        if order["saved"]:
            self.station.restore(frames.decode(order["saved"]), order["changes"])

    def run_window(
        self, steps: range, lead: int, ends: float | None
    ) -> tuple[list[Any], list[Any]]:
        """Run the first of `steps` and those whose mail is here already; then write to the peers.

        Return the replies, and what went to each peer. In a stretch, which `ends` at some time, no
        tick says whom to wait for. So every peer gets a frame, and all learn together who is late.
        """
        station, replies, onward = self.station, [], {}
        self.buffers.begin()
        last = min(steps[-1], max(steps[0], station.sent_through + 1))
        for step in range(steps[0], last + 1):
            reply, onward = station.tick(step)
            if own := onward.pop(self.index, None):
                station.mailbox.put(step + 1, self.index, own)
                reply = reply._replace(wakes_at=step + 1)
            replies.append(tuple(reply))
        coming = station.look_ahead(last, lead)
        for peer, mail in onward.items():
            coming.setdefault(peer, {})[last + 1] = mail
        self.is_overdue = ends is not None and time.monotonic() > ends
        receivers = coming if ends is None else self.peers
        return replies, [self._write(peer, last + 1, coming.get(peer, {})) for peer in receivers]

    def _write(self, peer: int, step: int, mail: dict[int, Any]) -> tuple[int, bytes, int, int]:
        """Return the peer, a frame to relay, the size of one sent direct, and the bytes shared."""
        shared = 0
        if peer in self.neighbours:
            mail, shared = self.buffers.refer(mail)
        frame = frames.encode((self.number, step, self.index, self.is_overdue, mail))
        if self.relays and len(frame) < LARGE_BYTES:
            return peer, frame, 0, shared
        self.peers[peer].deliver.remote(frame)
        return peer, b"", len(frame), shared

    def file(self, step: int, delivered: list[Any]) -> int:
        """Put peers' frames in the station's mailbox. Return the bytes read from their buffers."""
        total = 0
        for _, _, origin, is_overdue, by_step in delivered:
            self.is_overdue |= is_overdue
            for read_at, places in by_step.items():
                mail, shared = self.buffers.fetch(places, lasting=read_at > step)
                self.station.early.put(read_at, origin, mail)
                total += shared
        return total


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
        """Run one window of at most `count` steps or, in a stretch, as many as those take."""
        head, count, lead, is_stretch, *fields = self._read(frame)
        tick = Tick(*head)
        with self._stepping:
            epoch = self._gathered(tick)
            epoch.station.obey(Order(tick.step, *fields))
            ends = time.monotonic() + STRETCH_SECONDS if is_stretch else None
            steps, windows = range(tick.step, tick.step + count), []
            while True:
                windows.append(epoch.run_window(steps, lead, ends))
                if not (is_stretch and (steps := steps[len(windows[-1][0]) :])):
                    return frames.encode((windows, False))
                if self._gathered(Tick(tick.epoch, steps[0], len(epoch.peers), [])).is_overdue:
                    return frames.encode((windows, True))

    @ray.method(num_returns=0)
    def deliver(self, frame: bytes) -> None:
        """Take a frame from a peer."""
        number, step, *_ = decoded = self._read(frame)
        with self._arrived:
            if (epoch := self._epoch) and epoch.number == number:
                epoch.delivered.setdefault(step, []).append(decoded)
                self._arrived.notify_all()

    def save(self, frame: bytes) -> bytes:
        tick = Tick(*self._read(frame))
        return frames.encode(self._gathered(tick).station.state(tick.step))

    def account(self, frame: bytes) -> bytes:
        tick = Tick(*self._read(frame))
        return frames.encode(self._gathered(tick).station.account(tick.step))

    def agent_states(self, frame: bytes) -> bytes:
        *fields, agents = self._read(frame)
        tick = Tick(*fields)
        return frames.encode(self._gathered(tick).station.agent_states(tick.step, agents))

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

    def _gathered(self, tick: Tick) -> _Epoch:
        """The tick's epoch, once the peers' frames for its step are in the mailbox."""
        with self._arrived:
            if (epoch := self._epoch) and epoch.number == tick.epoch:
                direct = epoch.delivered.setdefault(tick.step, [])
                complete = self._arrived.wait_for(
                    lambda: self._epoch is not epoch or len(direct) >= tick.direct, PEER_SECONDS
                )
                if complete and self._epoch is epoch:
                    del epoch.delivered[tick.step]
                    relayed = list(map(frames.decode, tick.relayed))
                    self._bytes_received += epoch.file(tick.step, direct + relayed)
                    return epoch
        raise PeerSilent(f"a peer's frame for step {tick.step} did not reach it")


def _size(state: Any) -> int:
    if isinstance(state, dict | list):
        return sum(map(_size, state.values() if isinstance(state, dict) else state))
    return state.nbytes if isinstance(state, np.ndarray) else 0
