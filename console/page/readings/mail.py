"""Looks up a recording's messages and logged events, and spells them."""

import json
import re
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....coordinator.messaging.ledger import FATES
from ....coordinator.messaging.medium import CAUSES
from ....coordinator.records.message_log import Section
from ....coordinator.records.message_sampling import MOST_AGENTS
from ....coordinator.records.recording import Recording
from ....coordinator.records.trace_rows import ENVELOPE_COLUMNS
from . import words

Row = dict[str, Any]
Key = tuple[int, int]  # a row's `fate_step` and `place`
# A recording may hold anything under any name.
MISSHAPEN = (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError)
MOST_DRAWN, MOST_LISTED = 200, 30
FEW, TRAIL_STEPS = 40, 10  # while a step has few messages, those of earlier steps stay in sight
MOST_SEARCHED_SECTIONS = 400
KIND_COLOURS, CAUSE_COLOURS = 8, 4
_NONE_STORED = "This recording holds no messages."
_KEY = re.compile(r"(\d{1,9}):(\d{1,9})", re.ASCII)
_ARROW_COLUMNS = ["fate_step", "place", "sender", "receiver", "kind", "cause"]
_event_counts: weakref.WeakKeyDictionary[Section, dict[str, int]] = weakref.WeakKeyDictionary()


class Drawn(NamedTuple):
    arrows: list[list[Any]]
    kinds: dict[str, tuple[int, int]]  # the colour and the count of each, in the steps drawn
    causes: dict[str, tuple[int, int]]
    note: str


def drawn(
    recording: Recording, step: int, hidden: Collection[str], only_lost: bool, agent: int | None
) -> Drawn:
    """The messages that ended last before `step`. All those of `agent` are among them."""
    log, start = recording.messages, step - 1
    if not log.vocabulary.kinds:
        too_many = f"Messages are kept only for teams of up to {MOST_AGENTS:,}."
        return Drawn([], {}, {}, too_many if recording.agents > MOST_AGENTS else _NONE_STORED)
    table = _arrows_in(recording, start, step)
    if table is None or len(table) < FEW:
        start = max(0, step - TRAIL_STEPS)
        table = _arrows_in(recording, start, step)
    if table is None:
        is_gone = log.sections and step <= log.sections[0].start and step > 0
        return Drawn([], {}, {}, "The messages of this step are no longer kept." if is_gone else "")
    kinds, causes = (_counts(table[name]) for name in ("kind", "cause"))
    wanted = _wanted(table, hidden, only_lost)
    places = np.flatnonzero(wanted)
    if (count := len(places)) > MOST_DRAWN:
        own = np.flatnonzero(wanted & _involves(table, agent))[-MOST_DRAWN:]
        places = np.union1d(places[np.linspace(0, count - 1, MOST_DRAWN).astype(int)], own)
    steps = f"step {step - 1:,}" if start == step - 1 else f"steps {start:,}–{step - 1:,}"
    shown = f"A sample of {len(places):,} of the {count:,}" if count > len(places) else f"{count:,}"
    note = f"{shown} {'lost ' * only_lost}message{'s' * (count != 1)} of {steps}."
    if not all(section.is_whole for section in log.between(start, step)):
        note += " Only a sample of these steps' messages was kept."
    return Drawn(
        [arrow(recording, row, step) for row in table.take(places).to_pylist()],
        {kind: (_kind_colour(recording, kind), kinds[kind]) for kind in _listed(recording, kinds)},
        {cause: (_cause_colour(cause), causes[cause]) for cause in sorted(causes)},
        note,
    )


def arrow(recording: Recording, row: Row, step: int) -> list[Any]:
    """A row as the field's script takes it."""
    loss = f"cause-{_cause_colour(row['cause'])}" if is_lost(row) else ""
    ends, age = (row["sender"], receiver_of(row)), step - 1 - row["fate_step"]
    return [spelled_key(row), *ends, colour_of(recording, row), loss, age]


def latest(recording: Recording, step: int, hidden: Collection[str], only_lost: bool) -> list[Row]:
    return _latest(recording, step, lambda table: _wanted(table, hidden, only_lost))


def of_agent(recording: Recording, step: int, agent: int) -> list[Row]:
    """What it sent, was sent and logged, latest first. A broadcast of its own is listed once."""

    def is_its(table: pa.Table) -> np.ndarray:
        is_further_copy = table["copy"].fill_null(0).to_numpy() > 0
        return _involves(table, agent) & ~(is_further_copy & (table["sender"].to_numpy() == agent))

    return _latest(recording, step, is_its)


def events(recording: Recording, step: int, name: str) -> list[Row]:
    return _latest(recording, step, lambda table: _is(table, "event", name))


def event_counts(recording: Recording, step: int) -> dict[str, int]:
    """How often each event was logged, in the steps whose messages are kept."""
    counts: Counter[str] = Counter()
    for section in recording.messages.between(0, step)[-MOST_SEARCHED_SECTIONS:]:
        if "event" not in section.table.schema.names:
            break
        counts.update(_events_in(section, min(step, section.stop)))
    return dict(sorted(counts.items())[:MOST_LISTED])


def first(
    recording: Recording, start: int, stop: int, what: str, name: str, agent: int | None
) -> Row | None:
    """The first row that is "sent", "lost" or "logged" in these steps."""
    if (table := recording.messages.ended(start, stop)) is None:
        return None
    column = "event" if what == "logged" else "kind"
    matches = _is(table, column, name or None) & (agent is None or _involves(table, agent))
    found = np.flatnonzero(matches & (what != "lost" or _is(table, "cause", None)))
    return rows_of(table.take(found[:1]))[0] if len(found) else None


def row_at(recording: Recording, key: Key) -> Row | None:
    table = recording.messages.ended(key[0], key[0] + 1)
    return rows_of(table[key[1] : key[1] + 1])[0] if table and key[1] < len(table) else None


def rows_of(table: pa.Table) -> list[Row]:
    """An event's name stands as its `kind`. A long list in a payload is cut short."""
    for place, column in enumerate(table.schema):
        if pa.types.is_large_list(column.type):
            cut = pc.call_function("list_slice", [table[place]], pc.ListSliceOptions(0, 201))
            table = table.set_column(place, column.name, cut)
    return [row | {"kind": row["kind"] or row.get("event")} for row in table.to_pylist()]


def kinds(recording: Recording) -> list[str]:
    return recording.messages.vocabulary.kinds


def key_of(row: Row) -> Key:
    return row["fate_step"], row["place"]


def spelled_key(row: Row) -> str:
    return "{}:{}".format(*key_of(row))


def parse_key(text: Any) -> Key | None:
    return (int(match[1]), int(match[2])) if (match := _KEY.fullmatch(str(text))) else None


def is_event(row: Row) -> bool:
    return row.get("event") is not None


def is_lost(row: Row) -> bool:
    return row["cause"] is not None


def receiver_of(row: Row) -> int:
    """An event, and a broadcast that nobody heard, stay with their sender."""
    return row["sender"] if row["receiver"] is None or row["receiver"] < 0 else row["receiver"]


def colour_of(recording: Recording, row: Row) -> str:
    return "logged" if is_event(row) else f"kind-{_kind_colour(recording, row['kind'])}"


def name_of(recording: Recording, agent: int, title: str = "") -> str:
    if agent == recording.agents:
        return "The world" if title else "world"
    names = recording.messages.vocabulary.names or ()
    return f"{title}{names[agent] if 0 <= agent < len(names) else agent}"


def ends_of(recording: Recording, row: Row) -> str:
    sender = name_of(recording, row["sender"])
    if is_event(row):
        return f"by {sender}"
    receiver = "nobody" if row["receiver"] < 0 else name_of(recording, row["receiver"])
    return f"{sender} {'→' if row['copy'] is None else '⇉'} {receiver}"


def fate_of(row: Row) -> str:
    """Nothing for an event, or for a message that simply arrived."""
    if is_lost(row):
        cause = words.label(row["cause"]).lower()
        return "lost" if cause == "loss" else cause
    if row["fate"] == FATES[0] or is_event(row):
        return f"attempt {row['attempt'] + 1}" if row["attempt"] else ""
    return str(row["fate"])


def fields_of(row: Row) -> dict[str, Any]:
    """The payload, or an event's fields."""
    own = {n: v for n, v in row.items() if v is not None and n not in ENVELOPE_COLUMNS | {"place"}}
    return own | (json.loads(row["fields"]) if row.get("fields") else {})


def gist_of(row: Row) -> str:
    return ", ".join(f"{name} {words.value(v, 40)}" for name, v in fields_of(row).items())[:120]


def _arrows_in(recording: Recording, start: int, stop: int) -> pa.Table | None:
    if (table := recording.messages.ended(start, stop)) is None:
        return None
    table = table.select(_ARROW_COLUMNS)
    return table.filter(table["kind"].is_valid()) if table["kind"].null_count else table


def _latest(recording: Recording, step: int, matches: Any) -> list[Row]:
    found: list[Row] = []
    for table in _backwards(recording, step):
        places = np.flatnonzero(matches(table))[::-1][: MOST_LISTED - len(found)]
        found += rows_of(table.take(places)) if len(places) else []
        if len(found) == MOST_LISTED:
            break
    return found


def _backwards(recording: Recording, step: int) -> Iterator[pa.Table]:
    """Ever longer spans of steps, so that what is recent is found quickly."""
    sections = recording.messages.between(0, step)[-MOST_SEARCHED_SECTIONS:]
    length = 4
    while sections and step > sections[0].start:
        start = max(sections[0].start, step - length)
        if table := recording.messages.ended(start, step):
            yield table
        step, length = start, 4 * length


def _wanted(table: pa.Table, hidden: Collection[str], only_lost: bool) -> np.ndarray:
    wanted = _is(table, "cause" if only_lost else "kind", None)
    for kind in hidden:
        wanted = wanted & ~_is(table, "kind", kind)
    return wanted


def _is(table: pa.Table, column: str, value: str | None) -> np.ndarray:
    """Which rows have this value, or with None any value."""
    if column not in table.schema.names:
        return np.zeros(len(table), bool)
    if value is None:
        return table[column].is_valid().to_numpy()
    return pc.call_function("equal", [table[column], pa.scalar(value)]).fill_null(False).to_numpy()


def _involves(table: pa.Table, agent: int | None) -> np.ndarray:
    return (table["sender"].to_numpy() == agent) | (table["receiver"].to_numpy() == agent)


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    counted = column.drop_null().value_counts().to_pylist()
    return {each["values"]: each["counts"] for each in counted}


def _events_in(section: Section, stop: int) -> dict[str, int]:
    if stop < section.stop:
        return _counts(section.table["event"][: np.searchsorted(section.steps, stop)])
    if section not in _event_counts:
        _event_counts[section] = _counts(section.table["event"])
    return _event_counts[section]


def _listed(recording: Recording, counts: dict[str, int]) -> list[str]:
    """Every kind that has been sent keeps its place, so that its button stays where it is."""
    sent = recording.traffic[-1].messages if recording.traffic else {}
    found = [kind for kind in kinds(recording) if kind in counts or kind in sent]
    counts |= {kind: counts.get(kind, 0) for kind in found}
    return found


def _kind_colour(recording: Recording, kind: str) -> int:
    known = kinds(recording)
    return known.index(kind) % KIND_COLOURS if kind in known else 0


def _cause_colour(cause: str) -> int:
    """Plain loss is red, and a radio's own causes take the colours in turn."""
    known = [*CAUSES]
    return (
        known.index(cause) - known.index("loss") if cause in known else len(cause)
    ) % CAUSE_COLOURS
