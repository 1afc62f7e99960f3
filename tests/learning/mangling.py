"""Seeded damage: to a file's bytes, or to the values inside a container that stays valid."""

import numpy as np

JUNK = [None, True, 0, 1, -1, 2, 2.5, 10**9, 2**63 - 1, 1e-320, 1e300, -1e300, np.nan, np.inf]
JUNK += ["", " ", "x", "\0", "$\\bad{$", "x" * 5000, [], [[]], [0], [1, 0], {}, {"x": 1}]


def mangled_bytes(data, chance):
    at, span = chance.randrange(len(data)), chance.choice([1, 1, 2, 30])
    middle = chance.choice(
        [
            b"",
            chance.randbytes(span),
            data[at : at + span] * 2,
            bytes([chance.choice(b"019-.,;e\"'=[]{}#\n ")]),
        ]
    )
    return data[:at] + (middle + data[at + span :]) * (chance.random() > 0.05)


def mangled(value, chance):
    """A copy of nested lists and dicts in which one place is changed."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.04:
        return _replaced(value, chance)
    copy, keys = value.copy(), list(value if isinstance(value, dict) else range(len(value)))
    key, roll = chance.choice(keys), chance.random()
    if roll < 0.06:
        del copy[key]
    elif roll < 0.12:
        copy[key] = copy[chance.choice(keys)]
    elif roll < 0.15 and isinstance(copy, dict):
        copy[chance.choice([-1, 10**9] if isinstance(key, int) else ["", "x"])] = copy.pop(key)
    else:
        copy[key] = mangled(copy[key], chance)
    return copy


def _replaced(value, chance):
    if isinstance(value, np.ndarray) and value.size:
        spoilt = value.astype(value.dtype if value.dtype.kind == "f" else float)
        extreme = np.finfo(spoilt.dtype).max
        spoilt.flat[chance.randrange(value.size)] = chance.choice([np.nan, extreme, -extreme, -1])
        flat = value.ravel()
        return chance.choice([spoilt, spoilt, flat[1:], flat[:0], value[None], value != 0])
    if type(value) in (int, float) and chance.random() < 0.4:
        return chance.choice([max(-value, -(2**63)), value // 2, value + 1, value - 1])
    return chance.choice(JUNK)
