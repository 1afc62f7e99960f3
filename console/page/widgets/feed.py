"""Elements that change many times a second, and the one message a frame that feeds them all.

A change to an ordinary element makes the browser go over the whole page; these redraw alone.
"""

import contextlib
from collections.abc import Mapping, Sequence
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

    def show_standing(self, data: Any) -> None:
        """For what is large and seldom changes, a channel of its own."""
        self.client.storage["feed"].put(-self.id, data)


class Readout(Fed, component="static/fed_readout.js"):
    """A line of text."""


class Cell(NamedTuple):
    text: str
    note: str = ""  # a smaller second line
    tone: str = ""  # a class of the style sheet
    bar: float | None = None  # a share from 0 to 1, drawn behind the text


class Table(Fed, component="static/fed_table.js"):
    """Rows of text. One without rows shows `empty`. Emits `choose` with a row's key."""

    _settled: Sequence[Any] = ()

    def fill(
        self,
        headers: list[Any],
        rows: Sequence[list[Any]],
        empty: str = "",
        keys: Sequence[str] = (),
        settled: Sequence[list[Any]] = (),
    ) -> None:
        """The rows in `settled` follow the others. They may be many, and are sent only once."""

        def cells(row: list[Any]) -> list[list[Any]]:
            return [list(cell if isinstance(cell, Cell) else Cell(cell)) for cell in row]

        if [*settled] != [*self._settled]:
            self._settled = settled
            self.show_standing(list(map(cells, settled)))
        rows = list(map(cells, rows))
        self.show({"headers": cells(headers), "rows": rows, "empty": empty, "keys": list(keys)})


class Legend(Fed, component="static/fed_legend.js"):
    """What marks mean."""

    def fill(self, meanings: Mapping[str, str]) -> None:
        """Each key is a class of the style sheet."""
        self.show([*map(list, meanings.items())])


class Chips(Fed, component="static/fed_chips.js"):
    """Buttons with a colour and a count. Emits `toggle` with the key of one."""


class Progress(Fed, component="static/fed_progress.js"):
    """How many runs are done, of how many; nothing for None."""


class Chart(Fed, component="static/fed_chart.js"):
    """Lines over the steps, with events, means and predictions."""


class Field(Fed, component="static/fed_field.js", dependencies=["static/teamwire_drawing.js"]):
    """Emits `agent` with a number, `message` with a key, and `ground` with x and y."""

    _standing: Mapping[str, np.ndarray] = {}

    def draw(self, standing: Mapping[str, np.ndarray], moving: Mapping[str, Any]) -> None:
        before = self._standing
        if before.keys() != standing.keys() or not all(
            np.array_equal(array, before[name]) for name, array in standing.items()
        ):
            self._standing = standing
            self.show_standing({n: a.astype(float).round(5).tolist() for n, a in standing.items()})
        self.show(moving)


class SequenceDiagram(Fed, component="static/fed_sequence.js"):
    """Messages between agents' lifelines, earliest first. Emits `choose` with the key of one."""


class Tradeoff(Fed, component="static/fed_tradeoff.js"):
    """Configurations on two measures. Emits `choose` with the position of one."""


class Scrubber(Fed, component="static/fed_scrubber.js"):
    """A time slider. Emits `seek` with a step."""


class Command(Fed, component="static/fed_command.js"):
    """A shell command that can be copied."""
