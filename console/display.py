"""Tables, JSON and progress bars. Results go to standard output, all else to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from ..workbench.mission_tables import cell

_json_stream: ContextVar[Any] = ContextVar("json_stream", default=None)


def console(*, stderr: bool = False) -> Console:
    """A console on which users' text stays text, and which a pipe does not squeeze."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    width = 200 if piped else None
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


@contextmanager
def only_json() -> Iterator[None]:
    """Keep standard output for `print_json`, whatever a user's code prints."""
    reserved = _json_stream.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_stream.reset(reserved)


def print_json(value: dict[str, Any], indent: int | None = 2) -> None:
    """JSON has no NaN or infinity, so they are printed as null."""
    finite = json.loads(json.dumps(value), parse_constant=lambda _: None)
    print(json.dumps(finite, indent=indent), file=_json_stream.get(), flush=True)


def note(text: str) -> None:
    print(text, file=sys.stderr)


def note_unfinished(counts: Mapping[str, int]) -> None:
    for name, count in counts.items():
        note(f"In {name}, {count:,} runs did not finish. Their cells are empty.")


def print_table(
    title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]], footnotes: Sequence[str] = ()
) -> None:
    """Print rows, with columns that hold numbers aligned to the right."""
    rows = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, show_header=any(headers))
    for column, header in enumerate(headers):
        numeric = any(isinstance(row[column], int | float) for row in rows)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    out = console()
    out.print(title, style="bold")
    out.print(table)
    out.print()
    if footnotes:
        print(*footnotes, "", sep="\n")


@contextmanager
def progress_bar(label: str, unit: str) -> Iterator[Callable[..., None]]:
    """Yield `update(done, total, detail="")`. A terminal shows the rate and the time left."""
    if not sys.stderr.isatty():
        yield lambda done, total, detail="": None
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None, detail="starting")

        def update(done: int, total: int, detail: str = "") -> None:
            bar.update(task, completed=done, total=total)
            speed = bar.tasks[0].speed
            bar.update(task, detail=f"{speed:,.1f} {unit}/s {detail}" if speed else detail)

        yield update
