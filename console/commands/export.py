from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..display import note_unfinished, print_json
from ..options import Folder, JsonFlag


def export(
    folder: Folder,
    /,
    *,
    out: Annotated[Path, Parameter(help="The CSV file to write.")],
    json: JsonFlag = False,
) -> None:
    """Write a results folder as CSV, one row a run.

    Example: teamwire export planners --out planners.csv
    """
    from ...coordinator.studies.results_folder import open_results
    from ...workbench.studies import exporting

    file, rows = exporting.export(folder, out)
    unfinished = open_results(folder).unfinished()
    if json:
        print_json({"file": str(file), "rows": rows, "unfinished": unfinished})
    else:
        print(f"Wrote {rows:,} runs to {file}.")
        note_unfinished(unfinished)
