"""Targets that follow users' tracks."""

import contextlib
import csv
import json

import numpy as np
import pytest

from teamwire.agents import ObservationConfig, observe
from teamwire.agents.field.track_file import load_tracks
from teamwire.agents.observation.planners import BUILT_IN
from teamwire.console import main
from teamwire.console.page.readings import field_picture
from teamwire.console.page.readings.overview import overview_of
from teamwire.coordinator import InputError, open_recording
from teamwire.workbench import replay
from tests.agents.field.test_map_files import damaged

EVEN = "step,target,x,y\n0,a,0,0\n0,b,9,9\n10,a,5,0\n10,b,9,4\n20,a,5,5\n20,b,4,4\n"
# In steps of 6 frames: a stays from 0 to 4, and b from 2.5 to 6.
ROWS = [(780, "a", -4, 10), (786, "a", -2, 10), (792, "a", 0, 10), (804, "a", 0, 18)]
ROWS += [(795, "b", 6, 12), (801, "b", 4, 12), (816, "b", 4, 17)]
GONE = [np.nan, np.nan]
COURSE = [
    [[0, 0], GONE],
    [[2, 0], GONE],
    [[4, 0], GONE],
    [[4, 4], [9, 2]],
    [[4, 8], [8, 3]],
    [GONE, [8, 5]],
    [GONE, [8, 7]],
]


def written(header, row, rows=ROWS):
    return header + "\n" + "".join(row.format(*r, n=n) + "\n" for n, r in enumerate(rows))


UNEVEN = written("frame,id,x,y", "{},{},{},{}")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "file"

    return save


def run(tracks, **inputs):
    return observe(backend="inline", tracks=tracks, **{"planner": "kmeans"} | inputs)


def test_an_even_file_inside_the_field_is_taken_as_it_is(saved):
    result = run(saved(EVEN), update_every=3)
    config = result.config
    assert (config.targets, config.steps, config.target_speed, config.width) == (2, 20, 0.5, 150)
    course = result.world.tracks().targets
    assert course[[0, 4, 20]].tolist() == [[[0, 0], [9, 9]], [[2, 0], [9, 7]], [[5, 5], [4, 4]]]
    assert not result.notes
    # Recordings, checkpoints and results folders hold these.
    assert result.digest == "da1531ba6666075794882ee5741004e3"
    assert result.simulation.config.fingerprint() == "ef0ff0b628671864"


def test_a_mission_without_tracks_does_not_mention_them():
    result = observe(backend="inline", planner="kmeans", steps=2)
    assert list(result.results) == ["mean_observed"]
    assert not {"track_columns", "track_step"} & result.config.keys()


def test_targets_come_and_go_on_a_fitted_field(saved):
    result = run(saved(UNEVEN))
    config = result.config
    assert (config.width, config.height, config.track_step, config.steps) == (10, 8, 6, 6)
    np.testing.assert_array_equal(result.world.tracks().targets, COURSE)
    assert result.series["mean_present"].to_pylist() == [1, 1, 2, 2, 1, 1]
    assert result.results == {"mean_observed": 8 / 6, "mean_present": 8 / 6}  # all are in range
    assert "The field's 0,0 is the file's -4,10." in result.notes
    assert (
        "Fitted to the tracks: `width` 10, `height` 8, `track_step` 6, `steps` 6." in result.notes
    )


def test_what_is_told_is_not_fitted(saved):
    result = run(saved(UNEVEN), track_step=3, steps=14, width=30, height=20)
    np.testing.assert_array_equal(result.world.tracks().targets[:13:2], np.add(COURSE, [0, 10]))
    assert result.series["mean_present"].to_pylist() == [1] * 4 + [2] * 4 + [1] * 4 + [0] * 2
    assert not any(note.startswith("Fitted") for note in result.notes)


@pytest.mark.parametrize("text", [EVEN, UNEVEN, EVEN.replace("9,4", "9,400")])
def test_the_fitted_inputs_give_the_same_mission_when_they_are_told(text, saved):
    result = run(saved(text))
    again = observe(backend="inline", **result.config)
    assert again.digest == result.digest
    np.testing.assert_array_equal(again.world.tracks().targets, result.world.tracks().targets)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (written("", "  {:.7e}   {}   {:.7e}   0.0   {:.7e}   1.5"), "step,target,x,-,y"),
        (written("", "{1}\t{0}\t{2}\t{3}").replace("a", "x").replace("b", "y"), "target,step,x,y"),
        (written(",a,a,y,x", "{n},{},{},{},{}"), "-, Time, target, x, y, -"),
        (written("X;Y;id;trajectory_id;t", "{2},0;{3},0;{n};{1};{0}"), ""),
        (written("Vehicle_ID,Frame_ID,Local_X,Local_Y,v_x", "{1},{0},{2},{3},1"), ""),
        (written("Run 7\nTime (s),Name,X (m),Y (m)", "{},{},{},{}", ROWS[::-1]), ""),
        (UNEVEN + "786,a,-2,10\n790,b,NA,NA\n900,c,,\n", ""),
        (written("t,id,x,y", "{},{},{},{}", [(1.7e9 + t / 60, *rest) for t, *rest in ROWS]), ""),
    ],
)
def test_columns_are_found_as_people_write_them(text, columns, saved):
    result = run(saved(text), track_columns=columns)
    np.testing.assert_array_equal(result.world.tracks().targets, COURSE)


def test_a_table_in_memory_may_have_clock_times():
    times = np.array(["2024-05-31T23:59:58", "2024-06-01T00:00:00"], "M8[us]")
    assert run({"time": times, "id": [7, 7], "x": [0, 5], "y": [0, 5]}).config.track_step == 2


def timed(*times, header="time"):
    return f"{header},id,x,y\n" + "".join(f"{time},a,{n},0\n" for n, time in enumerate(times))


@pytest.mark.parametrize(
    ("text", "columns", "seconds"),
    [
        (timed("2024-05-31T23:59:59.5Z", "2024-06-01T02:00:01+02:00"), "", 1.5),
        (timed("2024-05-02 09:00:25+00", "2024-05-02 09:00:30+00"), "", 5),
        (timed("31/03/2021 23:22", "01/04/2021 00:22"), "", 3600),
        (timed("3/31/21 11:22 PM", "4/1/21 12:22 AM"), "", 3600),
        (timed("01.02.2021 9:00", "02.02.2021 9:00"), "", 86400),
        (timed("01/02/2021 09:00", "01/02/2021 09:01"), "", 60),
        (timed("01/02/2021", "02/02/2021"), "dmy,target,x,y", 86400),
        (timed("01/02/2021", "02/02/2021"), "mdy,target,x,y", 31 * 86400),
        (timed("2021/02/01 09:00", "2021/02/02 09:00"), "", 86400),
        (timed("28-Feb-2021 09:00 UTC", "01-Mar-2021 09:00 UTC"), "", 86400),
        (timed("9:59:58", "10:00:01"), "", 3),
        (timed("2021-02-01,23:59:00", "2021-02-02,00:01:00", header="Date,Time"), "", 120),
    ],
)
def test_clock_times_become_seconds(text, columns, seconds, saved):
    assert load_tracks(saved(text)).content.paths(columns).times.tolist() == [0, seconds]


@pytest.mark.parametrize(
    ("header", "places", "columns", "sides"),
    [
        ("longitude,latitude", ("10,59.995", "10.01,60.005"), "", (556, 1112)),
        ("LAT,LON", ("-60.005,179.995", "-59.995,-179.995"), "", (556, 1112)),
        ("X,Y", ("10,59.995", "10.01,60.005"), "", (556, 1112)),
        ("X,Y", ("10,59.995", "10.01,60.005"), "time,target,x,y", (1, 1)),
        ("X,Y", ("10,50", "17,54"), "", (7, 4)),
        ("location-long,location-lat", ("0,-10", "30,10"), "", (3336, 2224)),  # in kilometres
    ],
)
def test_degrees_become_metres(header, places, columns, sides, saved):
    text = f"time,id,{header}\n09:00:00,a,{places[0]}\n09:00:05,a,{places[1]}\n"
    config = ObservationConfig.parse({"tracks": saved(text), "track_columns": columns})
    assert (config.width, config.height) == sides


def test_degrees_are_recognised_at_even_steps_too(saved):
    config = run(saved("step,id,x,y\n0,a,-10.01,59.995\n1,a,-10,60.005\n")).config
    assert (config.width, config.height) == (556, 1112)


def test_a_list_of_columns_may_start_with_a_dash(saved, capsys):
    file = str(saved(written("", "{n} {} {} {} {}")))
    options = "--backend inline --planner kmeans --track-columns -,step,target,x,y --json"
    assert main.run(["observe", "--tracks", file, *options.split()]) == 0
    assert json.loads(capsys.readouterr().out)["config"]["steps"] == 6


def test_fixes_within_one_tick_of_the_clock_are_merged(saved):
    paths = load_tracks(saved(timed("09:00", "09:01", "09:01"))).content.paths()
    assert paths.points.tolist() == [[0, 0], [1.5, 0]]


@pytest.mark.parametrize(
    ("text", "inputs", "words"),
    [
        (EVEN + "10,a,1,1\n", {}, "row 8: target 'a' is in two places at once, here and in row 4"),
        (EVEN, {"targets": 1}, "has 2 targets, but `targets` is 1"),
        (EVEN.replace("9,4", "9,"), {}, "row 5: y is empty"),
        (EVEN.replace("step", "when"), {}, "no column is clearly the step.*`track_columns`"),
        (EVEN, {"steps": 22}, "over 20 steps"),
        (EVEN, {"evade_range": 5}, "both follow `tracks` and flee"),
        (UNEVEN, {"width": 9}, "`width` is 9, but .* span 10"),
        (UNEVEN, {"track_step": 1e-6}, "Raise `track_step`"),
        (UNEVEN, {"track_columns": "step,target,x,lat"}, "must name, once each"),
        (UNEVEN, {"track_columns": "step,target,x,-,y"}, "has 4 columns"),
        (written("", "{} {} {} {}"), {}, "has no header.*`track_columns`"),
        (written("t,id,pos_x,local_x,y", "{0},{1},{2},{2},{3}"), {}, "pos_x or local_x could be"),
        ("t,id,lon,lat\n0,a,10,50\n1,a,181,91\n", {}, "row 3: no place has longitude 181"),
        (timed("01/02/2021", "02/02/2021"), {}, "row 3: .* day or the month first.*dmy or mdy"),
        (timed("13/02/2021", "02/14/2021"), {}, "row 3: '02/14/2021' is not a time like"),
        (timed("2021-02-01 09:00", "7"), {}, "row 3: '7' is not a time"),
        (timed("2021-02-01 09:00Z", "2021-02-01 09:01"), {}, "row 3: only one .* a zone"),
        (timed("23:59:00", "00:01:00"), {}, "row 3: .* another day"),
    ],
)
def test_bad_tracks_are_explained(text, inputs, words, saved):
    with pytest.raises(InputError, match=words):
        run(saved(text), **inputs)


def test_a_damaged_file_is_read_as_it_stands_or_refused(saved):
    random, ran = np.random.default_rng(0), 0
    for _ in range(300):
        content = damaged(UNEVEN, random)
        with contextlib.suppress(InputError):
            result = run(saved(content), steps=5)
            rows = csv.reader(content.decode("cp1252").replace("\r", "\n").split("\n"))
            rows = [[cell.strip() for cell in row] for row in rows]
            rows = [row for row in rows if any(row[2:]) and not row[0].startswith("#")]
            shown = {(float(row[2]), float(row[3])) for row in rows if row[2].lower() != "x"}
            points = result.simulation.config.tracks.content.paths().points
            assert set(map(tuple, points.tolist())) == shown
            ran += 1
    assert 10 < ran < 290


def visits():
    """Sixty targets that each cross a part of the field, with nobody there from step 40 to 60."""
    random = np.random.default_rng(1)
    come = random.uniform(0, 25, 60) + 60 * (np.arange(60) % 2)
    x, y = random.uniform(-100, 100, (2, 60, 1)) + random.uniform(-1, 1, (2, 60, 15)).cumsum(axis=2)
    times = come[:, None] + np.arange(15)
    return {"t": times.ravel(), "id": np.arange(60).repeat(15), "x": x.ravel(), "y": y.ravel()}


@pytest.mark.parametrize("planner", BUILT_IN)
@pytest.mark.parametrize("more", [{}, {"supervisors": 2, "encoding": "uint8", "min_change": 1}])
def test_every_planner_copes_with_absent_targets(planner, more):
    inputs = {"planner": planner, "update_every": 2, "observer_speed": 10} | more
    result = run(visits(), **inputs)
    observers, targets = result.world.tracks()
    distances = np.linalg.norm(observers[1:, :, None] - targets[1:, None], axis=3)
    assert np.isfinite(observers).all()
    assert result.series["mean_observed"].to_pylist() == (distances <= 15).any(1).sum(1).tolist()
    assert (
        result.series["mean_present"].to_pylist() == np.isfinite(targets[1:, :, 0]).sum(1).tolist()
    )
    if planner not in ("random", "stationary"):
        still = run(visits(), planner="stationary")
        assert result.results.mean_observed > 1.3 * still.results.mean_observed


def test_a_map_keeps_its_field_while_targets_come_and_go(tmp_path):
    (tmp_path / "map.txt").write_text("...\n.#.\n...\n")
    tracks = {"t": [0, 1, 9, 4, 5], "id": [1, 1, 1, 2, 2], "x": [9, 9, 9, 80, 80], "y": [20] * 5}
    result = run(tracks, map=tmp_path / "map.txt", sensor_range=300, update_every=1)
    assert (result.config.width, result.config.steps) == (150, 9)
    assert result.series["mean_observed"].to_pylist() == [1, 1, 1, 2, 2, 1, 1, 1, 1]


def test_a_planner_is_not_shown_the_tracks(saved):
    seen = ObservationConfig.parse({"tracks": saved(UNEVEN)}).for_planner(seed=3)
    assert (seen.tracks, seen.fingerprint(), seen.seed, seen.width) == ("", "", 3, 10)


def test_a_recording_verifies_and_plays(saved, tmp_path):
    file, record = saved(written("", "{} {} {} {}")), str(tmp_path / "mission.rec")
    run(file, track_columns="step,target,x,y", record=record, changes={3: {"sensor_range": 2}})
    again = {"verify": True, "set": {"tracks": file}, "backend": "inline"}
    assert replay(record, out=tmp_path / "mission.gif", frames=3, **again).verification[0]


def test_the_page_is_sent_no_absent_target(saved, tmp_path):
    run(saved(UNEVEN), record=str(tmp_path / "mission.rec"))
    overview = overview_of(open_recording(tmp_path / "mission.rec")).at(1)
    targets = json.loads(json.dumps(field_picture.moving(overview)["targets"], allow_nan=False))
    assert (targets, field_picture.heading(overview)) == ([[2, 0], None], "1 of 1 observed")
