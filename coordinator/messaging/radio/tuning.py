"""From a radio's inputs to the whole numbers and tables that the channel runs by."""

import functools
import importlib
from typing import Any, NamedTuple

import numpy as np

from ...arithmetic import LN_2
from ...inputs.medium_inputs import MediumInputs
from .access.method import AccessMethod
from .air import HAZARD_ROWS, LOWEST_ROW, NEVER, NOISE, RULES
from .decibels import decibels_of, ratio_of, row_starts
from .propagation import Landscape, level_of, open_landscape

_MODULES = {"wifi": "wifi", "802.15.4": "ieee_802_15_4", "lora": "lora"}


class Tuning(NamedTuple):
    method: AccessMethod
    rules: np.ndarray  # (1,) RULES, but for the size of the team
    hazards: np.ndarray
    landscape: Landscape
    reach_dbm: float  # the level from which half of all 100-byte frames arrive on a silent channel


def tuning_of(inputs: MediumInputs) -> Tuning:
    """Missions share one, so nothing in it may change."""
    hashable: Any = inputs.model_copy(update={"positions": ""})
    return _tuned(hashable)


@functools.lru_cache(maxsize=32)
def _tuned(inputs: MediumInputs) -> Tuning:
    module = importlib.import_module(f".access.{_MODULES[inputs.radio]}", __package__)
    method: AccessMethod = module.access_method(inputs)
    radio = method.transceiver
    edges = row_starts(LOWEST_ROW + np.arange(HAZARD_ROWS + 1))
    middles = (edges[:-1] + edges[1:]) / 2
    hazards = np.array([radio.data_hazard(middles), radio.ack_hazard(middles)])
    lock_ratio = float(ratio_of(radio.lock_sinr))
    lock_level = max(level_of(radio.lock_level, radio), NOISE * lock_ratio)
    half_survive = edges[np.argmax(hazards[0] * radio.typical_frame <= LN_2)]
    harmless = np.maximum(edges[np.argmax(hazards == 0, axis=1)], lock_ratio)
    own = (inputs.listen_mw, inputs.receive_mw, inputs.send_mw)
    milliwatts = [a if b is None else b for a, b in zip(radio.milliwatts, own, strict=True)]
    values = {
        "lock_level": lock_level,
        "lock_ratio": lock_ratio,
        "sense_level": level_of(radio.sense_level, radio),
        "reach_level": max(lock_level, NOISE * half_survive),
        "harmless_share": 1 / harmless,
        "queue_frames": inputs.queue_frames or radio.queue_frames or NEVER,
        "fading": inputs.fading == "rayleigh",
        "watts": np.array([milliwatts[0], *milliwatts, 0]) / 1000,
    }
    rules = np.zeros(1, RULES)
    for name, value in (radio._asdict() | values).items():
        if name in (RULES.names or ()):
            rules[name] = value
    reach_dbm = radio.noise + float(decibels_of(values["reach_level"] / NOISE))
    return Tuning(method, rules, hazards, open_landscape(inputs, radio, lock_level), reach_dbm)
