import os
import re
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from teamwire.coordinator import RunError
from teamwire.coordinator.formats.files import replacing
from tests.coordinator.disks import files_limited_to


def test_no_pattern_for_the_file_matches_its_partial(tmp_path):
    with replacing(tmp_path / "a.parquet") as partial:
        partial.write_text("half")
        assert not list(tmp_path.glob("*.parquet"))  # as DuckDB's does, this matches hidden files
    assert os.listdir(tmp_path) == ["a.parquet"]


def test_the_file_is_synced_before_it_takes_its_place_and_the_folder_after(tmp_path, monkeypatch):
    file, synced = tmp_path / "a", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, file.exists())))
    with replacing(file) as partial:
        partial.write_text("whole")
    folder = [] if sys.platform == "win32" else [(tmp_path.stat().st_ino, True)]
    assert synced == [(file.stat().st_ino, False), *folder]


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write_bytes(bytes(2**21)),
        lambda file: pq.write_table(pa.table({"x": np.sqrt(np.arange(400_000))}), file),
    ],
)
def test_a_full_disk_names_the_file_and_keeps_the_earlier_one(tmp_path, write):
    (file := tmp_path / "mine.parquet").write_text("earlier")
    with (
        pytest.raises(RunError, match=f"Cannot write {re.escape(str(file))}: File too large"),
        files_limited_to(2**20),
        replacing(file) as partial,
    ):
        write(partial)
    assert (os.listdir(tmp_path), file.read_text()) == (["mine.parquet"], "earlier")


def test_an_error_about_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match="source"), replacing(tmp_path / "a"):
        (tmp_path / "source").read_text()
