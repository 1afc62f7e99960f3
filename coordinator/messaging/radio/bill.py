"""What the channel has cost: time in each state, energy, and delays."""

from typing import Any

import numpy as np

from ...compiling import Records
from .air import SENDING, STATES


def times_in_states(radios: Records, now: int) -> np.ndarray:
    """(radios, states), in microseconds."""
    spent = radios["spent"].copy()
    spent[np.arange(len(radios)), radios["state"]] += now - radios["since"]
    return spent


def joules_of(spent: np.ndarray, watts: np.ndarray) -> np.ndarray:
    return sum((spent[:, state] * draw for state, draw in enumerate(watts)), np.zeros(1)) / 1e6


def bill_of(radios: Records, delays: np.ndarray, watts: np.ndarray, now: int) -> dict[str, Any]:
    """Of the radios of one run, from the start of its mission."""
    spent = times_in_states(radios, now)
    totals = spent.sum(axis=0, dtype=object)
    busy = radios["busy_time"] + radios["busy"] * (now - radios["busy_changed_at"])
    return {
        "airtime_s": totals[SENDING] / 1e6,
        "busy_share": busy.sum(dtype=object) / max(totals.sum(), 1),
        "joules": float(joules_of(totals[None].astype(float), watts)[0]),
        "most_joules": float(joules_of(spent, watts).max()),
        "delay_ms": _delays(*delays.T),
        "seconds": {
            state: time / len(radios) / 1e6 for state, time in zip(STATES, totals, strict=True)
        },
    }


def _delays(counts: np.ndarray, sums: np.ndarray) -> dict[str, float | None]:
    """A percentile is the mean of its row of the table, and so within 1.6% of the true one."""
    if not (total := int(counts.sum())):
        return dict.fromkeys(("mean", "p50", "p99"))
    rows = np.searchsorted(np.cumsum(counts), [0.5 * total, 0.99 * total])
    p50, p99 = (sums[rows] / counts[rows] / 1000).tolist()
    return {"mean": int(sums.sum()) / total / 1000, "p50": p50, "p99": p99}


def as_columns(bill: dict[str, Any] | None) -> dict[str, float | None]:
    """A bill as a sweep's row has it; without one, only the names."""
    totals = ("airtime_s", "busy_share", "joules", "most_joules")
    delays = {"delay_ms": "mean", "delay_ms_p50": "p50", "delay_ms_p99": "p99"}
    if bill is None:
        return dict.fromkeys([*totals, *delays])
    return {n: bill[n] for n in totals} | {n: bill["delay_ms"][key] for n, key in delays.items()}
