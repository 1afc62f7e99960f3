"""The cores and memory that this process may use: in a container or a batch job, not the host's."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

ROOT = Path("/")
# Of control groups in versions 2 and 1: the limit, the use, and the use that is only a file cache.
_MEMORY_NAMES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def local_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for group in _control_groups("cpu"):
        quota = _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2 and quota[0].isdecimal():
            cores = min(cores, math.ceil(int(quota[0]) / int(quota[1])))
    return max(1, cores)


def free_memory() -> int:
    """In bytes."""
    free = psutil.virtual_memory().available
    for group in _control_groups("memory"):
        counts = _words(group, "memory.stat")
        for *files, cache in _MEMORY_NAMES:
            if len(sizes := _words(group, *files)) == 2 and sizes[0].isdecimal():
                cached = int(counts[counts.index(cache) + 1]) if cache in counts else 0
                free = min(free, int(sizes[0]) - int(sizes[1]) + cached)
    return max(0, free)


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's group and all above it, since the limit of each holds."""
    lines = []
    with contextlib.suppress(OSError):
        lines = (ROOT / "proc/self/cgroup").read_text().splitlines()
    for line in lines:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            top, own = ROOT / "sys/fs/cgroup" / (controllers and controller), Path(name.lstrip("/"))
            yield from (top / group for group in (own, *own.parents))


def _words(group: Path, *files: str) -> list[str]:
    try:
        return [word for file in files for word in (group / file).read_text().split()]
    except OSError:
        return []
