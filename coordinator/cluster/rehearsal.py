"""Compiles a mission's kernels while the private Ray starts, by running it in miniature."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..contract import Simulation
from ..engine.mission import Mission
from ..engine.placement import InlinePlacement
from ..engine.run_options import RunOptions
from ..errors import InputError, RunError
from ..inputs.where import Where
from . import actor_pool, private_ray
from .ray_session import connect, is_connected

REHEARSAL_SECONDS = 120


def start_ray_and_rehearse(simulation: Simulation[Any], actors: int, where: Where) -> None:
    """Leave actors in the pool and kernels in the cache. A cluster's nodes have other caches."""
    if where.cluster or is_connected() or not (miniatures := _miniatures(simulation)):
        return
    private_ray.import_ray()  # beside a busy thread, each of its many reads would wait for a turn
    rehearsed = threading.Event()

    def start_actors() -> None:
        ray = connect(where)
        started = actor_pool.lease(ray, actors)
        if not rehearsed.is_set():  # so it is compiling, and the actors can do their share
            shares = zip(started, miniatures[1:], strict=False)
            calls = [actor.__ray_call__.remote(_rehearse_on, one, actors) for actor, one in shares]
            ray.wait(calls, num_returns=len(calls), timeout=REHEARSAL_SECONDS)
        actor_pool.release(ray, started)

    beside = ThreadPoolExecutor(1)
    starting = beside.submit(start_actors)
    beside.shutdown(wait=False)
    try:
        rehearse(miniatures[0], actors)
    finally:
        rehearsed.set()
    starting.result()


def rehearse(miniature: Simulation[Any], actors: int) -> None:
    options = RunOptions(backend="inline", actors=min(2, actors, len(miniature.groups())))
    # The mission itself will say what is wrong, in terms of its own inputs.
    with (
        contextlib.suppress(InputError, RunError),
        Mission(miniature, options, InlinePlacement) as mission,
    ):
        mission.advance()


def _rehearse_on(_actor: Any, miniature: Simulation[Any], actors: int) -> None:
    rehearse(miniature, actors)


def _miniatures(simulation: Simulation[Any]) -> Sequence[Simulation[Any]]:
    """None if an input names the user's code or files, which may be slow or count their calls."""
    with contextlib.suppress(InputError):  # some inputs make no sense for a small team
        return () if simulation.config.fingerprint() else simulation.miniatures()
    return ()
