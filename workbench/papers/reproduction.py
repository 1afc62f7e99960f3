"""The two papers' reproductions, by name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.formats.files import PathLike
from ...coordinator.formats.toml_files import spelled
from ...coordinator.inputs.where import Where


def reproduce(
    paper: str,
    out: PathLike,
    *,
    quick: bool = False,
    progress: Callable[..., None] | None = None,
    **where: Any,
) -> Any:
    """Rebuild the paper "observation" or "teamwork" in the folder `out`.

    The result has the path of the HTML `report`, and a `summary` of its headline figures.
    """
    if spelled(paper, ("observation", "teamwork"), "the papers") == "observation":
        from .observation.sections import reproduce_observation as rebuild
    else:
        from .teamwork.sections import reproduce_teamwork as rebuild
    place, folder = Where.parse(where), Path(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}. Change `out`.") from None
    return rebuild(folder, quick, progress or (lambda *_: None), place)
