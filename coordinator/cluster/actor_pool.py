"""Spreads actors over the nodes, keeps them for the next mission, and knows how many fit."""

import functools
import threading
import weakref
from typing import Any, NamedTuple

from ..engine.run_options import RunOptions
from ..errors import InputError
from . import autoscaling
from .machine import free_memory, local_cores
from .ray_cluster import check_versions, least_loaded, working_nodes
from .ray_session import connect, is_connected

ACTOR_BYTES = 250 * 2**20  # an actor that has used numba, with room for its agents
ACTORS_PER_CORE = 8  # past this, more actors only wait for one another
MOST_CORES_ASKED = 1000  # of an autoscaler
ACTOR_THREADS = 3  # beside the one that steps: a save, a frame from a peer, a ping

_lock = threading.Lock()
_idle: dict[Any, list[Any]] = {}  # by Ray session
_homes: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()  # each actor's node


class Capacity(NamedTuple):
    cores: int
    actors: int  # the most that the memory at hand holds

    @property
    def comfortable(self) -> int:
        return max(1, min(self.actors, ACTORS_PER_CORE * self.cores))

    def require(self, actors: int) -> None:
        if actors > self.actors:
            raise InputError(
                f"`actors` is {actors:,}, but the memory at hand holds {self.actors:,} actors of "
                f"{ACTOR_BYTES >> 20} MiB. Ask for at most that many, or join a larger cluster."
            )


def capacity(where: RunOptions) -> Capacity:
    """What the Ray at `where` can carry, once grown. A private Ray is not started to find out."""
    if where.cluster or is_connected():
        ray = connect(where)
        autoscaling.grow_to(ray, min(where.actors or 1, MOST_CORES_ASKED))
        resources = ray.cluster_resources()
        cores = max(1, int(resources.get("CPU", 1)))
        return Capacity(cores, max(1, int(resources.get("memory", 0)) // ACTOR_BYTES))
    return Capacity(local_cores(), max(1, free_memory() // ACTOR_BYTES))


def lease(ray: Any, count: int) -> list[Any]:
    """Actors for one mission alone. New ones are still starting when this returns."""
    working = {node.id for node in working_nodes(ray)}
    with _lock:
        idle = _idle.setdefault(_session(ray), [])
        idle[:] = [actor for actor in idle if _homes.get(actor) in working]
        reused, idle[:] = idle[:count], idle[count:]
    return reused + [start(ray) for _ in range(count - len(reused))]


def release(ray: Any, actors: list[Any]) -> None:
    with _lock:
        _idle.setdefault(_session(ray), [])[:0] = actors


def start(ray: Any) -> Any:
    """A new actor, on the answering node that has the fewest for its cores.

    Ray would put an actor that reserves nothing on any node at random, a silent one included.
    It does so even when told to spread actors, or to prefer a node.
    """
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    check_versions(ray)  # a node may have joined during the mission
    nodes, here = working_nodes(ray), ray.get_runtime_context().get_node_id()
    with _lock:
        home = least_loaded(nodes, _homes.values(), here)
        there = NodeAffinitySchedulingStrategy(home.id, soft=False)
        actor = _actor_class(ray).options(scheduling_strategy=there).remote()
        _homes[actor] = home.id
    return actor


@functools.cache
def _actor_class(ray: Any) -> Any:
    from .actor import STEPPING, StationActor

    # Actors reserve no core: they mostly wait, and there may be many more of them than cores.
    return ray.remote(
        num_cpus=0,
        max_concurrency=ACTOR_THREADS,
        concurrency_groups={STEPPING: 1},
        enable_task_events=False,
    )(StationActor)


def _session(ray: Any) -> tuple[str, str]:
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()
