import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import types
from pathlib import Path
from unittest import mock

import psutil
import pytest

from teamwire.coordinator.cluster import janitor, ray_session

TEAMWIRE = str(Path(sys.executable).with_name("teamwire"))


def test_every_quiet_setting_is_in_force_when_ray_starts(monkeypatch):
    """Starts no Ray: a stand-in notes what `ray.init` would have met."""
    seen = {}

    def init(**arguments):
        seen.update(os.environ, arguments=arguments)
        seen["bootstrap"] = (Path.home() / "ray_bootstrap_config.yaml").read_text()

    constants = types.SimpleNamespace(ENABLE_RAY_CLUSTER=True, RAY_ENABLE_UV_RUN_RUNTIME_ENV=True)
    context = types.SimpleNamespace(get_node_id=lambda: "node")
    stand_in = types.SimpleNamespace(init=init, get_runtime_context=lambda: context)
    monkeypatch.setitem(sys.modules, "ray", stand_in)
    monkeypatch.setitem(sys.modules, "ray._private", types.SimpleNamespace(ray_constants=constants))
    monkeypatch.setitem(sys.modules, "ray._raylet", mock.Mock())
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    before = dict(os.environ)

    ray_session._start_private()

    assert seen["bootstrap"].strip() == "{}"
    assert seen["HOME"] != before["HOME"]
    assert not seen["PYTHONUSERBASE"].startswith(seen["HOME"])
    assert not seen["XDG_CACHE_HOME"].startswith(seen["HOME"])
    assert seen["RAY_USAGE_STATS_ENABLED"] == "0"
    assert seen["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    assert seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert seen["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] == "0"
    assert not constants.ENABLE_RAY_CLUSTER
    assert not constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
    assert seen["RAY_AUTH_MODE"] == "token"
    assert len(seen["RAY_AUTH_TOKEN"]) >= 64
    assert seen["arguments"]["address"] == "local"
    assert seen["arguments"]["include_dashboard"] is False
    assert dict(os.environ) == before


def ray_processes(command):
    """What the command has started, once both actors are at work."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        assert command.poll() is None, command.stderr.read()
        children = psutil.Process(command.pid).children(recursive=True)
        with contextlib.suppress(psutil.Error):
            if sum("StationActor.tick" in " ".join(child.cmdline()) for child in children):
                return children
        time.sleep(0.02)
    raise TimeoutError


def survivors(processes, seconds):
    _, alive = psutil.wait_procs(processes, seconds)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.own_ray
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_stays_on_loopback_and_leaves_nothing_behind(ending, tmp_path):
    with subprocess.Popen(
        [TEAMWIRE, "team", "--steps", "1000000"],
        env=os.environ | {"HOME": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            processes = ray_processes(command)
            folder = next(filter(None, (p.environ().get(janitor.MARK) for p in processes)))
            sockets = [
                s for p in [psutil.Process(command.pid), *processes] for s in p.net_connections()
            ]
            # A terminal sends Ctrl-C to the whole group; `kill -9` reaches the command alone.
            (os.killpg if ending == signal.SIGINT else os.kill)(command.pid, ending)
            errors = command.communicate(timeout=60)[1]
        finally:
            command.kill()

    assert sum(s.status == psutil.CONN_LISTEN for s in sockets) >= 5
    hosts = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert hosts <= {"127.0.0.1", "::1"}
    assert survivors(processes, 5) == []
    assert not Path(folder).exists()
    assert list(tmp_path.iterdir()) == []
    if ending == signal.SIGINT:
        assert (command.returncode, errors) == (130, "teamwire: Interrupted.\n")


USERS_PROGRAM = """
import os, pathlib, sys
from teamwire.coordinator.ray_session import private_environment
os.environ.update(private_environment(pathlib.Path(sys.argv[1])))
import ray
ray.init(address="local", include_dashboard=False, _temp_dir=sys.argv[1])
node = ray.get_runtime_context().get_node_id()

from teamwire.teamsim import simulate
result = simulate(members=12, steps=5)
assert result.wire.processes == 2
assert result.digest == simulate(members=12, steps=5, backend="inline").digest
assert ray.get(ray.remote(lambda: 7).remote()) == 7
assert [n["NodeID"] for n in ray.nodes()] == [node]
"""


@pytest.mark.own_ray
def test_a_programs_own_ray_is_used_and_left_running():
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        subprocess.run([sys.executable, "-c", USERS_PROGRAM, folder], check=True)


def test_an_inline_run_does_not_import_ray():
    program = (
        "import sys; from teamwire.teamsim import simulate; from teamwire.agents import observe;"
        "simulate(backend='inline', steps=1); observe(backend='inline', steps=1);"
        "sys.exit('ray' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
