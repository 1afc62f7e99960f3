"""Reads a results folder. It holds data alone: nothing that it names is imported or run."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pydantic

from ..errors import InputError
from ..formats.files import MANIFEST, PathLike
from ..formats.parquet_files import open_parquet
from .aggregation import as_numbers
from .design import MAX_RUNS

FORMAT = 1
FINISHED, FAILED = "runs", "failed"  # what the names of the Parquet files start with
ORDER = ("point", "replication")
ARROW_TYPES = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "str": pa.string()}
Value = bool | int | float | str | None


class Column(pydantic.BaseModel, frozen=True, defer_build=True):
    """What a folder records about one column."""

    role: Literal["input", "measure", "traffic", "record"]
    kind: Literal["int", "float", "bool", "str"]
    label: str
    unit: str = ""
    low: float | None = None
    high: float | None = None
    high_input: str = ""
    may_not_finish: bool = False  # if so, an empty cell is a run that did not
    default: Value = None
    choices: tuple[str, ...] = ()
    decimals: int | None = None
    changes: str = "fixed"


class StoredSample(pydantic.BaseModel, defer_build=True):
    points: pydantic.PositiveInt
    method: str
    ranges: dict[str, list[Value]]


class StoredStudy(pydantic.BaseModel, defer_build=True):
    simulation: str
    runs: pydantic.PositiveInt
    seed: int
    fixed: dict[str, Value]
    grid: dict[str, pydantic.conlist(Value, min_length=1)]  # pyright: ignore
    sample: StoredSample | None = None

    @property
    def ranges(self) -> dict[str, list[Value]]:
        return self.sample.ranges if self.sample else {}


class _Versioned(pydantic.BaseModel, defer_build=True):
    format: int


class Manifest(_Versioned):
    """What the rows of a folder are."""

    teamwire: str
    simulation_version: int
    study: StoredStudy
    points: int
    design: str  # a hash of every point's inputs, and of the files that they name
    columns: dict[str, Column]
    revisions: list[str] = []  # the names of the revised rules that the runs followed

    @pydantic.model_validator(mode="after")
    def _fits_its_study(self) -> "Manifest":
        study = self.study
        roles = dict.fromkeys([*ORDER, "seed", "digest", "error"], "record")
        roles |= dict.fromkeys([*study.grid, *study.ranges], "input")
        if not roles.items() <= {(name, column.role) for name, column in self.columns.items()}:
            raise ValueError("columns are missing")
        samples = study.sample.points if study.sample else 1
        points = samples * math.prod(map(len, study.grid.values()))
        if self.points != points or points * study.runs > MAX_RUNS:
            raise ValueError("no sweep has this size")
        return self

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema({name: ARROW_TYPES[column.kind] for name, column in self.columns.items()})


class Results:
    """A sweep's folder, finished or not."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest, self.columns = folder, manifest, manifest.columns
        self.simulation = manifest.study.simulation
        self.grid, self.ranges = manifest.study.grid, manifest.study.ranges
        self.varied = [name for name, values in self.grid.items() if len(values) > 1]
        self.varied += self.ranges
        self.inputs, self.measures = self._with_role("input"), self._with_role("measure")
        self.outputs = self.measures | self._with_role("traffic")
        self.planned = manifest.points * manifest.study.runs

    def parts(self, prefix: str = FINISHED) -> list[Path]:
        return sorted(self.folder.glob(f"{prefix}-*.parquet"))

    def chunks(
        self, columns: Sequence[str] | None = None, prefix: str = FINISHED
    ) -> Iterator[pa.Table]:
        """The runs a file at a time, for a folder that need not fit in memory."""
        names, seen = list(columns or self.columns), np.zeros(self.planned, np.bool_)
        for part in self.parts(prefix):
            chunk = self.read_part(part, list(dict.fromkeys([*names, *ORDER])))
            runs = self._run_numbers(part, chunk)
            if seen[runs].any() or len(np.unique(runs)) < len(runs):
                raise InputError(
                    f"{self.folder} holds some runs twice, such as those in {part.name}. If a "
                    "file there is a copy, move it out of the folder."
                )
            seen[runs] = True
            yield chunk.select(names)

    def read_part(self, part: Path, columns: list[str]) -> pa.Table:
        with open_parquet(part, _misfit(part)) as file:
            chunk = file.read(columns, use_threads=False)
            chunk.validate(full=True)
            whole = len(chunk) == file.metadata.num_rows
        schema = self.manifest.arrow_schema
        if not (whole and chunk.schema.equals(pa.schema([schema.field(n) for n in columns]))):
            raise InputError(_misfit(part))
        return chunk

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """The runs that did not fail, by point and replication."""
        return self._gathered(FINISHED, list(columns or self.columns))

    def failures(self) -> pa.Table:
        """The runs that failed, each with its cause in `error`."""
        return self._gathered(FAILED, list(self.columns))

    def unfinished(self) -> dict[str, int]:
        """For each result that some runs did not finish, how many. Their cells are empty."""
        names = [name for name, column in self.measures.items() if column.may_not_finish]
        counts = Counter[str]()
        for chunk in self.chunks(names) if names else ():
            counts.update({name: chunk[name].null_count for name in names})
        return dict(+counts)

    def _gathered(self, prefix: str, columns: list[str]) -> pa.Table:
        names = list(dict.fromkeys([*columns, *ORDER]))
        none = pa.Table.from_batches([], self.manifest.arrow_schema).select(names)
        table = pa.concat_tables([none, *self.chunks(names, prefix)])
        return in_order(table).select(columns)

    def _run_numbers(self, part: Path, chunk: pa.Table) -> np.ndarray:
        shape = self.manifest.points, self.manifest.study.runs
        try:
            places = [as_numbers(chunk[name]) for name in ORDER]
            return np.ravel_multi_index(places, shape) if len(chunk) else np.zeros(0, np.int64)
        except (TypeError, ValueError):  # a run without a place, or with one outside the study
            raise InputError(_misfit(part)) from None

    def _with_role(self, role: str) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if column.role == role}


def _misfit(part: Path) -> str:
    return (
        f"{part} is damaged, or is not of the study in {MANIFEST}. Move it out of the folder and "
        "run the sweep again, which repeats only the runs that are missing."
    )


def in_order(table: pa.Table) -> pa.Table:
    return table.sort_by([(name, "ascending") for name in ORDER])


def open_results(folder: PathLike) -> Results:
    """Open the folder that a sweep wrote."""
    file = Path(folder, MANIFEST)
    if not file.is_file():
        state = f"has no {MANIFEST}" if Path(folder).is_dir() else "is not a folder"
        raise InputError(f"{folder} {state}. Name the folder that `teamwire sweep` wrote.")
    data = file.read_bytes()
    try:
        if (found := _Versioned.model_validate_json(data).format) != FORMAT:
            raise InputError(
                f"{folder} has results format {found}, and this Teamwire reads format {FORMAT}. "
                "Use the version that wrote it, or a newer one."
            )
        return Results(Path(folder), Manifest.model_validate_json(data))
    except pydantic.ValidationError:
        raise InputError(
            f"{file} is damaged. Restore it, or run the sweep into a new folder."
        ) from None
