"""Checkpoints that the first release wrote resume, unless a rule of their mission has changed."""

import shutil
import tomllib

import pytest

from teamwire.coordinator import run
from teamwire.coordinator.engine.checkpoints import FILE_NAME
from teamwire.workbench.simulations import find_simulation
from tests.paths import FORMAT_1

FOLDER = FORMAT_1 / "checkpoints"
MISSIONS = tomllib.loads((FOLDER / "missions.toml").read_text())
RUN_AGAIN = {
    "informed-team": "version 1 of the simulation's rules",
    "busy-team": "version 1 of the simulation's rules",
    "map": "corners of walls",
    "supervisors": "`forecast` now learns",
    "outage": "loses messages in flight",
}
REVISED_LATER = {"later-outage"}  # the changed rule first acts after the checkpoint


@pytest.mark.parametrize("name", MISSIONS)
def test_a_checkpoint_of_format_1_resumes_or_says_why_not(name, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    shutil.copy(f"{name}.msgpack", tmp_path / FILE_NAME)
    mission = MISSIONS[name]
    simulation = find_simulation(mission["simulation"])
    changes = {int(step): inputs for step, inputs in mission.get("changes", {}).items()}
    options = mission["inputs"] | {"backend": "inline", "steps": 60, "changes": changes}
    resumed, whole = run(simulation, checkpoint=tmp_path, **options), run(simulation, **options)
    assert RUN_AGAIN.get(name, "Resumed from step 31") in resumed.notes[0]
    assert sum(resumed.traffic.causes.values()) == sum(whole.traffic.causes.values())
    unknown = ["causes"] * ("unrecorded" in resumed.traffic.causes)
    unknown += ["receptions"] * any("`receptions`" in note for note in resumed.notes)
    known = {entry: resumed.traffic[entry] for entry in resumed.traffic.keys() - unknown}
    assert (resumed.digest, whole.traffic | known) == (whole.digest, whole.traffic)
    if name not in {*RUN_AGAIN, *REVISED_LATER}:
        assert [whole.digest, whole.traffic.bytes] == mission["ended"]
