"""Full disks, signals, failed pictures and rival commands lose nothing."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

from examples.gossip import Gossip
from teamwire import workbench
from teamwire.console.main import run
from teamwire.coordinator import (
    InputError,
    OutputError,
    RunError,
    open_recording,
    save_recording,
    start,
    trace,
)
from teamwire.coordinator.records import tracing
from tests.coordinator.disks import files_limited_to
from tests.coordinator.toys import acting_at
from tests.paths import ROOT

GOSSIP = ["run", f"{ROOT}/examples/gossip.py:Gossip"]
TEAMWIRE = Path(sys.executable).with_name("teamwire")
HANGS_UP = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}  # under nohup too
SMALL = {"backend": "inline", "steps": 20}
LARGE = {"backend": "inline", "steps": 300, "members": 200}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("in_mid_mission", [False, True])
def test_a_full_disk_keeps_the_earlier_trace_and_most_of_the_new(in_mid_mission, monkeypatch):
    if in_mid_mission:
        monkeypatch.setattr(tracing, "FLUSH_BYTES", 2**19)
    result = workbench.run(Gossip, trace="t.parquet", **LARGE)
    earlier = Path("t.parquet").read_bytes()
    Path("t-incomplete-1.parquet").write_text("mine")
    with (
        pytest.raises(RunError, match=r"write t.parquet: .* in t-incomplete-2.parquet") as failure,
        files_limited_to(room := len(earlier) // 2),
    ):
        workbench.run(Gossip, trace="t.parquet", **LARGE)
    assert Path("t.parquet").read_bytes() == earlier and len(os.listdir()) == 3
    kept = pq.read_table("t-incomplete-2.parquet")
    assert kept.equals(pq.read_table("t.parquet").slice(0, len(kept)))
    assert trace("t-incomplete-2.parquet").messages == len(kept)
    assert Path("t-incomplete-2.parquet").stat().st_size > room / 2
    assert in_mid_mission or failure.value.result.digest == result.digest


@pytest.mark.parametrize("option", ["trace", "plot"])
def test_the_results_are_printed_though_a_file_finds_no_room(option, capsys):
    command = [*GOSSIP, "--backend=inline", "--json", f"--{option}=mine.png"]
    assert run(command) == 0
    digest, earlier = json.loads(capsys.readouterr().out)["digest"], Path("mine.png").read_bytes()
    with files_limited_to(2000):
        assert run(command) == 1
    out, errors = capsys.readouterr()
    assert json.loads(out)["digest"] == digest
    assert errors.startswith("teamwire: Cannot write mine.png: ") and errors.count("\n") == 1
    assert (os.listdir(), Path("mine.png").read_bytes()) == (["mine.png"], earlier)


def test_a_picture_whose_folder_has_gone_leaves_the_result():
    os.mkdir("pictures")
    with pytest.raises(OutputError, match="pictures") as failure:
        workbench.run(acting_at(5, lambda: os.rmdir("pictures")), plot="pictures/p.png", **SMALL)
    assert failure.value.result.digest == workbench.run(Gossip, **SMALL).digest


def test_a_failed_animation_leaves_the_verdict(capsys):
    workbench.run(Gossip, record="m.rec", **SMALL)
    command = [
        "replay",
        "m.rec",
        "--verify",
        "--out",
        "m.gif",
        "--frames",
        "2",
        "--backend",
        "inline",
        "--simulation",
    ]
    with files_limited_to(2000):
        assert run([*command, GOSSIP[1]]) == 1
    out, errors = capsys.readouterr()
    assert "Verified" in out and "Cannot write m.gif" in errors


def test_a_recording_that_finds_no_room_is_named_and_plays_so_far():
    workbench.run(Gossip, record="m.rec", **LARGE)
    half = os.path.getsize("m.rec") // 2
    with pytest.raises(RunError, match=r"Cannot write m\.rec"), files_limited_to(half):
        workbench.run(Gossip, record="m.rec", **LARGE)
    assert 0 < open_recording("m.rec").steps < 300 and os.listdir() == ["m.rec"]


@pytest.mark.parametrize("option", ["record", "trace"])
def test_a_file_has_one_writer(option):
    with start(Gossip, **SMALL | {option: "file"}) as first:
        for rival in {"record", option}:
            with pytest.raises(InputError, match=r"Another mission is writing file|another kind"):
                start(Gossip, seed=1, **SMALL | {rival: "file"})
        with start(Gossip, **SMALL) as live, pytest.raises(InputError, match="Another mission"):
            save_recording(live, "file")
        first.advance()
        result = first.result()
    assert os.listdir() == ["file"]
    if option == "record":
        assert open_recording("file").result.digest == result.digest
    else:
        assert trace("file").messages == result.traffic.messages


@contextmanager
def under_way(backend, **popen):
    """A command that has run at least 20 steps of an endless mission."""
    arguments = f"--steps 9000000 --trace t.parquet --record m.rec --backend {backend}".split()
    popen = {"stderr": subprocess.PIPE, "start_new_session": True, "text": True} | popen
    with subprocess.Popen([TEAMWIRE, *GOSSIP, *arguments], **popen) as command:
        try:
            while not (os.path.exists("m.rec") and open_recording("m.rec").steps >= 20):
                assert command.poll() is None
                time.sleep(0.05)
            yield command
        finally:
            command.kill()


def assert_both_files_kept():
    assert sorted(os.listdir()) == ["m.rec", "t.parquet"]
    steps = pq.read_table("t.parquet")["step"].unique().to_pylist()
    assert steps == list(range(len(steps))) and len(steps) >= open_recording("m.rec").steps - 1


@pytest.mark.parametrize(
    ("backend", "ending", "send"),
    [
        ("inline", signal.SIGTERM, "kill"),
        pytest.param("ray", signal.SIGTERM, "killpg", marks=pytest.mark.own_ray),
    ],
)
@pytest.mark.posix
def test_a_signal_ends_a_command_as_ctrl_c_does(backend, ending, send):
    with under_way(backend) as command:
        assert run([*GOSSIP, "--backend=inline", "--record=m.rec"]) == 2
        children = psutil.Process(command.pid).children(recursive=True)
        for _ in range(2):  # as `timeout` does
            getattr(os, send)(command.pid, ending)
            time.sleep(0.01)
        errors = command.communicate(timeout=60)[1]
    assert (command.returncode, errors) == (128 + ending, "teamwire: Interrupted.\n")
    assert_both_files_kept()
    _, alive = psutil.wait_procs(children, 5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


@pytest.mark.posix
def test_a_closed_terminal_ends_the_page_quietly():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [TEAMWIRE, "ui", "--backend=inline", f"--port={port}"]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **HANGS_UP
    ) as ui:
        try:
            ui.stdout.readline()
            page = HTTPConnection("127.0.0.1", port, timeout=60)
            page.request("GET", "/nothing")
            page.getresponse().close()
            page.close()
            ui.send_signal(signal.SIGHUP)
            assert b"Traceback" not in ui.communicate(timeout=60)[1] and ui.returncode == 0
        finally:
            ui.kill()


@pytest.mark.posix
def test_a_closed_terminal_keeps_the_files():
    window, terminal = os.openpty()
    with under_way("inline", stdout=terminal, stderr=terminal, **HANGS_UP) as command:
        os.close(terminal)
        os.close(window)
        command.send_signal(signal.SIGHUP)
        assert command.wait(60) == 129
    assert_both_files_kept()
