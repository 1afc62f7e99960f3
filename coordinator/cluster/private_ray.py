"""Starts a Ray for this process alone. It stays on loopback, and leaves nothing behind."""

import atexit
import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psutil

from . import janitor, machine

# Ray reads these when it is imported.
_IMPORT_SETTINGS = {"RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1"}  # no native stack trace on SIGTERM
# Bookkeeping for a dashboard that does not run; it costs a sixth of every call.
_SYSTEM_CONFIG = {
    "task_events_report_interval_ms": 0,
    "enable_metrics_collection": False,
    "enable_timeline": False,
}
_LEAST_STORE_BYTES, _STORE_SHARE = 80 * 2**20, 0.3  # Ray's own


def quiet_settings() -> dict[str, str]:
    """The variables that keep a local Ray's processes to themselves."""
    return {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listen on loopback only
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",  # it reports that it is disabled
        "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",  # else older releases print a tip about GPUs
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


def import_ray() -> Any:
    with _environment(_IMPORT_SETTINGS | {"RAY_AUTH_MODE": "token"}):
        import ray

        from . import ray_internals  # noqa: F401
    return ray


def start() -> None:
    folder = tempfile.mkdtemp(prefix="tw-", dir=_short_temp())
    cleaner = janitor.hire(folder)
    try:
        ray = import_ray()
    finally:
        atexit.register(_stop, cleaner)  # after Ray's own, which would first sleep half a second
    from . import ray_internals

    # Without SPT_NOENV a process that renames itself overwrites the mark.
    marked = {janitor.MARK: folder, "SPT_NOENV": "1"}
    with _environment(_IMPORT_SETTINGS | quiet_settings() | marked), ray_internals.lean_and_local():
        ray_internals.reload_token()
        ray.init(
            address="local",
            num_cpus=machine.local_cores(),
            resources={"TPU": 0},  # a device that looks like one makes Ray ask a metadata server
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            _temp_dir=folder,
            _system_config=dict(_SYSTEM_CONFIG),
            **_memory_limits(),
        )


def _memory_limits() -> dict[str, int]:
    """Ray finds a container's limit by itself, but not that of a batch job or a service."""
    if (free := machine.free_memory()) > 0.9 * psutil.virtual_memory().available:
        return {}
    store = max(_LEAST_STORE_BYTES, int(_STORE_SHARE * free))
    return {"object_store_memory": store, "_memory": max(_LEAST_STORE_BYTES, free - store)}


def _stop(cleaner: subprocess.Popen[bytes]) -> None:
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        ray.shutdown()
    janitor.dismiss(cleaner)


def _short_temp() -> str:
    """Except on Windows, Ray keeps Unix sockets there, whose paths may have about 100 bytes."""
    folder = tempfile.gettempdir()
    fits = sys.platform == "win32" or len(folder) <= 16
    return folder if fits or not os.access("/tmp", os.W_OK) else "/tmp"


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
