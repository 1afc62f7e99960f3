"""Logarithms and powers from + - * / alone, since a library's differ in the last bit by platform.

They take arrays in Python and numbers in a kernel, and are good to twelve digits.
"""

import math
from typing import Any

import numpy as np

from .compiling import inlined

LN_2 = 0.6931471805599453
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_ATANH_SERIES = tuple(1 / n for n in range(15, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(10, -1, -1))


def log2(positive: Any) -> Any:
    bits: Any = np.float64(positive).view(np.int64)
    octaves = (bits - _SQRT_HALF_BITS) >> 52
    near_one: Any = np.int64(bits - (octaves << 52)).view(np.float64)
    tangent = (near_one - 1) / (near_one + 1)
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * (tangent * tangent) + coefficient
    return octaves + 2 / LN_2 * tangent * series


def exp2(exponent: Any) -> Any:
    bounded = np.minimum(np.maximum(exponent, -1000.0), 1000.0)
    octaves = np.floor(bounded + 0.5)
    rest, series = (bounded - octaves) * LN_2, 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((np.int64(octaves) + 1023) << 52).view(np.float64)


inlined_log2, inlined_exp2 = inlined(log2), inlined(exp2)
