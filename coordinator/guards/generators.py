"""The state of Python's and NumPy's random generators, as plain data."""

import random
from typing import Any

import numpy as np

GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def generator_state(generator: Any) -> Any:
    if type(generator) is random.Random:
        return generator.getstate()
    if type(generator) is np.random.RandomState:
        return generator.get_state(legacy=False)
    return generator.bit_generator.state


def generator_with(kind: str, state: Any) -> Any:
    if kind == "Random":
        (made := random.Random(0)).setstate(state)
        return made
    bits = getattr(np.random, _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])])(0)
    if kind == "RandomState":
        (made := np.random.RandomState(bits)).set_state(state)
        return made
    bits.state = state
    return np.random.Generator(bits)
