"""Finds a Ray to run on: the caller's own, a cluster, or a private one that stays on loopback."""

import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ..errors import InputError, RunError
from ..inputs.plugins import send_by_value
from ..inputs.where import Where
from . import private_ray, ray_cluster

_lock = threading.Lock()
_joined_address: str | None = None
# Ray's processes die with the thread that started them, so one thread outlives every caller's.
_starter = ThreadPoolExecutor(1, "ray-starter")
# In a notebook Ray advises installing widgets for displays that are never shown here.
logging.getLogger("ray.widgets.util").addFilter(lambda _: False)


def is_connected() -> bool:
    # Another thread may be halfway through importing it.
    return getattr(sys.modules.get("ray"), "is_initialized", bool)()


def connect(where: Where) -> Any:
    """Return the `ray` module, connected. A Ray that is already connected is left as it is."""
    global _joined_address
    with _lock:
        if not is_connected():
            if where.cluster:
                ray_cluster.join(where.cluster)
            else:
                # Whole on that thread, so that Ctrl-C cannot lift the settings in mid-start.
                _starter.submit(_start_private).result()
            from . import ray_internals

            ray_internals.keep_off_standard_output()
            _joined_address = where.cluster or "a private local Ray"
        elif where.address and _joined_address not in (None, where.address):
            raise InputError(
                f"`address` is {where.address}, but this process already uses {_joined_address}. "
                "Call ray.shutdown() first."
            )
        ray_cluster.check_versions(sys.modules["ray"])
        send_by_value(sys.modules["ray"].cloudpickle)
    return sys.modules["ray"]


def _start_private() -> None:
    try:
        private_ray.start()
    except Exception as error:  # Ray raises plain ones
        raise RunError(
            f"The private Ray did not start: {error} `backend` inline needs no Ray."
        ) from error
    ray_cluster.checked_nodes.add(sys.modules["ray"].get_runtime_context().get_node_id())
