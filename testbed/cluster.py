"""Ray on the test bed's hosts, started by the same script as in a real deployment."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from teamwire.coordinator import version

from .network import ADDRESSES, LOCAL, SHARED, Host, wait_until
from .plain_ray import quiet_environment

ADDRESS = f"{ADDRESSES['head']}:6379"
DASHBOARD = f"http://{ADDRESSES['head']}:8265"
START_NODE = Path(__file__).parents[1] / "deploy" / "start-node"
COMMAND_SECONDS = 170
NODE_OPTIONS = ("--num-cpus=1", f"--object-store-memory={200 * 2**20}", f"--memory={2 * 2**30}")


class Failed(Exception):
    """A check found something other than it should."""


class Ended(NamedTuple):
    status: int
    output: str
    errors: str
    seconds: float

    def json(self) -> dict[str, Any]:
        if self.status:
            raise Failed(f"the command exited with {self.status}: {self.errors.strip()[-1500:]}")
        return json.loads(self.output)


class Command:
    """A command under way on a host."""

    def __init__(self, host: Host, *words: Any, env: Mapping[str, str] | None = None) -> None:
        self._began = time.monotonic()
        self._process = host.start(*words, env=env)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def end(self) -> Ended:
        output, errors = self._process.communicate(timeout=COMMAND_SECONDS)
        return Ended(self._process.returncode, output, errors, time.monotonic() - self._began)


class Cluster:
    """A head and two workers of one core each, and a laptop that reaches them but is no node."""

    def __init__(self, job_server: bool) -> None:
        # The job server is part of the dashboard, whose ten processes are slow to start.
        self._head_options = (f"--include-dashboard={job_server}", "--dashboard-host=0.0.0.0")
        environment = _environment()
        self.head, self.worker1, self.worker2, self.laptop = (
            Host(name, environment) for name in ADDRESSES
        )
        self.nodes = (self.head, self.worker1, self.worker2)
        self._absent = set(self.nodes)
        self._logs: dict[Host, Path] = {}

    def assemble(self) -> None:
        """Start the nodes that are not running, and wait until they have joined."""
        for wave in ([self.head], [self.worker1, self.worker2]):
            starting = [host for host in wave if host in self._absent]
            for host in starting:
                self.start_node(host)
            for host in starting:
                wait_until(lambda host=host: self._has_joined(host), f"Ray on {host.name}")

    def clear(self) -> None:
        """Leave no Ray on any node."""
        for host in self.nodes:
            self.discard(host)

    def start_node(self, host: Host) -> None:
        role = ("head", *self._head_options) if host is self.head else (ADDRESS,)
        self._logs[host] = SHARED / f"{host.name}.log"
        with self._logs[host].open("w") as log:
            host.start(START_NODE, *role, *NODE_OPTIONS, stdout=log, stderr=subprocess.STDOUT)
        self._absent.discard(host)

    def discard(self, host: Host) -> None:
        """Replace a lost node's machine with a blank one, which `assemble` will start Ray on."""
        host.switch_off()
        host.switch_on()
        self._absent.add(host)

    def teamwire(self, *words: Any, env: Mapping[str, str] | None = None) -> Command:
        """Start a command on the head, with `--address` unless `env` has RAY_ADDRESS."""
        address = [] if env and "RAY_ADDRESS" in env else ["--address", ADDRESS]
        return Command(self.head, "teamwire", *words, *address, "--json", env=env)

    def received_bytes(self) -> int:
        """All that the three nodes' interfaces have taken in."""
        return sum(host.received()[0] for host in self.nodes)

    def cpu_seconds(self) -> float:
        """The processor time of all the processes now on the nodes."""
        total = 0.0
        for process in (process for host in self.nodes for process in host.processes()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:2])
        return total

    def _has_joined(self, host: Host) -> bool:
        log = self._logs[host].read_text()
        if "Traceback" in log:
            raise Failed(f"Ray did not start on {host.name}: {log[-1500:]}")
        return "Ray runtime started" in log


def is_running(host: Host, task: str) -> bool:
    """Whether one of the host's Ray workers, which name themselves after their task, runs it."""
    for process in host.processes():
        with suppress(psutil.NoSuchProcess):
            if " ".join(process.cmdline()).startswith(f"ray::{task}"):
                return True
    return False


@contextmanager
def installed(host: Host, other_version: str | None) -> Iterator[None]:
    """Let one host see another version of Teamwire, or none."""
    target = Path(version.__file__)
    if other_version:
        source = SHARED / "version.py"
        source.write_text(f"VERSION = {other_version!r}\n")
    else:
        source, target = SHARED / "nothing", target.parent
        source.mkdir(exist_ok=True)
    host.check("mount", "--bind", source, target)
    try:
        yield
    finally:
        host.check("umount", "--lazy", target)


def _environment() -> dict[str, str]:
    """The private Ray's quiet settings and token, on an interface that other nodes can reach."""
    elsewhere = re.compile(r"RAY_(ADDRESS|API_SERVER_ADDRESS|AUTH_.*)|.*_proxy", re.IGNORECASE)
    inherited = {name: value for name, value in os.environ.items() if not elsewhere.fullmatch(name)}
    quiet = quiet_environment(SHARED)
    del quiet["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"]
    here = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "TMPDIR": str(LOCAL),
        "RAY_TMPDIR": str(LOCAL),
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",  # another version's must not reach the real installation
    }
    return inherited | quiet | here
