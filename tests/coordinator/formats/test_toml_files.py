import contextlib
import random

import pytest

from teamwire.coordinator.errors import InputError
from teamwire.coordinator.formats.toml_files import MAX_BYTES, keyed, read_toml
from teamwire.workbench import sweep

STUDY = b"""simulation = "team"
runs = 3
[fixed]
members = 20
[grid]
ttl = [2, 3]
instantiation_rule = ["always", "local"]
[sample]
points = 4
method = "random"
ranges = { density = [1, 10] }
"""


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "clean").write_bytes(STUDY)
    (tmp_path / "windows").write_bytes(b"\xef\xbb\xbf" + STUDY.replace(b"\n", b"\r\n"))
    assert read_toml(tmp_path / "windows", "study") == read_toml(tmp_path / "clean", "study")
    (tmp_path / "notepad").write_bytes(STUDY.decode().encode("utf-16"))
    assert read_toml(tmp_path / "notepad", "study") == read_toml(tmp_path / "clean", "study")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"runs = 3\nplanner = hill", "not valid TOML.*line 2"),
        ("runs = 3".encode("utf-16-le"), "Save the study as UTF-8"),
        (b"#" * (MAX_BYTES + 1), "limit for a study"),
        (b"a = " + b"[" * 5000, "too deeply"),
        (b"a = " + b"9" * 5000, "not valid TOML"),
    ],
    ids=["syntax", "encoding", "size", "depth", "digits"],
)
def test_an_unreadable_file_is_told_why(tmp_path, data, message):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_toml(tmp_path / "file", "study")


def test_keys_may_differ_in_case_and_hyphens_but_not_repeat():
    assert keyed({"Sensor-Range": 1}, ["sensor_range"], "[grid]") == {"sensor_range": 1}
    with pytest.raises(InputError, match="appears twice"):
        keyed({"TTL": 1, "ttl": 2}, ["ttl"], "[grid]")


@pytest.mark.parametrize("name", ["\0:a", "a" * 5000], ids=["nul", "long"])
def test_a_name_that_no_file_can_have_is_refused(name):
    inputs = {"team": ["routing", "network"], "observe": ["planner", "map", "tracks"]}
    studies = [{"simulation": s, "fixed": {key: name}} for s in inputs for key in inputs[s]]
    for study in [{"simulation": name}, *studies]:
        with pytest.raises(InputError):
            sweep(study, dry_run=True)


def test_a_mangled_study_is_read_or_refused(tmp_path):
    chance, file, read = random.Random(0), tmp_path / "study.toml", 0
    values = [
        b"[]",
        b"{}",
        b"nan",
        b"-1",
        b"1e400",
        b"true",
        b"2020-01-01",
        b'""',
        b"[[1]]",
        b"[{}]",
    ]
    values += [b"[nan, inf]", b'["a", 1]', b"{ ttl = 1 }", b"9" * 30, b'"a:\\u0000"', b"2"]
    for _ in range(1000):
        lines = STUDY.splitlines()
        at = chance.randrange(len(lines))
        line, cut = lines[at], chance.randrange(len(lines[at]))
        lines[at] = chance.choice(
            [
                line.partition(b"=")[0].strip(b"[]") + b"=" + chance.choice(values),
                line[:cut] + chance.randbytes(1) + line[cut + 1 :],
                chance.choice(lines),
                b"",
            ]
        )
        file.write_bytes(b"\n".join(lines))
        with contextlib.suppress(InputError):
            read += sweep(file, dry_run=True).runs > 0
    assert 0 < read < 500
