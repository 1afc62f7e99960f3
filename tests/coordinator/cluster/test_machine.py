import types

import pytest

from teamwire.coordinator.cluster import machine

GIB = 2**30
CONTAINER = {
    "proc/self/cgroup": "0::/",
    "sys/fs/cgroup/cpu.max": "150000 100000",
    "sys/fs/cgroup/memory.max": 4 * GIB,
    "sys/fs/cgroup/memory.current": 3 * GIB,
    "sys/fs/cgroup/memory.stat": f"anon 5\ninactive_file {2 * GIB}",
}
OLD_CONTAINER = {  # it knows its group by the host's name, but sees it at the top
    "proc/self/cgroup": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:name=systemd:/",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": 50000,
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": 100000,
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 2 * GIB,
    "sys/fs/cgroup/memory/memory.usage_in_bytes": GIB,
}
BATCH_JOB = {
    "proc/self/cgroup": "0::/job/step",
    "sys/fs/cgroup/job/cpu.max": "400000 100000",
    "sys/fs/cgroup/job/memory.max": 8 * GIB,
    "sys/fs/cgroup/job/memory.current": GIB,
    "sys/fs/cgroup/job/step/cpu.max": "max 100000",
    "sys/fs/cgroup/job/step/memory.max": "max",
    "sys/fs/cgroup/job/step/memory.current": GIB,
}
UNLIMITED = OLD_CONTAINER | {
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": -1,
    "sys/fs/cgroup/memory/memory.limit_in_bytes": 2**63 - 4096,
}


@pytest.mark.parametrize(
    ("files", "cores", "gib"),
    [
        (CONTAINER, 2, 3),
        (OLD_CONTAINER, 1, 1),
        (BATCH_JOB, 4, 7),
        (UNLIMITED, 64, 99),
        ({}, 64, 99),
    ],
)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, files, cores, gib):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("psutil.virtual_memory", lambda: types.SimpleNamespace(available=99 * GIB))
    assert (machine.local_cores(), machine.free_memory()) == (cores, gib * GIB)
