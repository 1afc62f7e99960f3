from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from ...coordinator.studies.sweep_options import SweepOptions
from ..display import note, note_unfinished, print_json, progress_bar
from ..options import JsonFlag, flag, with_options


@with_options(SweepOptions)
def sweep(
    study: Annotated[Path, Parameter(help="The study, a TOML file.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The folder for the results.")] = None,
    dry_run: Annotated[bool, flag("Check the study and count its runs.")] = False,
    json: JsonFlag = False,
    **options: Any,
) -> int:
    """Run a study of many missions into a results folder, one Parquet row a run.

    The same command again finishes an interrupted sweep; a larger `runs` extends it.

    Example: teamwire sweep examples/planners.toml --out planners
    """
    from ...workbench.studies import sweeping

    with progress_bar("Sweep", "runs") as progress:
        summary = sweeping.sweep(study, out, dry_run=dry_run, progress=progress, **options)
    if json:
        print_json(summary._asdict() | {"folder": out and str(out)})
    else:
        stored = f", {summary.stored_before:,} of them already stored" * bool(summary.stored_before)
        print(f"{summary.runs:,} runs at {summary.points:,} points{stored}.")
        if not dry_run:
            print(f"Ran {summary.ran:,} in {summary.seconds:.1f} s. The results are in {out}.")
        note_unfinished(summary.unfinished)
    if summary.failed:
        note(
            f"teamwire: {summary.failed:,} runs failed. Their rows give the cause in `error`, and "
            f"the same command tries them again. The first: {summary.first_error}"
        )
    return 1 if summary.failed else 0
