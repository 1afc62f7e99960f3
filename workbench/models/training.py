"""Trains a model on a sweep's folder, or on a table from any other simulator."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.tables import Table
from ...learning.archive import model_path
from ...learning.configuring.goals import Limit, Texts, known_name, split_names
from ...learning.fitting.dataset import Hint
from ...learning.fitting.training import Interrupted, Progress, Training, fit
from ...learning.model import Model
from .sources import open_source, refuse_mixed_rules


class Trained(NamedTuple):
    """A model, and what a user should know about how it was made."""

    model: Model
    figure: Path | None  # predicted against actual
    notes: list[str]


def train(
    data: Any,
    out: PathLike | None = None,
    *,
    inputs: Texts = None,
    outputs: Texts = None,
    categorical: Texts = None,
    bounds: Texts | Mapping[str, Sequence[float | None]] = None,
    weights: str | Sequence[float] | None = None,
    test: Any = None,
    plot: PathLike | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Trained:
    """Learn a model from a sweep's folder, a CSV or Parquet file, or a table in memory.

    out: the model's file. After Ctrl-C it holds the best so far, and the same call resumes.
    inputs, outputs: columns. A sweep knows its own; another table needs `outputs`.
    categorical: columns whose numbers are labels.
    bounds: outputs' possible values, such as "share=0:1" or "profit=:".
    weights: a column of row weights, or a rule such as "members<50:4".
    test: other runs to score the model on, instead of a held-out part of `data`.
    plot: the figure of predicted against actual; by default, beside `out`.
    options: `method`, `seed`, `generations`, `population`, `hidden`, `epochs`, `backend`,
        `address`.
    """
    figure = _figure_path(out, plot)
    rule = _WeightRule.parse(weights)
    unused = [weights] if isinstance(weights, str) and not rule else []
    source = open_source(data, split_names(inputs), split_names(outputs), unused)
    hints = dict(source.hints)
    for name in split_names(categorical):
        name = known_name(name, source.inputs, "input")
        hints[name] = hints.get(name, Hint())._replace(categorical=True)
    for name, (low, high) in _parse_bounds(bounds).items():
        name = known_name(name, source.outputs, "output")
        hints[name] = Hint(low=low, high=high, declared=True)
    if test is not None:
        refuse_mixed_rules(data, test)
        test = open_source(test, source.inputs, source.outputs, unused).table

    def draw(training: Training) -> None:
        if figure:
            from ..figures.model import fit_figure
            from ..figures.style import save_figure

            save_figure(fit_figure(training.model, training.test), figure)

    try:
        training = fit(
            source.table,
            source.inputs,
            source.outputs,
            out=out,
            test=test,
            weights=rule.weights(source.table) if rule else weights,
            hints=hints,
            origin=source.origin,
            progress=progress,
            **options,
        )
    except Interrupted as interruption:
        draw(interruption.training)
        raise
    draw(training)
    resumed = [f"Resumed after generation {training.resumed_from:,}."] * bool(training.resumed_from)
    return Trained(training.model, figure, source.notes + resumed)


def _figure_path(out: PathLike | None, plot: PathLike | None) -> Path | None:
    if out is not None:
        model = model_path(out)
        plot = plot or model.with_name(f"{model.stem}-fit.png")
    if plot is None:
        return None
    from ..figures.style import figure_path

    if out is not None and Path(plot).resolve() == Path(out).resolve():
        raise InputError("`plot` would overwrite the model. Name another file.")
    return figure_path(plot)


def _parse_bounds(
    bounds: Texts | Mapping[str, Sequence[float | None]],
) -> dict[str, tuple[float | None, float | None]]:
    if isinstance(bounds, Mapping):
        bounds = [f"{name}={low}:{high}" for name, (low, high) in bounds.items()]
    parsed = {}
    for text in split_names(bounds):
        name, _, span = text.rpartition("=")
        try:
            ends = [None if end.strip() in ("", "None") else float(end) for end in span.split(":")]
            low, high = ends
        except ValueError:
            low = high = math.nan
        if not name or not all(math.isfinite(end or 0) for end in (low, high)):
            raise InputError(
                f"`bounds` takes OUTPUT=LOW:HIGH, such as share=0:1 or cost=0:, not {text[:60]!r}."
            )
        parsed[name] = (low, high)
    return parsed


class _WeightRule(NamedTuple):
    """Rows on one side of a threshold weigh more: the paper's remedy for small teams."""

    column: str
    relation: str
    threshold: float
    weight: float

    @classmethod
    def parse(cls, text: Any) -> "_WeightRule | None":
        """None for a column's name, or a list of weights."""
        if not isinstance(text, str) or not {"<", ">"} & set(text):
            return None
        match = re.fullmatch(r"([^<>]+)([<>]=?)([^:]+):(.+)", text)
        try:
            if match:
                return cls(match[1].strip(), match[2], float(match[3]), float(match[4]))
        except ValueError:
            pass
        raise InputError(
            f'`weights` takes a column, or a rule such as "members<50:4", not {text[:60]!r}.'
        )

    def weights(self, table: Table) -> list[float]:
        chosen = Limit(*self[:3]).holds(table.numbers(self.column))
        return np.where(chosen, self.weight, 1.0).tolist()
