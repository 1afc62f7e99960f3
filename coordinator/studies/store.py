"""Writes a results folder so that it can be read, and resumed, after a kill at any moment.

New rows are added by replacing the last Parquet file with a longer one, until it is full or in use.
A reader therefore never sees half a file or a row twice, and a long sweep leaves few files.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import filelock
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import InputError, RunError
from ..formats.files import MANIFEST, InUse, replacing
from .results_folder import FAILED, FINISHED, ORDER, Manifest, Results, in_order, open_results
from .study_plan import StudyPlan

PART_ROWS = 10_000
_LOCK = ".lock"
_PARTIAL = re.compile(rf"\.\d+-(({FINISHED}|{FAILED})-\d+\.parquet|{MANIFEST})(\.partial)?")


class _Parts:
    """The numbered files that hold the finished runs, or the failed ones."""

    def __init__(self, results: Results, prefix: str) -> None:
        self._folder, self._prefix = results.folder, prefix
        numbers = [part.stem.partition("-")[2] for part in results.parts(prefix)]
        self._number = max(map(int, filter(str.isdecimal, numbers)), default=0)
        self._rows = pa.Table.from_batches([], results.manifest.arrow_schema)
        if self._file.exists():
            self._rows = results.read_part(self._file, list(results.columns))

    @property
    def _file(self) -> Path:
        return self._folder / f"{self._prefix}-{self._number:05}.parquet"

    def add(self, rows: list[dict[str, Any]]) -> None:
        added = pa.Table.from_pylist(rows, self._rows.schema)
        if len(self._rows) < PART_ROWS:
            with suppress(InUse):  # by a reader, on Windows
                self._write(pa.concat_tables([self._rows, added]))
                return
        self._number += 1
        self._write(added)

    def _write(self, rows: pa.Table) -> None:
        rows = in_order(rows)
        with _durable(self._file) as stream:
            pq.write_table(rows, stream, compression="zstd", write_page_checksum=True)
        self._rows = rows


class Store:
    """A folder that this process alone writes to. Get one from `open_store`."""

    def __init__(self, folder: Path, plan: StudyPlan) -> None:
        self.manifest, self.done = stored_runs(folder, plan)
        results = Results(folder, self.manifest)
        # Failed runs are tried again, and a folder without one good run takes any study.
        stale = results.parts(FAILED) + ([] if self.done.any() else results.parts())
        for file in stale + [file for file in folder.iterdir() if _PARTIAL.fullmatch(file.name)]:
            file.unlink()
        with _durable(folder / MANIFEST) as stream:
            stream.write(self.manifest.model_dump_json(indent=1).encode())
        self._finished, self._failed = _Parts(results, FINISHED), _Parts(results, FAILED)
        if not self.done.any():
            self._finished.add([])  # readers see the columns from the start

    def add(self, rows: list[dict[str, Any]]) -> None:
        """Put rows on the disk. Those with an `error` are kept apart."""
        if finished := [row for row in rows if "error" not in row]:
            self._finished.add(finished)
        if failed := [row for row in rows if "error" in row]:
            self._failed.add(failed)


@contextmanager
def open_store(folder: Path, plan: StudyPlan) -> Iterator[Store]:
    """Create or resume a folder, and keep other writers out of it."""
    _holds_a_study(folder)  # a folder that is not ours gets no lock file
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another sweep is writing to {folder}. Wait for it, or choose another `out`."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Change `out`.") from None
    with held:
        yield Store(folder, plan)


def stored_runs(folder: Path, plan: StudyPlan) -> tuple[Manifest, np.ndarray]:
    """The manifest to go on under, and whether the folder has each (point, replication)."""
    manifest = plan.manifest
    done = np.zeros((manifest.points, manifest.study.runs), np.bool_)
    if not _holds_a_study(folder):
        return manifest, done
    results = open_results(folder)
    for number, chunk in enumerate(filter(len, results.chunks(ORDER))):
        if number == 0:
            manifest = plan.continuing(results)
        points, replications = (np.array(chunk[name].to_pylist(), np.int64) for name in ORDER)
        if (replications >= manifest.study.runs).any():
            raise InputError(
                f"{folder} was started with `runs` = {results.manifest.study.runs}. Ask for at "
                "least as many, or choose another `out`."
            )
        done[points, replications] = True
    return manifest, done


def _holds_a_study(folder: Path) -> bool:
    if (folder / MANIFEST).is_file():
        return True
    if folder.exists() and not folder.is_dir():
        raise InputError(f"`out` must name a folder, but {folder} is a file.")
    if folder.is_dir() and any(not file.name.startswith(".") for file in folder.iterdir()):
        raise InputError(f"{folder} holds other files. Give `out` a new or empty folder.")
    return False


@contextmanager
def _durable(file: Path) -> Iterator[IO[bytes]]:
    """Replace a file, but only with one that has reached the disk."""
    try:
        with replacing(file) as partial, partial.open("wb") as stream:
            yield stream
    except InUse:
        raise
    except OSError as error:
        raise RunError(
            f"Cannot write to {file.parent}: {error.strerror or error}. The runs stored so far "
            "are intact. Make room or restore access, then repeat the command to finish."
        ) from None
