"""`teamwire predict`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...learning.model import Band, Model
from ...learning.proposal import bands_json
from ...workbench.models import questions
from ..display import note, print_json, print_table
from ..options import JsonFlag, assignments

ROWS_SHOWN = 40
LEAST_HONEST_COVERAGE = 60

ModelOption = Annotated[
    Path | None,
    Parameter(help="A file that `train` wrote. By default, the TeamSim model in the package."),
]
SetOption = Annotated[
    list[str] | None,
    Parameter(
        metavar="NAME=VALUE", help="Pin an input. Repeat it for each; the rest take defaults."
    ),
]
ExtrapolateFlag = Annotated[
    bool, Parameter(show_default=False, help="Accept inputs outside the model's training ranges.")
]


def predict(
    *,
    model: ModelOption = None,
    set: SetOption = None,
    table: Annotated[
        Path | None, Parameter(help="A CSV or Parquet file of configurations, one a row.")
    ] = None,
    out: Annotated[
        Path | None, Parameter(help="The CSV or Parquet file for that table's predictions.")
    ] = None,
    extrapolate: ExtrapolateFlag = False,
    json: JsonFlag = False,
) -> None:
    """Ask a model what a configuration will do: each output's mean, and 90% of single runs.

    Example: teamwire predict --set members=300 --set ttl=4
    """
    loaded, values = questions.load_model(model), assignments(set)
    note_weaknesses(loaded)
    predicted = questions.predict(loaded, set=values, table=table, out=out, extrapolate=extrapolate)
    if table is not None:
        _show_table(loaded, predicted, out, json)
        return
    given = {name: value for name, value in values.items() if loaded.has_input(name)}
    config = loaded.config(loaded.point(given, extrapolate))
    if json:
        print_json({"config": config, "predicted": bands_json(predicted)})
        return
    print_inputs("For", config)
    print_bands(loaded, predicted)


def note_weaknesses(model: Model) -> None:
    card = model.card
    if card.training.get("finished") is False:
        note("This model's training was interrupted. The same `teamwire train` command resumes it.")
    scores = card.scores.outputs if card.scores else {}
    if narrow := [name for name in scores if scores[name].coverage < LEAST_HONEST_COVERAGE]:
        note(f"This model's bands held far less than 90% of its test runs: {', '.join(narrow)}.")


def rounded(*numbers: float | None) -> list[float | None]:
    """Without the decimals of large numbers, which no model knows."""
    return [round(number) if number and abs(number) >= 1000 else number for number in numbers]


def print_inputs(lead: str, config: dict[str, Any]) -> None:
    if config:
        print(f"{lead} {', '.join(f'{name}={value}' for name, value in config.items())}\n")


def print_bands(model: Model, predicted: dict[str, Band]) -> None:
    rows = [(name, *rounded(*band), model.outputs[name].unit) for name, band in predicted.items()]
    print_table("Predicted", ["Output", "Mean", "90% of runs from", "to", "Unit"], rows)


def _show_table(model: Model, columns: dict[str, list[Any]], out: Path | None, json: bool) -> None:
    count = len(next(iter(columns.values())))
    if json:
        print_json({"rows": count} | ({"out": str(out)} if out else {"columns": columns}))
    elif out:
        print(f"Wrote {count:,} predictions to {out}.")
    else:
        varied = [name for name in model.inputs if len({*columns[name]}) > 1]
        shown = [*varied, *(f"{name}_mean" for name in model.outputs)]
        rows = zip(*(columns[name][:ROWS_SHOWN] for name in shown), strict=True)
        print_table("Predicted means", [*varied, *model.outputs], rows)
        print(f"--out FILE.csv writes all {count:,} rows, with their 90% bands.")
