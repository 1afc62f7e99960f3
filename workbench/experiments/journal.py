"""The runs of one search, written down as they finish, so that it can be taken up again."""

import contextlib
import hashlib
import json
import os
import time
from pathlib import Path
from typing import Any

from ...coordinator.errors import InputError
from ...coordinator.formats.files import MANIFEST, naming_errors

KEPT_DAYS = 30  # for a search that was interrupted and never repeated
Row = dict[str, Any]


class Journal:
    """Lies in the folder `out`, or else in the user's cache until the search ends.

    A line is a key and its entry. One that a kill has torn is passed over.
    """

    def __init__(self, identity: Any, out: Path | None) -> None:
        name = f".search-{hashlib.sha256(repr(identity).encode()).hexdigest()[:32]}.jsonl"
        self._is_kept = out is not None
        self._file = (out or _cache()) / name
        self.entries: dict[str, Any] = {}
        if out:
            self._claim(out)
        with contextlib.suppress(OSError), self._file.open("rb") as lines:
            for line in lines:
                with contextlib.suppress(ValueError, TypeError):
                    key, entry = json.loads(line)
                    self.entries[key] = entry

    def add(self, entries: dict[str, Any]) -> None:
        self.entries |= entries
        text = "".join(f"\n{json.dumps(pair)}" for pair in entries.items())
        # A cache that cannot be written only costs the means to resume.
        with naming_errors(self._file) if self._is_kept else contextlib.suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            with self._file.open("a", encoding="utf-8") as file:
                file.write(text)

    def close(self) -> None:
        """The search is over."""
        if self._is_kept:
            return
        with contextlib.suppress(OSError):
            self._file.unlink(missing_ok=True)
            for file in self._file.parent.glob(".search-*.jsonl"):
                if time.time() - file.stat().st_mtime > KEPT_DAYS * 86_400:
                    file.unlink()

    def _claim(self, out: Path) -> None:
        if out.exists() and not out.is_dir():
            raise InputError(f"`out` must name a folder, but {out} is a file.")
        is_used = out.is_dir() and any(not file.name.startswith(".") for file in out.iterdir())
        if is_used and not self._file.exists():
            held = "the runs of another question" if (out / MANIFEST).exists() else "other files"
            raise InputError(f"{out} holds {held}. Give `out` a new or empty folder.")
        try:
            self.add({})
        except OSError as error:
            raise InputError(f"Cannot write to {out}: {error.strerror}. Change `out`.") from None


def _cache() -> Path:
    named = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(named or os.path.expanduser("~/.cache"), "teamwire")
