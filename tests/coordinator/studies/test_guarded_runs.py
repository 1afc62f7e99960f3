import faulthandler
import os
import signal
import subprocess
import sys
import threading
import time
from typing import Literal

import numba
import psutil
import pytest

from teamwire.coordinator import InputError, open_results, parameter
from teamwire.coordinator.studies import guarded_runs
from teamwire.workbench import sweep
from tests.dice import Dice, DiceConfig, Table, study


def spin():
    while True:
        pass


@numba.njit
def spin_compiled(turns):
    while turns >= 0:
        turns = turns * 3 % 7
    return turns


SEGFAULT = "The run crashed" if sys.platform == "win32" else "Segmentation fault"
FAULTS = {
    "loop": (spin, "time limit of 0.5 s"),
    "compiled": (lambda: spin_compiled(1), "time limit of 0.5 s"),
    "segfault": (lambda: faulthandler._sigsegv(), SEGFAULT),
    "exit": (lambda: os._exit(0), "exited with status 0"),
    "memory": (lambda: bytes(2**60), "out of memory"),
    "chatter": (lambda: (print("hello"), os.write(1, b"hello")), None),
}


class FaultyConfig(DiceConfig):
    fault: Literal[*FAULTS] = parameter("chatter", "What happens in each run with an even seed.")


class Faulty(Dice):
    Config = FaultyConfig

    def world(self):
        if (self.seeds % 2 == 0).any():
            if self.config.name:
                open(self.config.name, "w").close()
            FAULTS[self.config.fault][0]()
        return Table(self.config, self.seeds)

    def largest_batch(self):
        return 2 if self.config.fault == "exit" else 1


@pytest.mark.parametrize(
    ("backend", "faults"),
    [("inline", list(FAULTS)), pytest.param("ray", ["loop", "segfault"], marks=pytest.mark.ray)],
)
def test_a_run_that_hangs_or_crashes_is_a_failed_row(tmp_path, backend, faults):
    faulty = {"simulation": f"{__file__}:Faulty", "runs": 2, "grid": {"fault": faults}}
    before = psutil.Process().children()
    assert sweep(faulty, tmp_path, backend=backend, run_seconds=0.5).ran == 2 * len(faults)
    failures = open_results(tmp_path).failures().to_pylist()
    assert [row["fault"] for row in failures] == [name for name in faults if FAULTS[name][1]]
    assert all(FAULTS[row["fault"]][1] in row["error"] and row["seed"] % 2 == 0 for row in failures)
    assert backend == "ray" or psutil.Process().children() == before


def test_by_default_a_run_may_be_long_but_a_step_may_not(tmp_path, monkeypatch):
    def planner(view):
        time.sleep(view.config.latency * 100 or 0.12)
        return view.observers

    monkeypatch.setattr(guarded_runs, "STEP_SECONDS", 1)
    fixed = {"planner": planner, "observers": 1, "subset_size": 1, "steps": 12, "update_every": 1}
    slow = {"simulation": "observe", "runs": 1, "fixed": fixed, "grid": {"latency": [0, 1]}}
    sweep(slow, tmp_path, backend="inline")
    (failure,) = open_results(tmp_path).failures().to_pylist()
    assert failure["latency"] == 1
    assert "no step in 1 s" in failure["error"]


def test_code_that_cannot_leave_its_process_is_refused_by_cause(tmp_path):
    lock = threading.Lock()
    fixed = {"planner": lambda view: lock and view.observers}
    with pytest.raises(InputError, match=r"cannot be sent.*lock"):
        sweep(study(simulation="observe", fixed=fixed), tmp_path, backend="inline")


@pytest.mark.parametrize("sent", ["SIGINT", "SIGKILL"])
@pytest.mark.posix
def test_no_process_outlives_a_sweep_that_is_ended_in_a_compiled_loop(tmp_path, sent):
    fixed = {"fault": "compiled", "name": str(tmp_path / "begun")}
    faulty = {"simulation": f"{__file__}:Faulty", "fixed": fixed}
    script = f"from teamwire.workbench import sweep; sweep({faulty}, {str(tmp_path / 'out')!r}, "
    with subprocess.Popen([sys.executable, "-c", script + "backend='inline')"]) as command:
        while not (tmp_path / "begun").exists():
            assert command.poll() is None
            time.sleep(0.05)
        (child,) = psutil.Process(command.pid).children()
        time.sleep(0.5)
        command.send_signal(signal.Signals[sent])
    psutil.wait_procs([child], timeout=1)
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
