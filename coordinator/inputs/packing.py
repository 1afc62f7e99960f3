"""Packs users' code for a child process of this same Python."""

import io
import marshal
import types
from typing import Any

import cloudpickle

from .plugins import send_by_value


class _Pickler(cloudpickle.Pickler):
    """cloudpickle erases the names of files, by which we place a fault and read a source."""

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is types.CodeType:
            return marshal.loads, (marshal.dumps(obj),)
        return super().reducer_override(obj)


def packed(code: Any) -> bytes:
    """What `pickle.loads` turns into `code`, with all that users' modules define sent whole."""
    send_by_value(cloudpickle)
    _Pickler(buffer := io.BytesIO()).dump(code)
    return buffer.getvalue()
