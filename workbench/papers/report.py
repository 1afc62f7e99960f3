"""A report as one self-contained HTML file. All text given to it stays text."""

import base64
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jinja2
from matplotlib.figure import Figure

from ...coordinator.formats.files import PathLike, replacing, writable
from ...coordinator.version import VERSION
from ..figures.style import render


class Cell(NamedTuple):
    """A table cell with a background. Its text must carry the same message as its colour."""

    text: str
    tone: Literal["good", "unsure", "bad"]


class Report:
    """Headings, paragraphs, tables and figures, in the order in which they are added."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self._blocks.append({"kind": "heading", "text": text})

    def paragraph(self, text: str) -> None:
        self._blocks.append({"kind": "paragraph", "text": text})

    def table(
        self, headers: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = ""
    ) -> None:
        """A cell is text, a number or a `Cell`."""
        self._blocks.append(
            {"kind": "table", "headers": headers, "rows": list(rows), "caption": caption}
        )

    def figure(self, figure: Figure, caption: str) -> None:
        picture = io.BytesIO()
        render(figure, picture, "png")
        data = base64.b64encode(picture.getvalue()).decode()
        width = round(figure.get_figwidth() * 100)
        self._blocks.append({"kind": "figure", "data": data, "width": width, "caption": caption})

    def save(self, path: PathLike) -> Path:
        file = writable(path, "out", (".html",))
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        page = templates.get_template("report.html").render(
            title=self.title, blocks=self._blocks, version=VERSION
        )
        with replacing(file) as partial:
            partial.write_text(page, encoding="utf-8")
        return file
