"""Whole missions: the world's rules, the messages, and independence of placement."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from teamwire.agents import Observation, ObservationConfig, observe, start
from teamwire.agents.observation.planners import BUILT_IN
from teamwire.coordinator import InputError
from teamwire.coordinator.studies.batch import run_batch
from teamwire.workbench.figures.observation import draw_observation
from teamwire.workbench.figures.style import save_figure

BAD_LINKS = {"latency": 3, "jitter": 14, "loss": 20, "bandwidth": 700, "radio_range": 90}


def run(**options):
    return observe(**{"backend": "inline", "steps": 120} | options)


def scenes(**options):
    with start(**{"backend": "inline", "steps": 120} | options) as mission:
        yield mission.world.scene()
        while not mission.finished:
            mission.advance(1)
            yield mission.world.scene()


@pytest.mark.parametrize("size", [(12, 24), (90, 200)])
def test_bodies_keep_their_speeds_and_the_count_is_right(size):
    options = {"observers": size[0], "targets": size[1], "width": 400, "planner": "kmeans"}
    course = list(scenes(**options, observer_speed=1.5))
    for before, after in zip(course, course[1:], strict=False):  # noqa: RUF007
        assert np.linalg.norm(after.observers - before.observers, axis=1).max() <= 1.5 + 1e-9
        assert np.linalg.norm(after.targets - before.targets, axis=1).max() == pytest.approx(0.5)
        assert np.all((after.targets >= 0) & (after.targets <= (400, 150)))
        assert np.array_equal(after.observed, cdist(after.observers, after.targets).min(0) <= 15)
    counts = run(**options, observer_speed=1.5).series["mean_observed"].to_pylist()
    assert counts == [scene.observed.sum() for scene in course[1:]]


def test_the_targets_do_not_depend_on_the_team():
    teams = [{"planner": name} for name in BUILT_IN] + [{"observers": 5}, BAD_LINKS]
    ends = [run(**team).world.scene().targets for team in teams]
    assert all(np.array_equal(ends[0], end) for end in ends)
    assert not np.array_equal(ends[0], run(seed=1).world.scene().targets)


def test_traffic_is_a_snapshot_a_subset_and_a_command_a_follower():
    traffic = run(subset_size=5, steps=95).traffic
    assert traffic.by_kind == {
        "snapshot": {"messages": 10 * 3, "bytes": 10 * 3 * 36 * 16},
        "command": {"messages": 10 * 9, "bytes": 10 * 9 * 16},
    }
    assert traffic.broadcast_bytes == 10 * (36 + 9) * 16


@pytest.mark.parametrize("planner", BUILT_IN)
@pytest.mark.parametrize("links", [{}, BAD_LINKS])
def test_a_run_is_the_same_on_any_hosts_and_in_a_batch(planner, links):
    inputs = {"planner": planner, "subset_size": 5, "steps": 120} | links
    rows = run_batch(Observation, ObservationConfig.parse(inputs), [4, 9, 2])
    assert len({row["digest"] for row in rows}) == 3
    for row, actors in zip(rows, (1, 2, 3), strict=True):
        single = run(**inputs, seed=row["seed"], actors=actors)
        assert (single.digest, single.traffic.bytes) == (row["digest"], row["bytes"])


@pytest.mark.parametrize("planner", BUILT_IN)
@pytest.mark.parametrize(
    "inputs",
    [
        {"observers": 1},
        {"observers": 30, "targets": 1},
        {"observers": 70, "targets": 130, "subset_size": 66},
        {"width": 1, "height": 1},
        {"width": 10**6, "height": 1, "targets": 100},
        {"target_speed": 0, "observer_speed": 0},
        {"target_speed": 1000, "update_every": 1},
        {"steps": 1},
    ],
)
def test_degenerate_runs_work(planner, inputs):
    result = run(**{"planner": planner, "steps": 25} | inputs)
    assert 0 <= result.results.mean_observed <= result.config.targets
    field = result.config.width, result.config.height
    destinations = result.world.scene().destinations
    assert np.all((destinations >= 0) & (destinations <= field))


@pytest.mark.parametrize("silence", [{"loss": 100}, {"radio_range": 0}, {"outage": "12"}])
def test_observers_that_hear_nothing_stay_put(silence):
    assert run(**silence).results == run(planner="stationary").results


def test_a_leader_needs_no_radio_for_itself():
    first, *_, last = scenes(partition="0,12", subset_size=12, planner="random")
    assert (first.observers != last.observers).any(axis=1).tolist() == [True] + [False] * 11


@given(st.permutations([0, 10, 20]))
def test_stale_snapshots_and_commands_are_ignored(order):
    simulation = Observation(ObservationConfig.parse({"planner": "stationary", "subset_size": 12}))
    world, host, (snapshot, command, decision) = (
        simulation.world(),
        simulation.host(range(12)),
        simulation.channels[:3],
    )
    empty = {channel.name: np.zeros(0, channel.record) for channel in simulation.channels}
    for step, sent in enumerate(order):
        mail, _ = host.step(30, empty | {"snapshot": snapshot.messages(12, [0], sent=sent)})
        assert bool(mail) == (sent == max(order[: step + 1]))
        late = command.messages(0, [1], sent=sent, x=sent, y=1)
        world.advance(step, step + 1, empty | {"command": late}, [])
        assert world.scene().destinations[1].tolist() == [max(order[: step + 1]), 1]
    assert not decision.billed


def test_a_steered_observer_goes_where_it_is_told_until_it_is_let_go():
    with start(backend="inline", steps=400) as mission:
        mission.change(steer="3:40,75; 4:10,20;")
        mission.advance(220)
        scene = mission.world.scene()
        assert scene.observers[3:5].tolist() == [[40, 75], [10, 20]]
        assert np.flatnonzero(scene.steered).tolist() == [3, 4]
        assert mission.result().traffic.by_kind["command"]["messages"] == 22 * 7
        mission.change(steer="")
        mission.advance()
        assert mission.world.scene().observers[4].tolist() != [10, 20]


def test_changes_take_effect_at_their_step():
    result = run(changes={45: {"update_every": 5, "sensor_range": 500}}, subset_size=12)
    assert result.traffic.by_kind["snapshot"]["messages"] == 5 + 15
    observed = result.series["mean_observed"].to_pylist()
    assert observed[44] < 24 == min(observed[45:])


def test_tracks_are_bounded_and_end_where_everyone_is():
    world = run(steps=700, planner="kmeans").world
    assert world.tracks().targets.shape == (201, 24, 2)
    assert world.tracks(5).observers[-1] == pytest.approx(world.scene().observers, abs=1e-4)
    assert len(run(steps=3).world.tracks().targets) == 4


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"subset_size": 13}, "`subset_size` is 13, but there are only 12 `observers`"),
        ({"planner": "kmean"}, "`planner` must be one of kmeans, hill"),
        ({"sensor_range": float("nan")}, "`sensor_range` must be a number"),
        ({"observers": 10_000, "targets": 100_000}, "Raise `subset_size`"),
        ({"steer": "3 40 75"}, "`steer` must list OBSERVER:X,Y"),
        ({"steer": "12:1,1"}, "from 0 to 11"),
        ({"steer": "1:1,151"}, "off the field"),
    ],
)
def test_bad_inputs_are_named(inputs, words):
    with pytest.raises(InputError, match=words):
        run(**inputs)


@pytest.mark.parametrize("steps", [1, 4500])
def test_the_figure_shows_the_mission(steps, tmp_path):
    result = run(planner="kmeans", steps=steps)
    figure = draw_observation(result)
    assert figure.axes[1].lines[0].get_ydata().mean() == pytest.approx(result.results.mean_observed)
    assert save_figure(figure, tmp_path / "field.png").stat().st_size > 10_000
