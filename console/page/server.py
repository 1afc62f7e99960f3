"""Serves the control room."""

import contextlib
import errno
import os
import re
import signal
import socket
import threading
from collections.abc import Callable
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.records.recording import open_recording
from .guard import Guard, is_loopback

DEFAULT_PORT = 8765
LEAST_TOKEN_LENGTH = 12
RECONNECT_SECONDS = 10
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(
    port: int | None = None,
    host: str = "127.0.0.1",
    token: str | None = None,
    replay: PathLike | None = None,
    *,
    announce: Callable[[str], None] | None = None,
    **choices: Any,
) -> None:
    """Serve the page until Ctrl-C. It can be called once in a process.

    port: by default 8765; 0 takes any that is free.
    host, token: an address beyond loopback needs a token, which visitors must then present.
    replay: a recording to open.
    announce: is given the page's address once it listens, instead of printing it.
    choices: the other options of `teamwire ui`, such as `simulation`, `set` and `backend`.
    """
    _check_access(host, token)
    recording = None if replay is None else open_recording(replay)
    with _listen(host, DEFAULT_PORT if port is None else port) as listener:
        import uvicorn  # these take a second, so a bad port or token is refused first

        from .routes import application
        from .state.launcher import Launcher
        from .state.tabs import Tabs

        tabs = Tabs(Launcher(**choices), recording)
        port = int(listener.getsockname()[1])
        settings = uvicorn.Config(
            Guard(application(tabs, RECONNECT_SECONDS), token, port),
            log_level="warning",
            proxy_headers=False,
            ws_per_message_deflate=False,  # it costs more time than it saves
            timeout_graceful_shutdown=1,
        )
        _end_quietly_when_terminated()
        (announce or _announce)(_address(host, port, token))
        with contextlib.suppress(KeyboardInterrupt):
            try:
                uvicorn.Server(settings).run([listener])
            finally:
                tabs.close()


def _end_quietly_when_terminated() -> None:
    """As after Ctrl-C: Ray's files are removed, and Ray prints no stack dump."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        os.environ.setdefault("RAY_DISABLE_FAILURE_SIGNAL_HANDLER", "1")


def _check_access(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise InputError(
            f"`host` {host} lets other machines reach the page, so it needs a `token`. Make one "
            "with: python -c 'import secrets; print(secrets.token_urlsafe())'"
        )
    if token is not None and not re.fullmatch(
        rf"[\w.~-]{{{LEAST_TOKEN_LENGTH},}}", token, re.ASCII
    ):
        raise InputError(
            f"`token` must have at least {LEAST_TOKEN_LENGTH} characters, and only letters, "
            "digits and - _ . ~"
        )


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"`port` must be a whole number from 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            why = "is taken" if code == errno.EADDRINUSE else "is reserved"
            raise InputError(
                f"Port {port} {why}. Choose another with `port`, or 0 for any that is free."
            ) from None
        raise InputError(f"`host` must be an address of this machine, not {host!r}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, port: int, token: str | None) -> str:
    name = _EVERYWHERE.get(host, host).strip("[]")
    name = f"[{name}]" if ":" in name else name
    return f"http://{name}:{port}/" + (f"?token={token}" if token else "")


def _announce(address: str) -> None:
    print(f"The control room is at {address} (Ctrl-C stops it).", flush=True)
