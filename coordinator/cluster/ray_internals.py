"""Every private name of Ray's that Teamwire uses. Check each one before allowing a new release."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray import _raylet
from ray._private import node, ray_constants, services, worker
from ray._private.authentication.authentication_utils import is_token_auth_enabled

__all__ = ["is_token_auth_enabled"]

_core: Any = _raylet
_STAND_IN = [sys.executable, "-I", "-S", str(Path(__file__).with_name("agent_stand_in.py"))]
_UNUSED_PORTS = ("--metrics-agent-port", "--metrics_export_port", "--dashboard_agent_listen_port")


@contextmanager
def without_uploads() -> Iterator[None]:
    """Under `uv run`, Ray would copy the working folder and rebuild the environment unasked."""
    with patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
        yield


@contextmanager
def without_api_server() -> Iterator[None]:
    """It runs even with no dashboard, reports usage, and asks three clouds' metadata servers."""
    with patch.object(node.Node, "start_api_server", _nothing):
        yield


@contextmanager
def lean_and_local() -> Iterator[None]:
    """A Ray started in this block listens on loopback, and has only the processes that we need."""
    start = services.start_ray_process

    def start_lean(command: list[str], *arguments: Any, **options: Any) -> Any:
        return start(with_agent_stand_ins(command), *arguments, **options)

    with (
        without_uploads(),
        without_api_server(),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.multiple(node.Node, start_monitor=_nothing, start_log_monitor=_nothing),
        patch.object(services, "start_ray_process", start_lean),
    ):
        yield


def with_agent_stand_ins(command: list[str]) -> list[str]:
    """A raylet insists on two agents and waits for them, though they take a second to start."""
    flags = dict(word.split("=", 1) for word in command if "=" in word)
    if not (agent := flags.get("--runtime_env_agent_command")):
        return command
    host = flags["--node_ip_address"]
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.bind((host, 0))
        port = probe.getsockname()[1]
    agent = agent.replace("--runtime-env-agent-port=0", f"--runtime-env-agent-port={port}")
    stand_in = subprocess.list2cmdline(_STAND_IN)
    changed = dict.fromkeys(_UNUSED_PORTS, -1) | {
        "--dashboard_agent_command": stand_in,
        "--runtime_env_agent_command": f"{stand_in} until-called {host} {port} {agent}",
        "--runtime_env_agent_port": port,
    }
    kept = [word for word in command if word.partition("=")[0] not in changed]
    return kept + [f"{flag}={value}" for flag, value in changed.items()]


def keep_off_standard_output() -> None:
    """Ray reports a dead worker there, but it belongs to the results."""
    worker._worker_logs_enabled = False


def reload_token() -> bool:
    """Whether there is one. Ray keeps the first that it reads, which may be another cluster's."""
    tokens = _core.AuthenticationTokenLoader.instance()
    tokens.reset_cache()
    return tokens.has_token(ignore_auth_mode=True)


def running_cluster() -> str:
    """What `auto` stands for, or a ConnectionError. It may be a cluster that has since ended."""
    return services.get_ray_address_from_environment("auto", None)


def has_node_here(address: str, seconds: float) -> bool:
    nodes = _core.GcsClient(address=address).get_all_node_info(timeout=seconds).values()
    alive = {each.node_id.hex() for each in nodes if each.state == each.ALIVE}
    return not alive.isdisjoint(services.find_node_ids())


def nodes_are_coming(address: str) -> bool:
    """Whether the cluster's autoscaler is starting any."""
    from ray.autoscaler.v2.sdk import get_cluster_status

    status = get_cluster_status(address)
    return bool(status.pending_launches or status.pending_nodes)


def _nothing(*arguments: Any, **options: Any) -> None:
    pass
