"""Reads a trace: filters its messages, names the top senders, and follows a token."""

import itertools
import json
import operator
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pydantic

from ..engine.result import sender_entry
from ..errors import InputError, suggest
from ..formats.files import PathLike
from ..formats.parquet_files import open_parquet
from ..inputs.naming import named_spans
from ..inputs.parameters import Options, parameter
from ..messaging.ledger import FATES
from .trace_causes import chain_to, id_of
from .trace_rows import FORMAT_VERSION, METADATA_KEY
from .trace_scans import FieldSieve, Row, equal, groups_with, keeping, rows_in, scan

_MESSAGE_ID = re.compile(r"(\d{1,9}):(\d{1,9}):(\d{1,9})", re.ASCII)
_TOTALLED_BY = ("kind", "fate", "sender")
_FILTER_COLUMNS = {
    "agent": ["sender", "receiver"],
    "step": ["step"],
    "kind": ["kind"],
    "fate": ["fate"],
    "event": ["event"],
}
_asks = partial(parameter, group="Query")


class TraceQuery(Options):
    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True)

    agent: str = _asks("", "Only messages from or to these agents, such as 0-9,15, or by name.")
    kind: str = _asks("", "Only these kinds, such as ROLE,ACCEPT.")
    step: str = _asks("", "Only messages sent in these steps, such as 100-120.")
    fate: str = _asks("", f"Only these fates: {', '.join(FATES)}.")
    event: str = _asks("", "Only these events from `log`, or * for all of them.")
    where: str = _asks("", "Only rows whose fields meet conditions, such as round=3,time<50.")
    why: str = _asks("", "Show what led to the row with this id, and what was lost on the way.")
    follow: str = _asks("", "Follow the token in this message, given by the id in its row.")
    top: int = _asks(5, "How many top senders to name.", low=0, high=100_000)
    limit: int = _asks(20, "How many messages to list.", low=0, high=1_000_000)


class TraceAnswer(NamedTuple):
    """Totals over all the messages that matched, and the first of those messages."""

    messages: int
    bytes: int
    by_kind: dict[str, Row]
    by_fate: dict[str, Row]
    top_senders: list[Row]
    rows: list[
        Row
    ]  # each has an `id`, STEP:SENDER:SEQ, and the payload's fields; an Agent's in `fields`


def trace(file: PathLike, **options: Any) -> TraceAnswer:
    """Query a trace with the options of `teamwire trace`.

    With `follow`, `rows` are the hops. With `why`, each has a `role`: "chain" or "lost".
    """
    query, path = TraceQuery.parse(options), Path(file)
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Make a trace with `teamwire team --trace FILE`."
        )
    damaged = f"{path} is not a whole trace. Write one with --trace FILE."
    with open_parquet(path, damaged) as opened:
        try:
            about = json.loads((opened.schema_arrow.metadata or {})[METADATA_KEY])
            if (found := about["format"]) > FORMAT_VERSION:
                raise InputError(f"{path} has the newer format {found}. Upgrade Teamwire.")
            return _ask(opened, about, query)
        except (KeyError, TypeError):
            raise InputError(damaged) from None


def _ask(file: pq.ParquetFile, about: Row, query: TraceQuery) -> TraceAnswer:
    names, columns = about.get("names"), file.schema_arrow.names
    if query.event and "event" not in columns:
        raise InputError("Only an Agent can `log` events, so this trace has no `event`.")
    wanted = _filter(query, about["kinds"], names)
    if query.follow or query.why:
        if wanted is not None or query.where or (query.follow and query.why):
            option = "follow" if query.follow else "why"
            raise InputError(f"`{option}` shows a whole chain, so it takes no filter. Drop it.")
        if query.follow:
            rows = _follow(file, about["tokens"], query.follow)
        else:
            rows = chain_to(file, query.why, query.limit)
        return _answer([pa.Table.from_pylist(rows, file.schema_arrow)], rows, query.top, names)
    by = [name for key, used in _FILTER_COLUMNS.items() if getattr(query, key) for name in used]
    sieve, by_fields = None if wanted is None else keeping(wanted), None
    if query.where.strip():
        sieve = by_fields = FieldSieve(query.where, columns, sieve)
        by = list({*by, *by_fields.columns})
    groups = list(groups_with(file, sieve, by))
    if by_fields and not groups:
        by_fields.check_names()
    first = list(itertools.islice(rows_in(file, groups, sieve), query.limit))
    totalled = list({*by, *_TOTALLED_BY, "bytes"})
    return _answer(scan(file, groups, sieve, totalled), first, query.top, names)


def _filter(query: TraceQuery, kinds: list[str], names: list[str] | None) -> pc.Expression | None:
    conditions = []
    if query.agent.strip():
        agents = named_spans(query.agent, names, "agent")
        conditions.append(_within("sender", agents) | _within("receiver", agents))
    if query.step.strip():
        conditions.append(_within("step", named_spans(query.step, None, "step")))
    for column, text, known in (("kind", query.kind, kinds), ("fate", query.fate, FATES)):
        if text:
            spelling = {name.lower(): name for name in known}
            asked = [word.strip().lower() for word in text.split(",")]
            if unknown := [word for word in asked if word not in spelling]:
                raise InputError(
                    f"There is no `{column}` {unknown[0]}. {suggest(unknown[0], spelling)}"
                )
            conditions.append(pc.field(column).isin([spelling[word] for word in asked]))
    if events := [word.strip() for word in query.event.split(",") if word.strip()]:
        logged = pc.field("event")
        conditions.append(logged.is_valid() if "*" in events else logged.isin(events))
    return reduce(operator.and_, conditions) if conditions else None


def _within(column: str, spans: list[range]) -> pc.Expression:
    field, singles = pc.field(column), [span.start for span in spans if len(span) == 1]
    longer = [(field >= span.start) & (field < span.stop) for span in spans if len(span) > 1]
    return reduce(operator.or_, longer, field.isin(pa.array(singles, pa.int32())))


def _answer(
    matching: Iterable[pa.Table], rows: list[Row], top: int, names: list[str] | None
) -> TraceAnswer:
    totals: dict[str, dict[Any, Row]] = {
        key: defaultdict(lambda: {"messages": 0, "bytes": 0}) for key in _TOTALLED_BY
    }
    for table in matching:
        messages = table.filter(pc.field("fate").is_valid())  # and no events
        for key, sums in totals.items():
            groups = messages.group_by(key, use_threads=False)
            # A broadcast's later copies have no bytes, and count only for their fates.
            counted = pc.CountOptions("all" if key == "fate" else "only_valid")
            grouped = groups.aggregate([("bytes", "count", counted), ("bytes", "sum")])
            for group in grouped.filter(pc.field("bytes_count") > 0).to_pylist():
                sums[group[key]]["messages"] += group["bytes_count"]
                sums[group[key]]["bytes"] += group["bytes_sum"] or 0
    busiest = sorted(totals["sender"].items(), key=lambda entry: (-entry[1]["bytes"], entry[0]))
    return TraceAnswer(
        messages=sum(kind["messages"] for kind in totals["kind"].values()),
        bytes=sum(kind["bytes"] for kind in totals["kind"].values()),
        by_kind=dict(sorted(totals["kind"].items())),
        by_fate=dict(sorted(totals["fate"].items())),
        top_senders=[sender_entry(sender, names) | sums for sender, sums in busiest[:top]],
        rows=[_shown(row) for row in rows],
    )


def _shown(row: Row) -> Row:
    shown = {"id": id_of(row)} | {name: value for name, value in row.items() if value is not None}
    return (
        shown | {"fields": json.loads(shown["fields"])}
        if "trigger" in row and "fields" in shown
        else shown
    )


def _id(row: Row) -> tuple[int, int, int]:
    return row["step"], row["sender"], row["seq"]


def _follow(file: pq.ParquetFile, tokens: dict[str, Row], message_id: str) -> list[Row]:
    """Every transmission of the token that one message carried, from its first hop to its last."""
    if not (match := _MESSAGE_ID.fullmatch(message_id.strip())):
        raise InputError(f"`follow` takes a message's id, STEP:SENDER:SEQ, not {message_id!r}.")
    named: Any = dict(zip(("step", "sender", "seq"), map(int, match.groups()), strict=True))
    is_named = equal(named) & pc.field("kind").isin(pa.array(list(tokens), pa.string()))
    in_its_step = groups_with(file, keeping(pc.field("step") == named["step"]), ["step"])
    found = next(rows_in(file, in_its_step, keeping(is_named)), None)
    if not found:
        raise InputError(f"No message {message_id} carries a token. List the messages to find one.")
    token = tokens[found["kind"]]
    same = {name: found[name] for name in ("kind", *token["same"])}
    is_alike = keeping(equal(same))
    alike = rows_in(file, groups_with(file, is_alike, list(same)), is_alike)
    return path_of_token(alike, token["hops"], found)


def path_of_token(alike: Iterable[Row], hops: str, found: Row) -> list[Row]:
    """Of the transmissions of identical tokens, those of the one that `found` carried."""
    transmissions = defaultdict(list)
    for row in sorted(alike, key=lambda row: (_id(row), row["attempt"])):
        transmissions[_id(row)].append(row)
    following = _next_hops(transmissions, hops)
    preceding = {after: before for before, after in following.items()}
    hop: Any = _id(found)
    while hop in preceding:
        hop = preceding[hop]
    path = []
    while hop:
        path += transmissions[hop]
        hop = following.get(hop)
    return path


def _next_hops(transmissions: dict[Any, list[Row]], hops: str) -> dict[Any, Any]:
    """Tokens have no names, but an agent passes identical ones on in the order it read them."""
    read, passed = defaultdict(list), defaultdict(list)
    for message, attempts in transmissions.items():
        first = attempts[0]
        passed[first["sender"], first["step"], first[hops]].append(message)
        if arrival := next((row for row in attempts if row["fate"] == "delivered"), None):
            read[first["receiver"], arrival["fate_step"] + 1, first[hops] - 1].append(message)
    return {old: new for at in read for old, new in zip(read[at], passed[at], strict=False)}
