from json import dumps
from typing import Annotated, Any

import cyclopts

from ...coordinator.records import trace_queries
from ...workbench.mission_tables import senders_table
from ..display import print_json, print_table
from ..options import JsonFlag, with_options

_IN_THE_ID = ("seq",)
_MOST_CHARACTERS = 40  # of one field; --json has all


@with_options(trace_queries.TraceQuery)
def trace(
    file: Annotated[str, cyclopts.Parameter(help="A file that --trace wrote.")],
    /,
    *,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Filter a trace of messages, ask why one was sent, or follow a token from hop to hop.

    Example: teamwire trace messages.parquet --kind ROLE --step 10-20 --agent 7
    """
    answer = trace_queries.trace(file, **options)
    if json:
        print_json(answer._asdict())
        return
    if options.get("why"):
        for title, role in (
            (f"What led to {options['why']}", "chain"),
            ("Lost on the way", "lost"),
        ):
            if rows := [row for row in answer.rows if row["role"] == role]:
                _print_agents_rows(title, rows)
        return
    if not (options.get("follow") or options.get("event")):
        groups = [*answer.by_kind.items(), *answer.by_fate.items()]
        totals = [(name, *sums.values()) for name, sums in groups]
        totals.append(("Total", answer.messages, answer.bytes))
        print_table("By kind, then by fate", ["", "Messages", "Bytes"], totals)
        print_table(*senders_table(answer.top_senders))
    is_cut = len(answer.rows) == trace_queries.TraceQuery.parse(options).limit
    listed = f"{'First' if is_cut else 'All'} {len(answer.rows):,}"
    if any("fields" in row for row in answer.rows):
        _print_agents_rows(f"{listed} rows", answer.rows)
        return
    columns = [*dict.fromkeys(c for row in answer.rows for c in row if c not in _IN_THE_ID)]
    title = "Hops" if options.get("follow") else f"{listed} messages"
    print_table(title, columns, [[_brief(row.get(c)) for c in columns] for row in answer.rows])


def _print_agents_rows(title: str, rows: list[dict[str, Any]]) -> None:
    print_table(title, ["id", "what", "fields", "fate", "because"], map(_in_words, rows))


def _in_words(row: dict[str, Any]) -> list[str]:
    sender, receiver = (row.get(f"{end}_name", row.get(end)) for end in ("sender", "receiver"))
    what, fate = f"{sender} logs {row.get('event')}", row.get("cause", row.get("fate", ""))
    if "kind" in row:
        what = f"{sender} to {'nobody' if receiver == -1 else receiver}: {row['kind']}"
        what += " (broadcast)" * ("copy" in row) + f", resend {row['attempt']}" * bool(
            row["attempt"]
        )
    if "cause" in row:
        fate = f"{row['fate']}: {row['cause']}"
    because = row.get("trigger", "")
    if "timer_step" in row:
        because = f"timer {because}, set in step {row['timer_step']}"
    if "parent" in row:
        because += f"{',' * ('timer_step' in row)} after {row['parent']}"
    fields = " ".join(f"{name}={_short(value)}" for name, value in row.get("fields", {}).items())
    return [row["id"], what, fields, fate, because]


def _short(value: Any) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else dumps(value, ensure_ascii=False)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[: _MOST_CHARACTERS - 4]} ..."


def _brief(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return " ".join(f"{number:.4g}" for number in value[:2]) + " ..." * (len(value) > 2)
