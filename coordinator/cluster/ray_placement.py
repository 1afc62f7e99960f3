"""Stations in Ray actors. The caller keeps the clock, and its ticks start windows of steps.

A window is as long as the links' least delay allows, and ends with a frame for each peer that has
mail. Among many actors small frames ride on the replies and the next ticks, so calls grow with the
actors and not with their pairs. Other frames go straight to the peer, and its next tick says how
many to wait for. While a few actors all write to one another, the ticks say nothing new, so one
tick starts a stretch of windows, in which an actor waits for all its peers.
"""

import itertools
import pickle
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from typing import Any

from ..contract import Simulation
from ..engine.placement import STRETCH_SECONDS, Placement, Replies, StationLost, StretchFailed
from ..engine.run_options import RunOptions
from ..engine.station import Order, Reply, StationPlan
from ..engine.wire import COORDINATOR
from ..errors import InputError, RunError
from ..formats import frames
from ..inputs import plugins
from ..messaging.ledger import Ledger
from ..messaging.outbox import TraceChunk
from ..version import VERSION
from . import actor_pool
from .ray_cluster import version_mismatch
from .ray_session import connect
from .rehearsal import start_ray_and_rehearse

PATIENCE_SECONDS = 2  # how long a reply may take before the actors are pinged
FROZEN_SECONDS = 10  # an actor answers a ping while it computes, so one that does not is frozen
START_SECONDS = 60  # and two more for each actor that starts beside it
MOST_DIRECT_ACTORS = 3  # up to here, a call for each pair costs no more than a relay
STRETCH_STEPS = 64  # at most; the actors end a slow stretch sooner

_epochs = itertools.count()


class RayPlacement(Placement):
    def __init__(self, plan: StationPlan, options: RunOptions) -> None:
        super().__init__(plan, options)
        start_ray_and_rehearse(plan.simulation, len(plan.blocks), options)
        self._ray = connect(options)
        self.actors = actor_pool.lease(self._ray, len(plan.blocks))
        self.wire.nodes[COORDINATOR] = self._ray.get_runtime_context().get_node_id()
        self._epoch = -1
        self._direct: Counter[int] = Counter()  # the frames on their way to each actor
        self._relayed: dict[int, list[bytes]] = {}  # and those that wait here for its next call
        self._is_stretch_due = False
        self._suspect = range(0)  # the steps of a tick that failed

    @classmethod
    def count_stations(
        cls, simulation: Simulation[Any], options: RunOptions, most: int
    ) -> tuple[int, list[str]]:
        capacity = actor_pool.capacity(options)
        capacity.require(options.actors or 1)
        wanted = min(most, simulation.wanted_actors(capacity.cores))
        if options.actors or wanted <= (carried := capacity.comfortable):
            return options.actors or wanted, []
        return carried, [
            f"This machine carries {carried} actors, not {wanted}: each holds several."
        ]

    def open(self, saved: list[bytes] | None, changes: dict[str, Any]) -> int:
        super().open(saved, changes)
        self._roll_call()
        self._epoch, self._is_stretch_due = next(_epochs), False
        self._direct, self._relayed = Counter(), {}
        relays = len(self.actors) > MOST_DIRECT_ACTORS
        order = {"epoch": self._epoch, "changes": changes, "relays": relays}
        order["plan"] = self._pickled_plan()
        nodes, pids, orders = self.wire.nodes, self.wire.pids, {}
        for index in pids:
            near = {peer: pid for peer, pid in pids.items() if nodes[peer] == nodes[index]}
            own = {"index": index, "on_this_node": near, "saved": saved and saved[index]}
            orders[index] = order | own
        return sum(map(frames.decode, self._call("open", orders, self.actors).values()))

    def _pickled_plan(self) -> bytes:
        plugins.send_whole(type(self.plan.simulation))
        plugins.send_by_value(self._ray.cloudpickle)
        try:
            return self._ray.cloudpickle.dumps(self.plan)
        except (TypeError, pickle.PicklingError) as error:
            raise RunError(
                f"Your code cannot be sent to the actors: {error}. Make that object in __init__, "
                "under a name that starts with an underscore, and not at the top of a module."
            ) from None

    def run(self, order: Order, until: int, lead: int) -> Iterator[Replies]:
        is_stretch = self._is_stretch_due
        steps = range(order.step, until)[: max(lead + 1, STRETCH_STEPS * is_stretch)]
        if steps.start < self._suspect.stop and steps.stop > self._suspect.start:
            steps = steps[:1]  # so that a failure which comes again is pinned to its step
        if len(steps) == 1:
            lead, is_stretch = 0, False
        ticks = {
            index: (self._tick(index, order.step), len(steps), lead, is_stretch, *own[1:])
            for index, own in self._orders(order, to_all=len(steps) > 1).items()
        }
        began = time.perf_counter()
        try:
            answers = self._call("tick", ticks)
        except BaseException as error:
            if len(steps) > 1:
                self._suspect = steps
                if isinstance(error, InputError | RunError):
                    raise StretchFailed from error
            raise
        if not is_stretch:
            for index in answers:
                self.wire.time(index, self.answered_at[index] - began)
        rounds = self._rounds(order.step, answers)
        # A single window comes between stretches: it times the round trips, and tests the traffic.
        all_write = self._direct.total() == len(self.actors) * (len(self.actors) - 1)
        quick = time.perf_counter() - began < STRETCH_SECONDS / 2
        few = len(self.actors) <= MOST_DIRECT_ACTORS
        self._is_stretch_due = few and all_write and quick and not is_stretch
        for replies in rounds:
            self.is_ahead = replies is not rounds[-1]
            yield replies

    def _tick(self, index: int, step: int) -> tuple[Any, ...]:
        """An `actor.Tick`, after which no frame is under way to that actor."""
        return self._epoch, step, self._direct.pop(index, 0), self._relayed.pop(index, [])

    def _rounds(self, first: int, answers: dict[int, bytes]) -> list[Replies]:
        """The replies of each step. This also counts, and keeps, what was written to peers."""
        by_station, written_to = {}, set()
        for index, answer in answers.items():
            windows, all_gathered = frames.decode(answer)
            by_station[index] = [Reply(*reply) for replies, _ in windows for reply in replies]
            self._wakes_at[index] = by_station[index][-1].wakes_at
            for peer, _, size, shared in (entry for _, written in windows for entry in written):
                if size or shared:
                    self.wire.count(index, peer, size + shared, frames=bool(size))
            for peer, relayed, _, _ in windows[-1][1]:
                written_to.add(peer)
                if relayed:
                    self._relayed.setdefault(peer, []).append(relayed)
                elif not all_gathered:
                    self._direct[peer] += 1
        each_step = zip(*by_station.values(), strict=True)
        rounds = [dict(zip(by_station, replies, strict=True)) for replies in each_step] or [{}]
        for peer in written_to:
            self._wakes_at[peer] = first + len(rounds)
        return rounds

    def save(self, step: int) -> list[bytes]:
        return self._ask_all("save", step)

    def accounts(self, step: int) -> list[tuple[Ledger, list[TraceChunk]]]:
        answers = filter(None, map(frames.decode, self._ask_all("account", step)))
        return [(Ledger(*ledger), trace) for ledger, trace in answers]

    def agent_states(self, step: int, agents: Sequence[int]) -> list[dict[int, str]]:
        return list(map(frames.decode, self._ask_all("agent_states", step, list(agents))))

    def close(self) -> None:
        actors, self.actors = self.actors, []
        if actors and self._ray.is_initialized():
            # A threaded actor may reorder calls, so the next mission must not overtake this one.
            closing = {actor.close.remote(): actor for actor in actors}
            closed, stuck = self._ray.wait(list(closing), num_returns=len(actors), timeout=1)
            for call in stuck:
                self._ray.kill(closing[call])
            actor_pool.release(self._ray, [a for call, a in closing.items() if call in closed])

    def _ask_all(self, method: str, step: int, *more: Any) -> list[bytes]:
        orders = {i: (*self._tick(i, step), *more) for i in range(len(self.actors))}
        return list(self._call(method, orders).values())

    def _call(self, method: str, orders: dict[int, Any], *handles: Any) -> dict[int, bytes]:
        """Send each actor its frame, and return the frames that they answer with."""
        calls: dict[int, Future[bytes]] = {}
        for index, order in orders.items():
            frame = frames.encode(order)
            calls[index] = getattr(self.actors[index], method).remote(frame, *handles).future()
            self.wire.count(COORDINATOR, index, len(frame))
        answers = {}
        self._watch(calls)
        for index, call in calls.items():
            answers[index] = call.result()
            self.wire.count(index, COORDINATOR, len(answers[index]))
        return answers

    def _watch(self, calls: dict[int, Future[bytes]]) -> None:
        """Wait for every call, and raise as soon as one fails or an actor is found frozen."""
        answered = self.answered_at = {}
        for index, call in calls.items():
            call.add_done_callback(lambda _, i=index: answered.setdefault(i, time.perf_counter()))
        while True:
            done, waiting = wait(calls.values(), PATIENCE_SECONDS, FIRST_EXCEPTION)
            for index, call in calls.items():
                if call in done and (error := call.exception()):
                    raise self._explained(index, error) from None
            if not waiting:
                # A callback may run just after its future is seen to be done.
                self.answered_at = dict.fromkeys(calls, time.perf_counter()) | answered
                return
            for index, ping in self._ping(FROZEN_SECONDS).items():
                if not ping.done():
                    self._ray.kill(self.actors[index])
                    raise StationLost(f"actor {index} did not answer for {FROZEN_SECONDS} s")

    def _explained(self, index: int, error: BaseException) -> BaseException:
        cause = getattr(error, "cause", None)
        if isinstance(cause, InputError | RunError | MemoryError):
            return cause
        if cause is not None and type(cause).__name__ != "PeerSilent":
            return RunError(f"Actor {index} failed: {type(cause).__name__}: {cause}")
        return StationLost(f"actor {index}: {str(cause or error).strip().splitlines()[-1]}")

    def _ping(self, seconds: float) -> dict[int, Future[Any]]:
        pings = {index: actor.ping.remote().future() for index, actor in enumerate(self.actors)}
        wait(pings.values(), seconds)
        return pings

    def _roll_call(self) -> None:
        """Replace the actors that are gone, and learn where each one is."""
        starting = START_SECONDS + 2 * len(self.actors)
        for index, ping in self._ping(FROZEN_SECONDS if self._epoch >= 0 else starting).items():
            if not ping.done() or ping.exception():
                self._ray.kill(self.actors[index])
                self.actors[index] = actor_pool.start(self._ray)
        for index, ping in self._ping(starting).items():
            if not ping.done():
                raise RunError(f"Actor {index} did not start in {starting} s. Is the cluster full?")
            if error := ping.exception():
                raise self._explained(index, error) from None
            found = ping.result()
            if found["version"] != VERSION:
                raise version_mismatch(found["node"], found["version"])
            self.wire.place(index, found["node"], found["pid"])
