"""Who may reach the page, and what the command refuses. No browser is needed."""

import http.client
import socket
from urllib.parse import urlsplit

import psutil
import pytest

from benchmarks.browser import serving
from teamwire.console.main import run

TOKEN = "a-long-enough-token"
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def open_server(tmp_path_factory):
    with serving("ui", "--backend", "inline", folder=tmp_path_factory.mktemp("room")) as server:
        yield server


def get(server, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)
    try:
        sent = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET", path, headers=sent | (UPGRADE if path == SOCKET else {}))
        return connection.getresponse()
    finally:
        connection.close()


def test_it_listens_on_loopback_alone(open_server):
    sockets = psutil.Process(open_server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize(("path", "welcome"), [("/replay", 200), (SOCKET, 101)])
def test_host_and_origin_are_checked(open_server, path, welcome):
    own = open_server.url.rstrip("/")
    assert get(open_server, path, Origin=own).status == welcome
    tunnelled = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert get(open_server, path, **tunnelled).status == welcome
    for headers in [
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example:80"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "iframe"},
    ]:
        assert get(open_server, path, **headers).status == 403, headers


def test_a_link_from_elsewhere_opens_it_but_no_frame_holds_it(open_server):
    answer = get(open_server, "/replay", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")
    assert answer.status == 200
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


def test_a_token_guards_the_page_and_its_websocket(tmp_path):
    with serving("ui", "--backend", "inline", "--token", TOKEN, folder=tmp_path) as server:
        assert server.url.endswith(f"/?token={TOKEN}")
        for path in ("/", "/team", "/static/page.css", SOCKET, "/?token=wrong", "/?token=%C3%A9"):
            assert get(server, path).status == 403, path
        welcome = get(server, f"/replay?token={TOKEN}")
        assert (welcome.status, welcome.headers["Location"]) == (303, "/replay")
        cookie = welcome.headers["Set-Cookie"].partition(";")[0]
        assert get(server, "/replay", Cookie=cookie, Host="lab.example:8765").status == 200
        assert get(server, SOCKET, Cookie=cookie).status == 101
        assert get(server, SOCKET, Cookie=cookie, Origin="http://other.example").status == 403


def test_a_taken_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run(["ui", "--port", str(port)]) == 2
    assert f"Port {port} is taken. Choose another with --port" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--host 0.0.0.0", "needs a --token"),
        ("--token short", "at least 12 characters"),
        ("--set tll=2", "Did you mean `ttl`"),
        ("--set ttl=99", "from 0 to 30"),
        ("--planner absent.py:Mine", "absent.py: No such file"),
        ("--model absent.model", "absent.model"),
        ("absent.py:Mine", "absent.py: No such file"),
        ("auction --scenario figure-4", "figure-4 is for team, and the page shows auction"),
        ("--scenario figure-5", "Did you mean `figure-4`"),
        ("--scenario fixed.toml", "In fixed.toml: Event 1, at step 9: `members` is fixed"),
    ],
)
def test_bad_options_are_refused_before_it_serves(
    arguments, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fixed.toml").write_text("[[event]]\nstep = 9\nset = { members = 5 }")
    assert run(["ui", "--port", "0", *arguments.split()]) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == ""
