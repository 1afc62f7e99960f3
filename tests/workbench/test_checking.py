import json
import re

import numpy as np
import pytest

from teamwire.console.main import run
from teamwire.coordinator import InputError, start
from teamwire.workbench import check, sweep
from teamwire.workbench.simulations import find_simulation
from tests.coordinator.beacons import Beaconing, Beacons
from tests.dice import Dice, Table
from tests.paths import ROOT

GOSSIP = (ROOT / "examples" / "gossip.py").read_text()
HIDDEN = "self.config.rate", 'next(vars(self).setdefault("_rates", iter(range(10**6))))'


def edited(folder, old="", new=""):
    assert old in GOSSIP
    (folder / "mine.py").write_text(GOSSIP.replace(old, new))
    return f"{folder}/mine.py:Gossip"


@pytest.mark.parametrize(
    ("old", "new", "failed"),
    [
        ("self.errors[np.newaxis, start:stop]", "self.errors[None, start:stop] - 1", "Shapes"),
        ("% members\n", "% members + 1\n", "Shapes"),
        ("draw(seed, step, self.ids, TALKS)", "np.random.rand(len(self.ids))", "One seed"),
        (*HIDDEN, "No hidden state"),
        ("self.ids, TALKS", "self.ids - self.ids[0], TALKS", "Any placement"),
    ],
)
def test_each_flaw_fails_its_own_check(old, new, failed, tmp_path):
    *earlier, last = check(edited(tmp_path, old, new), backend="inline")
    assert last.check.startswith(failed) and not last.passed
    assert all(finding.passed for finding in earlier)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import numpy as np", "import nunpy as np", r"mine.py, line 3, does not import: Module"),
        ("= range(3)", "= range(3", r"mine.py, line \d+, does not import: SyntaxError"),
        ("class Gossip(", "class Gosip(", "defines no Gossip. Did you mean `Gosip`"),
        ("    def world(", "    def earth(", "must define world"),
    ],
)
def test_code_that_does_not_load_is_named(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        check(edited(tmp_path, old, new), backend="inline")


def test_a_failed_check_exits_1(tmp_path, capsys):
    flawed = edited(tmp_path, *HIDDEN)
    assert run(["check", flawed, "--backend", "inline", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["passed"] is False


@pytest.mark.ray
def test_a_simulation_in_a_file_that_workers_lack_runs_on_actors_and_in_sweeps(tmp_path):
    code = edited(tmp_path)
    assert [finding.passed for finding in check(code)] == [True] * 6
    summary = sweep({"simulation": code, "runs": 2, "grid": {"loss": [0, 10]}}, tmp_path / "out")
    assert (summary.ran, summary.failed) == (4, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"f8")])', '"f8")], ["DATA", "ack"])', "'ack' is used twice"),
        ("channels = (SHARES,)", "", "`channels` must be"),
        ("return self.config.members", "return 1 / 0", "line 65: ZeroDivisionError"),
        ("[np.newaxis, start:stop]", "[start:stop]", r"line 53: worst_error must be an array"),
        ("[np.newaxis, start:stop]", "[oops]", "line 54: NameError"),
        ('return {"worst_error"', 'return {"other"', "must give a dict of worst_error"),
        ("- self.truth)", "* np.nan)", "worst_error is nan at step 0"),
        (", self.total / self.weight  #", "  #", "Step 0 .* line 31: it must return the mail"),
        ('{"share": shares}', '{"share": np.stack([shares])}', "Step 0 .* line 31: its mail must"),
        ("talkers = self.ids[talks]", "raise SystemExit(0)", "Step 0 .* line 38: SystemExit"),
        ("    rate:", "    plot: int = 0\n    rate:", "'plot' has the name of an option"),
    ],
)
def test_a_mistake_in_a_simulation_is_one_message(old, new, message, tmp_path, capsys):
    assert run(["run", edited(tmp_path, old, new), "--backend=inline", "--steps=5"]) == 1
    assert re.search(message, capsys.readouterr().err)


def test_a_measure_cannot_take_a_sweeps_column(tmp_path):
    with pytest.raises(InputError, match="two columns 'messages'"):
        sweep(
            {"simulation": edited(tmp_path, "worst_error", "messages")},
            tmp_path / "o",
            backend="inline",
        )


def test_what_a_users_code_prints_stays_out_of_the_json(tmp_path, capsys):
    chatty = edited(tmp_path, "talkers = self.ids[talks]", "talkers = self.ids[talks]; print(step)")
    assert run(["run", chatty, "--backend=inline", "--steps=2", "--json"]) == 0
    out, errors = capsys.readouterr()
    assert json.loads(out)["config"]["steps"] == 2 and errors == "0\n1\n"


def test_edited_code_does_not_resume_a_checkpoint(tmp_path):
    options = {"backend": "inline", "checkpoint": tmp_path / "saved"}
    with start(find_simulation(edited(tmp_path)), **options) as mission:
        mission.advance(5)
        mission.rebuild()
    with start(
        find_simulation(edited(tmp_path, "import numpy", "# Mine.\nimport numpy")), **options
    ) as same:
        assert same.step == 5
    with pytest.raises(InputError, match="differs in `code`"):
        start(
            find_simulation(edited(tmp_path, "total[talks] /= 2", "total[talks] /= 3")), **options
        )


class Toward:
    def __init__(self, x):
        self.x = x

    def __call__(self, view):
        return view.positions * 0 + self.x


def test_objects_that_differ_in_their_values_are_different_studies(tmp_path):
    def study(*planners):
        grid = {"planner": list(planners)}
        return {"simulation": "observe", "runs": 1, "fixed": {"steps": 5}, "grid": grid}

    assert sweep(study(Toward(1), Toward(75)), tmp_path, backend="inline").ran == 2
    assert sweep(study(Toward(1), Toward(75)), tmp_path, backend="inline").ran == 0
    with pytest.raises(InputError):
        sweep(study(Toward(1), Toward(76)), tmp_path, backend="inline")


def test_a_result_that_differs_in_a_sweeps_row_is_named_though_the_digest_agrees():
    class Pooling(Table):
        def results(self, start, stop):
            return {"score": np.full(len(self._seeds), self.series(start, stop)["score"].mean())}

    class Pooled(Dice):
        def world(self):
            return Pooling(self.config, self.seeds)

    last = check(Pooled, set={"steps": 1}, backend="inline")[-1]
    assert (last.check, last.passed) == ("Sweeps", False)
    assert "differs from the single run in score." in last.detail


def test_a_hint_that_skips_work_is_found():
    class Oversleeping(Beaconing):
        def next_event(self, step):
            return super().next_event(step) + 3

    class Late(Beacons):
        def host(self, agents):
            return Oversleeping(self.config, agents)

    assert all(finding.passed for finding in check(Beacons, backend="inline"))
    assert "`next_event` skips" in check(Late, backend="inline")[-1].detail
