from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.inputs.where import Where
from ...learning.fitting.training import Interrupted, TrainingOptions
from ...learning.model import Model
from ...workbench.models import training
from ..display import note, print_json, print_table, progress_bar
from ..options import JsonFlag, with_options


@with_options(TrainingOptions, Where)
def train(
    data: Annotated[
        Path, Parameter(help="A sweep's folder, or a CSV or Parquet file with one row a run.")
    ],
    /,
    *,
    out: Annotated[Path, Parameter(help="The model's file.")],
    inputs: Annotated[
        str | None,
        Parameter(
            help="Columns to learn from, with commas between them. By default, all that a sweep "
            "varied, or a file's columns other than its outputs and `seed`.",
            metavar="COLUMNS",
        ),
    ] = None,
    outputs: Annotated[
        str | None,
        Parameter(
            help="Columns to predict. By default, a sweep's results and bytes.", metavar="COLUMNS"
        ),
    ] = None,
    categorical: Annotated[
        str | None,
        Parameter(help="Inputs whose numbers are labels, not amounts.", metavar="COLUMNS"),
    ] = None,
    bounds: Annotated[
        list[str] | None,
        Parameter(
            help="An output's possible values, such as share=0:1, or profit=: for none. Repeat "
            "it for each.",
            metavar="OUTPUT=LOW:HIGH",
        ),
    ] = None,
    weights: Annotated[
        str | None,
        Parameter(
            help='A column of row weights, or a rule such as "members<50:4".', metavar="TEXT"
        ),
    ] = None,
    test: Annotated[
        Path | None,
        Parameter(help="Other runs to score the model on, instead of a held-out part of the data."),
    ] = None,
    plot: Annotated[
        Path | None,
        Parameter(
            help="The figure of predicted against actual. By default, NAME-fit.png beside the "
            "model."
        ),
    ] = None,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Learn a model of performance from a table of runs.

    Ctrl-C keeps the best model so far, and the same command then resumes.

    Example: teamwire train runs.csv --outputs reward,cost --out my.model
    """
    try:
        with progress_bar("Training", "generations") as progress:
            trained = training.train(
                data,
                out,
                inputs=inputs,
                outputs=outputs,
                categorical=categorical,
                bounds=bounds,
                weights=weights,
                test=test,
                plot=plot,
                progress=progress,
                **options,
            )
    except Interrupted as interruption:
        done = interruption.training.model.card.training["generations"]
        note(f"{out} holds the best model up to generation {done:,}. The same command resumes.")
        raise
    card = trained.model.card
    assert card.scores is not None
    if json:
        scores = card.scores.model_dump() | {"error": card.scores.error}
        files = {"model": str(out), "figure": str(trained.figure)}
        columns = {"inputs": list(trained.model.inputs), "outputs": list(trained.model.outputs)}
        facts = {"training": card.training, "scores": scores, "notes": trained.notes}
        print_json(files | columns | facts)
        return
    for text in trained.notes:
        note(text)
    _print_inputs(trained.model)
    _print_scores(trained.model)
    print(f"Wrote {out} and {trained.figure}.")


def _print_inputs(model: Model) -> None:
    rows = [
        (name, ", ".join(each.choices) or f"{each.low:g} to {each.high:g}", str(each.default))
        for name, each in model.inputs.items()
    ]
    print_table(
        f"Learned from {model.card.training['rows']:,} rows", ["Input", "Values", "Default"], rows
    )


def _print_scores(model: Model) -> None:
    scores = model.card.scores
    assert scores is not None
    print_table(
        f"On {scores.runs:,} runs of {scores.configurations:,} configurations that it never saw",
        ["Output", "Error", "Typical miss of a run", "Runs in the 90% band (%)"],
        [
            (name, s.error or "too small to tell", s.typical_miss, s.coverage)
            for name, s in scores.outputs.items()
        ],
    )
    noise = (
        "It includes the runs' own noise, since no held-out configuration was repeated."
        if scores.includes_noise
        else "The runs' own noise is taken out."
    )
    print(f"Error is that of the predicted mean, in standard deviations of the output. {noise}")
