"""Harder worlds, fewer bytes and the further planners."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from teamwire.agents import Observation, ObservationConfig, observe, start
from teamwire.agents.field.terrain import terrain_of
from teamwire.agents.observation.planners import BUILT_IN
from teamwire.coordinator import InputError
from teamwire.coordinator.engine.blocks import Blocks
from teamwire.coordinator.engine.placement import InlinePlacement
from teamwire.coordinator.engine.rounds import Engine
from teamwire.coordinator.engine.run_options import RunOptions
from teamwire.coordinator.engine.station import StationPlan
from teamwire.coordinator.formats import frames
from teamwire.coordinator.studies.batch import run_batch
from tests.agents.observation.peers.test_own_rule import Forgetful
from tests.agents.observation.planners.test_own_planner import Wanderer
from tests.agents.observation.test_missions import BAD_LINKS, run, scenes

ROOMS = "..#..\n..#..\n.....\n.###.\n.....\n"
OPTIONS = {
    "forecast": {"planner": "forecast"},
    "own": {"planner": Wanderer},
    "map": {"map": ROOMS, "evade_range": 20, "view_range": 40, "steer": "1:75,45"},
    "tracks": {"tracks": {"step": [0, 90], "id": [1, 1], "x": [0, 90], "y": [5, 9]}},
    "noise": {"sensor_noise": 2, "view_range": 30, "planner": "forecast"},
    "thrift": {"encoding": "uint8", "min_change": 7},
    "hierarchy": {"supervisors": 2, "supervise_every": 2, "planner": "forecast"},
    "peers": {"sharing": "peers", "planner": "forecast", "radio_range": 60, "sensor_noise": 1},
    "flood": {"sharing": "peers", "share_rule": "periodic", "ttl": 3, "share_every": 7},
    "own-rule": {"sharing": "peers", "share_rule": Forgetful, "ttl": 2},
    "everything": {"supervisors": 3, "encoding": "uint16", "min_change": 4, "view_range": 25},
}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    def draw(text):
        file = tmp_path_factory.mktemp("maps") / "map.txt"
        file.write_text(text)
        return file

    return draw


def mean(seeds, **inputs):
    rows = run_batch(Observation, ObservationConfig.parse(inputs), seeds)
    return np.mean([row["mean_observed"] for row in rows])


def inside(points, rectangles):
    points = points[..., None, :]
    return ((points > rectangles[:, :2]) & (points < rectangles[:, 2:])).all(-1).any(-1)


def restored_course(config, bounds, pause):
    """The final state of a run that is saved at `pause`, and goes on in new objects."""
    saved = None
    for until in (pause, config.steps):
        placement = InlinePlacement(
            StationPlan(Observation(config), Blocks(bounds), False), RunOptions()
        )
        engine = Engine(placement)
        placement.open(saved and saved[0], {})
        if saved:
            engine.restore(frames.decode(saved[1]), {})
        while engine.step < until:
            list(engine.rounds(until, {}, None))
        saved = placement.save(until), frames.encode(engine.state())
    return engine.account()[0].digests.tolist(), engine.world.bodies.positions.tolist()


@pytest.mark.parametrize("links", [{}, BAD_LINKS])
@pytest.mark.parametrize("name", OPTIONS)
def test_no_option_depends_on_hosts_batches_or_saves(name, links, drawn):
    inputs = OPTIONS[name] | links | {"subset_size": 5, "steps": 90}
    if "map" in inputs:
        inputs["map"] = drawn(inputs["map"])
    config = ObservationConfig.parse(inputs)
    groups = len(Observation(config).groups())
    for row, actors in zip(run_batch(Observation, config, [5, 6, 7]), (1, 2, groups), strict=True):
        assert run(**inputs, seed=row["seed"], actors=actors).digest == row["digest"]
    bounds = [0, 5, config.agents]
    undisturbed = restored_course(config, bounds, 0)
    assert all(restored_course(config, bounds, pause) == undisturbed for pause in (21, 47))


@pytest.mark.parametrize(("size", "share"), [(12, 0.5), (1, 0.55)])
def test_forecast_misses_about_half_as_many(size, share):
    missed = [24 - mean(range(30), planner=p, subset_size=size) for p in ("forecast", "combined")]
    assert missed[0] <= share * missed[1]


def test_force_vectors_keep_up_with_kmeans():
    assert mean(range(10), planner="acmommt") > mean(range(10), planner="kmeans")


@pytest.mark.parametrize("planner", ["kmeans", "combined", "forecast", "acmommt"])
def test_large_worlds_plan_as_well_and_alike_on_any_hosts(planner):
    inputs = {"observers": 300, "targets": 600, "width": 750, "height": 750, "steps": 60}
    one, several = (run(planner=planner, actors=actors, **inputs) for actors in (1, 7))
    assert one.digest == several.digest
    assert (
        one.results.mean_observed > 1.3 * run(planner="stationary", **inputs).results.mean_observed
    )


@given(
    st.integers(0, 2**32),
    st.sampled_from(list(BUILT_IN)),
    st.sampled_from([0.7, 5, 100]),
    st.sampled_from([0, 25]),
)
def test_nobody_enters_or_sees_through_a_wall(drawn, seed, planner, speed, evade_range):
    random = np.random.default_rng(seed)
    ground = random.random(random.integers(2, 13, 2)) > 0.3
    ground[0, 0] = True
    regions, _ = ndimage.label(ground)
    ground = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    text = "\n".join("".join(row) for row in np.where(ground, ".", "#"))
    inputs = {"observer_speed": speed, "evade_range": evade_range, "steer": "0:75,45; 1:0,0"}
    course = list(
        scenes(map=drawn(text), planner=planner, seed=seed, height=90, steps=40, **inputs)
    )
    walls, shares = course[0].obstacles, np.linspace(0, 1, 60)[:, None, None]
    assert np.prod(walls[:, 2:] - walls[:, :2], axis=1).sum() == pytest.approx(
        (~ground).mean() * 13_500
    )
    bodies = np.array([np.vstack([scene.observers, scene.targets]) for scene in course])
    assert not inside(bodies, walls).any()
    # Where the straight line between two places meets a wall, a step's way leads around it.
    bent = inside(bodies[:-1] + shares[..., None] * np.diff(bodies, axis=0), walls).any(axis=0)
    corners = terrain_of(~ground[::-1], 150.0, 90.0).corners
    for step, body in np.argwhere(bent)[:: 1 + bent.sum() // 4]:
        points = np.vstack([bodies[step : step + 2, body], corners])
        hidden = inside(points + shares[..., None] * (points[:, None] - points), walls).any(axis=0)
        assert dijkstra(cdist(points, points) * ~hidden, indices=0)[1] <= speed + 1e-6
    end = course[-1]
    lines = end.observers[:, None] + shares[..., None] * (end.targets - end.observers[:, None])
    unblocked = (cdist(end.observers, end.targets) <= 15) & ~inside(lines, walls).any(axis=0)
    assert np.all(unblocked.any(axis=0) >= end.observed)


def test_an_observer_takes_the_shortest_way_around(drawn):
    with start(backend="inline", map=drawn(".#.\n.#.\n...\n"), steer="0:10,140") as mission:
        mission.advance(500)
        mission.change(steer="0:140,140")
        shortest = 2 * np.hypot(40, 90) + 50
        mission.advance(int(shortest))
        assert mission.world.scene().observers[0].tolist() != [140, 140]
        mission.advance(14)  # it passes each corner a little wide
        assert mission.world.scene().observers[0].tolist() == [140, 140]


def test_a_wall_hides_only_what_is_behind_it(drawn):
    tracks = {"step": [0, 0, 400, 400], "target": [0, 1] * 2, "x": [40, 110] * 2, "y": [140] * 4}
    inputs = {"observers": 1, "steer": "0:10,140", "sensor_range": 200, "steps": 400}
    scene = run(map=drawn(".#.\n.#.\n...\n"), tracks=tracks, **inputs).world.scene()
    assert scene.observed.tolist() == [True, False]


def test_targets_flee_from_near_observers_only():
    before, after = scenes(planner="stationary", observers=1, targets=300, evade_range=30, steps=1)
    distances = [cdist(scene.observers, scene.targets)[0] for scene in (before, after)]
    near = (distances[0] <= 30) & np.all(np.abs(before.targets - 75) < 74, axis=1)
    gains = distances[1] - distances[0]
    assert near.sum() > 5 and gains[near] == pytest.approx(0.5, abs=1e-5)
    assert gains[distances[0] > 30].min() < 0


def test_snapshots_are_noisy_and_limited_as_stated():
    world = run(targets=4000, sensor_noise=2, view_range=25, planner="stationary", steps=1).world
    scene, sensed = world.scene(), world.sensed()[0]
    in_view = cdist(scene.observers, scene.targets).min(axis=0) <= 25
    assert np.array_equal(sensed[:12], scene.observers)
    assert np.array_equal(~np.isnan(sensed[12:, 0]), in_view)
    errors = (sensed[12:] - scene.targets)[in_view]
    assert (errors.mean(), errors.std()) == pytest.approx((0, 2), abs=0.1)


@pytest.mark.parametrize(("encoding", "size"), [("uint16", 2), ("uint8", 1)])
def test_compact_coordinates_are_billed_as_such_and_stay_close(encoding, size):
    views = []
    result = run(planner=lambda view: views.append(view) or view.positions, encoding=encoding)
    assert result.traffic.bytes == run().traffic.bytes * size / 8
    error = np.abs(views[0].targets - next(scenes()).targets).max()
    assert 0 < error <= 75.001 / (256**size - 2)


def test_a_subset_hears_only_of_changes_that_matter():
    def snapshots(**inputs):
        return run(subset_size=12, **inputs).traffic.by_kind["snapshot"]["messages"]

    assert (snapshots(min_change=4), snapshots(min_change=7)) == (12, 6)
    assert snapshots(min_change=1, target_speed=0) == 1


def test_a_hierarchy_tells_each_subset_its_own_targets_and_bills_everything():
    views = []
    result = run(planner=lambda view: views.append(view) or view.positions, supervisors=1)
    known = np.array([~np.isnan(view.targets[:, 0]) for view in views]).reshape(12, 4, 24)
    assert known.sum(axis=1).max() == 1 and known.sum(axis=1).mean() > 0.9
    assert not np.array_equal(known[0], known[-1])
    assert all(np.flatnonzero(v.observers[:, 0] >= 0).tolist() == v.members.tolist() for v in views)
    counts = {kind: entry["messages"] for kind, entry in result.traffic.by_kind.items()}
    assert counts == {"snapshot": 4, "command": 96, "share": 48, "report": 16, "assignment": 16}


def test_supervisors_earn_their_keep():
    assert mean(range(5), supervisors=1) > 2 + mean(range(5), supervisors=1, outage="12")


@pytest.mark.parametrize("planner", BUILT_IN)
def test_every_planner_copes_with_knowing_little(planner):
    inputs = {"supervisors": 2, "view_range": 15, "subset_size": 5, "steer": "10:1,1; 11:2,2"}
    for size in ({"targets": 1}, {"observers": 100, "targets": 60, "width": 2000}):
        scene = run(planner=planner, encoding="uint8", steps=50, **inputs, **size).world.scene()
        assert np.isfinite(scene.destinations).all()


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"supervisors": 5}, "each needs a subset, and there are 4"),
        ({"view_range": 10}, "`view_range` is 10"),
        ({"encoding": "utf8"}, "one of float64, uint16, uint8"),
    ],
)
def test_contradictions_are_named(inputs, words):
    with pytest.raises(InputError, match=words):
        observe(backend="inline", **inputs)
