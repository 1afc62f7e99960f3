"""Reading maps, and walking among their walls."""

import gzip

import numba
import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from benchmarks.maps import city, maze, movingai_text, scattered
from teamwire.agents import Observation, ObservationConfig, observe, start
from teamwire.agents.field import walking
from teamwire.agents.field.map_file import load_map
from teamwire.agents.field.terrain import is_clear, open_place, terrain_of
from teamwire.agents.field.walking import no_ways, search_in, walk
from teamwire.coordinator import InputError
from teamwire.coordinator.records.recording import open_recording
from tests.agents.observation.test_extensions import inside, restored_course
from tests.agents.observation.test_missions import scenes

HEADER = "type octile\nheight 3\nwidth 4\nmap\n"
MOVINGAI = HEADER + ".G@S\n.TW.\nO...\n"
COURTYARD = ".......\n.#####.\n.#...#.\n.#####.\n.......\n"


@pytest.mark.parametrize(
    "text",
    [
        MOVINGAI,
        "A yard\n\n" + MOVINGAI.replace("\n", " \r\n\r\n"),
        MOVINGAI.replace("height 3\nwidth 4", "Width\t4\nHeight\t3"),
        MOVINGAI.encode("utf-16"),
        gzip.compress(MOVINGAI.encode(), mtime=0),
    ],
    ids=["plain", "untidy", "width first", "UTF-16", "gzip"],
)
def test_movingai_maps_are_read(text, saved):
    assert load_map(saved(text)).content.tolist() == [[1, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (MOVINGAI.replace("TW", "T?"), r"line 6: '\?' is not a cell"),
        (
            MOVINGAI.replace("TW", "T"),
            "line 6: it has 3 cells, but .* the width as 4",
        ),
        (MOVINGAI[:-5], "2 rows, and its header gives the height as 3"),
        (MOVINGAI + "....\n", "4 rows, and its header gives the height as 3"),
        (MOVINGAI.replace("3", "1025"), "1,024 cells a side"),
        (MOVINGAI.replace("width 4\n", ""), "line 1: MovingAI's header is"),
        (HEADER + "@@@@\n" * 3, "no open ground"),
        (".\n" * 1025, "1,024 cells a side"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_movingai_map_is_explained(text, words, saved):
    with pytest.raises(InputError, match=words):
        load_map(saved(text))


@pytest.mark.parametrize(
    ("text", "told", "field"),
    [
        (MOVINGAI, {}, (150, 112.5)),
        (MOVINGAI, {"width": 4}, (4, 3)),
        (MOVINGAI, {"height": 30}, (40, 30)),
        (MOVINGAI, {"width": 10, "height": 150}, (10, 150)),
        (COURTYARD, {}, (150, 150)),
    ],
    ids=["fitted", "width", "height", "both", "drawn"],
)
def test_the_field_keeps_movingai_cells_square_unless_told(text, told, field, saved):
    config = ObservationConfig.parse({"map": saved(text), **told})
    for each in (config, config.changed({"sensor_range": 3})):
        assert (each.width, each.height) == field


def test_nobody_starts_or_arrives_in_a_closed_pocket(saved):
    inputs = {"map": saved(COURTYARD), "width": 70, "height": 50, "steer": "0:35,27", "steps": 150}
    course = list(scenes(targets=200, planner="random", **inputs))
    bodies = np.array([np.vstack([scene.observers, scene.targets]) for scene in course])
    assert not inside(bodies, np.array([[10, 10, 60, 40]])).any()
    assert course[-1].observers[0, 0] == 35 and course[-1].observers[0, 1] in (9.5, 40.5)
    assert "3 cells" in observe(backend="inline", **inputs).notes[0]


@numba.njit
def sight(terrain, points):
    clear = [is_clear(terrain, p[0], p[1], q[0], q[1]) for p in points for q in points]
    return np.array(clear).reshape(len(points), -1)


@numba.njit
def walked(terrain, search, ways, place, x, y, stride):
    """Where a walker is after one stride toward a point, and the open place that stands for it."""
    place, goal = place.copy(), open_place(terrain, x, y)
    walk(terrain, search, ways, 0, place, goal, stride)
    return place, np.array(goal)


@pytest.mark.parametrize("most_sightings", [0, walking.MOST_SIGHTINGS])
@pytest.mark.parametrize(
    "walls",
    [scattered(24, 0.05), scattered(30, 0.33)[:20], maze(41, 1), maze(30, 3), city(48)],
    ids=["sparse", "dense", "narrow maze", "wide maze", "city"],
)
def test_a_way_is_as_long_as_the_shortest_over_all_corners(walls, most_sightings, monkeypatch):
    monkeypatch.setattr(walking, "MOST_SIGHTINGS", most_sightings)
    terrain, random = terrain_of(walls, 90.0, 50.0), np.random.default_rng(0)
    room = terrain, search_in(terrain)
    points = random.uniform(0, (90, 50), (14, 2))
    points[:4] = (points[:4] / (90, 50) * walls.shape[::-1]).round() * terrain[1:3]  # on vertices
    ends = [walked(*room, no_ways(1), points[0], x, y, 0.0)[1] for x, y in points]
    nodes = np.vstack([ends, terrain.corners])
    legs = cdist(nodes, nodes) * sight(terrain, nodes)
    for first, origin in enumerate(ends):
        for last, goal in enumerate(ends[:first]):
            kept = [first, last, *range(len(ends), len(nodes))]
            length = dijkstra(legs[np.ix_(kept, kept)], indices=0)[1]
            short, whole = (
                walked(*room, no_ways(1), origin, *goal, length + more)[0] for more in (-1e-4, 1e-6)
            )
            assert whole.tolist() == goal.tolist() != short.tolist()


def test_bends_cost_a_walker_no_time(saved):
    walls = np.zeros((3, 300), np.bool_)
    walls[:2, 2::6] = walls[1:, 5:-1:6] = True  # a slalom of 200 bends, under 60 units long
    inputs = {"width": 30, "observer_speed": 2, "steer": "0:0,0", "observers": 1}
    file = saved(movingai_text(walls))
    with start(backend="inline", map=file, height=1, **inputs) as mission:
        mission.advance(40)
        mission.change(steer="0:30,0")
        mission.advance(30)
        assert mission.world.scene().observers[0] == pytest.approx([30, 0], abs=1e-5)


def test_long_ways_survive_a_checkpoint(saved):
    inputs = {"map": saved(movingai_text(maze(81, 1))), "observer_speed": 30, "steps": 60}
    config = ObservationConfig.parse(inputs | {"steer": "0:1,1; 1:149,149", "planner": "random"})
    assert restored_course(config, [0, 12], 27) == restored_course(config, [0, 12], 0)


def test_only_missions_among_walls_have_the_revised_rule(saved):
    def revised(**inputs):
        config = ObservationConfig.parse(inputs)
        return "walking" in Observation(config).revisions(config)

    assert revised(map=saved(COURTYARD)) and not revised()


def test_the_rectangles_cover_just_the_walls():
    walls, covered = city(64), np.zeros((64, 64), int)
    for left, bottom, right, top in terrain_of(walls, 64.0, 64.0).rectangles.astype(int):
        covered[bottom:top, left:right] += 1
    assert np.array_equal(covered, walls)


def test_the_largest_map_is_recorded_once_and_in_every_step(saved, tmp_path):
    file, recording = saved(movingai_text(scattered(1024, 0.2))), tmp_path / "mission.rec"
    observe(backend="inline", map=file, steps=40, record=recording)
    assert len(open_recording(recording).scenes) == 41
    assert recording.stat().st_size < 3_000_000
