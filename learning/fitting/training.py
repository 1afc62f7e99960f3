"""Trains a model on a table: splits it, evolves a network, calibrates it and scores it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pydantic

from ...coordinator.cluster.tasks import open_tasks
from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.tables import Table, read_table
from ...coordinator.inputs.parameters import Options, parameter
from ...coordinator.inputs.where import Where
from ...coordinator.version import VERSION
from ..archive import model_path
from ..columns import encode, feature_count, scaled_results
from ..model import Card, Model, Origin
from . import dataset
from .checkpoint import Checkpoint
from .dataset import Hint, Runs, hint_for, read_runs
from .evolution import evolve, first_state
from .methods import METHODS, Method, Problem
from .refinement import Rows
from .scoring import score, with_margins, with_stretched_bands

MAX_LAYERS = 8
MAX_UNITS = 1024
MAX_POPULATION_WEIGHTS = 100_000_000
Progress = Callable[[int, int, str], None]


def _setting(default: Any, help: str, **facts: Any) -> Any:
    return parameter(default, help, group="Training", **facts)


class TrainingOptions(Options):
    """Everything that decides a model, beside its data."""

    method: Literal["default", "paper"] = _setting(
        "default", "Evolution with gradient steps on CRPS, or the paper's own on squared error."
    )
    seed: int = _setting(0, "Decides every random choice.", low=0, high=2**63 - 1)
    generations: int | None = _setting(
        None, "By default 20; for the paper's method, 10,000.", low=1, high=1_000_000
    )
    population: int | None = _setting(
        None, "By default 4; for the paper's method, 1,000.", low=1, high=100_000
    )
    hidden: str | None = _setting(None, "Units in each hidden layer, such as 128,128,64,32.")
    epochs: float = _setting(
        60, "Passes over the rows by each individual of the default method.", low=0, high=100_000
    )

    @pydantic.field_validator("hidden", mode="before")
    @classmethod
    def _lists_layers(cls, value: Any) -> str | None:
        if value is None:
            return None
        parts = value if isinstance(value, list | tuple) else str(value).split(",")
        sizes = [str(part).strip() for part in parts]
        if not 0 < len(sizes) <= MAX_LAYERS or not all(
            size.isdecimal() and len(size) < 9 and 0 < int(size) <= MAX_UNITS for size in sizes
        ):
            raise ValueError(
                f"`hidden` must list 1 to {MAX_LAYERS} layers of 1 to {MAX_UNITS:,} units, such as "
                f"64,32, not {str(value)[:60]!r}."
            )
        return ",".join(sizes)

    def preset(self) -> Method:
        """The chosen method, with the sizes that were given."""
        method = METHODS[self.method]
        return method._replace(
            generations=self.generations or method.generations,
            population=self.population or method.population,
            hidden=tuple(map(int, self.hidden.split(","))) if self.hidden else method.hidden,
        )


class Training(NamedTuple):
    """A finished training."""

    model: Model
    test: Runs  # the runs that its scores come from
    resumed_from: int  # the generation that a checkpoint gave, or 0


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a training, and its best model so far was kept."""

    def __init__(self, training: Training) -> None:
        super().__init__()
        self.training = training


def fit(
    data: Any,
    inputs: Sequence[str],
    outputs: Sequence[str],
    *,
    out: PathLike | None = None,
    test: Any = None,
    weights: str | Sequence[float] | None = None,
    hints: Mapping[str, Hint] = {},
    origin: Origin | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Training:
    """Learn `outputs` from `inputs` on any table that `read_table` takes.

    out: the model's file. An interrupted training resumes from a checkpoint beside it.
    test: the table to score the model on, instead of a held-out part of `data`.
    weights: a column's name, or a number for each row; a heavier row is fitted more closely.
    options: those of `TrainingOptions`, and `backend` and `address`.
    """
    where = Where.parse({name: options.pop(name) for name in Where.parameters() if name in options})
    settings = TrainingOptions.parse(options)
    method = settings.preset()
    path = None if out is None else model_path(out)
    table = read_table(data, [*inputs, *outputs])
    blank = _blank_model(table, inputs, outputs, hints, method)
    runs = read_runs(table, blank, weights)
    if test is None:
        tuning, testing, training = dataset.split(
            table, runs, settings.seed, [dataset.TUNING, dataset.TESTING]
        )
    else:
        tuning, training = dataset.split(table, runs, settings.seed, [dataset.TUNING])
        testing = read_runs(test, blank)
        _check_unseen(runs, testing)
    dataset.check_choices_remain(blank.card.inputs, training)
    problem = Problem(
        blank.card.shape,
        *(as_rows(blank, part) for part in (training, tuning)),
        seed=settings.seed,
        generations=method.generations,
        epochs=settings.epochs,
    )
    checkpoint = Checkpoint(path, problem, settings.values())
    state = checkpoint.load() or first_state(method, problem)
    resumed_from = state.generation

    def conclude() -> Training:
        facts = {"method": settings.method, "seed": settings.seed, "rows": len(table)}
        facts |= {"generations": state.generation, "finished": state.finished, "teamwire": VERSION}
        model = Model(blank.card, state.best).revised(training=facts, origin=origin)
        if method.learns_spread:
            model = with_stretched_bands(model, tuning)
        model = with_margins(model, tuning if test is None else testing)
        model = model.revised(scores=score(model, testing))
        if path:
            model.save(path)
        return Training(model, testing, resumed_from)

    try:
        for state in evolve(method, problem, state, open_tasks(where)):  # noqa: B020
            checkpoint.save_if_due(state)
            if progress:
                detail = f"held-out error {state.best_error:.3f}"
                progress(state.generation, method.generations, detail)
        result = conclude()
    except BaseException as error:
        if state.generation == 0:
            raise
        checkpoint.save(state)
        if isinstance(error, KeyboardInterrupt):
            raise Interrupted(conclude()) from None
        raise
    checkpoint.remove()
    return result


def _blank_model(
    table: Table,
    inputs: Sequence[str],
    outputs: Sequence[str],
    hints: Mapping[str, Hint],
    method: Method,
) -> Model:
    """A model that knows its columns, but has no weights yet."""
    dataset.check_names(table, inputs, outputs)
    try:
        feeds = tuple(
            dataset.describe_input(table, name, hint_for(hints, name), method.learns_spread)
            for name in inputs
        )
        results = tuple(
            dataset.describe_output(table, name, hint_for(hints, name)) for name in outputs
        )
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{table.source} has a column whose declared bounds or decimals cannot be used: "
            f"{str(fault['input'])[:60]}. {fault['msg']}."
        ) from None
    shape = method.shape(feature_count(feeds), len(results))
    if shape.size() * method.population > MAX_POPULATION_WEIGHTS:
        raise InputError(
            f"{method.population:,} networks of {shape.size():,} weights are more than the limit "
            f"of {MAX_POPULATION_WEIGHTS:,} weights. Lower `population` or `hidden`."
        )
    return Model(Card(shape=shape, inputs=feeds, outputs=results), np.empty(0, np.float32))


def _check_unseen(runs: Runs, testing: Runs) -> None:
    seen = {point.tobytes() for point in runs.points}
    if shared := sum(point.tobytes() in seen for point in testing.points):
        raise InputError(
            f"{shared:,} rows of `test` have inputs that the training data has too, which would "
            "flatter the scores. Test on other configurations, or leave `test` out."
        )


def as_rows(model: Model, runs: Runs) -> Rows:
    """Runs as the network sees them."""
    return Rows(
        encode(model.card.inputs, runs.points),
        scaled_results(model.card.outputs, runs.results).astype(np.float32),
        (runs.importance / runs.importance.mean()).astype(np.float32),
        *model.scaled_bounds,
    )
