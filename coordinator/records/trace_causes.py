"""Follows a message, or a logged event, back to its start, and finds what was lost on the way."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import InputError
from .trace_scans import Row, equal, groups_with, keeping, rows_in

Id = tuple[int, int, int]  # step, sender and seq
_ID = re.compile(r"(\d{1,8}):(\d{1,6}):(log)?(\d{1,7})", re.ASCII)
_IDS = ["step", "sender", "seq"]
_LOST = pc.field("cause").is_valid()


def id_of(row: Row) -> str:
    last = row["seq"] if row["fate"] else f"log{row['entry']}"
    return f"{row['step']}:{row['sender']}:{last}"


def chain_to(file: pq.ParquetFile, named: str, most_lost: int) -> list[Row]:
    """The rows that led to this one, first to last, and then those that were lost beside them.

    Each has a `role`: "chain", or "lost" for the last `most_lost` of the others.
    """
    if "parent" not in file.schema_arrow.names:
        raise InputError("Only messages of an Agent know their cause. For a token, use `follow`.")
    last = _find(file, named)
    chain = _with_ancestors(file, last)
    lost = heapq.nlargest(
        most_lost, filter(lost_beside(chain), _lost_near(file, chain)), key=_order
    )
    return [row | {"role": "chain"} for row in chain] + [
        row | {"role": "lost"} for row in reversed(lost)
    ]


def _find(file: pq.ParquetFile, named: str) -> Row:
    """Of several copies or attempts, one that arrived."""
    if not (match := _ID.fullmatch(named.strip())):
        raise InputError(
            f"`why` takes the id in a row, such as 12:3:0 or 12:3:log0, not {named!r}."
        )
    step, sender, is_event, number = match.groups()
    values = {"step": int(step), "sender": int(sender), "entry" if is_event else "seq": int(number)}
    sieve = keeping(equal(values) if is_event else equal(values) & _is_message())
    found = rows_in(file, groups_with(file, sieve, [*_IDS, "entry", "trigger", "fate"]), sieve)
    if not (row := min(found, key=lambda row: row["fate"] != "delivered", default=None)):
        raise InputError(f"This trace has no {named.strip()}. List its rows to find an id.")
    return row


def _with_ancestors(file: pq.ParquetFile, last: Row) -> list[Row]:
    """A message arrives before it causes anything, so one pass backwards meets them all."""
    chain, wanted = [last], parent_of(last)
    for group in reversed(range(file.num_row_groups)):
        if wanted is None:
            break
        table = file.read_row_group(group, [*_IDS, "receiver", "fate", "parent", "trigger"])
        places = table.append_column("row", pa.array(np.arange(len(table))))
        places = places.filter((pc.field("fate") == "delivered") & _is_message())
        keys = _keys(places)
        order, found, reader = np.argsort(keys, kind="stable"), [], chain[-1]["sender"]
        ordered = keys[order]
        while wanted is not None:
            first, stop = np.searchsorted(ordered, [key := _key(*wanted), key + 1])
            copies = places.take(order[first:stop]).to_pylist()
            if not (row := next((each for each in copies if each["receiver"] == reader), None)):
                break
            found.append(row["row"])
            wanted, reader = parent_of(row), row["sender"]
        if found:
            chain += file.read_row_group(group).take(found).to_pylist()
    return chain[::-1]


def lost_beside(chain: list[Row]) -> Callable[[Row], bool]:
    """Tells other copies of its messages, others with their causes, and what a timer waited for."""
    messages = {_id(row) for row in chain if row["entry"] is None}
    causes = {_cause(row) for row in chain}
    waits = defaultdict(list)
    for row in chain:
        if row["timer_step"] is not None:
            waits[row["sender"]].append((row["timer_step"], row["step"]))
    shown = {_order(row) for row in chain}

    def is_beside(row: Row) -> bool:
        spans = (*waits.get(row["sender"], ()), *waits.get(row["receiver"], ()))
        was_awaited = any(first <= row["step"] < stop for first, stop in spans)
        is_kin = _id(row) in messages or _cause(row) in causes
        return (is_kin or was_awaited) and _order(row) not in shown

    return is_beside


def _lost_near(file: pq.ParquetFile, chain: list[Row]) -> Iterator[Row]:
    agents = pa.array({row["sender"] for row in chain}, pa.int32())
    theirs = pc.field("sender").isin(agents) | pc.field("receiver").isin(agents)
    sieve = keeping(_LOST & theirs & (pc.field("step") <= chain[-1]["step"]))
    return rows_in(file, groups_with(file, sieve, [*_IDS, "receiver", "cause"]), sieve)


def _is_message() -> pc.Expression:
    """Neither an event, which has no fate, nor an acknowledgement, which has no trigger."""
    return pc.field("fate").is_valid() & pc.field("trigger").is_valid()


def parent_of(row: Row) -> Id | None:
    if not row["parent"]:
        return None
    step, sender, seq = map(int, row["parent"].split(":"))
    return step, sender, seq


def _cause(row: Row) -> tuple[object, ...]:
    return row["step"], row["sender"], row["trigger"], row["parent"]


def _id(row: Row) -> Id:
    return row["step"], row["sender"], row["seq"]


def _order(row: Row) -> tuple[int, ...]:
    return *_id(row), row["attempt"] or 0, row["copy"] or 0, row["fate"] is None


def _keys(table: pa.Table) -> np.ndarray:
    return _key(*(table[name].to_numpy().astype(np.int64) for name in _IDS))


def _key(step: Any, sender: Any, seq: Any) -> Any:
    """Steps take 24 bits and senders 17, which leaves 22 for an agent's messages of one step."""
    return step << 39 | sender << 22 | seq
