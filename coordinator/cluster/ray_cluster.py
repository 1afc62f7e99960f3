"""Joins a Ray cluster, finds the nodes that answer, and checks that they can run this Teamwire.

Left alone, Ray meets most mistakes here with a minute of retries, so each is looked for first.
"""

import logging
import os
import socket
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..errors import InputError, RunError
from ..formats.signals import keeping_handlers
from ..version import VERSION

ANSWER_SECONDS = 3
PROBE_SECONDS = 30
CORELESS_SECONDS = 600  # an autoscaler may need minutes to bring the first worker
FRESH_SECONDS = 1  # how long a node's answer, or its silence, is remembered
# Ray speaks gRPC, and any HTTP/2 server answers this greeting with a SETTINGS frame.
_GREETING, _SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0", b"\4"
_TOKEN_FIX = (
    "Put the cluster's token in RAY_AUTH_TOKEN, or in ~/.ray/auth_token; `ray get-auth-token` "
    "on the head node prints it. For a cluster without a token, set RAY_AUTH_MODE=disabled."
)
_RUN_INSIDE = "Run the command on one of the cluster's nodes, or send it with `ray job submit`."

checked_nodes: set[str] = set()
_ever_listed: set[str] = set()


class Node(NamedTuple):
    id: str
    host: str
    port: int
    cores: float


_last_roll_call: tuple[float, list[Node], list[Node]] = (0.0, [], [])  # when, asked, answering


def join(address: str) -> None:
    """Connect this process to the cluster whose head is at `address`."""
    _check_token_file()
    if os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH") or _saved_token():
        os.environ.setdefault("RAY_AUTH_MODE", "token")  # older releases would not send it
    os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")  # nor keep from advising this
    if address == "auto":
        address = _running_cluster()
    _check_answers(address)
    import ray
    from ray.exceptions import AuthenticationError

    from . import ray_internals

    _check_has_token(address)
    try:
        _check_is_member(address)
        with keeping_handlers(), ray_internals.without_uploads():  # Ray would take SIGTERM
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except InputError:
        raise
    except AuthenticationError:
        if os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled":
            raise InputError(
                f"The Ray cluster at {address} needs a token, but RAY_AUTH_MODE is disabled "
                "here. Unset it, and put the cluster's token in RAY_AUTH_TOKEN."
            ) from None
        if not ray_internals.reload_token():
            raise _no_token(address) from None
        raise InputError(
            f"The Ray cluster at {address} refused this process's token. {_TOKEN_FIX}"
        ) from None
    except Exception as error:
        raise RunError(f"Could not join the Ray cluster at {address}: {error}") from None


def working_nodes(ray: Any) -> list[Node]:
    """The nodes that offer cores and answer now.

    Ray goes on listing a node that lost its power or its cable for up to a minute.
    """
    global _last_roll_call
    nodes = listed_nodes(ray)
    if len(nodes) < 2:
        return nodes
    when, asked, answering = _last_roll_call
    if asked != nodes or time.monotonic() - when > FRESH_SECONDS:
        with ThreadPoolExecutor(min(len(nodes), 256)) as threads:
            silences = threads.map(lambda node: _silence(node.host, node.port), nodes)
            answering = [node for node, silence in zip(nodes, silences, strict=True) if not silence]
        _last_roll_call = time.monotonic(), nodes, answering
    return answering or nodes


def least_loaded(nodes: list[Node], homes: Iterable[str], here: str | None = None) -> Node:
    """The node that is home to the least work for its cores. Of equals, `here` comes first."""
    hosted = Counter(homes)
    return min(nodes, key=lambda node: (hosted[node.id] / (node.cores or 1), node.id != here))


def lost_nodes(ray: Any) -> set[str]:
    """The nodes that this process may have sent work to, and that no longer answer."""
    working = {node.id for node in working_nodes(ray)}
    return _ever_listed.intersection(node["NodeID"] for node in ray.nodes()) - working


def check_versions(ray: Any) -> None:
    """Ask the nodes that are new to this process, all at once, which Teamwire they have."""

    def installed_version() -> str | None:  # nested, so that it is sent whole and needs no import
        import importlib

        try:
            return importlib.import_module("teamwire.coordinator.version").VERSION
        except ImportError:
            return None

    if all(node.id in checked_nodes for node in listed_nodes(ray)):
        return
    probe = ray.remote(num_cpus=0, max_retries=0)(installed_version)
    probes = {
        node: probe.options(label_selector={"ray.io/node-id": node.id}).remote()
        for node in working_nodes(ray)
        if node.id not in checked_nodes
    }
    deadline = time.monotonic() + PROBE_SECONDS
    for node, answer in probes.items():
        try:
            found = ray.get(answer, timeout=max(0, deadline - time.monotonic()))
        except ray.exceptions.RayError:
            ray.cancel(answer)  # the node is dying; actors and tasks check again where they land
            continue
        if found != VERSION:
            raise version_mismatch(node.host, found)
        checked_nodes.add(node.id)


def version_mismatch(node: str, found: str | None) -> RunError:
    has = f"Teamwire {found}" if found else "no Teamwire"
    return RunError(
        f"The cluster's node {node} has {has}, but this process has {VERSION}. "
        "Install the same version on every node."
    )


def listed_nodes(ray: Any) -> list[Node]:
    """The nodes that Ray takes for alive. One without cores counts only if none has any."""
    nodes = sorted(
        Node(n["NodeID"], n["NodeManagerAddress"], n["NodeManagerPort"], cores)
        for n in ray.nodes()
        if n["Alive"]
        for cores in [n["Resources"].get("CPU", 0)]
    )
    _ever_listed.update(node.id for node in nodes if node.cores)
    return [node for node in nodes if node.cores] or nodes


def _running_cluster() -> str:
    from . import ray_internals

    try:
        return ray_internals.running_cluster()
    except ConnectionError:
        raise InputError(
            "`address` is auto, but no Ray cluster runs on this machine. Start one with "
            "`ray start`, or leave `address` and RAY_ADDRESS out for a private local Ray."
        ) from None


def _check_answers(address: str) -> None:
    if address.lower().startswith(("ray://", "http://", "https://")):
        raise InputError(
            f"`address` or RAY_ADDRESS is {address}, which names Ray Client or the dashboard. "
            f"Teamwire needs the head node's HOST:PORT, usually port 6379. {_RUN_INSIDE}"
        )
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port if parts.netloc == address else None
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(f"`address` or RAY_ADDRESS must be HOST:PORT or auto, not {address!r}.")
    if silence := _silence(host, port):
        raise InputError(
            f"No Ray cluster answers at {address} ({silence}). Give `address` or RAY_ADDRESS "
            "the head node's HOST:PORT, or leave both out for a private local Ray."
        )


def _silence(host: str, port: int) -> str | None:
    """Why no part of Ray answers there, or None if one does."""
    try:
        with socket.create_connection((host, port), ANSWER_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return None  # it would not understand a plain greeting
            connection.sendall(_GREETING)
            return None if connection.recv(4)[3:] == _SETTINGS else "something else listens there"
    except (OSError, UnicodeError) as error:
        return getattr(error, "strerror", None) or str(error)


def _check_token_file() -> None:
    file = os.environ.get("RAY_AUTH_TOKEN_PATH")
    is_off = os.environ.get("RAY_AUTH_MODE", "").lower() == "disabled"
    if file and not os.environ.get("RAY_AUTH_TOKEN") and not is_off:
        try:
            problem = None if Path(file).read_bytes().strip() else "It is empty"
        except OSError as error:
            problem = error.strerror
        if problem:  # Ray would abort the process
            raise InputError(f"RAY_AUTH_TOKEN_PATH names {file}, which gives no token: {problem}.")


def _saved_token() -> bool:
    return os.path.isfile(os.path.expanduser("~/.ray/auth_token"))


def _check_has_token(address: str) -> None:
    from . import ray_internals

    if ray_internals.is_token_auth_enabled() and not ray_internals.reload_token():
        raise _no_token(address)


def _no_token(address: str) -> InputError:
    return InputError(f"This process has no token for the Ray cluster at {address}. {_TOKEN_FIX}")


def _check_is_member(address: str) -> None:
    """A Ray program talks to its cluster through the node that runs on its own machine."""
    from . import ray_internals

    with _muted_stderr():  # Ray's core would print a refused token's error, as well as raise it
        is_member = ray_internals.has_node_here(address, PROBE_SECONDS)
    if not is_member:
        raise InputError(
            f"This machine is not a node of the Ray cluster at {address}. {_RUN_INSIDE} "
            f"`ray start --address {address} --num-cpus 0` makes this machine a node."
        )


@contextmanager
def _muted_stderr() -> Iterator[None]:
    stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
