"""The reader of maps."""

import contextlib
import re

import numpy as np
import pytest

from teamwire.agents import ObservationConfig, observe
from teamwire.agents.field.map_file import load_map
from teamwire.coordinator import InputError
from teamwire.workbench import sweep
from tests.paths import EXAMPLES

MAP = "..#.\n.##.\n....\n"
CSV_MAP = "0,0,1,0\n0,1,1,0\n0,0,0,0\n"


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        "\ufeff" + MAP.replace("\n", "  \r\n\r\n"),
        "# The yard, 2 by 3\n\n" + MAP.replace("#", "X"),
        "sep=,\n" + CSV_MAP,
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
        pytest.param("#" + " " * 900_000 + "#", "line 1: a cell is blank", id="long blank"),
        ("##\n", "no open ground"),
        ("", "no rows"),
        ("." * 1025, "1,024 cells a side"),
    ],
)
def test_a_bad_map_is_explained(text, words, saved):
    with pytest.raises(InputError, match=words):
        load_map(saved(text))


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


@pytest.mark.parametrize(
    ("option", "text", "check"),
    [("map", MAP, check_map), ("map", CSV_MAP, check_map)],
    ids=["drawn map", "CSV map"],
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
