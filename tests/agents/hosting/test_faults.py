"""Each mistake ends the run with its file, line, agent and step."""

import re
import shlex

import pytest

from teamwire.console.main import run
from teamwire.coordinator import InputError, RunError, trace
from teamwire.workbench import check
from teamwire.workbench import run as run_mission

SOURCE = """\
import random, threading, time
import numpy as np
from teamwire.agents import Agent, Environment
from teamwire.coordinator import parameter

class Mine(Agent):
    members, steps = 6, 12
    shared, count, dice = set(), 0, random.Random(1)

    def start(self):
        self.kept = []
        START

    def step(self):
        self.send((self.id + 1) % 6, "ping", n=self.now)

    def on_ping(self, sender, n):
        if self.id == 4 and self.now == 9:
            MISTAKE
        self.kept.append(n)

    def report(self):
        return {"kept": len(self.kept)}
"""
LINE = 19


def written(folder, mistake="pass", start="pass", **replaced):
    source = SOURCE.replace("MISTAKE", mistake).replace("START", start)
    (folder / "mine.py").write_text(
        source.replace(replaced.get("old", ""), replaced.get("new", ""))
    )
    return f"{folder}/mine.py:Mine"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("self.send(0, 'pong')", "no handler for 'pong'.* Did you mean 'ping'"),
        ("self.broadcast('pong')", "no handler for 'pong'"),
        ("self.send(6, 'ping', n=1)", "there is no agent 6. They are numbered 0 to 5"),
        ("self.send(-1, 'ping', n=1)", "there is no agent -1"),
        ("self.send([1], 'ping', n=1)", r"there is no agent \[1\]"),
        ("self.send(0, 'ping', m=1)", "on_ping takes n after the sender, and not m"),
        ("self.send(0, 'ping', n=1, m=1)", "and not m"),
        ("self.send(0, 'ping', 1)", "Give each field by its name"),
        ("self.broadcast('ping', 1)", "Give each field by its name"),
        ("self.neighbors", "Did you mean `neighbours`"),
        ("self.send(0, 'ping')", "on_ping needs the field n"),
        ("self.send(0, 'ping', n=[self])", "field n of 'ping' cannot be encoded: it holds a Mine"),
        ("self.send(0, 'ping', n=bytes(2**24))", "the limit is 16 MiB"),
        ("self.after(-1, self.step)", "a timer takes a number of steps"),
        ("self.after(1, self.step())", "a timer takes a method"),
        ("self.move_to(np.nan, 1)", "cannot walk to nan"),
        ("self.position = 1, 2", "self.position is Teamwire's. Walk with self.move_to"),
        ("self.neighbours = []", "self.neighbours is Teamwire's"),
        ("self.act('dig')", "Give the class an `environment`"),
        ("self.lock = threading.Lock()", "keeps a lock in self.lock, which cannot be saved"),
        ("self.kept.append(iter('ab'))", r"keeps a \w+iterator in self.kept"),
        ("self.after(9, print, iter('ab'))", "in a timer"),
        ("random.random()", "drew from the global generator"),
        ("np.random.rand()", "drew from the global generator"),
        ("self.shared.add(1)", "changed Mine.shared"),
        ("self.dice.random()", "changed Mine.dice"),
        ("Mine.count += 1", "changed Mine.count"),
    ],
)
def test_a_mistake_names_its_place(mistake, cause, tmp_path):
    place = f"Step 9: agent 4 failed in {re.escape(str(tmp_path))}.mine.py, line {LINE}: "
    with pytest.raises(RunError, match=f"{place}.*{cause}"):
        run_mission(written(tmp_path, mistake), backend="inline", actors=2)


@pytest.mark.parametrize(
    "start", ["1 / 0", "random.random()", "self.shared.add(1)", "self.f = iter('')"]
)
def test_so_does_one_at_the_start_and_again_in_the_next_run(start, tmp_path):
    for _ in range(2):
        with pytest.raises(RunError, match=r"Before step 0: agent 0 failed in .*, line 12: "):
            run_mission(written(tmp_path, start=start), backend="inline")


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ('{"kept": np.nan}', "it reports nan as kept"),
        ('{"kept": self.kept}', r"it reports \[\] as kept"),
        ("[1]", "must return a dict"),
        ("{str(self.now): 1}", "it reports '1', which was not known at the start"),
    ],
)
def test_a_bad_report_is_named(report, cause, tmp_path):
    code = written(tmp_path, old='{"kept": len(self.kept)}', new=report)
    with pytest.raises(RunError, match=f"agent 0 failed in .*, line 22: .*{cause}"):
        run_mission(code, backend="inline")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("neighbours = []", "`neighbours` is Teamwire's"),
        ("retries: int = parameter(1, 'Mine.')", "Teamwire uses the name retries"),
        ("speed = -1", "speed is an input, and cannot be -1"),
        ("environment = 3", "must be a subclass of Environment"),
        ("def resume(self): yield", "cannot yield or await"),
        ("def resume(self, why): pass", "takes only self"),
    ],
)
def test_a_bad_declaration_is_refused(line, cause, tmp_path):
    code = written(tmp_path, old="shared, count, dice = set(), 0, random.Random(1)", new=line)
    with pytest.raises(InputError, match=cause):
        run_mission(code, backend="inline")


def test_a_breach_names_its_agents_and_a_command_that_repeats_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rule = "self.never(len(self.kept) > 4 and self.id % 2, 'too many')"
    code = written(tmp_path, old="self.kept.append(n)", new=f"self.kept.append(n); {rule}")
    assert run(["run", code, "--backend=inline", "--actors=3", "--change=1:latency=2"]) == 1
    message, command = capsys.readouterr().err.splitlines()
    assert "Step 7: agents 1, 3, 5: this must never happen: too many." in message
    assert run([*shlex.split(command)[1:], "--backend=inline"]) == 1
    assert capsys.readouterr().err.splitlines() == [message, command]
    assert max(row["fate_step"] for row in trace("trace.parquet", limit=99).rows) == 7


@pytest.mark.parametrize(
    ("mistake", "start", "failed", "detail"),
    [
        (
            "time.time() > 0",
            "pass",
            "No clock",
            f"Step 9: agent 4 reads a clock in .*, line {LINE}",
        ),
        ("self.send(0, 'ping', n=list(self.s))", "self.s = {0, 8, 16}", "Any order", "attribute"),
        ("self.send(0, 'ping', n=list(set('abcdef')))", "pass", "Any order", "PYTHONHASHSEED"),
    ],
)
def test_check_catches_clocks_and_the_order_of_sets(mistake, start, failed, detail, tmp_path):
    *earlier, last = check(written(tmp_path, mistake, start), set={"steps": 12}, backend="inline")
    assert last.check.startswith(failed) and re.search(detail, last.detail)
    assert all(finding.passed for finding in earlier)


@pytest.mark.ray
def test_on_actors_a_mistake_is_named_too_and_sound_code_has_one_digest(tmp_path):
    with pytest.raises(RunError, match=f"Step 9: agent 4 .* line {LINE}: it changed Mine.shared"):
        run_mission(written(tmp_path, "self.shared.add(1)"), actors=2)
    sound = written(tmp_path, "self.after(1, lambda: self.send(0, 'ping', n=set('abcdef')))")
    assert run_mission(sound, actors=2).digest == run_mission(sound, backend="inline").digest
