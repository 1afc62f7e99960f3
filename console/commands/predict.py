from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...learning.configuring.proposal import bands_json
from ...learning.model import Band, Model
from ...workbench.models import questions
from ...workbench.models.table_predictions import OUTSIDE
from ..display import note, print_json, print_table
from ..model_display import (
    ExtrapolateFlag,
    ModelOption,
    PinOption,
    load_with_warnings,
    print_bands,
    print_inputs,
)
from ..options import JsonFlag, assignments

ROWS_SHOWN = 40


def predict(
    *,
    model: ModelOption = None,
    set: PinOption = None,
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
    loaded, values = load_with_warnings(model), assignments(set)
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


def _show_table(model: Model, columns: dict[str, list[Any]], out: Path | None, json: bool) -> None:
    count, outside = len(columns[OUTSIDE]), sum(map(bool, columns[OUTSIDE]))
    if json:
        print_json(
            {"rows": count, OUTSIDE: outside} | ({"out": str(out)} if out else {"columns": columns})
        )
    elif out:
        print(f"Wrote {count:,} predictions to {out}.")
    else:
        answers = {f"{name}_{part}" for name in model.outputs for part in Band._fields}
        labels = [name for name in columns if name not in {*model.inputs, *answers, OUTSIDE}]
        varied = [name for name in model.inputs if len({*columns[name]}) > 1]
        shown = [(name, name) for name in [*labels[:1], *varied]]
        shown += [(name, f"{name}_mean") for name in model.outputs]
        shown += [(OUTSIDE, OUTSIDE)] * bool(outside)
        rows = zip(*(columns[name][:ROWS_SHOWN] for _, name in shown), strict=True)
        print_table("Predicted means", [title for title, _ in shown], rows)
        print(f"--out FILE.csv writes all {count:,} rows, with their 90% bands.")
    if outside:
        note(f"Outside the model's range: {outside:,} of {count:,} rows. `{OUTSIDE}` says where.")
