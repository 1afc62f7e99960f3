"""The readers of maps and tracks."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest

from teamwire.agents import ObservationConfig, observe
from teamwire.agents.map_file import load_map
from teamwire.agents.track_file import load_tracks
from teamwire.coordinator import InputError
from teamwire.workbench import sweep

EXAMPLES = Path(__file__).parents[2] / "examples"
MAP = "..#.\n.##.\n....\n"
CSV_MAP = "0,0,1,0\n0,1,1,0\n0,0,0,0\n"
TRACKS = "step,target,x,y\n0,a,0,0\n0,b,9,9\n10,a,5,0\n10,b,9,4\n20,a,5,5\n20,b,4,4\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        "\ufeff" + MAP.replace("\n", "  \r\n\r\n"),
        "# The yard, 2 by 3\n\n" + MAP.replace("#", "X"),
        "0;0;1;0;\n0;1;1;0;\n0;0;0;0;\n;;;;\n",
        "0.0,0.0,1.0,0.0\n0.0,1.0,1.0,0.0\n0.0,0.0,0.0,0.0\n",
        "  . . # .\n  . # # .\n  . . . .",
    ],
)
def test_a_map_is_read_as_people_draw_it(text, saved):
    assert load_map(saved(text)).content.tolist() == [[0, 0, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0]]


def test_a_lone_decimal_is_one_cell(saved):
    assert load_map(saved("0.0\n1.0\n")).content.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("...\n..\n", "line 2: it has 2 cells, but line 1 has 3"),
        ("...\n.o.\n", "line 2: 'o' is not a cell"),
        (".oo.\n....\n", "line 1: 'o' is not a cell"),
        (",0,0\n0,0,\n", "line 2: a cell is blank"),
        ("NaN,0,0\n0,0,0\n", "line 1: 'NaN' is not a cell"),
        ("0,,1\n0,,1\n", "line 1: a cell is blank"),
        ("#   #\n#   #\n", "line 1: a cell is blank"),
        ("..#.\n..#.\n", "line 1: the ground in cell 4 is walled off"),
        pytest.param("#" + " " * 900_000 + "#", "line 1: a cell is blank", id="long blank"),
        ("##\n", "no open ground"),
        ("", "no rows"),
        ("." * 201, "200 cells a side"),
        (MAP.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_map_is_explained(text, words, saved):
    with pytest.raises(InputError, match=words):
        load_map(saved(text))


def test_targets_follow_their_tracks_which_set_the_mission(saved):
    result = observe(backend="inline", tracks=saved(TRACKS))
    assert (result.config.targets, result.steps, result.config.target_speed) == (2, 20, 0.5)
    course = result.world.tracks().targets
    assert course[[0, 4, 20]].tolist() == [[[0, 0], [9, 9]], [[2, 0], [9, 7]], [[5, 5], [4, 4]]]


def test_tracks_are_read_as_people_save_them(saved):
    header, *rows = TRACKS.replace(",", ";").replace("target", "ID").splitlines()
    text = "\ufeffFlight 7\r\n" + "\r\n".join([header.upper(), *reversed(rows), ""])
    assert load_tracks(saved(text)).fingerprint == load_tracks(saved(TRACKS)).fingerprint


@pytest.mark.parametrize(
    ("text", "inputs", "words"),
    [
        (TRACKS.replace("10,b,9,4\n", ""), {}, "row 6: target b has a gap.*step 10"),
        (TRACKS.replace("20,", "30,"), {}, "row 6: there is a gap: step 30 follows step 10"),
        (
            TRACKS + "10,a,1,1\n",
            {},
            "row 8: target a is at step 10 for the second time, after row 4",
        ),
        (TRACKS.replace("10,b", "10,bb"), {}, "row 5: target bb is unknown"),
        (TRACKS.replace("10,b", '10,"b\nc"'), {}, r"row 5: target 'b\\nc' is unknown"),
        (TRACKS, {"targets": 1}, "row 3: target b is unknown"),
        (TRACKS.replace("9,4", "9,151"), {}, "row 5: 9,151 is off the field"),
        (TRACKS.replace("9,4", "9,"), {}, "row 5: y is empty"),
        (TRACKS.replace("step", "when"), {}, "needs the columns step, target, x and y"),
        (TRACKS, {"steps": 22}, "over 20 steps"),
        (TRACKS, {"evade_range": 5}, "both follow `tracks` and flee"),
    ],
)
def test_bad_tracks_are_named_with_their_row(text, inputs, words, saved):
    with pytest.raises(InputError, match=words):
        observe(backend="inline", tracks=saved(text), **inputs)


def damaged(text, random):
    """A few bytes are changed, added or lost, or a stretch is repeated or cut out."""
    content, pieces = bytearray(text.encode()), [*b'.#01x,;\t\n\r "-e9\x00\x0c\xff']
    for _ in range(random.integers(1, 4)):
        at = random.integers(len(content) + 1)
        stretch = slice(at, at + random.integers(20))
        if random.random() < 0.2:
            content[stretch] = content[stretch] * int(random.choice([0, 2]))
        else:
            content[at : at + random.integers(2)] = [random.choice(pieces)] * random.integers(3)
    return bytes(content)


def check_map(config, text):
    """Every cell that the file shows is in the map, in its line and in order."""
    shown = [
        re.findall(r"[#x1]|[.0]", re.sub(r"(?<=[01])\.0+", "", line)) for line in text.splitlines()
    ]
    walls = [[cell in "#x1" for cell in cells] for cells in shown if cells]
    assert config.map.content[::-1].tolist() == walls


def check_tracks(config, text):
    """Every line below the header is one point, with the numbers that it shows."""
    tracks, lines = config.tracks.content, re.split(r"\r\n?|\n", text)
    below = range(1 + next(at for at, line in enumerate(lines) if "step" in line), len(lines))
    assert sorted(tracks.rows.flat) == [at + 1 for at in below if lines[at].strip(', \t\f"')]
    steps = np.zeros(tracks.rows.shape)
    for place, row in np.ndenumerate(tracks.rows):
        cells = [cell.strip() for cell in lines[row - 1].replace('"', "").split(",")]
        steps[place] = float(cells[0])
        assert tracks.names[place[1]] in (cells[1], repr(cells[1]))
        assert [float(cell) for cell in cells[2:4]] == tracks.points[place].tolist()
    assert np.all(steps[0, 0] + tracks.every * np.arange(len(steps)) == steps.T)


@pytest.mark.parametrize(
    ("option", "text", "check"),
    [("map", MAP, check_map), ("map", CSV_MAP, check_map), ("tracks", TRACKS, check_tracks)],
    ids=["drawn map", "CSV map", "tracks"],
)
def test_a_damaged_file_is_read_as_it_stands_or_refused(option, text, check, saved):
    random, ran = np.random.default_rng(0), 0
    for _ in range(400):
        content = damaged(text, random)
        with contextlib.suppress(InputError):
            inputs = {"planner": "kmeans", "steps": 5, option: saved(content)}
            check(ObservationConfig.parse(inputs), content.decode())
            result = observe(backend="inline", **inputs)
            assert np.isfinite(result.world.bodies.positions).all()
            ran += 1
    assert 10 < ran < 390


@pytest.mark.parametrize("study", sorted(EXAMPLES.glob("link-costs/*.toml")), ids=lambda p: p.stem)
def test_the_studies_of_link_costs_are_valid(study, tmp_path):
    assert sweep(study, tmp_path / "out", dry_run=True).runs >= 180
