"""The folder that the page was started in: the only one whose files it reads."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ....coordinator.errors import InputError

MOST_LISTED, MOST_SEARCHED, DEEPEST = 200, 20_000, 3
MARK_WITHIN_BYTES = 2**14


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def holds(self, name: str) -> bool:
        """Whether `name` stays in the folder once its links, `..` and `~` are followed."""
        if "\0" in name:
            return False
        found = os.path.realpath(self.path / os.path.expanduser(name.strip()))
        return Path(found).is_relative_to(self.path)

    def check(self, text: str) -> None:
        """Refuse a FILE, or a FILE.py:NAME, that is anywhere else."""
        if not (self.holds(text) and self.holds(text.rpartition(":")[0])):
            raise InputError(
                f"The page reads only files under the folder that it was started in, and "
                f"{text[:80]!r} is not. Move the file there."
            )

    def files(self, suffix: str, mark: bytes = b"") -> list[str]:
        """The files that end so, and match `mark`. A huge tree is searched only in part."""
        names = itertools.islice(self._walk(), MOST_SEARCHED)
        found = (name for name in names if name.lower().endswith(suffix) and self._has(name, mark))
        return sorted(itertools.islice(found, MOST_LISTED))

    def _has(self, name: str, mark: bytes) -> bool:
        file = self.path / name
        if not (self.holds(name) and os.path.isfile(file) and os.access(file, os.R_OK)):
            return False
        with file.open("rb") as stream:
            return re.search(mark, stream.read(MARK_WITHIN_BYTES)) is not None

    def _walk(self) -> Iterator[str]:
        for parent, folders, files in os.walk(self.path):
            inside = Path(parent).relative_to(self.path)
            deeper = folders if len(inside.parts) < DEEPEST else []
            folders[:] = sorted(name for name in deeper if not name.startswith("."))
            yield from (os.path.join(*inside.parts, name) for name in (*files, *folders))
