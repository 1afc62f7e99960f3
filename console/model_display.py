"""The options and tables that `predict`, `configure` and `explain` share."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ..learning.model import Band, Model
from ..workbench.models import questions
from ..workbench.models.origins import older_rules
from .display import note, print_table
from .options import flag, set_parameter

LEAST_HONEST_COVERAGE = 60

ModelOption = Annotated[
    Path | None,
    Parameter(help="A file that `train` wrote. By default, the TeamSim model in the package."),
]
PinOption = Annotated[list[str] | None, set_parameter("Pin an input; the rest take defaults.")]
ExtrapolateFlag = Annotated[bool, flag("Accept inputs outside the model's training ranges.")]


def load_with_warnings(file: Path | None) -> Model:
    model = questions.load_model(file)
    card = model.card
    if card.training.get("finished") is False:
        note("This model's training was interrupted. The same `teamwire train` command resumes it.")
    if file and (older := older_rules(model)):
        note(f"{older} Its answers are those of the old rules; sweep and train again to renew it.")
    scores = card.scores.outputs if card.scores else {}
    if narrow := [name for name in scores if scores[name].coverage < LEAST_HONEST_COVERAGE]:
        note(f"This model's bands held far less than 90% of its test runs: {', '.join(narrow)}.")
    return model


def rounded(*numbers: float | None) -> list[float | None]:
    """Without the decimals of large numbers, which no model knows."""
    return [round(number) if number and abs(number) >= 1000 else number for number in numbers]


def print_inputs(lead: str, config: dict[str, Any]) -> None:
    if config:
        print(f"{lead} {', '.join(f'{name}={value}' for name, value in config.items())}\n")


def print_bands(model: Model, predicted: dict[str, Band]) -> None:
    rows = [(name, *rounded(*band), model.outputs[name].unit) for name, band in predicted.items()]
    print_table("Predicted", ["Output", "Mean", "90% of runs from", "to", "Unit"], rows)
