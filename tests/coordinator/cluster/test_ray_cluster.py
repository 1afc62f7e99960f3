"""Joining a cluster, as far as one machine without root can show it. The test bed does the rest."""

import os
import re
import socket
import threading
import time
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamwire.coordinator.cluster import ray_cluster
from teamwire.coordinator.cluster.ray_cluster import Node
from teamwire.coordinator.cluster.ray_session import connect
from teamwire.coordinator.cluster.tasks import open_tasks
from teamwire.coordinator.errors import InputError, RunError
from teamwire.coordinator.inputs.where import Where

SETTINGS_FRAME = b"\0\0\0\4\0\0\0\0\0"


@pytest.fixture
def listen():
    """Makes loopback ports: one that gives each caller `reply`, or with None one that is mute."""
    servers = []

    def answer(server, reply):
        while True:
            try:
                with server.accept()[0] as connection:
                    connection.recv(100)
                    connection.sendall(reply)
            except OSError:
                return

    def listen(reply):
        servers.append(server := socket.create_server(("127.0.0.1", 0)))
        if reply is not None:
            threading.Thread(target=answer, args=(server, reply), daemon=True).start()
        return server.getsockname()[1]

    yield listen
    for server in servers:
        server.close()


@pytest.mark.parametrize(
    "address", ["head", "head:", ":6379", "head:port", "head:99999", "a:1/b", "tcp://a:1", "[:1"]
)
def test_a_malformed_address_is_refused(address):
    with pytest.raises(InputError, match="must be HOST:PORT or auto"):
        ray_cluster.join(address)


@pytest.mark.parametrize("address", ["ray://127.0.0.1:10001", "HTTP://127.0.0.1:8265"])
def test_the_address_of_another_ray_service_names_the_right_one(address):
    with pytest.raises(InputError, match=r"6379.*ray job submit"):
        ray_cluster.join(address)


@pytest.mark.parametrize(
    ("reply", "cause"), [(b"HTTP/1.1 400 Bad", "something else listens"), (None, "timed out")]
)
def test_a_port_that_is_not_ray_is_refused(listen, monkeypatch, reply, cause):
    monkeypatch.setattr(ray_cluster, "ANSWER_SECONDS", 0.2 if reply is None else 3)
    with pytest.raises(InputError, match=f"No Ray cluster answers.*{cause}"):
        ray_cluster.join(f"127.0.0.1:{listen(reply)}")


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), ("\n", "empty")])
def test_a_token_file_without_a_token_is_named(tmp_path, monkeypatch, content, cause):
    file = tmp_path / "token"
    if content is not None:
        file.write_text(content)
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(file))
    with pytest.raises(InputError, match=f"TOKEN_PATH names {re.escape(str(file))}.*{cause}"):
        ray_cluster.join("127.0.0.1:9")


def listing(*nodes):
    """Stands in for a Ray that lists these nodes: name, port, cores, and whether alive."""
    entries = [
        {"NodeID": name, "NodeManagerAddress": "127.0.0.1", "NodeManagerPort": port}
        | {"Resources": {"CPU": cores} if cores else {}, "Alive": alive}
        for name, port, cores, alive in nodes
    ]
    return types.SimpleNamespace(nodes=lambda: entries)


def test_only_nodes_that_have_cores_and_answer_get_work(listen, monkeypatch):
    monkeypatch.setattr(ray_cluster, "ANSWER_SECONDS", 1)
    answering, silent = listen(SETTINGS_FRAME), listen(None)
    ray = listing(
        ("head", answering, 0, True),
        ("well", answering, 2, True),
        ("unplugged", silent, 2, True),
        ("dead", answering, 2, False),
    )
    assert [node.id for node in ray_cluster.working_nodes(ray)] == ["well"]
    assert ray_cluster.lost_nodes(ray) == {"unplugged"}
    later = listing(("well", answering, 2, True), ("unplugged", silent, 2, False))
    assert ray_cluster.lost_nodes(later) == {"unplugged"}
    alone = listing(("head", answering, 0, True))
    assert [node.id for node in ray_cluster.working_nodes(alone)] == ["head"]


@given(st.lists(st.integers(1, 8), min_size=1, max_size=6), st.integers(1, 60))
def test_actors_reach_every_node_and_follow_its_cores(cores, actors):
    nodes = [Node(str(index), "", 0, count) for index, count in enumerate(cores)]
    homes = []
    for _ in range(actors):
        homes.append(ray_cluster.least_loaded(nodes, homes, here=nodes[-1].id).id)
    assert homes[0] == nodes[-1].id
    assert len(set(homes)) == min(actors, len(nodes))
    before_last = max((homes.count(node.id) - 1) / node.cores for node in nodes)
    assert before_last <= min(homes.count(node.id) / node.cores for node in nodes)


@pytest.mark.ray
def test_a_node_with_another_version_is_named(monkeypatch):
    ray, installed = connect(Where()), ray_cluster.VERSION
    monkeypatch.setattr(ray_cluster, "VERSION", "9.9")
    monkeypatch.setattr(ray_cluster, "checked_nodes", set())
    with pytest.raises(RunError, match=f"has Teamwire {installed}, but this process has 9.9"):
        ray_cluster.check_versions(ray)


@pytest.mark.ray
def test_a_task_does_not_run_on_another_version(monkeypatch):
    tasks = open_tasks(Where())
    assert tasks.map(abs, [(-1,), (tasks.share(-2),)]) == [1, 2]
    monkeypatch.setattr("teamwire.coordinator.cluster.tasks.VERSION", "9.9")
    with pytest.raises(RunError, match=r"not 9\.9"):
        tasks.map(round, [(1.5,)])


@pytest.mark.ray
def test_tasks_stop_waiting_for_a_cluster_without_cores(monkeypatch):
    tasks = open_tasks(Where())
    monkeypatch.setattr("teamwire.coordinator.cluster.tasks.listed_nodes", lambda _: [])
    monkeypatch.setattr("teamwire.coordinator.cluster.tasks.CORELESS_SECONDS", 0)
    with pytest.raises(RunError, match="offered no core"):
        tasks.map(time.sleep, [(3,)])


@pytest.mark.ray
def test_a_task_that_hangs_on_a_lost_node_is_tried_again(tmp_path, monkeypatch):
    def hangs_the_first_time(mark):
        if not mark.exists():
            mark.touch()
            for _ in range(3000):  # a cancellation interrupts no single long sleep
                time.sleep(0.1)
            return "first"
        return "again"

    mark, tasks = tmp_path / "began", open_tasks(Where())
    if tasks.workers < 2:
        pytest.skip("the second attempt needs a core of its own")
    lost = {"a" * 56}
    monkeypatch.setattr(
        "teamwire.coordinator.cluster.tasks.lost_nodes", lambda _: lost if mark.exists() else set()
    )
    assert list(tasks.stream(hangs_the_first_time, [(mark,)])) == [(0, "again")]


@pytest.mark.ray
def test_a_task_whose_worker_dies_is_tried_a_few_times(tmp_path):
    def dies(times):
        (tmp_path / f"{times}-{os.getpid()}").touch()
        if len(list(tmp_path.glob(f"{times}-*"))) <= times:
            os._exit(1)
        return times

    tasks = open_tasks(Where())
    assert tasks.map(dies, [(0,), (2,)]) == [0, 2]
    with pytest.raises(RunError, match="worker died 4 times: it crashed"):
        tasks.map(dies, [(9,)])
