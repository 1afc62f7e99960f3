"""From a table to a model's columns, and to rows for training, tuning and testing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.formats.tables import Table, column_key, read_table
from ..columns import LEAST_SPREAD, MAX_MAGNITUDE, Input, Output, Scale
from ..model import Model, read_input

MIN_ROWS = 40
MIN_CONFIGURATIONS = 20
MAX_CHOICES = 50
MIN_ROWS_A_CHOICE = 4
MAX_COLUMNS = 500
_WIDE_RATIO = 4  # a positive input that spans this factor is also fed as its logarithm
_VAST_RATIO = 1000  # and past this one, only so


class HeldOut(NamedTuple):
    """How much of a table is set aside."""

    share: float
    least_rows: int
    enough_rows: int

    def configurations(self, count: int, rows: int) -> int:
        wanted = min(self.share * count, max(MIN_CONFIGURATIONS, self.enough_rows * count / rows))
        return math.ceil(max(wanted, self.least_rows * count / rows))


TUNING = HeldOut(0.15, 10, 3000)  # fewer than 10 rows cannot calibrate a 90% band
TESTING = HeldOut(0.10, 4, 3000)


class Hint(NamedTuple):
    """What a table cannot tell about one of its columns. The rest is inferred."""

    categorical: bool = False
    default: Any = None
    decimals: int | None = None
    whole: bool = False
    low: float | None = None  # its possible values
    high: float | None = None
    high_input: str = ""  # an input whose value this output cannot exceed
    free: bool = True
    unit: str = ""
    declared: bool = False  # `low` and `high` are all that is known, so infer no others


class Runs(NamedTuple):
    """Rows of a table, in their own units."""

    points: np.ndarray
    results: np.ndarray
    importance: np.ndarray

    def take(self, chosen: np.ndarray) -> "Runs":
        return Runs(*(column[chosen] for column in self))

    def configurations(self) -> np.ndarray:
        """A number for each row, from 0, which equal inputs share."""
        return np.unique(self.points, axis=0, return_inverse=True)[1].ravel()


def check_names(table: Table, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    if not inputs or not outputs:
        raise InputError("A model needs at least one of `inputs` and one of `outputs`.")
    names = [*inputs, *outputs]
    if len(names) > MAX_COLUMNS:
        raise InputError(f"A model takes at most {MAX_COLUMNS} columns. Name fewer `inputs`.")
    keys = [column_key(name) for name in names]
    for name in names:
        table.cells(name)
        if keys.count(column_key(name)) > 1:
            raise InputError(f"{name!r} is named twice among `inputs` and `outputs`. Drop one.")
    if len(table) < MIN_ROWS:
        raise _too_few(table, f"{len(table)} rows")


def describe_input(table: Table, name: str, hint: Hint, both_scales: bool) -> Input:
    if hint.categorical or not table.is_numeric(name):
        return _describe_choice(table, name, hint)
    values = _varying(table, name, "inputs")
    _check_bounds(table, name, values, hint)
    if hint.whole:
        table.whole_numbers(name)
    low, high = float(values.min()), float(values.max())
    ratio = high / low if low > 0 else 1
    offsets: list[float | None] = [0.0] if ratio >= _WIDE_RATIO else []
    if not offsets or (both_scales and ratio < _VAST_RATIO):
        offsets.append(None)
    decimals = 0 if hint.whole else hint.decimals
    if decimals is None and not hint.declared:
        decimals = next((d for d in range(7) if (values.round(d) == values).all()), None)
    default = hint.default
    if not isinstance(default, int | float) or not low <= default <= high:
        default = float(np.quantile(values, 0.5, method="lower"))
    return Input(
        name=name,
        default=int(default) if decimals == 0 else float(default),
        low=low,
        high=high,
        decimals=decimals,
        whole=hint.whole,
        floor=hint.low,
        ceiling=hint.high,
        free=hint.free,
        unit=hint.unit,
        scales=tuple(Scale.fitted(values, offset) for offset in offsets),
    )


def _describe_choice(table: Table, name: str, hint: Hint) -> Input:
    texts = table.text(name)
    spellings = {text.casefold(): text for text in reversed(texts)}
    folded = [text.casefold() for text in texts]
    words, firsts, counts = np.unique(folded, return_index=True, return_counts=True)
    if len(words) == 1:
        raise _constant(table, name, texts[0], "inputs")
    if len(words) > MAX_CHOICES:
        raise InputError(
            f"{table.source}: the column {name!r} holds {len(words):,} different texts, and an "
            f"input takes at most {MAX_CHOICES}. If it is a label, leave it out of `inputs`."
        )
    if len(rare := firsts[counts < MIN_ROWS_A_CHOICE]):
        position = rare.min()
        raise table.fault(
            position,
            f"{name} is {texts[position][:40]!r}, a choice that fewer than {MIN_ROWS_A_CHOICE} "
            "rows have. Correct its spelling, add runs of it, or delete its rows.",
        )
    default = spellings.get(str(hint.default).casefold()) if hint.declared else None
    return Input(
        name=name,
        default=default or spellings[words[counts.argmax()]],
        low=0,
        high=len(words) - 1,
        choices=tuple(spellings[word] for word in words),
        decimals=0,
        free=hint.free,
    )


def describe_output(table: Table, name: str, hint: Hint) -> Output:
    values = _varying(table, name, "outputs")
    low, high = hint.low, hint.high
    _check_bounds(table, name, values, hint)
    if hint.declared:
        offset = 1.0 if low == 0 and high is None else None
    else:
        if low is None and values.min() >= 0:
            low = 0.0
        top = float(values.max())
        if high is None and top in (1, 100) and (values == top).sum() > 1:
            high = top  # a share or a percentage that runs reach
        offset = _skew_offset(values) if low is not None and low >= 0 and high is None else None
    scale = Scale.fitted(values, offset)
    return Output(
        name=name, unit=hint.unit, scale=scale, low=low, high=high, high_input=hint.high_input
    )


def _check_bounds(table: Table, name: str, values: np.ndarray, hint: Hint) -> None:
    for bound, outside in ((hint.low, np.less), (hint.high, np.greater)):
        if bound is not None and (beyond := outside(values, bound)).any():
            position = int(beyond.argmax())
            raise table.fault(
                position, f"{name} is {values[position]:g}, beyond its bound of {bound:g}."
            )


def _skew_offset(values: np.ndarray) -> float | None:
    """An offset for the logarithm, if a long tail of large values would dominate the fit."""
    skewness = np.mean(((values - values.mean()) / values.std()) ** 3)
    return float(np.quantile(values[values > 0], 0.05)) if skewness > 1 else None


def _numbers(table: Table, name: str) -> np.ndarray:
    values = table.numbers(name)
    if (huge := np.abs(values) > MAX_MAGNITUDE).any():
        position = int(huge.argmax())
        raise table.fault(position, f"{name} is {values[position]:g}, which is too large to learn.")
    return values


def _varying(table: Table, name: str, role: str) -> np.ndarray:
    values = _numbers(table, name)
    if values.min() == values.max():
        raise _constant(table, name, f"{values[0]:g}", role)
    if values.std() < LEAST_SPREAD:
        raise InputError(f"{table.source}: {name} is too small to learn. Give it a smaller unit.")
    return values


def _constant(table: Table, name: str, value: str, role: str) -> InputError:
    return InputError(
        f"{table.source}: the column {name!r} is {value} in every row, from {table.rows[0]} to "
        f"{table.rows[-1]}, so there is nothing to learn from it. Leave it out of `{role}`."
    )


def read_runs(data: Any, model: Model, weights: str | Sequence[float] | None = None) -> Runs:
    """The rows of whatever `read_table` takes, in the order of the model's inputs and outputs."""
    table = read_table(data, [*model.inputs, *model.outputs])
    points = [read_input(table, declared, extrapolate=True) for declared in model.card.inputs]
    results = [_numbers(table, name) for name in model.outputs]
    return Runs(np.column_stack(points), np.column_stack(results), _importance(table, weights))


def _importance(table: Table, weights: str | Sequence[float] | None) -> np.ndarray:
    """Each row's weight, from a column's name or a list."""
    if weights is None:
        return np.ones(len(table))
    values = table.numbers(weights) if isinstance(weights, str) else np.asarray(weights, float)
    if values.shape != (len(table),):
        raise InputError(f"`weights` must give one number for each of the {len(table):,} rows.")
    if not (valid := (values > 0) & (values < MAX_MAGNITUDE)).all():
        position = int(valid.argmin())
        raise table.fault(position, f"its weight is {values[position]:g}, but must be above 0.")
    return values


def split(table: Table, runs: Runs, seed: int, shares: Sequence[HeldOut]) -> list[Runs]:
    """A held-out part for each of `shares`, then the rest. No configuration is in two parts."""
    groups = runs.configurations()
    count = int(groups.max()) + 1
    if count < MIN_CONFIGURATIONS:
        raise _too_few(table, f"{count} rows with different inputs")
    # The order of the file's rows must not change the model.
    order = np.lexsort((runs.importance, *runs.results.T, groups))
    runs, groups = runs.take(order), groups[order]
    ranks = np.random.default_rng(seed).permutation(count)[groups]
    sizes = [share.configurations(count, len(groups)) for share in shares]
    part = np.searchsorted(np.cumsum(sizes), ranks, side="right")
    return [runs.take(part == at) for at in range(len(shares) + 1)]


def check_choices_remain(inputs: Sequence[Input], training: Runs) -> None:
    """A choice that was held out altogether would be predicted by untrained weights."""
    for declared, column in zip(inputs, training.points.T, strict=True):
        if unseen := set(range(len(declared.choices))) - set(column.tolist()):
            choice = declared.choices[min(unseen)]
            raise InputError(
                f"Too few configurations have {declared.name} = {choice} to both "
                "learn it and test it. Add some, or delete its rows."
            )


def _too_few(table: Table, found: str) -> InputError:
    return InputError(
        f"{table.source} has too few rows: {found}, up to row {table.rows[-1]}. A model needs "
        f"{MIN_ROWS} runs of {MIN_CONFIGURATIONS} configurations, or more. Run more of them."
    )


def hint_for(hints: Mapping[str, Hint], name: str) -> Hint:
    return next(
        (hint for key, hint in hints.items() if column_key(key) == column_key(name)), Hint()
    )
