from typing import Annotated, Any

import cyclopts

from ...coordinator.records import trace_queries
from ..display import print_json, print_senders, print_table
from ..options import JsonFlag, with_options

_IN_THE_ID = ("seq",)


@with_options(trace_queries.TraceQuery)
def trace(
    file: Annotated[str, cyclopts.Parameter(help="A file that --trace wrote.")],
    /,
    *,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Filter a trace of messages, name its top senders, or follow one token from hop to hop.

    Example: teamwire trace messages.parquet --kind ROLE --step 10-20 --agent 7
    """
    answer = trace_queries.trace(file, **options)
    if json:
        print_json(answer._asdict())
        return
    if not options.get("follow"):
        groups = [*answer.by_kind.items(), *answer.by_fate.items()]
        totals = [(name, *sums.values()) for name, sums in groups]
        totals.append(("Total", answer.messages, answer.bytes))
        print_table("By kind, then by fate", ["", "Messages", "Bytes"], totals)
        print_senders(answer.top_senders)
    columns = [*dict.fromkeys(c for row in answer.rows for c in row if c not in _IN_THE_ID)]
    title = "Hops" if options.get("follow") else f"First {len(answer.rows):,} messages"
    print_table(title, columns, [[_brief(row.get(c)) for c in columns] for row in answer.rows])


def _brief(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return " ".join(f"{number:.4g}" for number in value[:2]) + " ..." * (len(value) > 2)
