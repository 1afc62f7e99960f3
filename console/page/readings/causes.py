"""The story of a message or a logged event: what led to it, and what was lost on the way."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ....coordinator.records.recording import Recording
from ....coordinator.records.trace_causes import lost_beside, parent_of
from ....coordinator.records.trace_queries import path_of_token
from ....coordinator.records.trace_scans import equal
from . import mail, words
from .mail import Row

MOST_LINKS, MOST_SHOWN, MOST_KIN, MOST_MISSED = 80, 24, 4, 4
MOST_READ_TOGETHER, MOST_ROWS = 3, 400
LOOK_BACK_STEPS = 2000
_DELIVERED, _LOST = pc.field("fate") == "delivered", pc.field("cause").is_valid()


class Story(NamedTuple):
    summary: str
    fields: list[tuple[str, str]]
    caption: str  # of the chain
    chain: list[Row]  # earliest first
    missed_caption: str
    missed: list[Row]  # likeliest to matter first
    copies: list[Row]


def story_of(recording: Recording, row: Row) -> Story:
    missed: list[Row] = []
    if "parent" in row:
        chain, missed = _by_causes(recording, row)
        caption = "What led to it"
    elif row["kind"] in recording.messages.vocabulary.tokens:
        chain, caption = _by_token(recording, row), "The token's way"
    else:
        chain, caption = _by_mail_read(recording, row), "What its sender had just read"
    if len(chain) > MOST_SHOWN:
        kept = {*map(mail.key_of, [row, *missed[:1]])}
        stop = max(MOST_SHOWN, 1 + [*map(mail.key_of, chain)].index(mail.key_of(row)))
        caption += f": {MOST_SHOWN} of {len(chain)}"
        near = range(stop - MOST_SHOWN + len(kept) - 1, stop)
        chain = [each for at, each in enumerate(chain) if at in near or mail.key_of(each) in kept]
    fields = [(name, words.value(value)) for name, value in mail.fields_of(row).items()]
    lost = "Lost on the way, likeliest cause first" * bool(missed)
    return Story(_summary(row), fields, caption, chain, lost, missed, _copies(recording, row))


def _summary(row: Row) -> str:
    said = f"{'Logged' if mail.is_event(row) else 'Sent'} in step {row['step']:,}"
    if trigger := row.get("trigger"):
        timer = row.get("timer_step")
        said += f" by {trigger}" + ("" if timer is None else f", on a timer set in step {timer:,}")
    if mail.is_event(row):
        return f"{said}."
    size = "" if row["bytes"] is None else f"; {row['bytes']:,} bytes"
    cause = f" ({words.label(row['cause']).lower()})" if mail.is_lost(row) else ""
    return f"{said}{size}. {words.label(row['fate'])}{cause} in step {row['fate_step']:,}."


def _rows(recording: Recording, start: int, stop: int, wanted: pc.Expression) -> list[Row]:
    """The latest that match, earliest first."""
    table = recording.messages.ended(max(0, start), stop)
    return mail.rows_of(table.filter(wanted)[-MOST_ROWS:]) if table else []


def _copies(recording: Recording, row: Row) -> list[Row]:
    if mail.is_event(row):
        return []
    same = equal({name: row[name] for name in ("step", "sender", "seq", "kind")})
    found = _rows(recording, row["step"], row["fate_step"] + 100, same)
    return [each for each in found if mail.key_of(each) != mail.key_of(row)][: mail.MOST_LISTED]


def _by_causes(recording: Recording, row: Row) -> tuple[list[Row], list[Row]]:
    """An event also gets the chains of earlier events about the same thing, such as a task."""
    about = _about_the_same(recording, row)
    kin = [each for each in about if mail.is_event(each)] if mail.is_event(row) else []
    known = {
        (each["step"], each["sender"], each["seq"], each["receiver"]): each
        for each in about
        if each["fate"] == "delivered"
    }
    ends = {mail.key_of(each): each for each in [*kin[-MOST_KIN - 1 :], row]}.values()
    chains = [[*_ancestors(recording, each, known)][::-1] for each in ends]
    joined = sorted({mail.key_of(r): r for chain in chains for r in chain}.values(), key=_order)

    agents = pa.array({each["sender"] for each in joined}, pa.int32())
    theirs = pc.field("sender").isin(agents) | pc.field("receiver").isin(agents)
    start = joined[0]["step"] - 20 if len(joined) > 1 else row["step"] - 20
    near = _rows(recording, start, row["step"] + 1, _LOST & theirs)
    is_beside, forks = lost_beside(joined), _forks(chains)
    same, actors = {*map(mail.key_of, about)}, {each["sender"] for each in ends}

    def likelihood(lost: Row) -> tuple[Any, ...]:
        is_same = mail.key_of(lost) in same
        was_awaited = any(lost["receiver"] == agent and lost["step"] in at for agent, at in forks)
        reasons = is_same and was_awaited, is_same, is_beside(lost), lost["receiver"] in actors
        return *reasons, lost["step"]

    lost = {mail.key_of(each): each for each in (*about, *near) if mail.is_lost(each)}
    lost.pop(mail.key_of(row), None)
    ranked = sorted(lost.values(), key=likelihood, reverse=True)
    missed = [each for each in ranked if any(likelihood(each)[:-1])][:MOST_MISSED]
    shown = {mail.key_of(each): each for each in (*joined, *missed[:1])}
    return sorted(shown.values(), key=_order), missed


def _about_the_same(recording: Recording, row: Row) -> list[Row]:
    """Earlier rows that share its first field that names something."""
    subjects = [(n, v) for n, v in mail.fields_of(row).items() if type(v) in (int, str)]
    if not subjects:
        return []
    pair = json.dumps({subjects[0][0]: subjects[0][1]})[1:-1]
    table = recording.messages.ended(max(0, row["step"] - LOOK_BACK_STEPS), row["step"] + 1)
    if not table:
        return []
    pattern = pc.MatchSubstringOptions(re.escape(pair) + "[,}]")
    matches = [
        pc.call_function("match_substring_regex", [texts.dictionary], pattern).take(texts.indices)
        for texts in table["fields"].chunks
    ]
    return mail.rows_of(table.filter(pa.chunked_array(matches))[-MOST_ROWS:])


def _ancestors(recording: Recording, row: Row, known: dict[Any, Row]) -> Iterator[Row]:
    for _ in range(MOST_LINKS):
        yield row
        if not (parent := parent_of(row)):
            return
        named: Any = dict(
            zip(("step", "sender", "seq", "receiver"), (*parent, row["sender"]), strict=True)
        )
        is_it = equal(named) & _DELIVERED & pc.field("trigger").is_valid()
        found = known.get((*named.values(),))
        if not (found := found or [*_rows(recording, parent[0], row["step"] + 1, is_it), None][0]):
            return
        row = found


def _forks(chains: list[list[Row]]) -> list[tuple[int, range]]:
    """Where an agent made two chains of one: it, and the steps between its two messages."""
    forks = []
    for one, other in itertools.combinations(chains, 2):
        parted = next((pair for pair in zip(one, other, strict=False) if pair[0] != pair[1]), None)
        if parted and parted[0]["sender"] == parted[1]["sender"]:
            first, second = sorted(row["step"] for row in parted)
            forks.append((parted[0]["sender"], range(first, second)))
    return forks


def _by_token(recording: Recording, row: Row) -> list[Row]:
    token = recording.messages.vocabulary.tokens[row["kind"]]
    same = equal({name: row[name] for name in ("kind", *token["same"])})
    reach = 100 + 32 * (row["fate_step"] - row["step"])  # steps, either way
    alike = _rows(recording, row["step"] - reach, row["fate_step"] + reach, same)
    path = path_of_token(alike, token["hops"], row)
    return path if mail.key_of(row) in map(mail.key_of, path) else [row]


def _by_mail_read(recording: Recording, row: Row) -> list[Row]:
    """Arrays do not say what caused what, so this goes back while a sender read one message."""
    chain = [row]
    while len(chain) < MOST_SHOWN // 2:
        step, sender = chain[0]["step"], chain[0]["sender"]
        # What the world sends is read in the same step, and all else in the next.
        from_world, ended = pc.field("sender") == recording.agents, pc.field("fate_step")
        read_then = (from_world & (ended == step)) | (~from_world & (ended == step - 1))
        is_read = _DELIVERED & (pc.field("receiver") == sender) & read_then
        read = _rows(recording, step - 1, step + 1, is_read & (pc.field("kind") != "ACK"))
        chain[:0] = read[-MOST_READ_TOGETHER:]
        if len(read) != 1:
            break
    return chain


def _order(row: Row) -> tuple[int, ...]:
    """An environment logs last in a step, and an agent before the message of the same number."""
    return row["step"], row["sender"], row["seq"], not mail.is_event(row), row["place"]
