"""Finds a Ray to run on: the caller's own, a cluster, or a private one that stays on loopback."""

import atexit
import logging
import os
import secrets
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..inputs.plugins import send_by_value
from ..inputs.where import Where
from . import janitor, ray_cluster

# Ray reads these when it is imported.
_IMPORT_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback only
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # do not rebuild the environment for each worker
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # no native stack trace on SIGTERM
}
# Bookkeeping for a dashboard that does not run; it costs a sixth of every call.
_SYSTEM_CONFIG = {
    "task_events_report_interval_ms": 0,
    "enable_metrics_collection": False,
    "enable_timeline": False,
}

_lock = threading.Lock()
_joined_address: str | None = None
# Ray's processes die with the thread that started them, so one thread outlives every caller's.
_starter = ThreadPoolExecutor(1, "ray-starter")


def local_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def connect(where: Where) -> Any:
    """Return the `ray` module, connected. A Ray that is already connected is left as it is."""
    global _joined_address
    with _lock:
        if not is_connected():
            # In a notebook Ray advises installing widgets for displays that are never shown here.
            logging.getLogger("ray.widgets.util").addFilter(lambda _: False)
            if where.cluster:
                ray_cluster.join(where.cluster)
            else:
                # Whole on that thread, so that Ctrl-C cannot lift the settings in mid-start.
                _starter.submit(_start_private).result()
            # Ray reports a dead worker on standard output, which belongs to the results.
            sys.modules["ray._private.worker"]._worker_logs_enabled = False  # pyright: ignore
            _joined_address = where.cluster or "a private local Ray"
        elif where.address and _joined_address not in (None, where.address):
            raise InputError(
                f"`address` is {where.address}, but this process already uses {_joined_address}. "
                "Call ray.shutdown() first."
            )
        ray_cluster.check_versions(sys.modules["ray"])
        send_by_value(sys.modules["ray"].cloudpickle)
    return sys.modules["ray"]


def private_environment(folder: Path) -> dict[str, str]:
    """The variables that keep a local Ray quiet, with its home made in `folder`."""
    home = folder / "home"
    home.mkdir(exist_ok=True)
    # Without this file Ray asks three clouds' metadata servers where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return _IMPORT_SETTINGS | {
        "HOME": str(home),
        # The private home must not hide the user's packages or compiled kernels.
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",  # it reports that it is disabled
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


def _start_private() -> None:
    folder = Path(tempfile.mkdtemp(prefix="tw-", dir=_short_temp()))
    cleaner = subprocess.Popen(
        [sys.executable, "-P", janitor.__file__, str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of Ctrl-C
    )
    atexit.register(_stop_private, cleaner)
    # Without SPT_NOENV a process that renames itself overwrites the mark.
    with _environment(private_environment(folder) | {janitor.MARK: str(folder), "SPT_NOENV": "1"}):
        import ray
        from ray._private import ray_constants

        # In case the caller imported Ray before these variables were set.
        ray_constants.ENABLE_RAY_CLUSTER = ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        # Ray keeps the first token that it reads, which may be that of a cluster joined earlier.
        sys.modules["ray._raylet"].AuthenticationTokenLoader.instance().reset_cache()
        ray.init(
            address="local",
            num_cpus=local_cores(),
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            _temp_dir=str(folder),
            _system_config=dict(_SYSTEM_CONFIG),
        )
    ray_cluster.checked_nodes.add(ray.get_runtime_context().get_node_id())


def _stop_private(cleaner: subprocess.Popen[bytes]) -> None:
    if is_connected():  # Ray's own exit handler comes later if the caller imported it first
        sys.modules["ray"].shutdown()
    cleaner.communicate(b"\n")


def _short_temp() -> str:
    """Ray keeps Unix sockets there, whose paths may have only about 100 bytes."""
    folder = tempfile.gettempdir()
    return folder if len(folder) <= 16 else "/tmp"


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
