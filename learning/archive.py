"""Models and checkpoints on disk: a versioned JSON header and plain arrays, in a NumPy zip.

Nothing is pickled, and the zip's checksums reveal damage.
"""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..coordinator.errors import InputError
from ..coordinator.formats.files import PathLike, replacing, writable

FORMAT_VERSION = 1
MAX_BYTES = 2**30


def model_path(path: PathLike) -> Path:
    """Check that a model can be written at `path`, where it may replace only another model."""

    def holds_a_model(file: Path) -> bool:
        with file.open("rb") as stream:
            return b'{"format": "teamwire model"' in stream.read(1024)

    return writable(path, "out", replaces=holds_a_model)


def write_archive(path: Path, kind: str, header: dict[str, Any], **arrays: Any) -> None:
    text = json.dumps({"format": f"teamwire {kind}", "version": FORMAT_VERSION} | header)
    with replacing(path) as partial, partial.open("wb") as stream:
        np.savez(stream, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_archive(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the arrays that `write_archive` stored."""
    if not os.path.isfile(path):
        raise InputError(f"Cannot read the {kind} {path}: there is no such file.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError
            arrays = {
                name.removesuffix(".npy"): _read_array(archive, name) for name in archive.namelist()
            }
        header = dict(json.loads(arrays.pop("header").tobytes()))
        if header.pop("format") != f"teamwire {kind}":
            raise ValueError
        version = int(header.pop("version"))
    except PermissionError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}.") from None
    except Exception:  # zip's codecs, NumPy's header parser and JSON each have errors of their own
        raise damaged(path, kind) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} is a {kind} of format {version}, from a newer Teamwire; this one reads "
            f"format {FORMAT_VERSION}. Upgrade Teamwire, or train the model again."
        )
    return header, arrays


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member)
        if member.read(1):  # the checksum is tested only at the member's end
            raise ValueError
    return array


def damaged(path: PathLike, kind: str) -> InputError:
    return InputError(f"{path} is damaged, or is not a Teamwire {kind}. Train it again.")
