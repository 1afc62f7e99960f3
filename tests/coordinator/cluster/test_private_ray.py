import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import psutil
import pytest

from teamwire.coordinator.cluster import janitor, private_ray
from teamwire.coordinator.cluster.ray_session import connect
from teamwire.coordinator.inputs.where import Where
from tests.paths import ROOT

TEAMWIRE = str(Path(sys.executable).with_name("teamwire"))
HOMES = ("HOME", "USERPROFILE")


def test_every_quiet_setting_is_in_force_when_ray_starts(monkeypatch):
    """Starts no Ray: a stand-in for `ray.init` tries what the real one would do."""
    ray, seen = private_ray.import_ray(), {}
    from ray._private import node, ray_constants, services

    def init(**arguments):
        seen.update(os.environ, arguments=arguments)
        head = mock.create_autospec(node.Node, instance=True)
        node.Node.start_api_server(head, include_dashboard=False, raise_on_failure=False)
        node.Node.start_monitor(head)
        assert head.mock_calls == []
        assert services.get_node_ip_address() in ("127.0.0.1", "::1")
        assert not ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda *_: "outward")
    monkeypatch.setattr("teamwire.coordinator.cluster.ray_internals.reload_token", bool)
    monkeypatch.setattr("atexit.register", lambda _, cleaner: seen.update(cleaner=cleaner))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    before = dict(os.environ)

    private_ray.start()

    seen["cleaner"].communicate(b"\n")
    assert not Path(seen[janitor.MARK]).exists()
    assert [seen.get(name) for name in HOMES] == [before.get(name) for name in HOMES]
    assert seen["RAY_USAGE_STATS_ENABLED"] == "0"
    assert seen["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    assert seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert seen["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] == "0"
    assert seen["RAY_AUTH_MODE"] == "token"
    assert len(seen["RAY_AUTH_TOKEN"]) >= 64
    assert seen["arguments"]["address"] == "local"
    assert seen["arguments"]["include_dashboard"] is False
    assert seen["arguments"]["resources"] == {"TPU": 0}
    assert dict(os.environ) == before


def test_only_the_api_server_asks_clouds_or_reports_usage():
    """Else leaving it out would not keep this release of Ray quiet."""
    root = Path(private_ray.import_ray().__file__).parent
    calls = re.compile(
        rb"(get_cluster_config_to_report|from_metadata_requests|report_usage_data)\("
    )
    parts = ("_private", "_common", "dashboard", "util")
    files = [file for part in parts for file in (root / part).rglob("*.py")]
    callers = {file.name for file in files if calls.search(file.read_bytes())}
    assert callers == {"usage_lib.py", "usage_stats_head.py"}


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
@pytest.mark.parametrize("ending", [signal.SIGINT, 9])
@pytest.mark.posix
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
            commands = " ".join(word for p in processes for word in p.cmdline())
            # A terminal sends Ctrl-C to the whole group; `kill -9` reaches the command alone.
            (os.killpg if ending == signal.SIGINT else os.kill)(command.pid, ending)
            errors = command.communicate(timeout=60)[1]
        finally:
            command.kill()

    assert sum(s.status == psutil.CONN_LISTEN for s in sockets) >= 5
    hosts = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert hosts <= {"127.0.0.1", "::1"}
    assert not re.search(r"dashboard\.py|agent\.py|monitor\.py", commands)
    assert survivors(processes, 5) == []
    assert not Path(folder).exists()
    assert list(tmp_path.iterdir()) == []
    if ending == signal.SIGINT:
        assert (command.returncode, errors) == (130, "teamwire: Interrupted.\n")


USERS_PROGRAM = """
import os, pathlib, sys
from testbed.plain_ray import quiet_environment
os.environ.update(quiet_environment(pathlib.Path(sys.argv[1])))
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
    with tempfile.TemporaryDirectory(
        dir=private_ray._short_temp(), ignore_cleanup_errors=True
    ) as folder:
        subprocess.run([sys.executable, "-c", USERS_PROGRAM, folder], check=True, cwd=ROOT)


@pytest.mark.ray
def test_workers_have_the_users_home_and_may_have_a_runtime_environment():
    ray = connect(Where())
    look = ray.remote(lambda: (Path.home(), os.environ.get("ASKED")))
    asked = look.options(runtime_env={"env_vars": {"ASKED": "yes"}})
    assert ray.get([look.remote(), asked.remote()]) == [(Path.home(), None), (Path.home(), "yes")]


WITHOUT_RAY = """
import sys
sys.modules["ray"] = None
from teamwire.console.main import run
team = ["team", "--members", "12", "--steps", "2", "--json"]
print([run(team + more) for more in ([], [], ["--backend", "ray"], ["--address", "auto"])])
"""


def test_without_ray_a_mission_runs_inline_and_says_so_once():
    ended = subprocess.run([sys.executable, "-c", WITHOUT_RAY], capture_output=True, text=True)
    assert ended.stdout.splitlines()[-1] == "[0, 0, 2, 2]"
    said, *refusals = ended.stderr.splitlines()
    assert re.fullmatch("Ray is not installed.*Running inline.*", said)
    assert [" to run inline, or install" in line for line in refusals] == [True, True]


def test_an_inline_run_does_not_import_ray():
    program = (
        "import sys; from teamwire.teamsim import simulate; from teamwire.agents import observe;"
        "simulate(backend='inline', steps=1); observe(backend='inline', steps=1);"
        "sys.exit('ray' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
