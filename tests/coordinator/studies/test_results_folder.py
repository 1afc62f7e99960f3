import contextlib
import random
import re
import shutil

import pyarrow.parquet as pq
import pytest

from teamwire.coordinator import InputError, open_results
from teamwire.workbench import compare, export, sweep
from tests.coordinator.damage import assert_same_or_refused
from tests.dice import study

STUDY = study(runs=6, grid={"shift": [0, 1], "colour": ["red", "blue"]})


@pytest.fixture
def folder(tmp_path):
    return sweep(STUDY, tmp_path / "runs", backend="inline").folder


def test_a_damaged_part_is_refused_or_read_whole(folder):
    (part,) = open_results(folder).parts()
    assert_same_or_refused(part, lambda: open_results(folder).table().to_pylist(), 500)


def test_a_copied_part_does_not_count_twice(folder):
    shutil.copy(folder / "runs-00000.parquet", folder / "runs-00000 (copy).parquet")
    with pytest.raises(InputError, match="holds some runs twice"):
        export(folder, folder.with_suffix(".csv"))


@pytest.mark.parametrize("point", [-1, 4, None])
def test_a_run_outside_the_study_is_refused(folder, point):
    (part,) = open_results(folder).parts()
    rows = pq.read_table(part)
    stray = rows.to_pylist()[0] | {"point": point}
    pq.write_table(rows.from_pylist([stray], rows.schema), part)
    with pytest.raises(InputError, match="not of the study"):
        sweep(STUDY, folder, backend="inline")


def test_a_value_that_the_manifest_does_not_list_is_named(folder):
    manifest = folder / "_study.json"
    manifest.write_text(manifest.read_text().replace("blue", "blau"))
    with pytest.raises(InputError, match="values of `colour`"):
        compare(folder, "colour")


def test_a_mangled_manifest_is_refused_or_changes_no_score(folder):
    def scores():
        sweep(STUDY, folder, dry_run=True)
        return compare(folder, "colour", measure="score").to_json()["differences"]

    manifest, expected, chance, read = folder / "_study.json", scores(), random.Random(0), 0
    whole = manifest.read_text()
    tokens = list(re.finditer(r'"[^"]*"|-?[\d.]+|null', whole))
    values = ["-1", "0", "9" * 20, "1e999", "null", "[]", '""', '"str"', '"measure"', "true"]
    for _ in range(300):
        token = chance.choice(chance.choice([tokens, tokens[:40]]))  # the study comes first
        value = chance.choice([*values, chance.choice(tokens)[0]])
        manifest.write_text(whole[: token.start()] + value + whole[token.end() :])
        with contextlib.suppress(InputError):
            assert scores() == expected
            read += 1
    assert 0 < read < 300
