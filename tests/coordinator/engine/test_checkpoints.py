import json
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from examples.gossip import Gossip
from teamwire.coordinator import InputError, run, start
from teamwire.coordinator.engine import checkpoints
from teamwire.teamsim import simulate


def interrupted(folder, **inputs):
    with start(Gossip, backend="inline", actors=3, checkpoint=folder, **inputs) as mission:
        mission.advance(30)
        mission.rebuild()
    return folder / checkpoints.FILE_NAME


def test_a_killed_command_is_resumed_to_the_same_digest(tmp_path):
    inputs = {"steps": 200_000, "members": 30, "loss": 5, "latency": 2}
    command = [Path(sys.executable).with_name("teamwire"), "team", "--backend=inline", "--json"]
    command += [f"--checkpoint={tmp_path}", *(f"--{name}={v}" for name, v in inputs.items())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        while not (tmp_path / checkpoints.FILE_NAME).exists():
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
    resumed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    expected = simulate(backend="inline", **inputs)
    assert "Resumed from step" in resumed["notes"][0]
    assert (resumed["digest"], resumed["traffic"]) == (expected.digest, expected.traffic)
    assert not (tmp_path / checkpoints.FILE_NAME).exists()


def test_another_mission_is_refused_and_loses_nothing(tmp_path):
    saved = interrupted(tmp_path).read_bytes()
    with pytest.raises(InputError, match="differs in `seed`"):
        run(Gossip, backend="inline", checkpoint=tmp_path, seed=1)
    assert (tmp_path / checkpoints.FILE_NAME).read_bytes() == saved


def test_a_folder_takes_one_mission_at_a_time(tmp_path):
    options = {"backend": "inline", "checkpoint": tmp_path}
    with start(Gossip, **options), pytest.raises(InputError, match="Another mission is using"):
        run(Gossip, **options)


def test_a_damaged_checkpoint_is_refused_or_harmless(tmp_path):
    file, chance = interrupted(tmp_path, members=4), random.Random(0)
    whole, expected = file.read_bytes(), run(Gossip, backend="inline", members=4).digest
    for _ in range(200):
        damaged = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        damaged[chance.randrange(min(len(damaged), chance.choice([70, 10**6])))] ^= (
            chance.randrange(1, 256)
        )
        file.write_bytes(damaged)
        try:
            assert run(Gossip, backend="inline", members=4, checkpoint=tmp_path).digest == expected
        except InputError as error:
            assert "damaged" in str(error) or "newer format" in str(error)
