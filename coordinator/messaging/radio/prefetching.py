"""On a large field, each frame meets listeners that have long left the processor's cache."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from ...compiling import inlined, natural
from .air import PATH, Air

CACHE_LINE = 64
_PATHS_A_LINE = CACHE_LINE // PATH.itemsize
_NODES_THAT_FIT = 500


@intrinsic
def _prefetch(_: Any, record: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.gep(builder.bitcast(arguments[0], pointer), [arguments[1]])
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, to keep, of data

    return numba.void(record, numba.intp), emit


prefetch: Any = _prefetch


@inlined
def fetch_row(air: Air, first: int, last: int) -> None:
    if len(air.radios) > _NODES_THAT_FIT:
        for index in range(first, last, _PATHS_A_LINE):
            prefetch(air.paths[natural(index)], 0)


@inlined
def fetch_listeners(air: Air, count: int) -> None:
    """The part of each affected radio that a signal touches."""
    if len(air.radios) > _NODES_THAT_FIT:
        for affected in air.affected[:count]:
            for line in range(3):
                prefetch(air.radios[affected.listener], line * CACHE_LINE)
