"""A mission's result as a notebook shows it: its command's tables, and its picture."""

import base64
import io
from html import escape
from typing import Any

from ..coordinator.engine.result import Result
from .mission_tables import ResultTable, cell, closing_line, tables_of


def as_html(result: Result) -> str:
    from .figures.mission import figure_of
    from .figures.style import render

    render(figure_of(result), picture := io.BytesIO(), "png")
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    tables = "".join(map(_table, tables_of(result)))
    return (
        "".join(f"<p>{escape(note)}</p>" for note in result.notes)
        + f'<div style="display: flex; flex-wrap: wrap; gap: 1em 3em">{tables}</div>'
        + f'<img src="{source}" alt="The picture of the mission" style="max-width: 100%">'
        + f"<p>{closing_line(result)}</p>"
    )


def _table(table: ResultTable) -> str:
    columns = range(len(table.headers))
    numeric = [any(isinstance(row[at], int | float) for row in table.rows) for at in columns]

    def line(tag: str, values: Any) -> str:
        cells = (
            f'<{tag} style="text-align: {"right" if right else "left"}; white-space: pre-wrap">'
            f"{escape(cell(value))}</{tag}>"
            for value, right in zip(values, numeric, strict=True)
        )
        return f"<tr>{''.join(cells)}</tr>"

    head = line("th", table.headers) if any(table.headers) else ""
    body = "".join(line("td", row) for row in table.rows)
    notes = "".join(f"<p>{escape(note)}</p>" for note in table.footnotes)
    return f"<div><b>{escape(table.title)}</b><table>{head}{body}</table>{notes}</div>"
