"""When to save a mission, and the file in which it survives the death of its command."""

import hashlib
import time
from pathlib import Path
from typing import Any

import filelock

from ..errors import InputError
from ..formats import frames
from ..formats.files import replacing

FORMAT_VERSION = 2
FILE_NAME = "checkpoint.msgpack"
RUN_PER_SAVE = 20  # a mission runs this many times as long as a save takes before the next one
SHORTEST_INTERVAL = 0.5  # seconds
_GUESSED_BYTES_PER_SECOND = 200e6  # until the first save has been timed


class CannotResume(Exception):
    """The checkpoint cannot give the mission back as it was. The message says why."""


class SaveTimer:
    """Spaces saves so that they cost about a twentieth of the run, however large its state."""

    def __init__(self, state_bytes: int) -> None:
        self.seconds = 0.0  # spent on saving
        self._wait_after(state_bytes / _GUESSED_BYTES_PER_SECOND)

    def is_due(self) -> bool:
        return time.perf_counter() >= self._due

    def saved(self, seconds: float) -> None:
        self.seconds += seconds
        self._wait_after(seconds)

    def _wait_after(self, cost: float) -> None:
        self._due = time.perf_counter() + max(SHORTEST_INTERVAL, RUN_PER_SAVE * cost)


class CheckpointFolder:
    """Holds the latest checkpoint of the one mission that `identity` describes."""

    def __init__(self, folder: str, identity: dict[str, Any], defaults: dict[str, Any]) -> None:
        self._defaults = defaults
        self._file, self._identity = Path(folder, FILE_NAME), frames.decode(frames.encode(identity))
        self._lock = filelock.FileLock(Path(folder, ".lock"), timeout=0, thread_local=False)
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except filelock.Timeout:
            raise InputError(f"Another mission is using {folder}. Change `checkpoint`.") from None
        except OSError as error:
            raise InputError(
                f"`checkpoint` cannot be kept in {folder}: {error.strerror}."
            ) from None

    def read(self) -> dict[str, Any] | None:
        if not self._file.exists():
            return None
        try:
            stored = frames.decode(self._file.read_bytes())
            if (version := stored["format"]) > FORMAT_VERSION:
                raise InputError(f"{self._file} has the newer format {version}. Upgrade Teamwire.")
            if hashlib.sha256(stored["content"]).digest() != stored["sha256"]:
                raise frames.FrameError
            identity, checkpoint = frames.decode(stored["content"])
            simulation, checkpoint["version"] = identity["simulation"]
            if checkpoint["version"] < (now := self._identity["simulation"][1]):
                identity["simulation"] = [simulation, now]  # it is this mission's, under old rules
        except (frames.FrameError, KeyError, TypeError, ValueError):
            raise InputError(f"{self._file} is damaged. Delete it to start again.") from None
        # An input that a later release added was at its default. Format 1 hashed less of the code.
        before = self._defaults | identity
        unsure = ("code", "files") if version == 1 else ()
        differing = [name for name, v in self._identity.items() if before.get(name) != v]
        if certain := [name for name in differing if name not in unsure]:
            raise InputError(
                f"{self._file} belongs to a mission that differs in `{certain[0]}`. Repeat that "
                "mission's command, or give `checkpoint` another folder."
            )
        return checkpoint | {"format": version, "same_code": not differing}

    def write(self, checkpoint: dict[str, Any]) -> None:
        content = frames.encode((self._identity, checkpoint))
        checksum = hashlib.sha256(content).digest()
        with replacing(self._file) as partial:
            partial.write_bytes(
                frames.encode({"format": FORMAT_VERSION, "sha256": checksum, "content": content})
            )

    def close(self, finished: bool) -> None:
        if finished:
            self._file.unlink(missing_ok=True)
        self._lock.release()
