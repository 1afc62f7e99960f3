"""Runs pure functions on Ray tasks, or in the calling process, behind one interface."""

import itertools
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ..errors import RunError
from ..inputs.where import Where
from ..version import VERSION
from .ray_cluster import CORELESS_SECONDS, check_versions, least_loaded, listed_nodes, lost_nodes
from .ray_session import connect

Outcome = TypeVar("Outcome")
Arguments = tuple[Any, ...]
RETRIES = 3  # of a task whose worker dies
RECOUNT_SECONDS = 1  # nodes come and go, so the cores are counted again this often
QUIET_SECONDS = 2  # when no task has ended for this long, the nodes are asked whether they live


class WorkerDied(Exception):
    """A process that a call relied on is gone, perhaps through no fault of that call."""


class _Deaths:
    """Decides what becomes of the calls whose workers die."""

    def __init__(self, if_killed: Callable[..., Any] | None) -> None:
        self._if_killed, self._counts = if_killed, Counter[int]()

    def outcome(self, position: int, cause: str, arguments: Arguments) -> Any:
        """What stands in for the call's outcome, or None if it is to be tried again."""
        self._counts[position] += 1
        spent = self._counts[position] > RETRIES
        verdict = f"worker died {RETRIES + 1} times: {cause}." if spent else ""
        if self._if_killed:
            return self._if_killed(verdict, *arguments)
        if spent:
            raise RunError(f"A task's {verdict}")
        return None

    def on_last_try(self, position: int) -> bool:
        return self._counts[position] == RETRIES


class InlineTasks:
    """Calls each function at once."""

    workers = 1

    def share(self, value: Any) -> Any:
        """Store a large value once; pass what this returns as an argument in its place."""
        return value

    def stream(
        self,
        function: Callable[..., Outcome],
        calls: Iterable[Arguments],
        if_killed: Callable[..., Any] | None = None,
    ) -> Iterator[tuple[int, Outcome]]:
        """Yield each call's position and outcome as it finishes. `calls` is read lazily.

        A call whose worker dies is tried again, the last time with no other under way, unless
        `if_killed(verdict, *arguments)` gives an outcome for it. `verdict` is empty until the last
        try has failed, and then an outcome is needed.
        """
        deaths = _Deaths(if_killed)
        for position, arguments in enumerate(calls):
            while True:
                try:
                    outcome = function(*arguments)
                    break
                except WorkerDied as death:
                    if (outcome := deaths.outcome(position, str(death), arguments)) is not None:
                        break
            yield position, outcome

    def map(self, function: Callable[..., Outcome], calls: Iterable[Arguments]) -> list[Outcome]:
        """The outcome of each call, in order."""
        finished = dict(self.stream(function, calls))
        return [finished[position] for position in range(len(finished))]


class RayTasks(InlineTasks):
    """Keeps every core of a Ray busy, with a bounded number of tasks under way."""

    def __init__(self, where: Where) -> None:
        self._ray = connect(where)
        self._had_cores_at = time.monotonic()
        self._count_cores()
        self._avoided: set[str] = set()
        self._homes: dict[Any, str] = {}  # the node of each running attempt that we placed
        self._remote: dict[Callable[..., Any], Any] = {}

    def share(self, value: Any) -> Any:
        return self._ray.put(value)

    def stream(
        self,
        function: Callable[..., Outcome],
        calls: Iterable[Arguments],
        if_killed: Callable[..., Any] | None = None,
    ) -> Iterator[tuple[int, Outcome]]:
        ray, waiting = self._ray, enumerate(calls)
        task, deaths = self._task(function), _Deaths(if_killed)
        last_tries: list[int] = []  # each runs alone, so that none fails for another's memory
        unfinished: dict[int, Arguments] = {}
        running: dict[Any, int] = {}  # after a node is lost, a position has several attempts
        try:
            while True:
                last_tries = [position for position in last_tries if position in unfinished]
                if last_tries and not running:
                    running[self._submit(task, unfinished[last_tries[0]])] = last_tries[0]
                room = 0 if last_tries else max(0, 2 * self.workers - len(unfinished))
                for position, arguments in itertools.islice(waiting, room):
                    unfinished[position] = arguments
                    running[self._submit(task, arguments)] = position
                if not unfinished:
                    return
                if finished := ray.wait(list(running), timeout=QUIET_SECONDS)[0]:
                    position = running.pop(finished[0])
                    self._homes.pop(finished[0], None)
                    outcome, death = self._outcome(finished[0])
                    others = [attempt for attempt, same in running.items() if same == position]
                    if not death:
                        for attempt in others:
                            self._cancel(attempt)
                            del running[attempt]
                        del unfinished[position]
                        yield position, outcome
                    elif others:
                        pass  # it was on a lost node, and its replacement is under way
                    elif outcome := deaths.outcome(position, death, unfinished[position]):
                        del unfinished[position]
                        yield position, outcome
                    elif deaths.on_last_try(position):
                        last_tries.append(position)
                    else:
                        running[self._submit(task, unfinished[position])] = position
                elif self._lost_a_node():
                    # Ray waits minutes for a task whose node fell silent, even once it knows the
                    # node to be dead. Nothing says which tasks those are, so all are tried again.
                    running |= {self._submit(task, unfinished[p]): p for p in set(running.values())}
                if time.monotonic() - self._counted_at >= RECOUNT_SECONDS:
                    self._count_cores()
        except ray.exceptions.RayError as error:
            check_versions(ray)  # a node that joined meanwhile may be the cause
            cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
            if not isinstance(cause, ray.exceptions.RayError):
                raise cause from None
            if missing := re.search(r"No module named '[\w.]+'", str(cause)):
                raise RunError(
                    f"A worker cannot import your code: {missing[0]}. Install that module on "
                    "every node, or move what you need from it into your own file."
                ) from None
            raise RunError(f"A Ray task could not be finished: {cause}") from None
        finally:
            for attempt in running:
                self._cancel(attempt)

    def _task(self, function: Callable[..., Any]) -> Any:
        if function not in self._remote:
            # With any retries of its own, Ray repeats without end a task killed for its memory.
            remote = self._ray.remote(max_retries=0, name=function.__name__)
            self._remote[function] = remote(_on_this_version(function))
        return self._remote[function]

    def _outcome(self, attempt: Any) -> tuple[Any, str]:
        """What it returned, or else why its worker died."""
        errors = self._ray.exceptions
        causes = {
            errors.WorkerCrashedError: "it crashed, or the system killed it",
            errors.OutOfMemoryError: "the node ran out of memory",
            errors.NodeDiedError: "the node was lost",
            errors.LocalRayletDiedError: "the node was lost",
            errors.ObjectLostError: "the node was lost",
        }
        try:
            return self._ray.get(attempt), ""
        except WorkerDied as error:
            return None, str(getattr(error, "cause", error))
        except tuple(causes) as error:
            return None, next(words for kind, words in causes.items() if isinstance(error, kind))

    def _submit(self, task: Any, arguments: Arguments) -> Any:
        nodes = [n for n in self._nodes if n.id not in self._avoided] if self._avoided else []
        if not nodes:
            return task.remote(*arguments)
        # Once a node is lost, Ray would queue tasks behind requests that it never answered.
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        home = least_loaded(nodes, self._homes.values()).id
        there = NodeAffinitySchedulingStrategy(home, soft=True)
        attempt = task.options(scheduling_strategy=there).remote(*arguments)
        self._homes[attempt] = home
        return attempt

    def _cancel(self, attempt: Any) -> None:
        attempt.future()  # Ray prints the error of a task that nobody waits for
        self._ray.cancel(attempt)
        self._homes.pop(attempt, None)

    def _lost_a_node(self) -> bool:
        before, self._avoided = self._avoided, lost_nodes(self._ray)
        return not self._avoided <= before

    def _count_cores(self) -> None:
        self._nodes = listed_nodes(self._ray)
        cores = int(sum(node.cores for node in self._nodes))
        self.workers, self._counted_at = max(1, cores), time.monotonic()
        if cores:
            self._had_cores_at = self._counted_at
        elif self._counted_at - self._had_cores_at > CORELESS_SECONDS:
            raise RunError(
                f"The Ray cluster has offered no core for {CORELESS_SECONDS} s. Add a worker node."
            )


def _on_this_version(function: Callable[..., Outcome]) -> Callable[..., Outcome]:
    """A node that joins during the work must not mix in the results of another Teamwire."""
    expected = VERSION

    def task(*arguments: Any) -> Outcome:  # nested, so that it is sent whole
        from ..version import VERSION as found

        if found != expected:
            raise RunError(f"A node has Teamwire {found}, not {expected}.")
        return function(*arguments)

    return task


def open_tasks(where: Where) -> InlineTasks:
    """The task runner for a backend."""
    return InlineTasks() if where.backend == "inline" else RayTasks(where)
