"""Elements that change many times a second, and the one message a frame that feeds them all.

A change to an ordinary element makes the browser go over the whole page; these redraw alone.
"""

import contextlib
from typing import Any, NamedTuple

import nicegui.elements.uplot  # noqa: F401  (registers the uPlot module that charts import)
import numpy as np
from nicegui import background_tasks, json, ui
from nicegui.client import Client

ANSWER_SECONDS = 10


class Feed:
    """Holds a frame back until the browser has the one before, so a slow one never lags behind."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._sent: dict[int, Any] = {}
        self._news: dict[int, Any] = {}
        self.busy = False

    def put(self, channel: int, data: Any) -> None:
        if channel not in self._sent or self._sent[channel] != data:
            self._sent[channel] = self._news[channel] = data

    def flush(self) -> None:
        if self._news and not self.busy:
            self.busy = True
            background_tasks.create(self._send(), name="feed")

    async def _send(self) -> None:
        try:
            while self._news:
                news, self._news = {str(key): data for key, data in self._news.items()}, {}
                # As a string, it is parsed as JSON and not compiled as code.
                code = f"window.teamwireShow({json.dumps(json.dumps(news))})"
                with contextlib.suppress(TimeoutError):
                    await self._client.run_javascript(code, timeout=ANSWER_SECONDS)
        finally:
            self.busy = False


class Fed(ui.element, dependencies=["static/teamwire_feed.js"]):
    def __init__(self, **props: Any) -> None:
        super().__init__()
        self.props.update(props, channel=self.id)

    def show(self, data: Any) -> None:
        self.client.storage["feed"].put(self.id, data)


class Readout(Fed, component="static/fed_readout.js"):
    """A line of text."""


class Cell(NamedTuple):
    text: str
    note: str = ""  # a smaller second line
    tone: str = ""  # a class of the style sheet
    bar: float | None = None  # a share from 0 to 1, drawn behind the text


class Table(Fed, component="static/fed_table.js"):
    """Rows of text. One without rows shows `empty`."""

    def fill(self, headers: list[Any], rows: list[list[Any]], empty: str = "") -> None:
        def cells(row: list[Any]) -> list[list[Any]]:
            return [list(cell if isinstance(cell, Cell) else Cell(cell)) for cell in row]

        self.show({"headers": cells(headers), "rows": list(map(cells, rows)), "empty": empty})


class Chart(Fed, component="static/fed_chart.js"):
    """Lines over the steps, with events, means and predictions."""


class Field(Fed, component="static/fed_field.js"):
    """Observers and targets. Emits `observer` with a number, and `ground` with x and y."""

    _obstacles: Any = None

    def show(self, data: Any) -> None:
        """The obstacles, an array, may be megabytes. They go once, on a channel of their own."""
        moving = dict(data)
        obstacles = moving.pop("obstacles")
        if not np.array_equal(obstacles, self._obstacles):
            self._obstacles = obstacles
            self.client.storage["feed"].put(-self.id, obstacles.astype(float).round(5).tolist())
        super().show(moving)


class Links(Fed, component="static/fed_links.js"):
    """Agents on a ring, joined by their busiest links."""


class Tradeoff(Fed, component="static/fed_tradeoff.js"):
    """Configurations on two measures. Emits `choose` with the position of one."""


class Scrubber(Fed, component="static/fed_scrubber.js"):
    """A time slider. Emits `seek` with a step."""


class Command(Fed, component="static/fed_command.js"):
    """A shell command that can be copied."""
