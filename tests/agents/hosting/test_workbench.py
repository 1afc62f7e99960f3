"""An agent gets all that a built-in simulation gets."""

import pyarrow.parquet
import pytest

from teamwire.coordinator import InputError, open_results, start
from teamwire.workbench import check, configure, replay, run, sweep, train
from teamwire.workbench.simulations import find_simulation

SOURCE = """
from teamwire.agents import Agent
from teamwire.coordinator import parameter

class Chatter(Agent):
    members, steps = 8, 20
    rate: float = parameter(50.0, "Chance to talk.", low=0, high=100, changes="team")

    def start(self):
        self.heard = 0
        self.every(1, lambda: self.talk())
        self.move_to(0, 0)

    def talk(self):
        if 100 * self.random.random() < self.rate:
            self.broadcast("hello")

    def on_hello(self, sender):
        self.heard += 1

    def report(self):
        return {"heard": self.heard}
"""
INLINE = {"backend": "inline"}


@pytest.fixture
def code(tmp_path):
    (tmp_path / "chatter.py").write_text(SOURCE)
    return f"{tmp_path}/chatter.py:Chatter"


def test_a_sweep_feeds_a_model_that_configures_it(code, tmp_path):
    study = {"simulation": code, "runs": 1, "sample": {"points": 60, "ranges": {"rate": [0, 100]}}}
    assert sweep(study, tmp_path / "runs", **INLINE).failed == 0
    row = open_results(tmp_path / "runs").table().to_pylist()[7]
    single = run(code, rate=row["rate"], seed=row["seed"], **INLINE)
    assert (single.digest, single.traffic.bytes) == (row["digest"], row["bytes_hello"])
    train(
        tmp_path / "runs",
        out=(model := tmp_path / "chatter.model"),
        generations=1,
        population=4,
        **INLINE,
    )
    chosen = configure(model=model, minimize="bytes", require=["heard>=19"], simulate=False)
    assert 40 < chosen.config["rate"] < 70


def test_a_scenario_is_recorded_verified_and_drawn(code, tmp_path):
    scenario = tmp_path / "hush.toml"
    scenario.write_text('[[event]]\nstep = 10\nlabel = "Hush"\nset = {rate = 0, failed = "1"}\n')
    result = run(code, scenario=scenario, record=str(tmp_path / "m.rec"), **INLINE)
    assert result.series["heard"][-1] == result.series["heard"][11]
    played = replay(
        tmp_path / "m.rec", verify=True, simulation=code, out=tmp_path / "m.gif", frames=3, **INLINE
    )
    assert played.verification.matches and (tmp_path / "m.gif").exists()
    scene = played.recording.scene(5)
    assert len(scene.messages) and (scene.agents < played.recording.scene(0).agents).all()


def test_a_checkpoint_resumes_unless_the_code_has_changed(code, tmp_path):
    options = INLINE | {"checkpoint": str(tmp_path / "saved")}
    with start(find_simulation(code), **options) as mission:
        mission.advance(7)
        mission.save()
    (tmp_path / "chatter.py").write_text(SOURCE.replace("+= 1", "+= 2"))
    with pytest.raises(InputError, match="differs in `code`"):
        run(code, **options)
    (tmp_path / "chatter.py").write_text(f"# Only a comment.\n{SOURCE}")
    resumed = run(code, plot=tmp_path / "m.png", **options)
    assert "Resumed from step 7" in resumed.notes[0]
    assert resumed.digest == run(code, **INLINE).digest and (tmp_path / "m.png").exists()


def test_a_sweep_reads_the_users_file_as_a_single_run_does(tmp_path, monkeypatch):
    """Its name is in a failed row, and its source says which fields travel without a name."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loose.py").write_text(
        "from teamwire.agents import Agent\n"
        "class Loose(Agent):\n"
        "    members, steps = 2, 3\n"
        "    def step(self):\n"
        "        self.send(0, 'note', subject=1 / self.config.speed)\n"
        "        self.never(self.config.speed == 2, 'haste')\n"
        "    def on_note(self, sender, **fields): ...\n"
    )
    study = {"simulation": "loose.py:Loose", "runs": 1, "grid": {"speed": [0, 1, 2]}}
    sweep(study, "runs", **INLINE)
    rows = pyarrow.parquet.read_table("runs").sort_by("speed").to_pylist()
    assert "loose.py, line 5: ZeroDivisionError" in rows[0]["error"]
    assert rows[1]["bytes"] == run("loose.py:Loose", **INLINE).traffic.bytes
    assert "teamwire run loose.py:Loose --set" in rows[2]["error"]


@pytest.mark.parametrize("inputs", [{"radio": "wifi"}, {"burst": 5, "loss": 10}])
def test_check_passes_whatever_carries_the_messages(code, inputs):
    assert [finding for finding in check(code, set=inputs, **INLINE) if not finding.passed] == []


def test_a_file_without_a_class_is_told_so(code):
    with pytest.raises(InputError, match=r"chatter\.py:NAME"):
        run(code.removesuffix(":Chatter"), **INLINE)
