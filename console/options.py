"""Command-line options, derived from the declarations of `Options` classes."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar

import cyclopts

from ..coordinator.errors import InputError
from ..coordinator.inputs.parameters import Options, Parameter

Command = TypeVar("Command", bound=Callable[..., Any])
Folder = Annotated[Path, cyclopts.Parameter(help="The folder that a sweep wrote.")]
PLACEMENT = ("backend", "address", "actors")  # those of RunOptions that say where a mission runs
_METAVARS = {int: "N", float: "X"}
_GROUP_ORDER = ("Model", "Run")


def flag(help: str) -> cyclopts.Parameter:
    return cyclopts.Parameter(help=help, show_default=False)


def set_parameter(help: str) -> cyclopts.Parameter:
    """Describes a command's `--set`, whose values `assignments` reads."""
    return cyclopts.Parameter(help=f"{help} May be repeated.", metavar="NAME=VALUE")


JsonFlag = Annotated[bool, flag("Print one JSON object, and nothing else.")]
SetOption = Annotated[list[str] | None, set_parameter("Give an input.")]
FilterOption = Annotated[list[str] | None, set_parameter("Keep only the runs with this input.")]
LabelOption = Annotated[
    list[str] | None, set_parameter("Your words for an input, a result or a value such as kmeans.")
]
UnitOption = Annotated[list[str] | None, set_parameter("Convert a column, such as bytes=kB.")]


def with_options(
    *classes: type[Options],
    only: Collection[str] | None = None,
    passed_to: Callable[..., Any] | None = None,
) -> Callable[[Command], Command]:
    """Give a command one option for each input; those that the user gives reach its `**options`.

    They arrive as text, so that the command line and Python are validated by the same code.
    The command also gets the keyword-only parameters of the function that they are `passed_to`.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        taken = inspect.signature(passed_to).parameters.values() if passed_to else ()
        declared = {name: p for cls in classes for name, p in cls.parameters().items()}
        titles = dict.fromkeys([*_GROUP_ORDER, *(p.group for p in declared.values())])
        groups = {title: cyclopts.Group(title, sort_key=at) for at, title in enumerate(titles)}
        derived = [p for p in taken if p.kind is p.KEYWORD_ONLY]
        derived += [
            _option(p, groups[p.group])
            for name, p in declared.items()
            if p.kind is not object and (only is None or name in only)
        ]
        command.__signature__ = signature.replace(parameters=[*own, *derived])  # pyright: ignore
        command.__annotations__ |= {option.name: option.annotation for option in derived}
        return command

    return decorate


def assignments(texts: list[str] | None, option: str = "set") -> dict[str, str]:
    """The values of a repeated option such as `--set NAME=VALUE`."""
    values = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals or not name.strip():
            example = ", such as ttl=4" * (option == "set")
            raise InputError(f"`{option}` takes NAME=VALUE{example}, not {text!r}.")
        values[name.strip().replace("-", "_")] = value.strip()
    return values


def _option(declared: Parameter, group: cyclopts.Group) -> inspect.Parameter:
    help = declared.help
    if declared.choices or declared.kind in _METAVARS:
        help += f" {declared.allowed[0].upper()}{declared.allowed[1:]}."
    if declared.default not in (None, "") and declared.kind is not bool:
        help += f" Default: {declared.default}."
    details = cyclopts.Parameter(
        help=help,
        group=group,
        show_default=False,
        metavar=_METAVARS.get(declared.kind, "TEXT"),
        allow_leading_hyphen=declared.name == "track_columns",  # such as -,step,target,x,y
    )
    return inspect.Parameter(
        declared.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[(bool if declared.kind is bool else str) | None, details],
    )
