"""A training's state beside its model. Only the same data and options resume from it."""

import hashlib
import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...coordinator.errors import InputError
from ...coordinator.version import VERSION
from ..archive import read_archive, write_archive
from .evolution import State
from .methods import Population, Problem

SAVE_SECONDS = 5


class Checkpoint:
    """Keeps nothing if the model has no file."""

    def __init__(self, model: Path | None, problem: Problem, settings: Mapping[str, Any]) -> None:
        self._path = model and model.with_name(f"{model.name}.checkpoint")
        self._task = hashlib.sha256(repr((VERSION, settings, problem.shape)).encode())
        for array in (*problem.training, *problem.tuning):
            self._task.update(array.tobytes())
        self._saved_at = time.monotonic()

    def load(self) -> State | None:
        """The saved state, if it is whole and of this training. Without it, only time is lost."""
        if not self._path:
            return None
        try:
            header, arrays = read_archive(self._path, "checkpoint")
        except InputError:
            return None
        if header.pop("fingerprint", None) != self._fingerprint(header, arrays):
            return None
        return State(Population(arrays["weights"], arrays["habits"]), best=arrays["best"], **header)

    def save_if_due(self, state: State) -> None:
        if time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self.save(state)

    def save(self, state: State) -> None:
        if self._path:
            header: dict[str, Any] = state._asdict()
            arrays = header.pop("population")._asdict() | {"best": header.pop("best")}
            header["fingerprint"] = self._fingerprint(header, arrays)
            write_archive(self._path, "checkpoint", header, **arrays)
        self._saved_at = time.monotonic()

    def remove(self) -> None:
        if self._path:
            self._path.unlink(missing_ok=True)

    def _fingerprint(self, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
        digest = self._task.copy()
        digest.update(json.dumps(header).encode())
        for name, array in arrays.items():
            digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
        return digest.hexdigest()
