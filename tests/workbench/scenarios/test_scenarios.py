import json
import random
from pathlib import Path

import pytest

from examples.gossip import Gossip
from teamwire import teamsim
from teamwire.console.main import run as command
from teamwire.coordinator import InputError, open_recording
from teamwire.coordinator.cluster.ray_session import connect
from teamwire.coordinator.cluster.tasks import InlineTasks
from teamwire.coordinator.engine import checkpoints
from teamwire.coordinator.inputs.where import Where
from teamwire.workbench import (
    configure,
    load_scenario,
    predict,
    replay,
    run,
    start_scenario,
    sweep,
    train,
)
from teamwire.workbench.scenarios import director, trials

INLINE = {"backend": "inline"}
TEXT = """
title = "Trouble"
[start]
members = 60
density = 8
steps = 130
[[event]]
step = 10
until = 40
set = { outage = "0-9" }
[[event]]
step = 50
maximize = "reward"
require = "ttl<=2"
[[event]]
step = 105
until = 120
drift = { loss = 15 }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, request):
    if request.node.get_closest_marker("ray"):
        connect(Where())  # from the checkout, where the shared workers find the tests' toys
    monkeypatch.chdir(tmp_path)
    Path("trouble.toml").write_text(TEXT)


def events(*listed, **start):
    return {"start": {"members": 60, "steps": 100} | start, "event": list(listed)}


def changes_of(scenario, simulation="team"):
    return run(simulation, scenario=scenario, **INLINE).changes


def test_a_scenario_is_the_changes_that_it_logs():
    result = run("team", scenario="trouble.toml", **INLINE)
    start = {"members": 60, "density": 8}
    asked = configure(maximize="reward", require="ttl<=2", current=start)
    assert result.changes[50] == asked.changes
    plain = teamsim.simulate(changes=result.changes, steps=130, **start, **INLINE)
    assert plain.digest == result.digest

    segment = result.segments[3]
    assert (segment.step, segment.stop, segment.measured) == (50, 105, (100, 105))
    assert (segment.goal, segment.settled) == ("reward", True)
    assert segment.predicted == predict(set=start | asked.changes)
    assert segment.actual["reward"] == plain.world.results(100, 105)["reward"][0]
    assert not result.segments[1].settled
    assert result.segments[1].predicted == {}  # the model knows no outages


def test_actual_bytes_are_on_the_scale_of_the_prediction():
    result = run("team", scenario={"start": {"members": 60}}, **INLINE)
    assert result.segments[0].actual["bytes"] == pytest.approx(result.traffic.bytes)


@pytest.mark.ray
def test_one_digest_inline_and_on_actors():
    scenario = load_scenario("trouble.toml")
    piloted = [cue._replace(autopilot=cue.states_goal or None) for cue in scenario.cues]
    for each in ("figure-4", scenario._replace(cues=tuple(piloted))):
        digest = run("team", scenario=each, **INLINE).digest
        for actors in (1, 2, 7):
            result = run("team", scenario=each, actors=actors)
            assert (result.digest, result.wire.processes) == (digest, actors)


def test_stepping_by_hand_gives_the_same_mission():
    driver, sizes = start_scenario("trouble.toml", actors=7, **INLINE), random.Random(0)
    with driver.mission as mission:
        while not mission.finished:
            driver.advance(sizes.randrange(9))
        assert driver.result().digest == run("team", scenario="trouble.toml", **INLINE).digest
    assert [event.step for event in driver.events] == [10, 40, 50, 105, 120]


def test_a_goal_starts_from_what_a_person_has_changed():
    driver = start_scenario(events({"step": 20, "require": "ttl<=4"}), **INLINE)
    with driver.mission as mission:
        mission.change(ttl=9)
        driver.advance(20)
        assert mission.config.ttl == 4
    driver = start_scenario(events({"step": 20, "maximize": "reward"}), **INLINE)
    with driver.mission as mission:
        mission.change(jitter=2)
        driver.advance()
        assert mission.finished and "nothing was reconfigured" in driver.events[0].label


@pytest.mark.parametrize("simulation", ["team", "observe", Gossip])
def test_outages_add_up_and_end_and_partitions_heal(simulation):
    scenario = {
        "start": {"steps": 60, "outage": "9"},
        "event": [
            {"step": 20, "until": 40, "set": {"outage": "4"}},
            {"step": 10, "until": 30, "set": {"outage": "0-2"}},
            {"step": 45, "until": 55, "set": {"partition": "0-5"}},
        ],
    }
    result = run(simulation, scenario=scenario, **INLINE)
    assert result.changes == {
        10: {"outage": "9,0-2"},
        20: {"outage": "9,0-2,4"},
        30: {"outage": "9,4"},
        40: {"outage": "9"},
        45: {"partition": "0-5"},
        55: {"partition": ""},
    }
    assert result.traffic.fates.delivered < result.traffic.messages


def test_a_drift_moves_evenly_and_stays():
    drift = {"step": 10, "until": 14, "drift": {"loss": 10, "ttl": 5}}
    changes = changes_of(events(drift))
    assert [changes[step]["loss"] for step in changes] == [2.5, 5, 7.5, 10]
    assert [each["ttl"] for each in changes.values() if "ttl" in each] == [4, 5]


def test_limits_stand_until_they_end_or_are_lifted():
    result = run(
        "team",
        scenario=events(
            {"step": 10, "maximize": "messages_per_agent", "require": "ttl<=4", "free": "ttl"},
            {"step": 20, "require": "ttl<=2", "until": 30},
            {"step": 40, "lift": "ttl"},
            {"step": 50, "require": "density<=2"},
        ),
        **INLINE,
    )
    assert [result.changes[step]["ttl"] for step in (10, 20, 30)] == [4, 2, 4]
    assert result.changes[40]["ttl"] > 4 and result.changes[50]["density"] <= 2


def test_the_command_shows_events_and_takes_flags_over_the_scenario(capsys):
    line = "team --scenario trouble.toml --members 70 --change 45:role-threshold=5 --backend inline"
    assert command([*line.split(), "--plot", "m.png", "--record", "m.rec"]) == 0
    shown = capsys.readouterr().out
    assert "outage=0-9" in shown and "Predicted / actual" in shown and Path("m.png").is_file()
    assert command([*line.split(), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["config"]["members"], printed["config"]["density"]) == (70, 8)
    assert printed["changes"]["45"] == {"role_threshold": 5}
    assert printed["scenario"]["segments"][0]["predicted"]["reward"]["mean"] > 0
    assert replay("m.rec", verify=True, **INLINE).verification.repeated == printed["digest"]
    assert open_recording("m.rec").events[3].predicted["reward"][0] > 0


def test_a_scenario_resumes_from_its_checkpoint_and_no_other_does(monkeypatch):
    monkeypatch.setattr(checkpoints.SaveTimer, "is_due", lambda _: True)
    options = INLINE | {"checkpoint": "saves"}
    driver = start_scenario("trouble.toml", **options)
    with driver.mission:
        driver.advance(110)
    Path("other.toml").write_text(TEXT.replace("0-9", "0-8"))
    with pytest.raises(InputError, match="another way"):
        run("team", scenario="other.toml", **options)
    with pytest.raises(InputError, match="differs"):
        run("team", members=60, density=8, steps=130, **options)
    resumed, whole = (run("team", scenario="trouble.toml", **each) for each in (options, INLINE))
    assert "Resumed" in resumed.notes[0]
    assert (resumed.digest, resumed.segments) == (whole.digest, whole.segments)


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("figure-5", "Did you mean `figure-4`"),
        ("missing.toml", "No such file"),
        ({}, "It is empty"),
        ({"members": 10}, "inputs go under"),
        ({"version": 2}, "newer format"),
        ({"event": {"step": 1}}, "double brackets"),
        ({"simulation": "observe", "start": {"seed": 1}}, "scenario for observe"),
        ({"model": "none.model", "start": {"seed": 1}}, "none.model"),
        (events(tll=2), "Did you mean `ttl`"),
        (events(ttl=99), "In the scenario: `ttl` must be"),
        (events({"set": {"ttl": 2}}), "needs a `step`"),
        (events({"step": 1.5, "set": {"ttl": 2}}), "whole number"),
        (events({"step": 1}), "does nothing"),
        (events({"step": 1, "ttl": 2}), "inside `set`"),
        (events({"step": 100, "set": {"ttl": 2}}), "after the mission's last step"),
        (events({"step": 90, "set": {"members": 9}}), "Event 1, at step 90: `members` is fixed"),
        (events({"step": 90, "set": {"outage": "70"}}), "do not exist"),
        (events({"step": 9, "until": 9, "set": {"ttl": 2}}), "must come after"),
        (events({"step": 9, "drift": {"loss": 2}}), "needs `until`"),
        (events({"step": 9, "until": 20, "drift": {"bandwidth": 99}}), "number at both ends"),
        (events({"step": 9, "maximize": "rewards!"}), "`maximize` takes an output"),
        (events({"step": 9, "require": "reward>=900"}), "cannot be met"),
        (events({"step": 9, "maximize": "reward", "free": "members"}), "fixed for a whole"),
        (events({"step": 9, "maximize": "reward", "autopilot": True, "margin": -1}), "0 to 10"),
        (events(*[{"step": 1, "until": 5, "set": {"outage": "1"}}] * 1001), "1,000 outages"),
        (events({"step": 9, "lift": "ttl"}), "no limit on it"),
        (events({"step": 9, "autopilot": True}), "State a goal"),
        (events({"step": 9, "maximize": "reward"}, jitter=1), "only seen runs with jitter"),
        (events({"step": 1, "require": "ttl<=2"}, {"step": 9, "set": {"ttl": 5}}), "standing"),
        (events({"step": 1, "maximize": "reward"}, {"step": 1, "minimize": "bytes"}), "Two events"),
        (
            events({"step": 1, "until": 20, "set": {"loss": 5}}, {"step": 9, "set": {"loss": 1}}),
            "while another event",
        ),
    ],
)
def test_every_fault_is_found_before_the_mission_starts(scenario, words, monkeypatch):
    monkeypatch.delattr(director.running, "start")
    with pytest.raises(InputError, match=words):
        run("team", scenario=scenario, **INLINE)


def test_a_goal_for_another_simulation_needs_its_own_model():
    fixed = {"planner": "kmeans", "steps": 100}
    scenario = {"start": fixed, "event": [{"step": 10, "minimize": "bytes"}]}
    with pytest.raises(InputError, match="none ships"):
        run("observe", scenario=scenario, **INLINE)
    sample = {"points": 100, "ranges": {"update_every": [2, 30]}}
    sweep({"simulation": "observe", "fixed": fixed, "sample": sample}, "runs", **INLINE)
    train("runs", out="mine.model", generations=2, **INLINE)
    result = run("observe", scenario=scenario, model="mine.model", **INLINE)
    assert result.changes[10]["update_every"] > 20
    assert result.segments[1].predicted["mean_observed"].mean > 0
    with pytest.raises(InputError, match="trained on observe"):
        run("team", scenario="trouble.toml", model="mine.model", **INLINE)


def test_a_scenario_is_read_as_people_type_it():
    typed = TEXT.replace("event", "Event").replace("members", "Members").replace("\n", "\r\n")
    typed = typed.replace("maximize", 'margin = "1"\r\nmaximize')
    Path("typed.toml").write_bytes(b"\xef\xbb\xbf" + typed.replace("= 50", '= "50"').encode())
    assert changes_of("typed.toml") == changes_of("trouble.toml")


def test_no_nonsense_escapes_as_another_error():
    generator = random.Random(0)
    junk = [0, -1, 7, 2.5, 1e300, float("nan"), True, "", "ttl", "ttl<=2", "0-3", [], [1], {}]
    junk += [{"ttl": [1]}, {"ttl": 4}, {"loss": "9"}, {"outage": "1"}, {"outage": 3}, {3: 3}]
    sound = {
        "until": [3, 6, 20],
        "set": [{"ttl": 1}, {"loss": 5}, {"outage": "1"}, {"outage": ""}, {"partition": "0-3"}],
        "drift": [{"loss": 9}, {"ttl": 6}, {"outage": "2"}],
        "require": ["ttl<=3", "instantiation_rule=local"],
        "label": ["Now"],
        "lift": ["ttl"],
        "free": ["ttl"],
        "margin": [0],
        "autopilot": [True, False],
    }
    keys, accepted = [*sound, "until", "until", "set", "set", "target"], 0
    for _ in range(600):
        cues = [
            {"step": generator.choice([0, 2, 3, 5] * 5 + junk[:4])}
            | {
                key: generator.choice(sound.get(key, junk) if generator.random() < 0.85 else junk)
                for key in generator.sample(keys, count)
            }
            for count in generator.choices([1, 2, 3], k=generator.choice([1, 2, 3]))
        ]
        try:
            run("team", scenario=events(*cues, members=10, steps=9), **INLINE)
            accepted += 1
        except InputError:
            pass
    assert accepted > 20


def test_ten_scenarios_ship_and_each_request_changes_something():
    names = trials.shipped(drifting=False)
    assert len(names) == 10
    for name in names:
        (only,) = trials.run_seeds(name, [0], InlineTasks())
        requests = [segment for segment in only.segments if segment.goal]
        assert len(only.series["reward"]) == 250 and requests, name
        assert all(each.changes and each.settled and each.predicted for each in requests), name


def test_a_predicted_change_is_judged_by_the_seeds_mean():
    runs = trials.run_seeds("cut-messages", range(3), InlineTasks())
    _, cut = trials.reconfigurations(runs)
    before, after = (
        sum(each.series["messages_per_agent"][step] for each in runs) / 3 for step in (149, 249)
    )
    assert cut.actual == pytest.approx(after - before) and cut.predicted < 0
    assert cut.agrees and not cut._replace(actual=-cut.actual).agrees
