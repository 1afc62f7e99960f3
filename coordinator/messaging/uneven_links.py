"""Links that differ: by pair and time as a table says, and in bursts of loss."""

from typing import Any, NamedTuple

import numpy as np

from ..arithmetic import inlined_log2, log2
from ..compiling import inlined, natural, whole
from ..contract import NEVER, Simulation
from ..inputs.config import RunConfig
from ..inputs.table_nodes import WHOLE, addresses_of
from ..randomness import absorb, fraction, stream

BURST_DRAW = 2**32 + 6  # a purpose of draws that no simulation uses
_NO_ROWS = np.zeros((0, 4), np.int64)
PAIR, STEP, DELIVERY, LATENCY = range(4)


class Unevenness(NamedTuple):
    rows: np.ndarray  # of a link table: (PAIR, STEP, DELIVERY, LATENCY), sorted
    addresses: int
    # Gilbert and Elliott's chain of good and bad steps, as one that is now and then drawn anew.
    bad_share: float  # of those draws; 0 if there are no bursts
    log_no_draw: float  # log2 of the chance that a step has none
    block: int  # about how many steps apart they are
    alternates: bool  # between draws; otherwise it stays as it is


def table_rows(simulation: Simulation[Any]) -> np.ndarray:
    if "link_table" not in simulation.config.medium_inputs_given():
        return _NO_ROWS
    inputs = simulation.config.medium_inputs()
    table, addresses = inputs.link_table.content, simulation.agents + 1
    address = addresses_of(inputs.link_table, simulation.agents, simulation.names())[0]
    steps = table.times * (1000 / inputs.step_ms) if table.in_seconds else table.times
    steps = np.ceil(np.round(np.clip(steps, -(2.0**40), 2.0**40), 4)).astype(np.int64)
    steps[steps <= 0] = -NEVER  # the warm-up has the links of step 0
    pairs = address[table.src] * addresses + address[table.dst]
    rows = np.column_stack([pairs, steps, table.delivery, table.latency])
    return rows[np.argsort(pairs, kind="stable")]


def unevenness_of(config: RunConfig, rows: np.ndarray, addresses: int) -> Unevenness | None:
    loss = config.loss / 100
    burst = config.burst if "burst" in config.medium_inputs_given() else None
    if not (burst and 0 < loss < 1):
        return Unevenness(rows, addresses, 0.0, 0.0, 1, False) if len(rows) else None
    recovers = 1 / burst
    fails = min(1.0, recovers * loss / (1 - loss))
    alternates = fails + recovers > 1
    anew = max(1 - abs(1 - fails - recovers), 1e-9)
    bad_share = max((1 - recovers) / anew, 1e-9) if alternates else loss
    log_no_draw = float(log2(max(1 - anew, 1e-300)))
    return Unevenness(rows, addresses, bad_share, log_no_draw, int(1 / anew), alternates)


@inlined
def measured(uneven: Unevenness, src: int, dst: int, step: int) -> tuple[float, int]:
    """The share that the table's link delivers in this step, and its latency."""
    rows, pair = uneven.rows, whole(src) * uneven.addresses + dst
    if not len(rows):
        return 1.0, 0
    low, high = 0, len(rows)
    while low < high:
        middle = natural((low + high) // 2)
        if (rows[middle, PAIR], rows[middle, STEP]) <= (pair, step):
            low = middle + 1
        else:
            high = middle
    if low == 0 or rows[low - 1, PAIR] != pair:
        return 0.0, 0
    return rows[low - 1, DELIVERY] / WHOLE, rows[low - 1, LATENCY]


@inlined
def is_in_burst(uneven: Unevenness, seed: Any, src: int, dst: int, step: int) -> bool:
    """Looks back for the link's last draw, a block of steps at a time, so no state is kept."""
    block, last, is_bad = step // uneven.block, NEVER, False
    while last == NEVER:
        draws = absorb(stream(seed, block, src, BURST_DRAW), dst)
        at, stop = block * uneven.block - 1, min(step + 1, (block + 1) * uneven.block)
        while True:
            draws = absorb(draws, 0)
            at += 1 + whole(inlined_log2(1 - fraction(draws)) / uneven.log_no_draw)
            if at >= stop:
                break
            last, is_bad = at, fraction(absorb(draws, 1)) < uneven.bad_share
        block -= 1
    return is_bad != (uneven.alternates and (step - last) % 2 == 1)
