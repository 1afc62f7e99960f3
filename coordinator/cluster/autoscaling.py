"""Asks a cluster's autoscaler for cores. Actors reserve none, so they alone would not wake it."""

import logging
import time
from typing import Any

from ..errors import RunError
from .ray_cluster import CORELESS_SECONDS, listed_nodes

NOTICE_SECONDS = 15  # an autoscaler looks at the demand every 5 s
POLL_SECONDS = 0.5
_GROUP_LABEL = "ray.io/node-group"  # on the nodes that KubeRay or Ray's launcher started

_refused: set[tuple[int, float]] = set()  # the cores that were asked for in vain, and those had


def grow_to(ray: Any, cores: int) -> None:
    """Return once the cluster has this many, or has some and is getting no more."""
    is_managed = any(_GROUP_LABEL in node.get("Labels", ()) for node in ray.nodes())
    if not is_managed or (had := _cores(ray)) >= cores or (cores, had) in _refused:
        return
    from . import ray_internals

    logging.getLogger("teamwire").warning(
        "The cluster has %d of the %d cores that this mission wants. Asking it for more.",
        had,
        cores,
    )
    # Unlike `request_resources`, these end with this process, and replace nobody else's request.
    demand = [ray.util.placement_group([{"CPU": 1}]) for _ in range(cores)]
    began = hopeful_at = time.monotonic()
    try:
        while (had := _cores(ray)) < cores and (now := time.monotonic()) - began < CORELESS_SECONDS:
            if not had or ray_internals.nodes_are_coming(ray.get_runtime_context().gcs_address):
                hopeful_at = now
            elif now - hopeful_at > NOTICE_SECONDS:
                break
            time.sleep(POLL_SECONDS)
    finally:
        for group in demand:
            ray.util.remove_placement_group(group)
    if not had:
        raise RunError(
            f"The Ray cluster has offered no core for {CORELESS_SECONDS} s. Add a worker node."
        )
    _refused.add((cores, had))


def _cores(ray: Any) -> float:
    return sum(node.cores for node in listed_nodes(ray))
