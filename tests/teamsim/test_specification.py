"""TeamSim against stored cases, and against the plain model."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.baselines import mesa_teamsim
from teamwire.coordinator import InputError
from teamwire.coordinator.studies import statistics
from teamwire.coordinator.studies.batch import run_batch
from teamwire.teamsim import TeamSim, host, memory, simulate, start
from teamwire.workbench.models.team_runs import wide_settings

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").open()]


def percent(low=0, high=100):
    return st.integers(100 * low, 100 * high).map(lambda hundredths: hundredths / 100)


CHANGEABLE = {
    "roles_per_member": st.integers(1, 4),
    "template_policy": percent(20),
    "precondition_rate": percent(5),
    "detection_rate": percent(3),
    "density": percent(),
    "role_threshold": st.integers(0, 100),
    "instantiation_rule": st.sampled_from(["always", "local"]),
    "instantiate_rate": percent(),
    "ttl": st.integers(0, 5),
}
FIXED = {
    "members": st.integers(3, 24),
    "templates": st.integers(1, 24),
    "preconditions": st.integers(4, 30),
    "preconditions_per_plan": st.integers(1, 4),
    "roles_per_plan": st.integers(1, 6),
    "capability_types": st.integers(1, 6),
    "percent_capable": percent(10),
    "seed": st.integers(0, 2**63 - 1),
    "steps": st.just(60),
}


@pytest.mark.parametrize("case", CASES)
def test_stored_case(case):
    changes = case.get("changes_at_mission_step")
    result = simulate(backend="inline", changes=changes, **case["config"])
    assert result.results == pytest.approx(case["results"], abs=1e-9)
    if by_step := case.get("messages_by_step_from_warm_up_start"):
        assert result.world.rows["messages"][: len(by_step)].tolist() == by_step
    assert result.world.rows["messages"].sum() == sum(case["messages_with_warm_up"].values())


@settings(max_examples=40)
@given(
    st.fixed_dictionaries(FIXED | CHANGEABLE),
    st.dictionaries(st.integers(0, 59), st.fixed_dictionaries({}, optional=CHANGEABLE), max_size=3),
    st.integers(1, 3),
)
def test_any_mission_matches_the_plain_model(inputs, changes, hosts):
    expected = mesa_teamsim.run(changes=changes, **inputs)
    result = simulate(backend="inline", actors=hosts, changes=changes, **inputs)
    assert result.results == pytest.approx({k: expected[k] for k in result.results}, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_a_full_desk_is_never_overrun_and_changes_nothing(monkeypatch, seed):
    inputs = {"members": 30, "density": 30, "percent_capable": 70, "roles_per_member": 4}
    inputs |= {"preconditions_per_plan": 1, "backend": "inline", "steps": 20, "seed": seed}
    expected, margins = simulate(**inputs).digest, []

    def barely_grown(array, rows):
        padded = np.zeros(rows + 50, array.dtype)
        padded[: len(array)] = array
        margins.append(padded[rows:])
        return padded[:rows]

    def cramped(agents):
        desk = memory.blank_desk(agents)
        drafts, reports = (barely_grown(part[:0], 8) for part in (desk.drafts, desk.reports))
        return desk._replace(drafts=drafts, reports=reports)

    monkeypatch.setattr(host, "with_room", barely_grown)
    monkeypatch.setattr(host, "blank_desk", cramped)
    assert simulate(**inputs).digest == expected
    assert len(margins) > 100 and not any(margin.view(np.int32).any() for margin in margins)


@pytest.mark.parametrize("team", range(6))
def test_reward_never_rises_with_latency_or_loss(team):
    """Beyond the noise between runs on the same seeds. The first team is the default one."""
    (setting,) = wide_settings(1, np.random.default_rng(team), small=True)
    setting = setting | {"preconditions_per_plan": 2, "loss": 0, "latency": 0} if team else {}

    def rewards(**flaw):
        config = TeamSim.Config.parse(setting | flaw | {"steps": 100})
        return np.array([row["reward"] for row in run_batch(TeamSim, config, range(4))])

    for name, levels in {"latency": range(6), "loss": (0, 10, 30, 60)}.items():
        runs = [rewards(**{name: level}) for level in levels]
        assert runs[-1].mean() < runs[0].mean()
        for better, worse in itertools.combinations(runs, 2):
            rise = statistics.paired(worse, better)
            assert rise.value <= 2 * rise.error


def test_traffic_is_the_missions_messages_at_44_bytes():
    result = simulate(backend="inline")
    assert result.traffic.messages == round(result.results.messages_per_agent * 200 * 250 / 50)
    assert result.traffic.bytes == 44 * result.traffic.messages
    assert sum(result.senders["bytes"].to_pylist()) == result.traffic.bytes
    assert result.ledger.pairs.sum() == result.traffic.bytes


def test_a_per_step_value_spans_the_trailing_window():
    with start(backend="inline", members=40) as mission:
        mission.advance(120)
        assert mission.measures() == pytest.approx(mission.results(70, 120))
        assert mission.result().series.num_rows == 120


def test_a_live_change_is_the_planned_one():
    with start(backend="inline", members=40, actors=3) as mission:
        mission.advance(30)
        mission.change(ttl=6, density=20)
        assert mission.config.ttl == 6
        mission.advance()
        planned = simulate(backend="inline", members=40, changes={30: {"ttl": 6, "density": 20}})
        assert mission.result().digest == planned.digest
    assert planned.digest != simulate(backend="inline", members=40).digest


def test_a_refused_change_leaves_the_mission_as_it_was():
    with start(backend="inline", members=40) as mission:
        with pytest.raises(InputError, match="`members` is fixed"):
            mission.change(members=41, ttl=9)
        with pytest.raises(InputError, match="`ttl` must be"):
            mission.change(ttl=31)
        mission.advance()
        assert mission.result().digest == simulate(backend="inline", members=40).digest


def test_ttl_0_sends_no_information():
    kinds = simulate(backend="inline", members=3, ttl=0, detection_rate=100).traffic.by_kind
    assert kinds.INFO.messages == kinds.NOTICE.messages == 0 < kinds.ROLE.messages
