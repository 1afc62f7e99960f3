"""What the channel has cost: time in each state, energy, and delays."""

from typing import Any

import numpy as np

from ...compiling import Records
from .air import OFF, QUIET, RECEIVING, SENDING, SENSING


def times_in_states(radios: Records, now: int) -> np.ndarray:
    """(radios, states), in microseconds."""
    spent = radios["spent"].copy()
    spent[np.arange(len(radios)), radios["state"]] += now - radios["since"]
    return spent


def bill_of(spent: np.ndarray, delays: np.ndarray, watts: np.ndarray) -> dict[str, Any]:
    """Of the radios of one run. Sums are of whole microseconds, so no machine rounds otherwise."""
    totals = spent.sum(axis=0, dtype=object)
    busy = totals[SENSING] + totals[RECEIVING] + totals[SENDING]
    return {
        "airtime_s": totals[SENDING] / 1e6,
        "busy_share": busy / max(sum(totals), 1),
        "joules": _joules(totals, watts),
        "most_joules": float(_joules(spent.T, watts).max()),
        "delay_ms": _delays(delays),
        "seconds": {state: time / len(spent) for state, time in _seconds(totals).items()},
    }


def sender_columns_of(spent: np.ndarray, watts: np.ndarray) -> dict[str, np.ndarray]:
    seconds = {f"{state}_s": times for state, times in _seconds(spent.T).items()}
    return {"joules": _joules(spent.T, watts)} | seconds


def as_columns(bill: dict[str, Any] | None) -> dict[str, float | None]:
    """A bill as a sweep's row has it; without one, only the names."""
    totals = ("airtime_s", "busy_share", "joules", "most_joules")
    delays = {"delay_ms": "mean", "delay_ms_p50": "p50", "delay_ms_p99": "p99"}
    if bill is None:
        return dict.fromkeys([*totals, *delays])
    return {n: bill[n] for n in totals} | {n: bill["delay_ms"][key] for n, key in delays.items()}


def _seconds(by_state: np.ndarray) -> dict[str, Any]:
    return {
        "listening": (by_state[QUIET] + by_state[SENSING]) / 1e6,
        "receiving": by_state[RECEIVING] / 1e6,
        "sending": by_state[SENDING] / 1e6,
        "off": by_state[OFF] / 1e6,
    }


def _joules(by_state: np.ndarray, watts: np.ndarray) -> Any:
    return sum(by_state[state] * draw for state, draw in enumerate(watts[:OFF].tolist())) / 1e6


def _delays(table: np.ndarray) -> dict[str, float | None]:
    """A percentile is the mean of its row of the table, and so within 1.6% of the true one."""
    counts, sums = table
    so_far = counts.cumsum()
    if not (total := int(so_far[-1])):
        return dict.fromkeys(("mean", "p50", "p99"))
    rows = so_far.searchsorted([(total + 1) // 2, -(-99 * total // 100)])
    p50, p99 = (sums[rows] / counts[rows] / 1000).tolist()
    return {"mean": int(sums.sum()) / total / 1000, "p50": p50, "p99": p99}
